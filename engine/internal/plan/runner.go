package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/progress"
	"github.com/kubetend/tend/engine/internal/removal"
	"github.com/kubetend/tend/engine/internal/verb"
	"github.com/kubetend/tend/engine/internal/view"
	"github.com/kubetend/tend/rules"
)

// runner runs a list of actions: a rule's own, or the steps of a cleanup or a notice.
type runner struct {
	*workspace
	calls *calls
	basis *removal.Basis
	mode  view.Mode
	// failed is the reason of the Warning Event that any failure raises.
	failed string
	// defaults wait until all other rules have had their say.
	defaults []*bind.Action
	// withheld is set once a halt, a pause or a mark on an object has held a change back.
	withheld bool
	// inputs are those of the apply at hand.
	inputs inputs
	// refused has the applies of the action at hand that need a replacement.
	refused []refusedApply
	// stuck is set once the reason for such a hold lies with a third object, where nobody would look.
	stuck bool
}

func (r *runner) view() *view.View { return r.views.View(r.mode) }

// runAll runs actions in order, and reports their failures. It returns the one that holds back the rest, and why.
func (r *runner) runAll(actions []*bind.Action) (int, change.Attempt) {
	for i, a := range actions {
		if r.draft.stopped {
			return i, objectChanged
		}
		asked := r.calls.asked()
		res := r.run(a)
		r.calls.note(a, res, asked)
		if res.Done() {
			continue
		}
		if !r.mode.Cleanup { // A cleanup names its own step.
			r.journal.Trace("%s: %v", a.Name(), res)
		}
		if res.Err != nil {
			r.fail(a, res)
			r.reserveConditions(actions[i : i+1])
			// A removal that waits for a person has not failed, and a cleanup must not end without it.
			if a.ContinueOnError && (!r.mode.Cleanup || !r.withheld) {
				continue
			}
		} else if res.Momentary() {
			// In a moment these actions will speak, so no later one may get in first.
			r.reserveConditions(actions[i:])
		}
		return i, res
	}
	return len(actions), change.Attempt{}
}

func (r *runner) fail(a *bind.Action, res change.Attempt) {
	event := r.failed
	if _, refused := errors.AsType[guard.RequestError](res.Err); refused && a.Destroys {
		event = cmp.Or(event, "DeleteFailed")
	}
	r.journal.alert(res.In(a.Label()).Err, event)
}

// run carries out one action, on the object or on each of its items.
func (r *runner) run(a *bind.Action) change.Attempt {
	v := r.view()
	applies, err := v.Applies(a)
	_, isDefault := a.Condition()
	var res change.Attempt
	if applies {
		res = r.record.Applies(a.ID)
	}
	switch {
	case err != nil:
		return change.Failure(err)
	case !res.Done():
		return res
	case !applies:
		if r.views.ReadOthers() && !a.Advisory() {
			r.basis.Passed = append(r.basis.Passed, removal.Passed{View: v, Action: a})
		}
		if stays, noted := r.record.SkippedByEdit(a.ID); stays {
			return noted
		}
		res = r.lapse(a)
	case a.Destroys:
		return r.remove(v, a)
	case isDefault && !r.mode.Cleanup && !slices.Contains(r.defaults, a):
		r.defaults = append(r.defaults, a)
	case r.barren(v, a):
		return res
	case bind.Is[*rules.Apply](a):
		return r.apply(v, a)
	case a.ForEach != nil:
		res = r.runEach(v, a)
	case a.Target != "":
		res = r.runOnTargets(v, a)
	default:
		res = r.runOnce(v, a)
	}
	if a.Prunes && res.Done() {
		return r.remove(v, a)
	}
	return res
}

// apply brings an action's children up to date, and then prunes the others.
func (r *runner) apply(v *view.View, a *bind.Action) change.Attempt {
	r.inputs = inputsOf(v, a)
	if a.ForEach == nil {
		return r.afterApplies(v, a, r.runOnce(v, a))
	}
	return listRun{r, v, a}.run(func() change.Attempt { return r.afterApplies(v, a, r.runEach(v, a)) })
}

func (r *runner) afterApplies(v *view.View, a *bind.Action, applied change.Attempt) change.Attempt {
	res := r.replaceRefused(v, a, applied)
	switch {
	case a.Prunes && res.Done():
		return r.remove(v, a)
	case a.Prunes && res.Err != nil && a.ForEach != nil && a.ContinueOnError:
		// The list still says which children are wanted, so one bad element must not keep the others' access.
		if _, err := v.Elements(a); err == nil {
			r.fail(a, res)
			if pruned := r.remove(v, a); !pruned.Done() {
				return pruned
			}
		}
	}
	return res
}

// barren warns of an action that would make children without end.
func (r *runner) barren(v *view.View, a *bind.Action) bool {
	maker, makes := a.Decider.(verb.Maker)
	if !makes || maker.Barren(v.Item) == "" {
		return false
	}
	r.journal.report.add(Problem{Rule: r.rule.Name, Warning: true, Message: fmt.Sprintf("%s skips %s: %s", a.Label(), v.Key, maker.Barren(v.Item))})
	return true
}

func (r *runner) runOnce(v *view.View, a *bind.Action) change.Attempt {
	began, res := r.stamps(v, a, func() []string { return []string{a.ID} })
	if res.Done() {
		res = r.performAt(began[a.ID], view.Step{View: v, Action: a, Item: v.Item})
	}
	if a.Waits && res.Done() {
		r.basis.Passed = append(r.basis.Passed, removal.Passed{View: v, Action: a, Applied: true})
	}
	return res
}

// targets returns an action's items, and forgets those that it no longer has.
func (r *runner) targets(v *view.View, a *bind.Action) ([]kube.Item, error) {
	targets, err := v.Items(a)
	if err == nil {
		r.journal.Trace("%s: applies to %d of related.%s", a.Name(), len(targets), a.Target)
		r.in.Memory.keepOnly(r.origin(a.ID), targets)
	}
	return targets, err
}

func (r *runner) runOnTargets(v *view.View, a *bind.Action) change.Attempt {
	targets, err := r.targets(v, a)
	if err != nil {
		return change.Failure(err)
	}
	began, res := r.stamps(v, a, func() (ids []string) {
		for _, target := range targets {
			ids = append(ids, stampID(a, target))
		}
		return ids
	})
	if !res.Done() {
		return res
	}
	var all attempts
	for _, target := range targets {
		if protection := v.Protection(target); protection != "" {
			r.journal.skip(a, target.Key, protection)
		} else {
			all.add(r.performAt(began[stampID(a, target)], view.Step{View: v, Action: a, Item: target}).In(target.Key))
		}
	}
	return r.overall(a, all)
}

// runEach carries out an action for each element. One that fails or waits does not hold back the others.
func (r *runner) runEach(v *view.View, a *bind.Action) change.Attempt {
	elements, err := v.Elements(a)
	if err != nil {
		return change.Failure(err)
	}
	r.journal.Trace("%s: applies to %d of forEach", a.Name(), len(elements))
	// An element that has left the list acts again when it returns.
	present := map[string]bool{a.ID: true}
	for _, e := range elements {
		present[e.ID] = true
	}
	left := func(id string) bool { return progress.ActionOf(id) == a.ID && !present[id] }
	r.in.Memory.forget(r.rule.Name, left)
	r.calls.forgetAnswers(left)
	if a.Records && !r.mode.Cleanup {
		if res := r.forgetSteps(nil, left); !res.Done() {
			return res
		}
	}
	began, res := r.stamps(v, a, func() []string {
		return slices.DeleteFunc(slices.Collect(maps.Keys(present)), func(id string) bool { return id == a.ID })
	})
	if !res.Done() {
		return res
	}
	var all attempts
	for i, e := range elements {
		if r.draft.stopped {
			return objectChanged
		}
		if bind.Is[*rules.Apply](a) {
			all.add(r.performAt(began[e.ID], view.Step{View: v, Action: a, Item: v.Item, Element: &elements[i]}))
			continue
		}
		// Each write to the rule's object builds on the last.
		latest := r.view()
		all.add(r.performAt(began[e.ID], view.Step{View: latest, Action: a, Item: latest.Item, Element: &elements[i]}).In("element " + strconv.Itoa(e.Place)))
	}
	r.basis.Passed = append(r.basis.Passed, removal.Passed{View: v, Action: a, Applied: true, Elements: elements})
	return r.overall(a, all)
}

// attempts sums up those of an action's items.
type attempts struct{ failed, waiting change.Attempt }

func (o *attempts) add(res change.Attempt) {
	if res.Err != nil && o.failed.Err == nil {
		o.failed = res
	} else if res.Waits() {
		o.waiting = res
	}
}

// overall is the action's result. Items that are only waiting hold back what follows, even under onError: continue.
func (r *runner) overall(a *bind.Action, all attempts) change.Attempt {
	if !all.waiting.Waits() {
		return all.failed
	}
	r.fail(a, all.failed)
	return all.waiting
}

// lapse forgets actions that no longer apply, so that they act again when they next do.
func (r *runner) lapse(actions ...*bind.Action) change.Attempt {
	if r.mode.Cleanup {
		return change.Attempt{}
	}
	of := func(id string) int {
		return slices.IndexFunc(actions, func(a *bind.Action) bool { return a.ID == progress.ActionOf(id) })
	}
	r.in.Memory.forget(r.rule.Name, func(id string) bool {
		i := of(id)
		return i >= 0 && (!actions[i].Prunes || id != actions[i].ID) // Its prunes go on, and keep their backoff.
	})
	r.calls.forgetAnswers(func(id string) bool { return of(id) >= 0 })
	// Calls that have been edited out of the rule go too.
	return r.forgetSteps(actions, func(id string) bool {
		return of(id) >= 0 || !r.draft.Object.Deleting() && !slices.ContainsFunc(r.rule.Actions, func(a *bind.Action) bool {
			return a.ID == progress.ActionOf(id) || a.HasStep(id)
		})
	})
}

// forgetSteps takes steps out of the rule's record, and the values that end with some actions. Those of a poll
// would go stale. Any other stays for as long as the rule selects the object, or has a cleanup to run on it.
func (r *runner) forgetSteps(lapsed []*bind.Action, step func(id string) bool) change.Attempt {
	if !r.rule.Annotation.Used {
		return change.Attempt{}
	}
	needed := r.journal.Matched || slices.ContainsFunc(r.rule.Cleanups, func(a *bind.Action) bool { return r.draft.Object.HasFinalizer(a.Finalizer()) })
	return r.record.Forget(step, func(value string) bool {
		return !needed || slices.ContainsFunc(lapsed, func(a *bind.Action) bool { return a.Every() > 0 && slices.Contains(a.Saves(), value) })
	})
}

// reserveConditions keeps later actions off the conditions of actions that could not be decided.
func (r *runner) reserveConditions(actions []*bind.Action) {
	for _, a := range actions {
		conditionType, isDefault := a.Condition()
		if conditionType == nil || isDefault {
			continue
		}
		items := []kube.Item{r.draft.Item}
		if a.Target != "" {
			items, _ = r.view().Lookup(a.Target) // What cannot be found cannot be reserved.
		}
		for _, item := range items {
			if name, err := r.view().Eval().String(conditionType, item.Object); err == nil {
				r.draft.Claim(item.Key, name)
			}
		}
	}
}

// request prepares the change of an action for the guards.
func (r *runner) request(a *bind.Action, id string, c *change.Change) *submission {
	c.ActionID = a.ID
	s := r.workspace.request(id, c)
	s.InCleanup = r.mode.Cleanup
	return s
}

func (r *runner) submit(s *submission) change.Attempt {
	res := r.workspace.submit(s)
	r.withheld = r.withheld || s.Withheld != ""
	r.stuck = r.stuck || s.Spared.Effect != guard.Free && (len(s.Dependents) > 0 || s.Unlisted != nil || s.Wanted != "" && s.removal.Heir.Type == nil)
	return res
}
