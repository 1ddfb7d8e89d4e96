package removal

import (
	"slices"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/view"
)

// Basis is what a reconcile has relied on to get to an action.
type Basis struct {
	Grounds
	// Selected is the view on which the rule chose the object, or found it unmatched.
	Selected *view.View
	// Passed has the earlier actions whose outcome may rest on other objects.
	Passed []Passed
}

// Passed is an action that a rule has gone past: its when was false, or it applied and did not wait.
type Passed struct {
	View    *view.View
	Action  *bind.Action
	Applied bool
	// Elements are those that an action with forEach has run for.
	Elements []view.Element
}

// Confirmation is what one action removes when it is decided again on live reads.
type Confirmation struct {
	guard.Confirmation
	// Disqualified is set if the object no longer passes match or when.
	Disqualified bool
	// versions has the version of the removal of each object that is still to go.
	versions map[kube.Key]string
}

// Of returns what the confirmation says of one removal.
func (c *Confirmation) Of(r *Removal) guard.Confirmation {
	confirmation := c.Confirmation
	if version, found := c.versions[r.Item.Key]; c.Done() && c.versions != nil {
		confirmation.Attempt = agrees(found && version == r.version(), nil)
	}
	return confirmation
}

// version tells a removal from any other of its object: at another resourceVersion, for another successor or none, or with another copy.
func (r *Removal) version() string {
	if successor := r.Successor(); successor != nil {
		return r.Item.Object.ResourceVersion() + " " + successor.Digest
	}
	if r.Change != nil && r.Change.Archive != nil {
		return r.Item.Object.ResourceVersion() + " archived " + r.Change.Along.Identity()
	}
	return r.Item.Object.ResourceVersion()
}

// agrees is the result of one part of a confirmation.
func agrees(yes bool, err error) change.Attempt {
	if err == nil && !yes {
		return change.Waiting(change.Unconfirmed, "")
	}
	return change.Failure(err)
}

// Confirm decides an action again on live reads, since the caches of other objects may be behind.
func (b *Basis) Confirm(v *view.View, a *bind.Action) (c Confirmation) {
	if b.Stage == Cleanup {
		return c // It has decided on live reads already.
	}
	c.Attempt = b.confirmWay(&c)
	if !c.Done() {
		return c
	}
	removals, err := Of(v.Confirming(), a, b.Grounds)
	c.Attempt, c.versions = change.Failure(err), map[kube.Key]string{}
	for _, r := range removals {
		if r.Change != nil && r.Spared.Effect == guard.Free {
			c.versions[r.Item.Key] = r.version()
		}
	}
	return c
}

// confirmWay checks that the rule would get as far again.
func (b *Basis) confirmWay(c *Confirmation) change.Attempt {
	live := b.Selected.Confirming()
	selected, err := live.Selects()
	if res := agrees(selected == (b.Stage == Selected), err); !res.Done() {
		c.Disqualified = !selected && err == nil
		return res
	}
	// The window may come from another object.
	if open, _, err := live.Window(live.Now); !open {
		return agrees(open, err)
	}
	if live.Rule.Keep != nil && selected && !live.Object.Deleting() {
		if res := c.confirmKeepers(live); !res.Done() {
			return res
		}
	}
	for _, passed := range b.Passed {
		if res := passed.confirm(); !res.Done() {
			return res
		}
	}
	return change.Attempt{}
}

func (p Passed) confirm() change.Attempt {
	live := p.View.Confirming()
	switch {
	case !p.Applied:
		applies, err := live.Applies(p.Action)
		return agrees(!applies, err)
	case p.Action.Waits:
		waits, err := new(foresight).waits(live, p.Action)
		return agrees(!waits, err)
	}
	elements, err := live.Elements(p.Action)
	return agrees(slices.EqualFunc(elements, p.Elements, func(a, b view.Element) bool { return a.ID == b.ID }), err)
}

// confirmKeepers checks that the objects kept in this one's stead exist and still outrank it.
func (c *Confirmation) confirmKeepers(live *view.View) change.Attempt {
	self, keepers := place(live), live.Rule.Ranking.Place(live.Key).Keepers
	if res := agrees(len(keepers) == live.Rule.Keep.Newest, self.Err); !res.Done() {
		return res
	}
	for _, key := range keepers {
		other, err := live.Other(key)
		if res := agrees(other != nil, err); !res.Done() {
			return res
		}
		keeper := place(other)
		if res := agrees(keeper.Outranks(self), keeper.Err); !res.Done() {
			return res
		}
		c.Keepers = append(c.Keepers, other.Object.UID())
	}
	return change.Attempt{}
}
