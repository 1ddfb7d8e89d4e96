package teams

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/source"
)

const (
	// tidyTime is how long a unit outlives its last RuleSet, to take its annotations off.
	tidyTime = 30 * time.Second
	// A unit that has failed is started again at intervals that grow between these, and at once after an edit.
	firstRetry, lastRetry = time.Second, 30 * time.Second
	overBudgetRetry       = 5 * time.Minute
	// statusTime is the least time between two rounds of writing status.
	statusTime = 500 * time.Millisecond
)

// team looks after the RuleSets of one namespace. All but its atomic fields belong to the goroutine in run.
type team struct {
	term      *term
	namespace string
	logger    *slog.Logger
	signals   chan struct{}
	// unsure is set when what pauses the rules may have changed.
	unsure, ended atomic.Bool

	sets *ruleSets
	// share has the caches and what is charged. shelved is set while it is out, and the team holds nothing.
	share   *share
	charged int
	shelved bool
	// tenant is nil while the unit is not running. failure says why, and retryAt until when.
	tenant     *tenant
	failure    error
	retryAt    time.Time
	retryAfter time.Duration
	emptySince time.Time
}

func newTeam(t *term, namespace string) *team {
	signals := make(chan struct{}, 1)
	return &team{
		term: t, namespace: namespace, logger: t.config.Platform.Logger.With("team", namespace), signals: signals,
		sets: newRuleSets(t.ruleSets.Namespace(namespace), t.config, t.reads), share: &share{of: t.memory, wake: func() { notify(signals) }},
	}
}

func (t *team) reconsider() {
	t.unsure.Store(true)
	notify(t.signals)
}

// run returns when ctx ends, or a while after the last RuleSet has gone.
func (t *team) run(ctx context.Context) {
	t.share.enter()
	defer t.share.leave()
	defer t.sets.forget(nil)
	defer t.stop()
	for ctx.Err() == nil {
		wait := t.step(ctx)
		if t.finished() {
			return
		}
		select {
		case <-ctx.Done():
		case <-t.signals:
		case <-time.After(wait):
		}
	}
}

// finished reports whether the last RuleSet has gone, and the unit has tidied up or cannot, as in a deleted namespace.
func (t *team) finished() bool {
	if t.emptySince.IsZero() {
		return false
	}
	if t.tenant == nil || time.Since(t.emptySince) >= tidyTime {
		return true
	}
	report := t.tenant.report.Load()
	return report != nil && len(report.Warnings) > 0
}

// step brings the unit and the statuses in line with the RuleSets, and returns how long to wait for news.
func (t *team) step(ctx context.Context) time.Duration {
	wait, unsure := time.Hour, t.unsure.Swap(false)
	listed := t.term.listed(t.namespace)
	if len(listed) > 0 {
		t.emptySince = time.Time{}
	} else if t.emptySince.IsZero() {
		t.emptySince = time.Now()
	}
	if t.shelved && !t.unshelve(listed) {
		return time.Until(t.retryAt)
	}
	edited, unread := t.sets.read(ctx, listed)
	if edited {
		t.retryAt, t.retryAfter = time.Time{}, 0
	}
	if t.tenant != nil && (edited || unsure) {
		t.tenant.unit.Reconsider()
	}
	t.charge(t.tenant != nil)
	t.check()
	// Without all texts, the rules of the missing ones would be taken for removed.
	if t.tenant == nil && unread == nil && len(listed) > 0 && !time.Now().Before(t.retryAt) {
		t.start(ctx)
	}
	now := standing{failure: t.failure, platformPaused: t.term.config.Paused()}
	if t.tenant != nil {
		now.report, now.throttled = t.tenant.report.Load(), t.tenant.throttled()
	} else {
		wait = max(time.Until(t.retryAt), firstRetry)
	}
	if now.throttled || len(listed) == 0 {
		wait = min(wait, throttledFor)
	}
	unwritten := t.sets.writeStatuses(ctx, now)
	if err := errors.Join(unread, unwritten); err != nil && ctx.Err() == nil {
		if errors.Is(err, errLater) {
			return min(wait, statusTime)
		}
		if !errors.Is(err, errLeft) {
			t.logger.Warn("cannot read a RuleSet or write its status", "error", err)
		}
		return min(wait, 5*time.Second)
	}
	if errors.Is(t.failure, errCrowded) {
		t.sets.drop()
		t.charge(false)
		t.shelved = true
	}
	return wait
}

// unshelve has a team that was put out try again, if it is time to.
func (t *team) unshelve(listed []kube.Object) bool {
	edited := t.sets.differ(listed)
	if !edited && time.Now().Before(t.retryAt) {
		return false
	}
	t.shelved, t.failure = false, nil
	t.share.enter()
	if edited {
		t.share.reassess()
	}
	return true
}

// charge brings the share in line with what the team holds besides its caches, and reports whether it is still in.
func (t *team) charge(running bool) bool {
	text, ruleCount := t.sets.size()
	bytes := text * perTextByte
	if running {
		bytes += perUnit + text*perCompiledByte + ruleCount*perRule
	}
	if t.tenant != nil && t.tenant.throttled() {
		bytes += perThrottled
	}
	growth := bytes - t.charged
	t.charged = bytes
	return t.share.grow(growth)
}

var errProtected = errors.New("no RuleSet runs in tend's own namespace or in a protected one")

func (t *team) start(ctx context.Context) {
	if t.term.protects(t.namespace) {
		t.fail(errProtected, time.Hour)
		return
	}
	if !t.charge(true) {
		t.fail(errCrowded, overBudgetRetry)
		return
	}
	tenant, err := startTenant(ctx, t)
	if err != nil && ctx.Err() == nil {
		t.backOff(err)
	} else if err == nil {
		t.tenant, t.failure = tenant, nil
	}
}

// check stops a unit that cannot go on, which frees all that it has read.
func (t *team) check() {
	if t.share.isOut() {
		t.fail(errCrowded, overBudgetRetry)
	}
	if t.tenant == nil {
		return
	}
	failure, report := t.tenant.failure.Load(), t.tenant.report.Load()
	switch {
	case failure != nil && errors.Is(*failure, source.ErrOverBudget):
		t.fail(*failure, overBudgetRetry)
	case failure != nil:
		t.backOff(*failure)
	case t.tenant.account.revoked() != nil, report != nil && report.Revoked:
		t.logger.Warn("a permission or the account was revoked, so the team's caches are dropped")
		t.stop()
		t.retryAt = time.Now().Add(firstRetry)
	case report != nil && report.Settled:
		t.share.reassess()
	}
}

func (t *team) backOff(err error) {
	t.retryAfter = min(max(2*t.retryAfter, firstRetry), lastRetry)
	t.fail(err, t.retryAfter)
}

func (t *team) fail(err error, retryAfter time.Duration) {
	t.stop()
	if fmt.Sprint(t.failure) != err.Error() {
		t.logger.Warn("the team's RuleSets do not run", "error", err)
	}
	t.failure, t.retryAt = err, time.Now().Add(retryAfter)
}

func (t *team) stop() {
	if t.tenant != nil {
		t.tenant.stop()
		t.tenant = nil
	}
	t.charge(false)
}
