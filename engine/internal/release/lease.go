package release

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/kubetend/tend/engine/internal/kube"
)

// patience says what to do about a Lease that someone keeps renewing.
type patience bool

const (
	refuseIfHeld patience = false
	waitIfHeld   patience = true
)

// withLease runs work while holding the instance's Lease, and cancels it if the
// Lease is lost. A holder is alive if it is seen to renew, and dead if it does
// not for the Lease's duration: no two clocks are compared.
func (r *Releaser) withLease(ctx context.Context, patient patience, work func(context.Context) error) error {
	electing, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	lock := &observedLock{patient: patient, giveUp: stop, LeaseLock: resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: r.namespace, Name: r.instance},
		Client:     r.client.CoordinationV1(),
		LockConfig: resourcelock.ResourceLockConfig{Identity: "tend-release-" + rand.Text()[:8]},
	}}
	acquired := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock:          lock,
		LeaseDuration: 15 * time.Second,
		RenewDeadline: 10 * time.Second,
		RetryPeriod:   500 * time.Millisecond,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(leading context.Context) { acquired <- leading },
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return err
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		elector.Run(electing)
	}()

	select {
	case leading := <-acquired:
		if err = work(leading); err != nil && leading.Err() != nil && ctx.Err() == nil {
			err = fmt.Errorf("lost the Lease %s: %w", lock.Describe(), err)
		}
	case <-electing.Done():
		err = fmt.Errorf("taking the Lease %s: %w", lock.Describe(), context.Cause(electing))
	}
	stop(nil)
	<-ended
	// Not the elector's ReleaseOnCancel, which would let go before work has stopped writing.
	lock.vacate(ctx)
	return err
}

// observedLock ends an election that the elector alone would pursue for ever.
type observedLock struct {
	resourcelock.LeaseLock
	patient  patience
	giveUp   context.CancelCauseFunc
	lastSeen []byte
}

func (l *observedLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	lease, raw, err := l.LeaseLock.Get(ctx)
	if err == nil && l.patient == refuseIfHeld && lease.HolderIdentity != "" && lease.HolderIdentity != l.Identity() {
		if l.lastSeen != nil && !bytes.Equal(raw, l.lastSeen) {
			l.giveUp(fmt.Errorf("it is held by %s, which would put the finalizers back; stop the controller first", lease.HolderIdentity))
		}
		l.lastSeen = raw
	}
	return lease, raw, l.check(err)
}

func (l *observedLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	lease := &coordinationv1.Lease{ObjectMeta: l.LeaseMeta, Spec: resourcelock.LeaderElectionRecordToLeaseSpec(&record)}
	lease.Annotations = map[string]string{kube.IgnoreAnnotation: "true"}
	_, err := l.Client.Leases(lease.Namespace).Create(ctx, lease, metav1.CreateOptions{})
	switch {
	case err == nil:
		_, _, err = l.LeaseLock.Get(ctx) // Update builds on what Get last saw.
	case apierrors.IsNotFound(err):
		l.giveUp(err) // It is the namespace that is missing.
	}
	return l.check(err)
}

func (l *observedLock) Update(ctx context.Context, lease resourcelock.LeaderElectionRecord) error {
	return l.check(l.LeaseLock.Update(ctx, lease))
}

func (l *observedLock) check(err error) error {
	if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
		l.giveUp(err)
	}
	return err
}

// vacate frees the Lease if it is ours. If that fails, the Lease lapses by itself.
func (l *observedLock) vacate(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTimeout)
	defer cancel()
	if lease, _, err := l.LeaseLock.Get(ctx); err == nil && lease.HolderIdentity == l.Identity() {
		lease.HolderIdentity, lease.LeaseDurationSeconds = "", 1
		_ = l.LeaseLock.Update(ctx, *lease)
	}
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
