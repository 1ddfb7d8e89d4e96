package soak

import (
	"math/rand/v2"
	"time"

	"github.com/kubetend/tend/test/soak/checker"
)

// projects are two parents, on a floor each. Besides one member each who stays, the first has one who leaves after the edit.
type projects struct {
	first, second checker.Key
	leaver        string
}

// withProjects makes a fault of an edit. Afterwards the leaver's desk must still be the rule's to prune.
func withProjects(edit func(*campaign, *rand.Rand, projects)) func(*campaign, *rand.Rand) bool {
	return func(c *campaign, random *rand.Rand) bool {
		n, began := c.next(), time.Now()
		p := projects{inEstate(checker.Projects, "first-"+n), inEstate(checker.Projects, "second-"+n), "leaver-" + n}
		// The garbage collector takes the desks. The second may want one of the first's, so it goes first.
		defer c.discard(p.first)
		defer c.discard(p.second)
		if !c.lay(p.first, fields{"labels": fields{"floor": "1"}}, fields{"members": []any{p.first.Name, p.leaver}}) ||
			!c.lay(p.second, fields{"labels": fields{"floor": "2"}}, fields{"members": []any{p.second.Name}}) {
			return false
		}
		for _, member := range []string{p.first.Name, p.second.Name, p.leaver} {
			if !c.demand(inEstate(checker.Desks, member), "it is missing", began, exists) {
				return false
			}
		}
		edit(c, random, p)
		return c.dismiss(p, began)
	}
}

// setMembers leaves the project the member who stays.
func (c *campaign) setMembers(project checker.Key, others ...any) {
	c.insist(func() error {
		return c.set(c.ctx, project, fields{"spec": fields{"members": append(others, project.Name)}})
	})
}

// dismiss approves the prune if it is slow. It is held if the leaver went before the edited rule's first count.
func (c *campaign) dismiss(p projects, began time.Time) bool {
	c.setMembers(p.first)
	c.setMembers(p.second)
	asked := time.Now()
	return c.demand(inEstate(checker.Desks, p.leaver), "it is due to be pruned", began, func(desk *checker.Object) bool {
		if desk != nil && time.Since(asked) > 3*time.Second {
			c.neighbour.Tend(c.t, "approve", c.desks.rule, "--yes", "--state-namespace="+stateNamespace)
			asked = time.Now()
		}
		return desk == nil
	})
}

// mistypeDesks makes the rule yield nothing.
func (c *campaign) mistypeDesks(random *rand.Rand, _ projects) {
	c.editAndRevert(&c.desks, c.desks.with(pick(random, [][]string{
		{"?members", "?member"}, {"labelSelector: floor", "labelSelector: flor"}, {"name: ${item}", "name: ${item}s"},
	})...))
}

func (c *campaign) renameDesks(*rand.Rand, projects) { c.editAndRevert(&c.desks, c.desks.renamed()) }

// splitDesks gives the second floor a rule of its own, which may adopt.
func (c *campaign) splitDesks(random *rand.Rand, _ projects) {
	c.editAndRevert(&c.desks, c.desks.with("labelSelector: floor", "labelSelector: floor=1")+c.desks.with(
		"- name: desks", "- name: upper-desks", "labelSelector: floor", "labelSelector: floor=2",
		"prune: true", "prune: true\n          adopt: "+pick(random, []string{"true", "false"})))
}

func (c *campaign) moveDesks(random *rand.Rand, _ projects) {
	c.move(&c.desks, random.IntN(2) == 0, func() {})
}

// moveChild has the leaver change projects, and be wanted all the while.
func (c *campaign) moveChild(random *rand.Rand, p projects) {
	c.setMembers(p.second, p.leaver)
	time.Sleep(time.Duration(random.IntN(2)) * time.Second)
	c.setMembers(p.first)
	time.Sleep(pruneGrace + mistakeLasts)
}
