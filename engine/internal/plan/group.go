package plan

import (
	"errors"
	"slices"
)

// group is the members that compete for one set of kept places.
type group struct {
	members map[*member]struct{}
	failing map[*member]struct{}
	kinds   [rankKinds]int
	due     int
	// kept has the newest members, newest first. It is incomplete while stale.
	kept  []*member
	stale bool
}

func (g *group) add(m *member, places int) {
	if m.err != nil {
		put(&g.failing, m, struct{}{})
		return
	}
	put(&g.members, m, struct{}{})
	g.kinds[m.rank.kind]++
	g.due += count(m.due)
	g.offer(m, places)
}

func (g *group) remove(m *member) {
	if m.err != nil {
		delete(g.failing, m)
		return
	}
	delete(g.members, m)
	g.kinds[m.rank.kind]--
	g.due -= count(m.due)
	g.stale = g.stale || slices.Contains(g.kept, m)
}

func (g *group) offer(m *member, places int) {
	if at, _ := slices.BinarySearchFunc(g.kept, m, newestFirst); at < places {
		g.kept = slices.Insert(g.kept, at, m)
		g.kept = g.kept[:min(len(g.kept), places)]
	}
}

// settle fills the kept places again after one was vacated.
func (g *group) settle(places int) {
	if !g.stale {
		return
	}
	g.kept, g.stale = nil, false
	for m := range g.members {
		g.offer(m, places)
	}
}

// hold says why no member may be treated as surplus. A nil group has no reason.
func (g *group) hold() error {
	if g == nil {
		return nil
	}
	var first *member
	for m := range g.failing {
		if first == nil || m.key.Compare(first.key) < 0 {
			first = m
		}
	}
	if first != nil {
		return first.holdsGroup()
	}
	if slices.Max(g.kinds[:]) != len(g.members) {
		return errors.New("keep spares a whole group: keep.by gives values of different types")
	}
	return nil
}

func (g *group) held() bool {
	return len(g.failing) > 0 || slices.Max(g.kinds[:]) != len(g.members)
}

// surplusDue counts the members that are due and not kept.
func (g *group) surplusDue() int {
	due := g.due
	for _, m := range g.kept {
		due -= count(m.due)
	}
	return due
}

func count(yes bool) int {
	if yes {
		return 1
	}
	return 0
}
