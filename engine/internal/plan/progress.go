package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules/expr"
)

func (r *ruleRun) annotationKey(obj kube.Object) string {
	return state.AnnotationKey(r.program.config.Instance, r.rule.Name, obj.UID())
}

// stored reads the rule's annotation. One that is corrupt, or that someone else wrote, counts
// as none. That can only restart a timer or repeat a call.
func (r *ruleRun) stored(obj kube.Object) (state.Progress, error) {
	if !r.rule.stateful || len(obj.Map("metadata", "annotations")) == 0 {
		return state.Progress{}, nil
	}
	keys := slices.DeleteFunc(r.storedKeys(obj), func(key string) bool { return foreign(obj, key) })
	if len(keys) == 0 {
		return state.Progress{}, nil
	}
	key := keys[0]
	progress, err := state.Decode[state.Progress](obj.Text("metadata", "annotations", key))
	if errors.Is(err, state.ErrNewer) {
		return progress, fmt.Errorf("the annotation %s %w", key, err)
	}
	if progress.Condition != r.rule.ConditionHash || progress.Since.Before(r.rule.activeSince) {
		progress.Condition = ""
	}
	r.rule.renumber(&progress)
	return progress, nil
}

// progress is the rule's state on the object, as a copy. The timer is void unless Condition is set.
func (r *ruleRun) progress() (state.Progress, error) {
	progress, known := r.Memory.dry[r.rule.Name]
	if !known || !r.rule.dry {
		progress, err := r.stored(r.obj)
		return r.restored(progress, r.obj), err
	}
	if progress.Condition != r.rule.ConditionHash {
		progress.Condition = ""
	}
	progress.Started, progress.Done = maps.Clone(progress.Started), slices.Clone(progress.Done)
	return progress, nil
}

func (r *ruleRun) save(progress state.Progress, reason string) result {
	if r.rule.dry {
		put(&r.Memory.dry, r.rule.Name, progress)
		r.refreshRanking()
		return result{}
	}
	key, annotations := r.annotationKey(r.obj), r.erased()
	if !progress.Empty() {
		annotations[key] = progress.Annotation()
	}
	// To write the same text over another writer's would leave it theirs.
	if foreign(r.obj, key) && r.obj.Field("metadata", "annotations", key) == annotations[key] {
		if res := r.write("progress", r.annotate(r.erased(), foreignReason), nil); !res.done() {
			return res
		}
	}
	r.showDeletesAt(annotations, r.rule, progress)
	res := r.write("progress", r.annotate(annotations, reason), nil)
	if res.done() && r.stopped {
		return hold("the object is gone")
	}
	return res
}

func (c *reconcile) annotate(annotations map[string]any, reason string) *change.Change {
	return c.patch(change.KindBookkeeping, reason, kube.Nest(annotations, "metadata", "annotations"))
}

func (c *reconcile) patch(action change.Kind, reason string, patch kube.Object) *change.Change {
	return &change.Change{Kind: action, Reason: reason, Key: c.Key, Object: c.obj, Op: change.MergePatch{Patch: patch}}
}

// timerElapsed starts the `for` timer if need be, and counts from no earlier than notBefore.
func (r *ruleRun) timerElapsed(notBefore time.Time) (bool, result) {
	if r.rule.For == 0 {
		return true, result{}
	}
	progress, err := r.progress()
	if err != nil {
		return false, failure(err)
	}
	if progress.Condition == "" || r.Memory.broken[r.rule.Name] {
		// Rounding up keeps it from ending early, and lets timers that start together trip haltAbove together.
		progress.Since = later(roundUp(r.Now), r.rule.activeSince).UTC()
		progress.Condition = r.rule.ConditionHash
		if res := r.save(progress, "timer started"); !res.done() {
			return false, res
		}
		delete(r.Memory.broken, r.rule.Name)
	}
	r.timerEnd = later(progress.Since, notBefore).Add(r.rule.For)
	r.wakeAt(r.timerEnd)
	r.trace("for: needs %s from %s, so acts from %s", expr.FormatDuration(r.rule.For), kube.Timestamp(r.timerEnd.Add(-r.rule.For)), kube.Timestamp(r.timerEnd))
	return !r.Now.Before(r.timerEnd), result{}
}

func (r *ruleRun) stopTimer() result {
	r.voidNotices()
	progress, err := r.progress()
	if err != nil || progress.Since.IsZero() {
		return failure(err)
	}
	// The break counts even if this write is lost and the object then qualifies again.
	put(&r.Memory.broken, r.rule.Name, true)
	progress.Since, progress.Condition = time.Time{}, ""
	return r.save(progress, "timer stopped")
}

// interrupts reports whether an error breaks a `for` timer. Kubernetes omits zero and false, so a condition
// that has ended often fails. Only an error that says nothing about the object leaves the timer running.
func interrupts(err error) bool {
	if hold, is := errors.AsType[groupHold](err); is {
		err = hold.error
	}
	_, unreadable := errors.AsType[change.GeneralError](err)
	return !unreadable && !errors.Is(err, ErrPending) && !errors.Is(err, expr.ErrDeadline)
}

// noteBreak stops the timer of an object that does not qualify, where the rule may do nothing else.
func (r *ruleRun) noteBreak() {
	if (r.rule.For > 0 || r.rule.notices) && !r.obj.Deleting() {
		r.qualifies()
	}
}

// lapse forgets entries that no longer apply, so that they act again when they next do.
func (r *ruleRun) lapse(actions ...*action) result {
	if r.cleaning {
		return result{}
	}
	for _, a := range actions {
		if !a.effects.Prunes { // Its prunes go on, and keep their backoff.
			delete(r.Memory.attempts, r.entry(a.ID))
		}
		if a.ForEach != nil {
			r.forgetAttempts(func(id string) bool { return id != a.ID && entryOf(id) == a.ID })
		}
	}
	r.forgetAnswers(func(id string) bool {
		return slices.ContainsFunc(actions, func(a *action) bool { return a.ID == entryOf(id) })
	})
	// Calls that have been edited out of the rule go too.
	return r.forgetSteps(actions, func(id string) bool {
		has := func(a *action) bool { return a.ID == entryOf(id) }
		return slices.ContainsFunc(actions, has) || !r.obj.Deleting() && !slices.ContainsFunc(r.rule.actions, func(a *action) bool {
			return has(a) || a.hasStep(id)
		})
	})
}

// forgetSteps takes steps out of the rule's record, and the values that end with these entries.
func (r *ruleRun) forgetSteps(entries []*action, lapsed func(id string) bool) result {
	progress, err := r.progress()
	if err != nil || progress.Empty() {
		return failure(err)
	}
	before := len(progress.Done) + len(progress.Started) + len(progress.Saved)
	progress.Saved = r.withoutLapsed(progress.Saved, entries)
	progress.Done = slices.DeleteFunc(progress.Done, lapsed)
	maps.DeleteFunc(progress.Started, func(id, _ string) bool { return lapsed(id) })
	if len(progress.Done)+len(progress.Started)+len(progress.Saved) == before {
		return result{}
	}
	return r.save(progress, "no longer applies")
}

// dropStaleAnnotations removes the state of rules that are gone, and what another writer has brought back. An object being
// deleted keeps it, in case the rule returns to finish its cleanup.
func (c *reconcile) dropStaleAnnotations() {
	if c.stopped || c.obj.Deleting() {
		return
	}
	var stale map[string]any
	for key := range c.obj.Map("metadata", "annotations") {
		if name, ours := state.AnnotationRule(c.program.config.Instance, key, c.obj.UID()); ours && !c.program.unaccounted(name) {
			if rule := c.program.ruleNamed(name); rule == nil || !rule.mayAnnotate(typeOf(c.Key.Type)) || !rule.dry && foreign(c.obj, key) {
				put(&stale, key, nil)
			}
		}
	}
	if stale != nil {
		c.showDeletesAt(stale, nil, state.Progress{})
		c.tidy(guard.Entry{ID: "stale annotations"}, c.annotate(stale, "its rule is gone, or "+foreignReason))
	}
}
