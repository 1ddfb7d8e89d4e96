package rank

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kubetend/tend/engine/internal/kube"
)

// group is the candidates that compete for one set of kept places.
type group struct {
	places int
	// members are newest first, so the first of them have the places.
	members []*Candidate
	kinds   [kinds]int
	// surplus is told of each member that is not kept, with +1, and with -1 when that ends.
	surplus func(m *Candidate, sign int)
	// misordered counts the neighbours whose text order is not that of the numbers in them.
	misordered int
	// moved has those that have gained or lost a place since it was last cleared.
	moved   map[kube.Key]struct{}
	failing map[*Candidate]struct{}
	// blamed is the first of failing, or nil if that has to be worked out again.
	blamed *Candidate
}

func newGroup(places int, surplus func(*Candidate, int)) *group {
	return &group{places: places, surplus: surplus, moved: map[kube.Key]struct{}{}, failing: map[*Candidate]struct{}{}}
}

func (g *group) kept() []*Candidate { return g.members[:min(len(g.members), g.places)] }

// position is where m is, or belongs, among the members.
func (g *group) position(m *Candidate) int {
	at, _ := slices.BinarySearchFunc(g.members, m, newestFirst)
	return at
}

func (g *group) add(m *Candidate) {
	if m.Err != nil {
		g.failing[m] = struct{}{}
		g.blamed = nil
		return
	}
	at := g.position(m)
	g.members = slices.Insert(g.members, at, m)
	g.account(at, +1)
}

func (g *group) remove(m *Candidate) {
	if m.Err != nil {
		delete(g.failing, m)
		g.blamed = nil
		return
	}
	at := g.position(m)
	g.account(at, -1)
	g.members = slices.Delete(g.members, at, at+1)
}

// account counts a member in or out. One that is kept makes another surplus: the first without a place.
func (g *group) account(at, sign int) {
	m := g.members[at]
	g.kinds[m.Rank.kind] += sign
	g.misordered += sign * (g.misorder(at-1, at) + g.misorder(at, at+1) - g.misorder(at-1, at+1))
	if at < g.places {
		g.move(m.Key)
		if len(g.members) <= g.places {
			return
		}
		m = g.members[g.places]
		g.move(m.Key)
	}
	g.surplus(m, sign)
}

// misorder is 1 if the member at one place ranks before that at the other only because they are compared as text.
func (g *group) misorder(newer, older int) int {
	return count(newer >= 0 && older < len(g.members) && numbersAscend(g.members[newer].Rank.text, g.members[older].Rank.text))
}

// move notes a change of standing. A second one undoes the first.
func (g *group) move(key kube.Key) {
	if _, moved := g.moved[key]; moved {
		delete(g.moved, key)
	} else {
		g.moved[key] = struct{}{}
	}
}

// hold says why no member may be treated as surplus. A nil group has no reason.
func (g *group) hold() error {
	if g == nil || !g.held() {
		return nil
	}
	if len(g.failing) == 0 && g.misordered > 0 {
		return errors.New("keep spares a whole group: keep.by gives numbers as text, in which 9 comes after 10; convert them with int()")
	}
	if len(g.failing) == 0 {
		return errors.New("keep spares a whole group: keep.by gives values of different types")
	}
	if g.blamed == nil {
		for m := range g.failing {
			if g.blamed == nil || m.Key.Compare(g.blamed.Key) < 0 {
				g.blamed = m
			}
		}
	}
	return fmt.Errorf("keep spares the whole group of %s: %w", g.blamed.Key, g.blamed.Err)
}

func (g *group) held() bool {
	return len(g.failing) > 0 || g.misordered > 0 || slices.Max(g.kinds[:]) != len(g.members)
}

func count(yes bool) int {
	if yes {
		return 1
	}
	return 0
}
