package controller

import (
	"context"
	"errors"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/plan"
)

// Apply carries out one change, and logs and counts it.
func (v *visit) Apply(ctx context.Context, change *plan.Change) (kube.Object, error) {
	// A reload must not be followed by a change of the rules that it withdrew. The next generation visits every object.
	if change.Action != plan.Bookkeeping && v.withdrawn(v.generation) {
		return nil, plan.ErrPending
	}
	after, err := v.dispatch(ctx, change)
	if change.Action != plan.Bookkeeping && ctx.Err() == nil {
		v.account(change, err)
	}
	if err == nil && v.Probe != nil {
		v.Probe.Changed(change)
	}
	if err == nil && !change.DryRun {
		// No reading from before this change may stand in for the API server on our next visit.
		v.record.tick = ticks.Add(1)
		v.noteWrite(change, after)
	}
	return after, err
}

func (v *visit) dispatch(ctx context.Context, change *plan.Change) (kube.Object, error) {
	stored := change.Event == nil && change.CallKey == ""
	switch {
	case change.DryRun && (!stored || !v.ServerDryRun):
		return nil, nil
	case stored:
		return v.api.Write(ctx, change, v.generation.program.Needs()[change.Key.Type])
	case change.Event != nil:
		return nil, v.api.Event(ctx, change.Key, change.Object.UID(), *change.Event, v.now())
	}
	return nil, v.call(ctx, change)
}

// errWithdrawn is the result of a call whose rules were replaced while it waited for its turn.
var errWithdrawn = errors.New("the rules have changed")

// call runs an HTTP call or a Job in the background, or returns its result.
func (v *visit) call(ctx context.Context, change *plan.Change) error {
	// A Job can run for hours, and must not keep the generation's caches alive.
	t, key, set := v.term, v.key, v.generation.set
	run := func(ctx context.Context) error {
		switch err := t.mandate.check(); {
		case err != nil:
			return err
		case set != t.set.Load():
			return errWithdrawn
		case change.Job != nil:
			return t.api.RunJob(ctx, change.Job)
		}
		return t.web.Call(ctx, change.HTTP, change.CallKey)
	}
	revisit := func() { t.queue.add(key, due) }
	if err := t.calls.Do(ctx, change, run, revisit); !errors.Is(err, errWithdrawn) {
		return err
	}
	// The new rules want the same call.
	return t.calls.Do(ctx, change, run, revisit)
}

// noteWrite keeps the visited object's new version, so that a visit before the cache has it sends nothing twice.
func (v *visit) noteWrite(change *plan.Change, after kube.Object) {
	if change.Key != v.key || change.Patch == nil && change.Delete == nil {
		return
	}
	written := change.Object.ResourceVersion()
	if after.ResourceVersion() == written {
		if change.Action != plan.RemoveFinalizer {
			return
		}
		after = nil // This is how the server answers when the last finalizer goes.
	}
	if v.record.ahead == nil {
		v.record.ahead = &ahead{}
	}
	*v.record.ahead = ahead{superseded: append(v.record.ahead.superseded, written), obj: after, generation: v.generation}
	// The cache may have had the change already, and taken it for one that no rule reads.
	v.queue.add(v.key, routine)
}

func (v *visit) account(change *plan.Change, err error) {
	result, message := "success", "change"
	switch {
	case errors.Is(err, plan.ErrPending), errors.Is(err, plan.ErrGone), errors.Is(err, plan.ErrExists):
		return
	case errors.Is(err, plan.ErrConflict):
		result = "conflict"
	case err != nil:
		result = "error"
	case change.DryRun:
		result, message = "dry_run", "would change"
	case !change.Due.IsZero():
		// What fell due while nobody was leading is counted from when we began.
		late := min(v.now().Sub(change.Due), v.now().Sub(v.began))
		v.metrics.lateness.WithLabelValues(change.Rule).Observe(late.Seconds())
	}
	v.metrics.actions.WithLabelValues(change.Rule, string(change.Action), result).Inc()
	if err == nil {
		v.Logger.Info(message, "rule", change.Rule, "action", string(change.Action), "object", change.Key.String(), "reason", change.Reason)
	}
}
