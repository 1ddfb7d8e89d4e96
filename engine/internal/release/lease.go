package release

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/kubetend/tend/engine/internal/lease"
)

// ifHeld says what to do about a Lease that someone keeps renewing.
type ifHeld bool

const (
	refuseIfHeld ifHeld = false
	waitIfHeld   ifHeld = true
)

// withLease runs work while holding the instance's Lease, and cancels it if the Lease is lost.
func (r *releaser) withLease(ctx context.Context, contested ifHeld, work func(context.Context) error) (err error) {
	election := lease.Campaign(lease.Config{
		Clients: r.clients, Namespace: r.namespace, Name: r.instance, Identity: "tend-release-" + rand.Text()[:8],
		Duration: 15 * time.Second, Logger: slog.New(slog.DiscardHandler), RefuseIfHeld: contested == refuseIfHeld,
	})
	defer election.Resign()
	select {
	case fence := <-election.Won:
		leading, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(fence, cancel)()
		if err = work(leading); err != nil && fence.Err() != nil {
			err = fmt.Errorf("lost the Lease %s/%s: %w", r.namespace, r.instance, err)
		}
		return err
	case err = <-election.Failed:
		if _, held := errors.AsType[lease.HeldError](err); held {
			err = fmt.Errorf("%w, which would put the finalizers back; stop the controller first", err)
		}
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	return fmt.Errorf("taking the Lease %s/%s: %w", r.namespace, r.instance, err)
}

// pause waits, or returns why it could not.
func pause(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
