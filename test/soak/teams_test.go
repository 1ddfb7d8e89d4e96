package soak

import (
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/kubetend/tend/test/soak/checker"
	"github.com/kubetend/tend/test/testenv"
)

var (
	busyTeam, baitTeam = nearby(checker.Teams, "busy"), nearby(checker.Teams, "bait")
	people             = []string{"a", "b", "c", "d"}
)

// setTeam creates the team if it is missing.
func (c *campaign) setTeam(key checker.Key, role string, members ...any) error {
	spec := fields{"role": role, "members": append([]any{}, members...)}
	if c.history.get(key) == nil {
		return c.create(c.ctx, key, nil, spec)
	}
	return c.set(c.ctx, key, fields{"spec": spec})
}

// stirTeam does one of the things that happen to a parent and its children.
func (c *campaign) stirTeam(random *rand.Rand) {
	person := pick(random, people)
	seat := nearby(checker.Seats, busyTeam.Name+"-"+person)
	switch random.IntN(10) {
	case 0: // The next edit restores it under a new UID.
		_ = c.remove(c.ctx, busyTeam)
	case 1: // The rule then fails.
		_ = c.set(c.ctx, busyTeam, fields{"spec": fields{"members": nil}})
	case 2:
		_ = c.set(c.ctx, seat, fields{"spec": fields{"role": "drifted"}})
	case 3:
		_ = c.remove(c.ctx, seat)
	case 4, 5:
		if original := c.history.get(seat); original != nil {
			marks := original.DeepCopy().Object
			metadata := section(marks, "metadata")
			_ = c.create(c.ctx, nearby(checker.Seats, checker.CopyPrefix+person),
				fields{"labels": metadata["labels"], "annotations": metadata["annotations"]}, section(marks, "spec"))
		}
	default:
		var members []any
		for _, i := range random.Perm(len(people))[:random.IntN(len(people))] {
			members = append(members, people[i])
		}
		_ = c.setTeam(busyTeam, pick(random, []string{"reader", "writer"}), members...)
	}
}

// hideReturn lets tend see that a member has left, and not that the member is back.
// Its prune is refused until that is long past.
func (c *campaign) hideReturn(*rand.Rand) bool {
	member := "m" + c.next()
	seat := nearby(checker.Seats, baitTeam.Name+"-"+member)
	setMembers := func(members ...any) { c.insist(func() error { return c.setTeam(baitTeam, "reader", members...) }) }
	setMembers(member)
	if !within(stagePatience, func() bool { return c.history.get(seat) != nil }) {
		return false
	}
	var attempts atomic.Int64
	allow := c.inject(testenv.On("delete", checker.Seats).Named(seat.Name), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		attempts.Add(1)
		testenv.Answer(http.StatusInternalServerError)(w, r, next)
	})
	defer allow()
	setMembers()
	if !within(stagePatience, func() bool { return attempts.Load() > 0 }) {
		return false
	}
	defer c.hold(checker.Teams)()
	setMembers(member)
	time.Sleep(3500 * time.Millisecond)
	allow()
	time.Sleep(4500 * time.Millisecond) // Until the next retry.
	return true
}

// approveAfterLostState does what tend asks of a person. With no state it takes its rules for edited, and holds what they would prune.
func (c *campaign) approveAfterLostState(outstanding []checker.Violation) {
	for _, task := range outstanding {
		seat := c.history.get(task.Key)
		if task.Key.Resource == checker.Seats && seat != nil && c.record().Excused(checker.Interval{From: seat.GetCreationTimestamp().Time, To: time.Now()}) {
			c.neighbour.Tend(c.t, "approve", "seats", "--yes", "--state-namespace="+stateNamespace)
			return
		}
	}
}
