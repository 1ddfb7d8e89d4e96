package controller

import (
	"context"
	"os"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

const (
	// retryPeriod, which the elector stretches up to 2.2 times, has a standby take over well within two seconds.
	retryPeriod = 400 * time.Millisecond
	// renewPeriod spaces the leader's writes, which the elector would make at each retryPeriod too.
	renewPeriod = 2 * time.Second
	// vacateTimeout bounds how long an API server that does not answer can delay a shutdown.
	vacateTimeout = 10 * time.Second
)

func newIdentity() string {
	host, _ := os.Hostname() // The suffix alone is enough.
	return host + "_" + rand.String(8)
}

// election campaigns for the Lease again and again.
type election struct {
	won    chan *mandate
	failed chan error
	// resign gives up the Lease, and returns when that is done.
	resign func()
}

func (c *Controller) elect(ctx context.Context) *election {
	ctx, cancel := context.WithCancel(ctx)
	e := &election{won: make(chan *mandate), failed: make(chan error, 1)}
	var campaigning sync.WaitGroup
	e.resign = func() {
		cancel()
		campaigning.Wait()
	}
	announce := func(m *mandate) {
		select {
		case e.won <- m:
		case <-m.Done():
		}
	}
	campaigning.Go(func() {
		if !c.LeaderElect || c.DryRun {
			announce(&mandate{Context: ctx, end: cancel})
			return
		}
		if err := c.campaign(ctx, announce); err != nil {
			e.failed <- err
		}
	})
	return e
}

// campaign seeks the Lease each time it is lost, and gives it up when ctx ends.
func (c *Controller) campaign(ctx context.Context, announce func(*mandate)) error {
	renewDeadline := c.LeaseDuration * 2 / 3
	config := rest.CopyConfig(c.Config)
	// The Lease must not queue behind --qps, nor one slow request cost it.
	config.QPS, config.RateLimiter, config.Timeout = -1, nil, max(time.Second, renewDeadline/2)
	client, err := coordination.NewForConfig(config)
	if err != nil {
		return err
	}
	lock := &leaseLock{c: c, valid: renewDeadline, starting: true, LeaseLock: resourcelock.LeaseLock{
		LeaseMeta: metav1.ObjectMeta{Namespace: c.StateNamespace, Name: c.Instance},
		Client:    client, LockConfig: resourcelock.ResourceLockConfig{Identity: c.identity},
	}}
	defer lock.vacate(ctx)
	for err == nil && ctx.Err() == nil {
		err = c.holdOnce(ctx, lock, announce)
	}
	return err
}

// holdOnce waits for the Lease and holds it until it is lost or ctx ends.
func (c *Controller) holdOnce(ctx context.Context, lock *leaseLock, announce func(*mandate)) error {
	m := &mandate{}
	m.Context, m.end = context.WithCancel(ctx)
	defer m.end()
	lock.mandate, lock.renewedAt = m, time.Time{}
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: lock, LeaseDuration: c.LeaseDuration, RenewDeadline: lock.valid, RetryPeriod: min(retryPeriod, c.LeaseDuration/5),
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { announce(m) },
			OnStoppedLeading: m.end,
			OnNewLeader: func(identity string) {
				if identity != "" && identity != c.identity {
					c.Logger.Info("standing by", "leader", identity)
				}
			},
		},
	})
	if err != nil {
		return err
	}
	elector.Run(m)
	return lock.fatal
}
