package unit

import (
	"context"
	"log/slog"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/execute"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/status"
)

// Apply carries out one change, and logs and counts it.
func (r *reconcile) Apply(ctx context.Context, c *change.Change) (change.Result, error) {
	if !r.inForce.allows(r.binding, c) {
		r.awaitBinding(r.item.Key, r.binding)
		return change.Result{Status: change.Deferred}, nil
	}
	// A pause may have come while the change was being confirmed.
	if pause := r.binding.program.Guards.Paused(c); pause != "" {
		return change.Hold(pause, time.Time{}), nil
	}
	result, err := r.dispatch(ctx, c)
	details := r.receipt(c, result, err)
	if c.Kind != change.KindBookkeeping && ctx.Err() == nil {
		r.account(c, result, err, details)
	}
	if err != nil || result.Status != change.Done {
		return result, err
	}
	if r.options.Probe != nil {
		r.options.Probe.Changed(c)
	}
	if !c.DryRun {
		// No live read from before this change may stand in for the API server on our next reconcile.
		r.work.fresh = time.Now()
		r.noteWrite(c, result.Object)
	}
	return result, nil
}

func (r *reconcile) dispatch(ctx context.Context, c *change.Change) (change.Result, error) {
	if c.DryRun && (!c.Op.Effects().Stores || !r.options.ServerDryRun) {
		return change.Result{}, nil
	}
	// A Job can run for hours, and must not keep the binding's caches alive.
	s, key := r.reconciler, r.item.Key
	return c.Execute(ctx, execute.Executor{
		API: s.api, Web: s.web, Calls: &s.calls, Fields: r.binding.program.Needs()[c.Key.Type], Now: r.now(),
		AfterCall: func() { s.queue.AddUrgent(key) },
		Logger:    s.options.Logger, BeforeCall: s.fence.Check,
	})
}

// noteWrite keeps the reconciled object's new version, so that a reconcile before the cache has it sends nothing twice.
func (r *reconcile) noteWrite(c *change.Change, after kube.Object) {
	if c.Key != r.item.Key || !c.Op.Effects().Stores || c.Object == nil {
		return
	}
	written := c.Object.ResourceVersion()
	if after.ResourceVersion() == written {
		if c.Kind != change.KindRemoveFinalizer {
			return
		}
		after = nil // This is how the server answers when the last finalizer goes.
	}
	if r.work.ahead == nil {
		r.work.ahead = &ahead{}
	}
	*r.work.ahead = ahead{superseded: append(r.work.ahead.superseded, written), obj: after, fields: r.binding.program.Needs()[r.item.Key.Type]}
	// The cache may have had the change already, and taken it for one that no rule reads.
	r.queue.Add(r.item.Key)
}

func (r *reconcile) account(c *change.Change, outcome change.Result, err error, details []any) {
	result, message := "success", "change"
	switch {
	case outcome.Status == change.Conflict:
		result = "conflict"
	case outcome.Status != change.Done:
		return
	case err != nil:
		result = "error"
	case c.DryRun:
		result, message = "dry_run", "would change"
	case !c.Due.IsZero():
		// What fell due while nobody was leading is counted from when we began.
		late := min(r.now().Sub(c.Due), r.now().Sub(r.began))
		r.Metrics.Lateness.WithLabelValues(c.Rule).Observe(late.Seconds())
	}
	r.Metrics.Actions.WithLabelValues(c.Rule, string(c.Kind), result).Inc()
	if supervisor := r.options.Supervisor; supervisor != nil {
		supervisor.Count(string(c.Kind), result)
	}
	if err == nil && outcome.Status == change.Done {
		level := slog.LevelInfo
		if c.Repeat {
			level = slog.LevelDebug
		}
		if values := c.PatchedValues(); values != "" {
			details = append(details, "values", kube.Truncate(values, status.MaxLogged))
		}
		r.options.Logger.Log(r.ctx, level, message, append([]any{"rule", c.Rule, "action", string(c.Kind), "object", c.Key.String(), "reason", c.Reason}, details...)...)
	}
}
