package plan

import (
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/progress"
	"github.com/kubetend/tend/engine/internal/removal"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/view"
)

// schedule implements progress.Schedule, from what each live rule of the object foresees.
type schedule struct{ *reconcile }

func (c *reconcile) sign() progress.Sign {
	return progress.Sign{Owner: c.program.Owner(), Schedule: schedule{c}}
}

// announces reports whether a live rule that gives notices matches the object.
func (c *reconcile) announces() bool {
	for i := range c.runs {
		if run := &c.runs[i]; run.journal.Matched && run.rule.Annotation.Notices && !run.rule.Dry {
			return true
		}
	}
	return false
}

// DeletesAt is zero unless a timer or a notice leads to a removal: no object is written to only to show its expiry.
func (s schedule) DeletesAt(progressOf func(*progress.Annotation) state.Progress) (first time.Time, known bool) {
	known = true
	for _, recording := range []bool{true, false} {
		for i := range s.runs {
			run := &s.runs[i]
			if run.rule.Dry || !run.rule.CanRemove {
				continue
			}
			stored := progressOf(&run.rule.Annotation)
			if recording == (stored.Condition != "" || len(stored.Notices) > 0) {
				at, certain := s.firstRemoval(&run.workspace, stored)
				first, known = kube.Soonest(time.Time{}, first, at), known && certain
			}
		}
		if first.IsZero() {
			break
		}
	}
	return first, known
}

func (s schedule) firstRemoval(w *workspace, stored state.Progress) (first time.Time, known bool) {
	for _, notice := range stored.Notices {
		first = kube.Soonest(time.Time{}, first, notice.DeletesAt)
	}
	var timerStart time.Time
	if stored.Condition != "" {
		timerStart = stored.Since
	}
	if w.rule.For > 0 && timerStart.IsZero() {
		return first, true
	}
	v := w.views.Aside(w.rule, s.draft.Item)
	forecast := removal.Foresee(v, removal.Given{TimerStart: timerStart})
	if keep := w.rule.Keep; keep != nil && len(forecast.Removals) > 0 {
		if place := w.rule.Ranking.Place(s.Key); !place.Ranked || place.Position < keep.Newest {
			return first, place.Ranked
		}
	}
	for _, x := range forecast.Removals {
		if _, told := stored.Notices[x.Action.ID]; !told && x.Item.Key == s.Key && x.Possible() {
			first = kube.Soonest(time.Time{}, first, comesAt(v, &x, timerStart))
		}
	}
	return first, len(forecast.Unknown) == 0
}

// comesAt is when a removal comes that has had no notice yet. It is zero if that time would move with the clock.
func comesAt(v *view.View, x *removal.Removal, timerStart time.Time) time.Time {
	at := kube.RoundUp(x.At)
	switch notice := x.Action.Notice; {
	case notice != nil && !timerStart.IsZero():
		at = kube.Later(at, timerStart.Add(notice.Period))
	case notice != nil && at.Before(v.Now.Add(notice.Period)):
		return time.Time{}
	}
	if open, next, _ := v.Window(kube.Later(at, v.Now)); !open { // With a window that fails, next is zero.
		return next
	}
	return at
}
