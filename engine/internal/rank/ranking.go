// Package rank keeps one rule's standing of all its objects, for keep and
// haltAbove. It evaluates no expression: the planner assesses the candidates.
package rank

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
)

// Ranking is filled once, and then refreshed only for the objects that change.
type Ranking struct {
	// places is keep.newest, or zero without keep.
	places int
	// halts is set with haltAbove.
	halts bool

	// mu guards the rest, and is never held while a candidate is assessed.
	mu sync.Mutex
	staleness
	candidates map[kube.Key]*Candidate
	groups     map[groupKey]*group
	count      Count
	// pending counts the candidates whose look-ups have no answer yet.
	pending, undecided int
	reach, due, soon   uidSet
}

// New returns the empty ranking of a rule.
func New(rule *rules.Rule) *Ranking {
	r := &Ranking{
		halts: rule.Limit.HaltAbove != nil, staleness: newStaleness(), reach: uidSet{}, due: uidSet{}, soon: uidSet{},
		candidates: map[kube.Key]*Candidate{}, groups: map[groupKey]*group{},
	}
	if rule.Keep != nil {
		r.places = rule.Keep.Newest
	}
	return r
}

// update has the groups that one refresh has touched, and whether each was held before.
type update map[groupKey]bool

// replace swaps an object's standing.
func (r *Ranking) replace(next *Candidate, touched update) {
	old := r.candidates[next.Key]
	if old == nil || !old.Until.Equal(next.Until) {
		r.expireAt(next)
	}
	if old != nil {
		// Leaving an unchanged candidate in place spares ranking its group again.
		old.Until = next.Until
		if old.Err == nil && next.Err == nil && reflect.DeepEqual(old, next) {
			return
		}
		delete(r.candidates, old.Key)
		r.account(old, -1, touched)
	}
	if next.matters() {
		r.candidates[next.Key] = next
		r.account(next, +1, touched)
	}
}

// account counts a candidate in or out.
func (r *Ranking) account(c *Candidate, sign int, touched update) {
	r.reach.account(c.Reach, sign)
	r.count.Selected += sign * count(c.Ranked)
	r.pending += sign * count(c.Pending)
	r.undecided += sign * count(c.Undecided)
	if r.places == 0 || !c.Ranked && c.Err == nil {
		r.accountDue(c, sign)
		return
	}
	g := r.groups[c.group()]
	if g == nil {
		g = newGroup(r.places, r.accountDue)
		r.groups[c.group()] = g
	}
	if _, known := touched[c.group()]; !known {
		touched[c.group()] = g.held()
	}
	if sign > 0 {
		g.add(c)
	} else {
		g.remove(c)
	}
}

// settle finishes the touched groups and the count, and returns the objects that must hear of it.
func (r *Ranking) settle(touched update, unread bool) (wake []kube.Key) {
	wakeAll := func(concerned func(*Candidate) bool) {
		for key, c := range r.candidates {
			if concerned(c) {
				wake = append(wake, key)
			}
		}
	}
	for key, wasHeld := range touched {
		g := r.groups[key]
		wake = slices.AppendSeq(wake, maps.Keys(g.moved))
		clear(g.moved)
		switch {
		case g.held() == wasHeld:
		case key.per == "":
			wakeAll(func(c *Candidate) bool { return c.Key.Type == key.of && c.Key.Namespace == key.namespace })
		default:
			wake = append(wake, keysOf(slices.AppendSeq(slices.Clone(g.members), maps.Keys(g.failing)))...)
		}
		if len(g.members)+len(g.failing) == 0 {
			delete(r.groups, key)
		}
	}
	if complete := r.pending == 0 && !unread; r.halts && complete != r.count.Complete {
		r.count.Complete = complete
		wakeAll(func(c *Candidate) bool { return len(c.Due) > 0 })
	}
	return wake
}

// Place is where one object stands.
type Place struct {
	Candidate
	// Hold says why no member of its group may be treated as surplus.
	Hold error
	// Position counts from zero, among Size members. Keepers are those of them that are spared.
	Position, Size int
	Keepers        []kube.Key
}

// Place returns the zero Place for an object that does not match.
func (r *Ranking) Place(key kube.Key) Place {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.candidates[key]
	if c == nil {
		return Place{}
	}
	place := Place{Candidate: *c}
	if g := r.groups[c.group()]; g != nil && c.Ranked {
		place.Hold = cmp.Or(g.hold(), r.groups[groupKey{key.Type, key.Namespace, ""}].hold())
		place.Position, place.Size, place.Keepers = g.position(c), len(g.members), keysOf(g.kept())
	}
	return place
}
