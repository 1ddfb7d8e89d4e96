package checker

import (
	"maps"
	"slices"
	"time"
)

const (
	// moment is how long before a request's arrival any state of the cluster excuses it.
	moment = 2 * time.Second
	// readingLife is the same for a state that tend did read: the ten seconds for
	// which a reading is shared at most, and as many for a slow machine.
	readingLife = 20 * time.Second
)

// confirmed reports whether test, which looks at one resource, was true at an instant
// on which a request with this arrival may rest. No such instant is before step since.
func (r *replay) confirmed(arrival time.Time, resource string, since int, test func(World) bool) bool {
	instants := []Interval{{r.before(arrival, moment), arrival}}
	oldest := r.before(arrival, readingLife)
	for _, read := range r.reads[resource] {
		if read.Received.Before(arrival) && read.Completed.After(oldest) {
			instants = append(instants, Interval{read.Received, read.Completed})
		}
	}
	world := maps.Clone(r.world)
	for i := len(r.steps) - 2; i >= max(since, 0); i-- { // The last step is the one being judged.
		s := r.steps[i]
		lasted := Interval{s.earliest, r.steps[i+1].Seen}
		if slices.ContainsFunc(instants, lasted.overlaps) && test(world) {
			return true
		}
		if s.Seen.Before(oldest) {
			break
		}
		world.Set(s.Key, s.Old)
	}
	return false
}

// before goes back by a span of time in which nothing was stalled.
func (r *replay) before(at time.Time, span time.Duration) time.Time {
	const tick = 50 * time.Millisecond
	for ; span > 0; at = at.Add(-tick) {
		if !slices.ContainsFunc(r.Stalls, Interval{at, at}.overlaps) {
			span -= tick
		}
	}
	return at
}

func (i Interval) overlaps(other Interval) bool {
	return !i.From.After(other.To) && !other.From.After(i.To)
}
