package removal

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/rank"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/view"
)

// maxForesights bounds the instants at which limit.within looks at one object.
const maxForesights = 8

// Assess works out the standing of the view's object under keep and haltAbove.
func Assess(v *view.View) *rank.Candidate {
	c := place(v)
	if v.Rule.Limit.HaltAbove != nil {
		count(v, c)
	}
	c.Pending, c.Until = errors.Is(c.Err, change.ErrPending), kube.Soonest(v.Now, c.Until, v.NextChange())
	return c
}

// place works out the object's group and rank.
func place(v *view.View) *rank.Candidate {
	c := &rank.Candidate{Key: v.Key, Per: "all"}
	keep := v.Rule.Keep
	// An object being deleted holds no place under keep.
	if v.Object.Deleting() && (keep != nil || len(v.Rule.ActionsOn(v.Object)) == 0) {
		return c
	}
	c.Matches, c.Err = v.Matches()
	if c.Matches {
		c.Ranked, c.Err = v.Selects()
	}
	if keep == nil || !c.Ranked && c.Err == nil {
		return c
	}
	if keep.Per != nil {
		per, err := v.Eval().Value(keep.Per)
		c.Per = state.HashJSON(per)
		if err != nil {
			c.Per, c.Err = "", cmp.Or(c.Err, err)
		}
	}
	original := v.AsFirstCreated() // Or a restored object would push a newer one out.
	var by any = original.Object.Time("metadata", "creationTimestamp")
	if keep.By != nil && c.Err == nil {
		by, c.Err = original.Eval().Value(keep.By)
		c.Until = original.NextChange()
	}
	if c.Err == nil {
		c.Rank, c.Err = rank.ValueOf(by)
	}
	c.Ranked = c.Err == nil
	return c
}

// count adds to a candidate what haltAbove counts.
func count(v *view.View, c *rank.Candidate) {
	given := Given{TimerStart: v.Rule.Annotation.TimerStart(v.Item)}
	timerRuns := c.Ranked && v.Rule.For > 0 && v.Now.Before(given.TimerStart.Add(v.Rule.For))
	if v.Rule.Polls && !timerRuns {
		// No object is counted by what an earlier process was told. While a later call
		// is under way or fails, the last answer counts, so that a halt does not lift.
		open, _, _ := v.Window(v.Now) // Foresee reports a window that fails.
		given.Answered = func(*bind.Action) bool { return !open || v.Rule.Answers.Of(v.Item).Counted }
	}
	f := Forecast{Err: c.Err}
	if c.Err == nil {
		f = Foresee(v, given)
	}
	if timerRuns {
		f.Err = nil
	}
	if errors.Is(f.Err, change.ErrPending) {
		c.Ranked, c.Err = false, f.Err
	}
	var dormant bool
	c.Due, dormant = f.due(v.Now)
	c.Undecided, c.Until = dormant || change.Inconclusive(f.Err), kube.Soonest(v.Now, c.Until, f.Next)
	c.Provisional = f.provisional()
	if v.Rule.Limit.Within > 0 && !slices.Contains(c.Due, v.Object.UID()) {
		countSoon(v, c, f, given)
	}
	c.Reach = slices.Concat(reach(v, c), c.Due, c.Soon)
}

// provisional reports whether the forecast rests on another rule, or on a read that has failed.
func (f *Forecast) provisional() bool {
	failed := len(f.Unknown) > 0 && !errors.Is(f.Err, change.ErrPending)
	return failed || slices.ContainsFunc(f.Removals, func(r Removal) bool { return r.Wanted != "" || r.Unguarded != "" })
}

// due returns the UIDs of what falls due by now, and whether more would but for the window.
// Contents that cannot be listed spare nothing here, since each object finds out by itself when that is over.
func (f *Forecast) due(now time.Time) (uids []string, dormant bool) {
	for _, r := range f.Removals {
		switch {
		case r.Change == nil || r.Spared.Effect != guard.Free && r.Unlisted == nil || r.At.After(now):
		case r.Dormant:
			dormant = true
		default:
			uids = append(uids, r.Item.Object.UID())
		}
	}
	return uids, dormant
}

// countSoon follows an object through the instants of the next limit.within at which more may fall due.
func countSoon(v *view.View, c *rank.Candidate, f Forecast, given Given) {
	within := v.Rule.Limit.Within
	horizon := v.Now.Add(within)
	for future, step := v, 1; ; step++ {
		// What fails is not selected, and not due.
		if selected, _ := future.Selects(); !selected {
			given.TimerStart = time.Time{}
		} else if given.TimerStart.IsZero() && v.Rule.For > 0 {
			given.TimerStart = future.Now
		}
		if future != v || v.Rule.For > 0 {
			f = Foresee(future, given)
		}
		due, _ := f.due(future.Now)
		known := sets.New(slices.Concat(c.Due, c.Soon)...)
		c.Soon = append(c.Soon, slices.DeleteFunc(due, known.Has)...)
		next := kube.Soonest(future.Now, f.Next, future.NextChange())
		switch {
		case next.IsZero() || slices.Contains(c.Soon, v.Object.UID()):
			return
		case next.After(horizon):
			c.Until = kube.Soonest(v.Now, c.Until, next.Add(-within))
			return
		case step >= maxForesights:
			next = horizon
		}
		future = v.At(next)
	}
}

// reach lists what a percentage is of: the object if the rule may remove it, its targets and its children.
// What cannot be read is left out, which only makes the percentage halt sooner.
func reach(v *view.View, c *rank.Candidate) (uids []string) {
	for _, a := range v.Rule.All() {
		switch {
		case a.Prunes || a.Replaces:
			inventory, _ := v.Children(a)
			for _, child := range inventory {
				uids = append(uids, child.Object.UID())
			}
		case !a.Destroys || !c.Matches:
		case a.Target == "":
			uids = append(uids, v.Object.UID())
		default:
			targets, _ := v.Lookup(a.Target)
			for _, target := range targets {
				uids = append(uids, target.Object.UID())
			}
		}
	}
	return uids
}
