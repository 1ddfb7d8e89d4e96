package controller

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/retry"

	"github.com/kubetend/tend/engine/internal/kube"
)

const (
	// retryPeriod, which the elector stretches up to 2.2 times, has a standby take over well within two seconds.
	retryPeriod = 400 * time.Millisecond
	// renewPeriod spaces the leader's writes, which the elector would make at each retryPeriod too.
	renewPeriod = 2 * time.Second
	// vacateTimeout bounds how long an API server that does not answer can delay a shutdown.
	vacateTimeout = 10 * time.Second
)

var errLeaseLost = errors.New("this process no longer holds the Lease")

func newIdentity() string {
	host, _ := os.Hostname() // The suffix alone is enough.
	return host + "_" + rand.String(8)
}

// mandate is the right to write. It ends for good once the Lease goes unrenewed
// for too long, which the elector alone would notice too late after a freeze.
type mandate struct {
	context.Context
	end context.CancelFunc

	mu sync.Mutex
	// until is zero before the Lease is first held, and without an election.
	until time.Time
	lapse *time.Timer
}

func (m *mandate) check() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.until.IsZero() && time.Now().After(m.until) {
		m.end()
	}
	if m.Err() != nil {
		return errLeaseLost
	}
	return nil
}

func (m *mandate) extend(until time.Time) {
	if m.check() != nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.lapse != nil {
		m.lapse.Stop()
	}
	m.until, m.lapse = until, time.AfterFunc(time.Until(until), m.end)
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

// leaseLock keeps the mandate in step with the Lease, and tells of errors that the elector would swallow.
type leaseLock struct {
	resourcelock.LeaseLock
	c       *Controller
	mandate *mandate
	valid   time.Duration
	// renewedAt is when the mandate was last extended.
	renewedAt time.Time
	// starting is set until the process has first held the Lease or seen it held. A refusal until then is fatal.
	starting bool
	// claimed is set once a write may have made this process the holder.
	claimed bool
	fatal   error
	logged  string
}

func (l *leaseLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.LeaseLock.Get(ctx)
	switch {
	case apierrors.IsNotFound(err):
	case err != nil:
		l.fail(err)
	case record.HolderIdentity != "" && record.HolderIdentity != l.Identity():
		l.starting = false
		l.mandate.mu.Lock()
		defer l.mandate.mu.Unlock()
		if !l.mandate.until.IsZero() {
			l.mandate.end()
		}
	}
	return record, raw, err
}

func (l *leaseLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.hold(func() error {
		lease := &coordinationv1.Lease{ObjectMeta: l.LeaseMeta, Spec: resourcelock.LeaderElectionRecordToLeaseSpec(&record)}
		lease.Annotations = map[string]string{kube.IgnoreAnnotation: "true"}
		if _, err := l.Client.Leases(lease.Namespace).Create(ctx, lease, metav1.CreateOptions{}); err != nil {
			return err
		}
		_, _, err := l.LeaseLock.Get(ctx) // Update builds on what Get last saw.
		return err
	})
}

func (l *leaseLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	// To pass this off as a renewal is safe: the mandate grows only by real ones.
	if time.Since(l.renewedAt) < min(renewPeriod, l.valid/5) {
		return nil
	}
	return l.hold(func() error { return l.LeaseLock.Update(ctx, record) })
}

// vacate frees the Lease if it is still ours. The elector's ReleaseOnCancel goes by what it
// last saw, so a leader that wakes from a freeze would free the Lease of its successor.
func (l *leaseLock) vacate(ctx context.Context) {
	if !l.claimed || l.fatal != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), vacateTimeout)
	defer cancel()
	// A renewal that was cut short can still arrive in between.
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		record, _, err := l.LeaseLock.Get(ctx)
		if err != nil || record.HolderIdentity != l.Identity() {
			return err
		}
		record.HolderIdentity, record.LeaseDurationSeconds = "", 1
		return l.LeaseLock.Update(ctx, *record)
	})
	if err != nil && !apierrors.IsNotFound(err) {
		l.c.Logger.Warn("cannot give up the Lease, so a standby waits for it to lapse", "error", err)
	}
}

func (l *leaseLock) hold(write func() error) error {
	l.claimed = true
	began := time.Now()
	err := write()
	if err == nil {
		l.starting, l.logged, l.renewedAt = false, "", began
		l.mandate.extend(began.Add(l.valid))
	} else if !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
		l.fail(err)
	}
	return err
}

func (l *leaseLock) fail(err error) {
	switch {
	case l.starting && (apierrors.IsForbidden(err) || apierrors.IsNotFound(err)):
		l.fatal = fmt.Errorf("cannot use the Lease %s (see --state-namespace and `tend rbac`): %w", l.Describe(), err)
		l.mandate.end()
	case err.Error() != l.logged && l.mandate.Err() == nil:
		l.logged = err.Error()
		l.c.Logger.Warn("cannot reach the Lease", "error", err)
	}
}
