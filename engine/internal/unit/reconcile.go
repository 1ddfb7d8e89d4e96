package unit

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/plan"
	"github.com/kubetend/tend/engine/internal/schedule"
	"github.com/kubetend/tend/engine/internal/status"
	"github.com/kubetend/tend/engine/internal/view"
	"github.com/kubetend/tend/rules/expr"
)

// suspectConflicts on one version of an object take some seconds, which no race explains.
const suspectConflicts = 8

// work is what reconciles of one object remember. It belongs to the worker that has the key, but for awaitsCache.
type work struct {
	// fresh is the instant after which a live read must have begun to speak for the API server:
	// the later of when the object was last queued and when tend last wrote on its behalf.
	fresh time.Time
	// awaitsCache is set while the next change to the object matters even if no rule reads it.
	awaitsCache atomic.Bool
	// unsettled is nil between reconciles if it holds nothing, as for most objects.
	*unsettled
}

type unsettled struct {
	memory plan.Memory
	ahead  *ahead
	// conflicts counts the reconciles in a row that conflicted on the version conflictedOn.
	conflicts    int32
	conflictedOn string
}

func (w *work) open() {
	if w.unsettled == nil {
		w.unsettled = &unsettled{}
	}
}

func (w *work) close() {
	if w.ahead == nil && w.conflicts == 0 && w.memory.Blank() {
		w.unsettled = nil
	}
}

// ahead is the result of our own writes, until the cache has it too.
type ahead struct {
	// superseded are the resourceVersions that we have written over.
	superseded []string
	// obj is nil if it is gone. It is trimmed to fields.
	obj    kube.Object
	fields *expr.Fields
}

// reconcile connects the planner to the cluster for one object. It is the planner's Cache and Writer.
type reconcile struct {
	*reconciler
	binding *binding
	item    schedule.Item
	work    *work
	queries []index.Query
	// wanted is nil unless the planner has decided.
	wanted *plan.Calls
}

func (r *reconcile) run() {
	key, caches := r.item.Key, r.binding.caches
	r.work = &r.records.Open(key).Work
	r.work.open()
	defer r.work.close()
	defer r.settleCalls()
	if r.item.Asked.After(r.work.fresh) {
		r.work.fresh = r.item.Asked
	}
	if !r.binding.program.Reconciles(key.Type) {
		r.forget()
		return
	}
	if caches.Health[key.Type] != nil {
		return // The binding that has the cache filled queues all its objects.
	}
	obj := caches.Informers[key.Type].Store().Get(key.Namespace, key.Name)
	if ahead := r.work.ahead; ahead != nil {
		switch {
		case !slices.Contains(ahead.superseded, obj.ResourceVersion()):
			r.work.ahead = nil
		case ahead.obj == nil || !ahead.fields.Covers(r.binding.program.Needs()[key.Type]):
			return // The watch has an event on its way.
		default:
			obj = ahead.obj
		}
	}
	if obj != nil && !r.queue.AdmitEvaluation(&r.item, func(rule string) bool { return r.binding.program.MayMatch(rule, key, obj) }) {
		return
	}
	outcome, panicked := r.plan(obj)
	if !panicked {
		r.wanted = &outcome.Calls
	}
	for _, other := range outcome.Others {
		if other != key {
			r.queue.Add(other)
		}
	}
	if obj == nil {
		r.forget()
		return
	}
	if r.options.Probe != nil {
		r.options.Probe.Reconciled(key, outcome)
	}
	if outcome.Conflict {
		r.countConflict(obj)
	}
	partial := r.item.PutOff || outcome.Conflict || panicked
	if outcome.Conflict || panicked {
		r.Metrics.Retries.Inc()
		if retry := r.now().Add(r.conflicts.When(key)); outcome.Wake.IsZero() || retry.Before(outcome.Wake) {
			outcome.Wake = retry
		}
	} else if !partial {
		r.conflicts.Forget(key)
		r.work.conflicts = 0
	}
	r.subscriptions.Set(key, r.queries)
	r.queue.AddAt(key, outcome.WakeRule, outcome.Wake)
	r.work.awaitsCache.Store(r.work.ahead != nil || outcome.Conflict)
	if r.ctx.Err() == nil {
		for _, problem := range r.records.Update(key, outcome, partial) {
			r.report(problem, obj)
		}
	}
}

func (r *reconcile) plan(obj kube.Object) (outcome plan.Outcome, panicked bool) {
	defer func() {
		if cause := recover(); cause != nil {
			r.Metrics.Panics.Inc()
			r.options.Logger.Error("panic", "object", r.item.Key.String(), "error", fmt.Sprint(cause), "stack", string(debug.Stack()))
			outcome, panicked = plan.Outcome{}, true
		}
	}()
	r.Metrics.Reconciles.Inc()
	doubt := r.Skew.Doubt()
	if doubt != nil {
		r.doubted.Store(true)
	}
	return plan.Reconcile(r.ctx, r.binding.program, plan.Input{
		Key: r.item.Key, Object: obj, Now: r.now(), Memory: &r.work.memory, ClockDoubt: doubt,
		Writer: r, Archiver: r, Contents: r.binding.contents, PruneGrace: r.options.pruneGrace(),
		Readers: view.Readers{Cache: r, Unwatched: r.binding, Live: liveReader{r}, Admit: r.admit, Costly: r.queue.NoteCostly, Spent: r.spending()},
	}), false
}

// countConflict keeps a conflict that never ends, which is no error, from being silent.
func (r *reconcile) countConflict(obj kube.Object) {
	if r.work.conflictedOn != obj.ResourceVersion() || r.conflicts.NumRequeues(r.item.Key) == 0 {
		r.work.conflictedOn, r.work.conflicts = obj.ResourceVersion(), 0
	}
	r.work.conflicts++
	if r.work.conflicts == suspectConflicts {
		r.options.Logger.Warn("writes keep conflicting", "object", r.item.Key.String(),
			"error", "the API server answers 409 Conflict each time: a watch is behind, or an admission check refuses the write")
	}
}

func (r *reconcile) forget() {
	r.subscriptions.Set(r.item.Key, nil)
	r.queue.AddAt(r.item.Key, "", time.Time{})
	r.conflicts.Forget(r.item.Key)
	r.records.Forget(r.item.Key)
}

// Find answers from the caches, and has the object reconciled again when the answer changes.
func (r *reconcile) Find(ctx context.Context, query index.Query) ([]kube.Object, error) {
	r.subscriptions.Add(r.item.Key, query)
	// A search for mentions asks the same of every type, and one of those queries subscribes to all.
	if last := len(r.queries) - 1; !query.Mentions || last < 0 || !r.queries[last].Mentions || r.queries[last].Uses != query.Uses {
		r.queries = append(r.queries, query)
	}
	return r.binding.Find(ctx, query)
}

type liveReader struct{ *reconcile }

func (r liveReader) Find(ctx context.Context, query index.Query) ([]kube.Object, error) {
	return r.binding.live.Find(ctx, query, r.work.fresh, r.binding.caches.Informers[query.Type].Store())
}

func (r *reconcile) admit(rule string) bool { return r.queue.Admit(&r.item, rule) }

func (r *reconcile) report(problem plan.Problem, obj kube.Object) {
	level, message := slog.LevelWarn, "warning"
	if !problem.Warning {
		level, message = slog.LevelError, "rule failed"
		r.Metrics.Errors.WithLabelValues(problem.Rule).Inc()
	}
	r.options.Logger.Log(r.ctx, level, message, "rule", problem.Rule, "object", r.item.Key.String(), "error", kube.Truncate(problem.Message, status.MaxLogged))
	if problem.EventReason != "" {
		r.raise(r.ctx, r.item.Key, obj.UID(), change.Event{Type: "Warning", Reason: problem.EventReason, Message: "rule " + problem.Rule + ": " + problem.Message})
	} else if problem.OfContent {
		r.news.failure(r.item.Key, obj.UID(), problem)
	}
}
