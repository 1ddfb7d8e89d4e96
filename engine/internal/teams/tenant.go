package teams

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/metrics"
	"github.com/kubetend/tend/engine/internal/source"
	"github.com/kubetend/tend/engine/internal/unit"
	"github.com/kubetend/tend/rules"
)

// The budgets of one namespace.
const (
	cacheBytes, archiveBytes         = 32 << 20, 4 << 20
	requestsPerSecond, requestsBurst = 50, 200
	// Expressions get a tenth of a core. These are in milliseconds.
	evaluationPerSecond, evaluationBurst = 100, 1000
)

const (
	// throttledFor is how long the status tells of expressions that were held up.
	throttledFor = 10 * time.Second
	// startTime is the longest that a unit whose caches are filling keeps another from starting.
	startTime = 2 * time.Second
)

// tenant is a team's running unit, and its unit.Supervisor.
type tenant struct {
	term       *term
	wake       func()
	unit       *unit.Unit
	account    account
	stop       func()
	evaluation flowcontrol.RateLimiter
	// started gives up the place among the units that are starting.
	started func()

	// spent is the time of all its expressions so far.
	spent       atomic.Int64
	report      atomic.Pointer[unit.Report]
	failure     atomic.Pointer[error]
	throttledAt atomic.Pointer[time.Time]
}

func startTenant(ctx context.Context, of *team) (_ *tenant, err error) {
	select {
	case of.term.starts <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	t := &tenant{
		term: of.term, wake: func() { notify(of.signals) }, started: sync.OnceFunc(func() { <-of.term.starts }),
		evaluation: newEvaluationLimit(),
	}
	time.AfterFunc(startTime, t.started)
	if err := survive(of, func() error { return t.open(ctx, of) }); err != nil {
		t.started()
		return nil, err
	}
	stopping := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		if err := survive(of, func() error { return t.unit.Run(ctx, t.term.fence, stopping) }); err != nil {
			t.fail(err)
		}
	})
	t.stop = func() {
		close(stopping)
		running.Wait()
		t.unit.Close()
		t.account.Stop()
	}
	return t, nil
}

// clientsOf is the one place where a team gets its clients.
func clientsOf(own *cluster.Clients, namespace string) (*cluster.Clients, error) {
	clients, err := own.AsTeam(namespace)
	if err != nil {
		return nil, err
	}
	return clients.With(func(c *rest.Config) {
		c.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(requestsPerSecond, requestsBurst)
	})
}

// open gives the unit options that carry no credentials, so there is nothing to fall back to.
func (t *tenant) open(ctx context.Context, of *team) error {
	config := t.term.config
	clients, err := clientsOf(config.Clients, of.namespace)
	if err != nil {
		return err
	}
	clients.Reader.Log = of.logger
	clients.Reader.Budget = &cluster.Budget{Bytes: cacheBytes, Grown: of.share.grow, Exceeded: func() {
		t.fail(fmt.Errorf("the objects that the rules read are %w, which is %d MiB: read fewer fields or types", source.ErrOverBudget, cacheBytes>>20))
	}}
	platform := config.Platform
	t.unit, err = unit.Open(ctx, unit.Options{
		Cluster: cluster.Cluster{
			Config:   &rest.Config{Host: platform.Config.Host, UserAgent: platform.Config.UserAgent},
			Instance: rules.RuleSetInstance, StateNamespace: of.namespace, Namespaces: []string{of.namespace},
		},
		Rules: source.Origin{RuleSets: &of.sets.texts}, DryRun: platform.DryRun, ServerDryRun: platform.ServerDryRun,
		ArchiveBudget: archiveBytes, Logger: of.logger, Clock: platform.Clock, Supervisor: t,
	}, clients, unit.Host{Identity: config.Process.Identity, Workers: t.term.workers, Metrics: metrics.Unserved(), Skew: config.Process.Skew})
	if err != nil {
		return err
	}
	if t.account, err = watchAccount(ctx, clients.Reader, of.namespace, of.reconsider); err != nil {
		t.unit.Close()
	}
	return err
}

// survive keeps a panic over what a team has written from ending the process.
func survive(of *team, work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			of.term.config.Process.Metrics.Panics.Inc()
			of.logger.Error("panic", "error", fmt.Sprint(cause), "stack", string(debug.Stack()))
			err = fmt.Errorf("tend has failed: %v", cause)
		}
	}()
	return work()
}

func (t *tenant) fail(err error) {
	t.failure.CompareAndSwap(nil, &err)
	t.wake()
}

// Pause goes by the watch, so that a suspension, an edit or a deletion holds before the team's loop has heard of it.
func (t *tenant) Pause(verdict source.Verdict) string {
	switch latest := t.term.watch.Store().Get(verdict.Object.Namespace, verdict.Object.Name); {
	case t.term.config.Paused():
		return byPlatform
	case t.term.watch.Err() != nil:
		return "tend cannot watch RuleSets"
	case t.account.revoked() != nil:
		return "its ServiceAccount is deleted, or may not be read"
	case latest.UID() != verdict.UID || latest.Deleting():
		return "its RuleSet is deleted"
	case suspended(latest), errors.Is(verdict.Refusal, errBlankSuspend):
		return bySuspend
	case generation(latest) != verdict.Generation:
		return "an edit of its RuleSet is being loaded"
	}
	return ""
}

func newEvaluationLimit() flowcontrol.RateLimiter {
	return flowcontrol.NewTokenBucketRateLimiter(evaluationPerSecond, evaluationBurst)
}

// Spent takes a token for each whole millisecond.
func (t *tenant) Spent(ctx context.Context, work time.Duration) {
	sum := time.Duration(t.spent.Add(int64(work)))
	for range sum.Milliseconds() - (sum - work).Milliseconds() {
		if t.evaluation.TryAccept() {
			continue
		}
		known := t.throttled()
		t.throttledAt.Store(new(time.Now()))
		if !known {
			t.wake()
		}
		_ = t.evaluation.Wait(ctx) // It fails only when the session ends.
	}
}

func (t *tenant) throttled() bool {
	at := t.throttledAt.Load()
	return at != nil && time.Since(*at) < throttledFor
}

func (t *tenant) Count(action, result string) {
	t.term.config.Metrics.Actions.WithLabelValues(action, result).Inc()
}

func (t *tenant) Report(report unit.Report) {
	if report.Settled {
		t.started()
	}
	if old := t.report.Swap(&report); !reflect.DeepEqual(old, &report) {
		t.wake()
	}
}
