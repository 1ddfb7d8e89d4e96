package controller

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/retry"

	"github.com/kubetend/tend/engine/internal/kube"
)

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
