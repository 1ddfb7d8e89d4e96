package checker

import (
	"cmp"
	"slices"
	"time"
)

// judgeDelete asserts that a rule selected the very version that tend deleted, and that it was due.
func (r *replay) judgeDelete(s step) {
	r.Judged["delete "+s.Resource]++
	if objection := cmp.Or(r.sparedObjection(s), r.objection(s)); objection != "" {
		r.violate(RightDeletes, s, "%s", objection)
	}
}

func (r *replay) objection(s step) string {
	object, life := s.Old, r.lives[s.Key]
	created := life[0]
	switch {
	case s.Namespace == Estate || s.Resource == Namespaces:
		return r.estateObjection(s)
	case s.Namespace == Neighbourhood:
		return r.neighbourObjection(s)
	case s.Resource == Volumes:
		return r.volumeObjection(s)
	case s.Resource == Sessions:
		return r.timerObjection(s, "idle", idle, idleFor)
	case !managed(object):
		return "its labels did not match"
	}
	switch s.Resource {
	case Tickets:
		if !expired(object, s.latest) {
			return "it had not expired: spec.expires was " + spec[string](object, "expires")
		}
	case ConfigMaps:
		if s.latest.Sub(object.GetCreationTimestamp().Time) < unusedAfter {
			return "it was too young"
		}
		if !r.confirmed(s.latest, Pods, created, func(w World) bool { return w.unused(object) }) {
			return "a Pod used it"
		}
	case Runs:
		if !r.confirmed(s.latest, Runs, created, func(w World) bool { return w.superseded(object) }) {
			return "it was among the newest of its group"
		}
	default:
		return "no rule deletes this type"
	}
	return ""
}

// timerObjection times the object by its stored versions. It forgives a break only if nothing shows that tend saw it.
// tend saw every version that it wrote to, and the "seen" rules write to all that they can.
func (r *replay) timerObjection(s step, state string, qualifies func(*Object) bool, wait time.Duration) string {
	if !qualifies(s.Old) {
		return "it was not " + state
	}
	var since time.Time
	for _, index := range r.lives[s.Key] {
		past := r.steps[index]
		switch {
		case past.byTend && !qualifies(past.Old) && !r.forgotten(past, s):
			since = time.Time{}
		case since.IsZero() && qualifies(past.New):
			since = past.earliest
		}
	}
	if lasted := s.latest.Sub(since); lasted < wait {
		return "it had been " + state + " for only " + lasted.String() + " since a break that tend saw"
	}
	return ""
}

// forgotten reports whether a leader saw a break, could not store that, and lost the Lease before the delete.
func (r *replay) forgotten(seen, deletion step) bool {
	return Annotated(seen.New.GetAnnotations()) && slices.ContainsFunc(r.Handovers, func(at time.Time) bool {
		return at.After(seen.earliest) && at.Before(deletion.latest)
	})
}

func (r *replay) volumeObjection(s step) string {
	owner := Key{Databases, s.Namespace, s.Old.GetLabels()["database"]}
	cleaning := func(w World) bool { return Deleting(w[owner]) && Held(w[owner]) && !ignored(w[owner]) }
	if !r.confirmed(s.latest, Databases, 0, cleaning) {
		return "its database was not being cleaned up"
	}
	drained := func(w World) bool { return cleaning(w) && r.succeeded(w[owner], "drain", s.latest) }
	if !r.confirmed(s.latest, Databases, 0, drained) {
		r.violate(CompleteCleanup, s, "deleted before its database was drained")
	}
	return ""
}

// succeeded reports whether a step's call for the object had been answered with success by then.
func (r *replay) succeeded(object *Object, step string, by time.Time) bool {
	return slices.ContainsFunc(r.calls[string(object.GetUID())], func(call Call) bool {
		return call.Step == step && call.OK && !call.At.After(by)
	})
}
