package removal

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/view"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

var errUnanswered = fmt.Errorf("the first answer for an object: %w", change.ErrPending)

// Forecast is what a rule would remove on account of one object, were keep not to spare that.
type Forecast struct {
	Removals []Removal
	// Err is why some actions could not be foreseen. Unknown has those of which it says nothing.
	Err     error
	Unknown []*bind.Action
	// Next is when time alone may change the forecast; zero for never.
	Next time.Time
}

// Given is what a view cannot tell.
type Given struct {
	// TimerStart is when the `for` timer began; zero if none runs.
	TimerStart time.Time
	// Answered reports whether the values that a poll has saved can be relied on. Nil says yes.
	Answered func(poll *bind.Action) bool
}

// Foresee is the one answer to "what would this rule remove, and when". It follows the actions
// as a reconcile does. It asks those that remove or wait, and takes all others to succeed.
func Foresee(v *view.View, given Given) Forecast {
	f := &foresight{Given: given, now: v.Now}
	if v.Object.Deleting() {
		f.cleanups(v)
	}
	if actions := v.Rule.ActionsOn(v.Object); len(actions) > 0 {
		f.actions(v, actions)
	}
	f.changesAt(v.NextChange())
	return f.Forecast
}

type foresight struct {
	Forecast
	Given
	now time.Time
}

func (f *foresight) changesAt(t time.Time) { f.Next = kube.Soonest(f.now, f.Next, t) }

func (f *foresight) fail(err error, actions []*bind.Action) {
	f.Err = cmp.Or(f.Err, err)
	if change.Inconclusive(err) {
		f.Unknown = append(f.Unknown, actions...)
	}
}

// timerEnd is false if the rule has a timer, and that does not run.
func (f *foresight) timerEnd(rule *bind.Rule, notBefore time.Time) (end time.Time, runs bool) {
	if rule.For == 0 || f.TimerStart.IsZero() {
		return end, rule.For == 0
	}
	end = kube.Later(f.TimerStart, notBefore).Add(rule.For)
	f.changesAt(end)
	return end, true
}

func (f *foresight) actions(v *view.View, actions []*bind.Action) {
	g, runs := Grounds{}, true
	switch unmatched, err := v.Unmatched(); {
	case err != nil:
		f.fail(err, actions)
		return
	case unmatched && !v.Object.Deleting():
		g.Stage = Unmatched
		actions = slices.DeleteFunc(Pruners(v.Rule), func(a *bind.Action) bool { return a.Makes() == nil })
	default:
		if runs, _ = v.Selects(); runs {
			g.TimerEnd, runs = f.timerEnd(v.Rule, time.Time{})
		}
	}
	if !runs {
		return
	}
	first := len(f.Removals)
	f.follow(v, actions, g)
	if g.Stage == Unmatched && len(f.Removals) == first {
		return // Its window may not even parse.
	}
	open, next, err := v.Window(v.Now)
	f.changesAt(next)
	if err != nil {
		f.Err, f.Unknown = cmp.Or(f.Err, err), actions
	}
	for i := range f.Removals[first:] {
		f.Removals[first+i].Dormant = !open
	}
}

func (f *foresight) cleanups(v *view.View) {
	for _, a := range v.Rule.Cleanups {
		if !v.Object.HasFinalizer(a.Finalizer()) || v.Object.Ignored() {
			continue
		}
		cleanup, g := v.ForCleanup(), Grounds{Stage: Cleanup}
		applies, err := true, error(nil)
		if a.Verb.(*rules.Cleanup).Adopted {
			if applies, err = cleanup.Selects(); applies {
				g.TimerEnd, applies = f.timerEnd(v.Rule, v.Object.Time("metadata", "deletionTimestamp"))
			}
		}
		if applies {
			applies, err = cleanup.Applies(a)
		}
		f.fail(err, a.Steps)
		if applies {
			f.follow(cleanup, slices.Concat(a.Steps, Pruners(v.Rule)), g)
		}
		f.changesAt(cleanup.NextChange())
	}
}

// follow adds the removals of some actions, as far as a reconcile would get.
func (f *foresight) follow(v *view.View, actions []*bind.Action, g Grounds) {
	// A removal that is delayed holds back the later actions.
	var notBefore time.Time
	for i, a := range actions {
		waits, err := f.waits(v, a)
		var removals []Removal
		if !waits && err == nil {
			removals, err = Of(v, a, g)
		}
		if expr.IsNotYet(err) {
			waits, err = true, nil
		}
		if err != nil && a.ContinueOnError && !errors.Is(err, change.ErrPending) {
			if change.Inconclusive(err) {
				f.Unknown = append(f.Unknown, a)
			}
			continue
		}
		f.fail(err, actions[i:])
		stops, delayed := waits || err != nil, notBefore
		for _, r := range removals {
			r.At, r.wantedAt = kube.Later(r.At, notBefore), kube.Later(r.wantedAt, notBefore)
			f.Removals = append(f.Removals, r)
			f.changesAt(r.At)
			switch effect := r.Spared.Effect; {
			case r.Change == nil, effect == guard.Skips, effect == guard.Defers && g.Stage != Cleanup, effect == guard.Fails && a.ContinueOnError:
			case g.Stage == Cleanup && a.Prunes: // A spared child holds back no other.
			case effect == guard.Delays && r.Item.Key != v.Key:
				delayed = kube.Later(delayed, r.At)
			case effect != guard.Free:
				stops = true
			case r.Item.Key == v.Key:
				stops = stops || a.Notice == nil || !bind.Is[*rules.DeleteExpired](a)
			}
		}
		if stops {
			return
		}
		notBefore = delayed
	}
}

// waits reports whether an action is a wait that holds back the later ones. A poll with no answer is an error.
func (f *foresight) waits(v *view.View, a *bind.Action) (bool, error) {
	unanswered := a.Every() > 0 && f.Answered != nil && !f.Answered(a)
	if !a.Waits && !unanswered {
		return false, nil
	}
	switch applies, err := v.Applies(a); {
	case !applies:
		return false, err
	case unanswered:
		return false, errUnanswered
	case a.ForEach == nil:
		return stepWaits(view.Step{View: v, Action: a, Item: v.Item})
	}
	elements, err := v.Elements(a)
	for _, e := range elements {
		if waits, err := stepWaits(view.Step{View: v, Action: a, Item: v.Item, Element: &e}); waits || err != nil {
			return waits, err
		}
	}
	return false, err
}

func stepWaits(step view.Step) (bool, error) {
	decision, err := step.Action.Decider.Decide(step.Input())
	return decision.Wait != "", err
}
