package plan

import (
	"slices"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/removal"
)

// tearDown prunes the children of every action, from the last to the first. A spared child holds the cleanup, but no other child.
func (c *cleanup) tearDown() (held change.Attempt) {
	for _, a := range removal.Pruners(c.rule) {
		res := c.awaitLater(a)
		if res.Done() {
			res = c.steps.remove(c.steps.view(), a)
		}
		if res.Done() {
			continue
		}
		c.journal.Trace("%s: %v", a.Name(), res)
		c.steps.fail(a, res)
		if !c.onlySparedLeft(a) {
			return res
		}
		held = res
	}
	return held
}

// awaitLater holds an action's prunes while the children of the later ones are going. That is under way, so no timeout cuts it short.
func (c *cleanup) awaitLater(a *bind.Action) change.Attempt {
	v := c.steps.view()
	awaited, until, err := removal.Awaited(v, a)
	if err != nil || until.IsZero() {
		return change.Failure(err)
	}
	if left, err := v.Children(a); len(left) == 0 {
		return change.Failure(err)
	}
	c.journal.WakeAt(until)
	return change.Waiting(change.Running, "until "+awaited.String()+" is gone")
}

func (c *cleanup) onlySparedLeft(a *bind.Action) bool {
	left, _ := removal.Of(c.steps.view(), a, c.steps.basis.Grounds) // With an error, nothing is known to be spared.
	return len(left) > 0 && !c.draft.stopped && !slices.ContainsFunc(left, func(x removal.Removal) bool { return x.Spared.Effect == guard.Free })
}
