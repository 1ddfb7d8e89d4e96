package checker

import (
	"fmt"
	"slices"
	"time"
)

// claimObjection needs no approvals, as the campaign gives none.
func (r *replay) claimObjection(s step) string {
	if !expired(s.Old, s.latest) {
		return "it had not expired"
	}
	rule, decided := s.Old.GetLabels()[Loss], r.before(s.latest, moment)
	// A halt ends only when nothing is due, and a claim expires once.
	if slices.ContainsFunc(r.Halts, func(halt Halt) bool {
		return halt.Rule == rule && halt.At.Before(decided) && expired(s.Old, halt.At) && !r.stateLost(halt.At, s.latest)
	}) {
		return "it had been due since its rule was halted"
	}
	if rule != Gradual {
		return ""
	}
	r.gradual = append(r.gradual, s.latest)
	if n := len(r.gradual); n > HaltAbove {
		// tend counts a delete from its decision, which is a little before the arrival.
		first := r.gradual[n-1-HaltAbove]
		if span := s.latest.Sub(first); span < haltWithin-readingLife && !r.stateLost(first, s.latest) {
			return fmt.Sprintf("it was one of %d deletes in %s, with no halt", HaltAbove+1, span)
		}
	}
	return ""
}

// judgePause asserts that a paused tend only adds its finalizer and keeps its annotations.
func (r *replay) judgePause(s step) {
	if !slices.ContainsFunc(r.Pauses, func(pause Interval) bool {
		return s.latest.Before(pause.To) && pause.From.Before(r.before(s.latest, moment)) && !r.stateLost(pause.From, s.latest)
	}) {
		return
	}
	r.Judged["write in a pause"]++
	switch {
	case s.verb() != "patch":
		r.violate(StillWhilePaused, s, "a %s", s.verb())
	case Held(s.Old) && !Held(s.New):
		r.violate(StillWhilePaused, s, "its finalizer was removed")
	case s.New == nil || fmt.Sprint(s.Old.Object["spec"], s.Old.Object["status"]) != fmt.Sprint(s.New.Object["spec"], s.New.Object["status"]):
		r.violate(StillWhilePaused, s, "its spec or status was written")
	}
}

// stateLost reports whether a replica began to lead in this span while the state ConfigMap was missing.
// What the last leader held in memory alone is then gone.
func (r *replay) stateLost(from, to time.Time) bool { return r.ledWithout(from, to, "delete") }

// renamesLost also counts a state whose record of finalizers and renames a fault has overwritten. The halts are under another key.
func (r *replay) renamesLost(from, to time.Time) bool {
	return r.ledWithout(from, to, "delete", "patch")
}

// ledWithout takes the verbs of the requests that harm the state.
func (r *replay) ledWithout(from, to time.Time, harms ...string) bool {
	var missing []Interval
	for _, request := range r.writes[Key{ConfigMaps, StateNamespace, StateConfigMap}] {
		switch open := len(missing) > 0 && missing[len(missing)-1].To.Equal(to); {
		case request.Code >= 300:
		case slices.Contains(harms, request.Verb) && !request.ByTend:
			missing = append(missing, Interval{request.Received, to})
		case (request.Verb == "create" || request.Verb == "update") && open:
			missing[len(missing)-1].To = request.Completed.Add(moment)
		}
	}
	return slices.ContainsFunc(r.Handovers, func(at time.Time) bool {
		instant := Interval{at, at}
		return instant.overlaps(Interval{r.before(from, moment), to}) && slices.ContainsFunc(missing, instant.overlaps)
	})
}
