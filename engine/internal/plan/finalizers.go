package plan

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
)

const ignoredReason = "annotated " + kube.IgnoreAnnotation

// keepFinalizers adds and removes the rule's finalizers, ahead of all other actions.
func (r *ruleRun) keepFinalizers() {
	for _, a := range r.rule.finalizers {
		if r.stopped {
			return
		}
		if res := r.keepFinalizer(a, a.Verb.(*rules.AddFinalizer)); !res.done() {
			r.trace("addFinalizer: %v", res)
			r.fail(r.rule.Name, res.err, "")
		}
	}
}

func (r *ruleRun) keepFinalizer(a *action, verb *rules.AddFinalizer) result {
	has := r.obj.HasFinalizer(verb.Finalizer)
	remove := func(reason string) result {
		if !has {
			return result{}
		}
		// Our own removal is no fight, and must not delay the next add.
		r.program.guards.EndStreak(r.entry(a.ID), r.Key)
		return r.write("remove "+verb.Finalizer, r.removal(verb.Finalizer, reason), nil)
	}
	switch {
	case r.obj.Ignored():
		return remove(ignoredReason)
	case r.obj.Deleting():
		return result{}
	case r.program.draining(r.Key.Type, verb.Finalizer):
		return remove("its rule is about to be removed")
	}

	switch wanted, err := r.view().wants(a); {
	case err != nil:
		r.blocked = r.blocked || !a.ContinueOnError
		r.owesFinalizer = r.owesFinalizer || !has && !r.rule.dry && errors.Is(err, ErrPending)
		return failure(err)
	case !wanted && !verb.KeepOnUnmatch && has:
		// Without the finalizer, a deletion now would leave the children behind.
		if left, err := r.hasChildrenLeft(r.view()); left || err != nil {
			return failure(err)
		}
		return remove("no longer matches")
	case !wanted || has:
		return result{}
	}
	finalizers := kube.Nest(append(slices.Clone(r.obj.Finalizers()), verb.Finalizer), "metadata", "finalizers")
	res := r.write(a.ID, r.patch(change.KindAddFinalizer, verb.Finalizer, finalizers), nil)
	if !res.done() {
		r.verdict.Matched = true
		r.owesFinalizer = r.owesFinalizer || !r.rule.dry && (!a.ContinueOnError || res.err == nil)
	}
	return res.in("addFinalizer")
}

func (w *view) wants(addFinalizer *action) (bool, error) {
	selected, err := w.selects()
	if !selected {
		return false, err
	}
	return w.holds("addFinalizer when", addFinalizer.When)
}

func (c *reconcile) removal(finalizer, reason string) *change.Change {
	return c.patch(change.KindRemoveFinalizer, finalizer+": "+reason, kube.Nest(c.obj.FinalizersWithout(finalizer), "metadata", "finalizers"))
}

// releaseRecorded removes finalizers that this instance added and that no rule at work would remove.
func (c *reconcile) releaseRecorded(bound *boundType) {
	for _, recorded := range bound.recorded {
		var reason string
		switch {
		case c.stopped || recorded.tended || !c.obj.HasFinalizer(recorded.Name):
			continue
		case c.obj.Ignored():
			reason = ignoredReason
		case !c.obj.Deleting() && (!recorded.named || c.program.draining(c.Key.Type, recorded.Name)):
			reason = "its rule is gone"
		default:
			continue
		}
		c.tidy(guard.Entry{Rule: recorded.Rule, ID: "remove " + recorded.Name}, c.removal(recorded.Name, reason))
	}
}

// reportUnattended reports a deletion blocked by a finalizer of ours that no rule is seeing to.
func (c *reconcile) reportUnattended(bound *boundType) {
	if c.stopped || !c.obj.Deleting() {
		return
	}
	for _, recorded := range bound.recorded {
		if recorded.added || !c.obj.HasFinalizer(recorded.Name) || slices.Contains(c.held, recorded.Name) || c.obj.Ignored() {
			continue
		}
		step := fmt.Sprintf("no rule cleans up for %s: bring back the rule, annotate the object %s=true, or run `tend release`",
			recorded.Name, kube.IgnoreAnnotation)
		c.report(Problem{Rule: recorded.Rule, Message: "stuck: " + step, EventReason: "CleanupStuck"})
		c.out.Verdicts = append(c.out.Verdicts, Verdict{Rule: recorded.Rule, Step: step, Stuck: true, Trace: []string{step}})
	}
}

// awaitFinalizers holds a delete until the object carries every finalizer that rules
// want on it. Its own reconcile sees to that, but may come after this one, or before the write that made it match.
func (r *ruleRun) awaitFinalizers(target kube.Item) change.Result {
	if r.rule.dry || target.Object.Deleting() {
		return change.Result{}
	}
	for _, t := range r.program.subjects {
		key := kube.Key{Type: t, Namespace: target.Key.Namespace, Name: target.Key.Name}
		if key == r.Key && len(r.writes) == 0 || typeOf(t) != typeOf(target.Key.Type) {
			continue
		}
		for _, rule := range r.program.types[t].rules {
			if result := (&ruleRun{reconcile: r.reconcile, rule: rule}).awaitOwn(key, target); result.Waits() {
				return result
			}
		}
	}
	return change.Result{}
}

func (r *ruleRun) awaitOwn(key kube.Key, target kube.Item) change.Result {
	obj := target.Object
	for _, a := range r.rule.finalizers {
		finalizer := a.Verb.(*rules.AddFinalizer).Finalizer
		if r.rule.dry || a.ContinueOnError || obj.HasFinalizer(finalizer) || r.program.draining(key.Type, finalizer) {
			continue
		}
		waiting := change.Hold(fmt.Sprintf("until %s carries %s", key, finalizer), r.Now.Add(time.Minute))
		w := r.other(key, obj, r.Cache)
		w.seen = len(r.writes)
		if key != target.Key { // The rule sees the object at another version than the delete does.
			found, err := r.Cache.Find(r.ctx, index.ByKey(key))
			if err != nil || len(found) == 0 || found[0].ResourceVersion() != obj.ResourceVersion() && !r.wrote(obj) {
				waiting.RequeueAt = r.Now.Add(time.Second)
				return waiting
			}
			w.obj = found[0]
		}
		if wanted, err := w.wants(a); wanted || errors.Is(err, ErrPending) {
			return waiting
		}
	}
	return change.Result{}
}

// wrote reports whether obj is the result of this reconcile's own change, which no cache can have yet.
func (c *reconcile) wrote(obj kube.Object) bool {
	return slices.ContainsFunc(c.writes, func(w write) bool {
		return w.after.UID() == obj.UID() && w.after.ResourceVersion() == obj.ResourceVersion()
	})
}
