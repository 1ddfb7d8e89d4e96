// Package lease elects the one process that may write, and fences off its writes when it no longer may.
package lease

import (
	"context"
	"log/slog"
	"os"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/kubetend/tend/engine/internal/cluster"
)

const (
	// retryPeriod, which the elector stretches up to 2.2 times, has a standby take over well within two seconds.
	retryPeriod = 400 * time.Millisecond
	// renewPeriod spaces the leader's writes, which the elector would make at each retryPeriod too.
	renewPeriod = 2 * time.Second
	// vacateTimeout bounds how long an API server that does not answer can delay a shutdown.
	vacateTimeout = 10 * time.Second
)

// NewIdentity names this process as a holder.
func NewIdentity() string {
	host, _ := os.Hostname() // The suffix alone is enough.
	return host + "_" + rand.String(8)
}

// Config says which Lease to seek, and how hard.
type Config struct {
	Clients                   *cluster.Clients
	Namespace, Name, Identity string
	Duration                  time.Duration
	Logger                    *slog.Logger
	// RefuseIfHeld fails with a HeldError once another holder is seen to renew. No two clocks are compared.
	RefuseIfHeld bool
	// OutlastRefusals keeps trying when the server refuses a request, once the Lease has been held or seen held.
	OutlastRefusals bool
}

// HeldError says that a live process holds the Lease.
type HeldError struct{ Holder string }

func (e HeldError) Error() string { return "it is held by " + e.Holder }

// Election seeks the Lease each time it is lost, until Resign.
type Election struct {
	// Won has a Fence each time the Lease is taken. Failed has the error that ended the election.
	Won    <-chan *Fence
	Failed <-chan error

	cancel  context.CancelFunc
	running sync.WaitGroup
}

// Uncontested is an election that is won at once and for good, without a Lease.
func Uncontested() *Election {
	ctx, cancel := context.WithCancel(context.Background())
	won := make(chan *Fence, 1)
	won <- &Fence{Context: ctx, end: cancel}
	return &Election{Won: won, cancel: cancel}
}

// Campaign starts an election. It takes no context, because only the caller knows when its writes have stopped.
func Campaign(config Config) *Election {
	ctx, cancel := context.WithCancel(context.Background())
	won, failed := make(chan *Fence), make(chan error, 1)
	e := &Election{Won: won, Failed: failed, cancel: cancel}
	e.running.Go(func() {
		if err := campaign(ctx, config, won); err != nil {
			failed <- err
		}
	})
	return e
}

// Resign gives up the Lease, and returns when that is done.
func (e *Election) Resign() {
	e.cancel()
	e.running.Wait()
}

func campaign(ctx context.Context, config Config, won chan<- *Fence) error {
	renewDeadline := config.Duration * 2 / 3
	// The Lease must not queue behind --qps, nor one slow request cost it.
	direct, err := config.Clients.With(func(c *rest.Config) {
		c.QPS, c.RateLimiter, c.Timeout = -1, nil, max(time.Second, renewDeadline/2)
	})
	if err != nil {
		return err
	}
	l := &lock{config: config, valid: renewDeadline, starting: true, LeaseLock: resourcelock.LeaseLock{
		LeaseMeta: metav1.ObjectMeta{Namespace: config.Namespace, Name: config.Name},
		Client:    direct.Coordination, LockConfig: resourcelock.ResourceLockConfig{Identity: config.Identity},
	}}
	defer l.vacate(ctx)
	for err == nil && ctx.Err() == nil {
		err = holdOnce(ctx, l, won)
	}
	return err
}

// holdOnce waits for the Lease and holds it until it is lost or ctx ends.
func holdOnce(ctx context.Context, l *lock, won chan<- *Fence) error {
	fence := &Fence{}
	fence.Context, fence.end = context.WithCancel(ctx)
	defer fence.end()
	l.fence, l.renewedAt = fence, time.Time{}
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: l, LeaseDuration: l.config.Duration, RenewDeadline: l.valid, RetryPeriod: min(retryPeriod, l.config.Duration/5),
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) {
				select {
				case won <- fence:
				case <-fence.Done():
				}
			},
			OnStoppedLeading: fence.end,
			OnNewLeader: func(identity string) {
				if identity != "" && identity != l.Identity() {
					l.config.Logger.Info("standing by", "leader", identity)
				}
			},
		},
	})
	if err != nil {
		return err
	}
	elector.Run(fence)
	return l.fatal
}
