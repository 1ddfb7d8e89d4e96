package guard

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/holds"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules/expr"
)

var errCounting = fmt.Errorf("counting for haltAbove: %w", change.ErrPending)

// Judge trips or ends a rule's halt. It returns the objects that must hear of a new one.
func (c *Chain) Judge(rule *Rule, now time.Time) (holds.Verdict, []kube.Key) {
	if rule.Limit.HaltAbove == nil {
		return holds.Free, nil
	}
	verdict, tripped := c.Ledger.Judge(rule.Rule, now)
	if !tripped {
		return verdict, nil
	}
	return verdict, slices.SortedFunc(slices.Values(rule.Ranking.DueKeys()), kube.Key.Compare)
}

// halt applies haltAbove, and the hold on a type's new version.
func (c *Chain) halt(r *Request) change.Attempt {
	reason, unchecked := c.Ledger.SchemaHold(r.Rule.Rule)
	limit := r.Rule.Limit
	switch {
	case unchecked:
		return change.Waiting(change.Deferred, "until the new version of a type is checked")
	case r.Uncounted != nil && (limit.HaltAbove != nil || !r.InCleanup):
		return change.Failure(r.Uncounted)
	}
	var verdict holds.Verdict
	verdict, r.Wake = c.Judge(r.Rule, r.Now)
	if verdict == holds.Halted && reason == "" {
		when := "at once"
		if limit.Within > 0 {
			when = "within " + expr.FormatDuration(limit.Within)
		}
		reason = fmt.Sprintf("more than %s of the matching objects are due for deletion %s (limit.haltAbove)", limit.HaltAbove, when)
	}
	switch {
	case verdict == holds.Counting:
		return change.Failure(errCounting)
	case reason != "" && !c.Ledger.Approved(r.Rule.Rule, r.Object.UID(), r.Now):
		r.Withheld, r.Approvable = "halted: "+reason+"; `tend approve "+r.Rule.Name+"` lets it go", true
		return change.Failure(change.General(errors.New(r.Withheld)))
	case limit.HaltAbove != nil && r.AfterWrites && !r.DryRun && !r.Rule.Ranking.Counts(r.Object.UID()):
		// If objects went in the reconcile whose write made them due, none would ever be counted.
		return hold("until limit.haltAbove has counted it", r.Now.Add(time.Second))
	}
	return change.Attempt{}
}

// MayAnnounce keeps a halted rule from alarming the owners of all that it would wrongly remove. An approval lets the notice go.
func (c *Chain) MayAnnounce(r *Request) change.Attempt {
	if res := c.clock(r); !res.Done() {
		return res
	}
	return c.halt(r)
}

// count has limit.within count a delete before it is sent.
func (c *Chain) count(r *Request) change.Attempt {
	if r.Rule.Limit.Within == 0 || r.DryRun {
		return change.Attempt{}
	}
	undo := c.Ledger.CountDelete(r.Rule.Name, r.Subject, r.Object.UID(), r.Now)
	if undo == nil {
		return change.Waiting(change.Deferred, "until the count of limit.within is stored")
	}
	r.undo = append(r.undo, undo)
	return change.Attempt{}
}

func (c *Chain) pause(r *Request) change.Attempt {
	r.Withheld = c.Paused(r.Change)
	if r.Withheld != "" {
		return hold(r.Withheld, time.Time{})
	}
	return change.Attempt{}
}

// Paused says why a pause holds a change back, if one does.
func (c *Chain) Paused(made *change.Change) string {
	pause, requested := c.Ledger.PauseOf(made.Rule)
	if pause == "" || made.Kind == change.KindAddFinalizer || made.Kind == change.KindBookkeeping {
		return ""
	}
	// `tend release` asks for this ahead of an upgrade that would strand the finalizer.
	if made.Kind == change.KindRemoveFinalizer && !made.Object.Deleting() && slices.ContainsFunc(c.Drain, func(f state.Finalizer) bool {
		return f.Type == state.Type(made.Key.Type.GroupResource()) && made.Object.HasFinalizer(f.Name) && !made.Content().HasFinalizer(f.Name)
	}) {
		return ""
	}
	if !requested {
		return pause
	}
	return pause + "; `tend resume` ends the pause"
}
