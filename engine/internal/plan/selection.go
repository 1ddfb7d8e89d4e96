package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/rank"
	"github.com/kubetend/tend/engine/internal/removal"
	"github.com/kubetend/tend/engine/internal/view"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

// selection decides whether a rule's actions apply to the object: match, when, keep, the timer and the window.
type selection struct {
	*workspace
	basis removal.Basis
}

// active reports whether the rule's actions apply to the object now.
func (s *selection) active(hasActions bool) (bool, change.Attempt) {
	qualifies, res := s.qualifies(view.Mode{})
	if !qualifies || !hasActions {
		return false, res
	}
	if res := s.record.Matches(); !res.Done() {
		return false, res
	}
	if elapsed, res := s.timerElapsed(time.Time{}); !elapsed {
		if res.Done() && slices.ContainsFunc(s.rule.Actions, destroysAtOnce) {
			kept, _ := s.draft.Object.KeepUntil() // The delete reports a value that does not parse.
			s.journal.Expiry = kube.Later(s.basis.TimerEnd, kept)
		}
		return false, res
	}
	return s.windowOpen()
}

// destroysAtOnce reports whether an action removes the rule's object as soon as it is reached.
func destroysAtOnce(a *bind.Action) bool {
	return a.Destroys && !bind.Is[*rules.DeleteExpired](a) && a.Target == "" && a.When == nil && a.Notice == nil
}

// qualifies applies match, when and keep. It ends the timer and the notices of an object that fails them.
func (s *selection) qualifies(mode view.Mode) (bool, change.Attempt) {
	s.basis.Selected = s.views.View(mode)
	qualifies, err := s.basis.Selected.Selects()
	cause := err
	if qualifies && s.rule.Keep != nil && !s.draft.Object.Deleting() {
		place := s.rule.Ranking.Place(s.in.Key)
		qualifies, err = s.surplus(place)
		cause = cmp.Or(s.uncounted, place.Hold, err)
	}
	switch {
	case qualifies:
		s.journal.Matched = true
		return true, change.Attempt{}
	case err == nil:
		return false, s.disqualify()
	case !change.Inconclusive(cause):
		s.journal.fail(s.disqualify().Err)
	}
	return false, change.Failure(err)
}

func (s *selection) disqualify() change.Attempt {
	if !s.rule.Annotation.Used {
		return change.Attempt{}
	}
	for _, a := range s.rule.Actions {
		if a.Notice != nil && !a.Prunes {
			s.record.VoidNotice(a.ID)
		}
	}
	return s.record.StopTimer()
}

// surplus reports whether the object is outside the newest of its group.
func (s *selection) surplus(place rank.Place) (bool, error) {
	newest := s.rule.Keep.Newest
	switch {
	case s.uncounted != nil || place.Err != nil:
		return false, cmp.Or(s.uncounted, place.Err)
	case !place.Ranked:
		// The cache has another version of the object, whose own reconcile is still to come.
		return false, change.ErrPending
	case place.Hold != nil:
		return false, change.General(place.Hold)
	case place.Position < newest:
		s.journal.Trace("keep: spared as number %d of the newest %d", place.Position+1, newest)
		return false, nil
	}
	s.journal.Trace("keep: not among the newest %d of %d", newest, place.Size)
	return true, nil
}

// timerElapsed starts the `for` timer if need be, and counts from no earlier than notBefore.
func (s *selection) timerElapsed(notBefore time.Time) (bool, change.Attempt) {
	if s.rule.For == 0 {
		return true, change.Attempt{}
	}
	since, res := s.record.StartTimer(s.in.Now)
	if !res.Done() {
		return false, res
	}
	since = kube.Later(since, notBefore)
	end := since.Add(s.rule.For)
	s.basis.TimerEnd = end
	s.journal.WakeAt(end)
	if s.journal.explain {
		s.journal.Trace("for: needs %s from %s, so acts from %s", expr.FormatDuration(s.rule.For), kube.Timestamp(since), kube.Timestamp(end))
	}
	return !s.in.Now.Before(end), res
}

func (s *selection) windowOpen() (bool, change.Attempt) {
	if s.rule.Window == nil {
		return true, change.Attempt{}
	}
	open, next, err := s.views.View(view.Mode{}).Window(s.in.Now)
	if err != nil {
		return false, change.Failure(err)
	}
	s.journal.WakeAt(next)
	if open {
		s.journal.Trace("window: open until %s", kube.Timestamp(next))
	} else {
		s.journal.Trace("window: closed until %s", kube.Timestamp(next))
	}
	return open, change.Attempt{}
}

// awaitsRepair reports whether an object that an edit of the rule has left out keeps its finalizer, steps and values for now.
func (w *workspace) awaitsRepair(v *view.View) (bool, change.Attempt) {
	if !w.rule.Annotation.Registers {
		return false, change.Attempt{}
	}
	if unmatched, _ := v.Unmatched(); !unmatched {
		return false, change.Attempt{}
	}
	until, res := w.record.LeftOutByEdit(w.in.Now)
	if w.in.Now.Before(until) {
		w.journal.WakeAt(until)
		w.journal.Trace("an edit has left it out, so it keeps its finalizer, finished steps and saved values until %s", kube.Timestamp(until))
		return true, res
	}
	return !res.Done(), res
}
