package children

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

// Stake is what one rule wants, and no longer wants, for one parent.
type Stake struct {
	Wants []Want
	// GivenUp has the UIDs of the children that it would prune, were nothing to hold that back.
	GivenUp []string
	// Unyielded has those that an edit may have cut loose: all that it is not known to yield.
	Unyielded []string
	// Until is when time alone may change this; zero for never.
	Until time.Time
}

// Want is an object that an action yields.
type Want struct {
	Child  state.Name
	Parent kube.Key
	// Action names it in messages, and ActionID within its rule.
	Action, ActionID string
	Adopts           bool
	// Unsure is set if the action fails, and only may yield the Child. An empty name or namespace then stands for any.
	Unsure bool
	// NamePrefix and NameSuffix are what such a name starts and ends with.
	NamePrefix, NameSuffix string
}

// Claims has the Stake of each parent of one rule. It is filled when it is first asked, and then refreshed
// only for the parents that change. The zero value is ready, and safe for concurrent use.
type Claims struct {
	// mu guards the rest, and is never held while a stake is worked out.
	mu       sync.Mutex
	listed   bool
	sequence uint64
	// stale has the sequence number at which each parent last changed.
	stale    map[kube.Key]uint64
	stakes   map[kube.Key]Stake
	expiring map[kube.Key]time.Time
	wants    map[state.Name][]Want
	givenUp  map[string]int
}

// Invalidate notes that a parent, or something that it read, has changed.
func (c *Claims) Invalidate(parent kube.Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stale != nil {
		c.sequence++
		c.stale[parent] = c.sequence
	}
}

// Refresh works out the stakes that are out of date. list returns all parents.
func (c *Claims) Refresh(now time.Time, list func() ([]kube.Key, error), assess func(kube.Key) (Stake, error)) error {
	stale, listed := c.outdated(now)
	if !listed {
		parents, err := list()
		if err != nil {
			return err
		}
		c.add(parents)
		stale, _ = c.outdated(now)
	}
	for _, parent := range stale {
		c.mu.Lock()
		changed, still := c.stale[parent]
		c.mu.Unlock()
		if !still { // Another worker has seen to it.
			continue
		}
		stake, err := assess(parent)
		if err != nil {
			return err
		}
		c.store(parent, stake, changed)
	}
	return nil
}

func (c *Claims) outdated(now time.Time) (stale []kube.Key, listed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stale == nil {
		c.stale, c.stakes, c.expiring = map[kube.Key]uint64{}, map[kube.Key]Stake{}, map[kube.Key]time.Time{}
		c.wants, c.givenUp = map[state.Name][]Want{}, map[string]int{}
	}
	for parent, at := range c.expiring {
		if !now.Before(at) {
			c.sequence++
			c.stale[parent] = c.sequence
			delete(c.expiring, parent)
		}
	}
	return slices.Collect(maps.Keys(c.stale)), c.listed
}

func (c *Claims) add(parents []kube.Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.listed {
		c.listed = true
		c.sequence++
		for _, parent := range parents {
			c.stale[parent] = c.sequence
		}
	}
}

// store takes a stake that was worked out after the parent's change with this number, unless a later one is stored.
func (c *Claims) store(parent kube.Key, stake Stake, changed uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	latest, stale := c.stale[parent]
	if !stale {
		return
	}
	if latest == changed {
		delete(c.stale, parent)
	}
	for _, want := range c.stakes[parent].Wants {
		c.wants[want.Child] = slices.DeleteFunc(c.wants[want.Child], func(w Want) bool { return w.Parent == parent })
		if len(c.wants[want.Child]) == 0 {
			delete(c.wants, want.Child)
		}
	}
	for _, uid := range c.stakes[parent].GivenUp {
		c.givenUp[uid]--
		if c.givenUp[uid] == 0 {
			delete(c.givenUp, uid)
		}
	}
	delete(c.stakes, parent)
	delete(c.expiring, parent)
	if len(stake.Wants)+len(stake.GivenUp)+len(stake.Unyielded) > 0 {
		c.stakes[parent] = stake
	}
	if !stake.Until.IsZero() {
		c.expiring[parent] = stake.Until
	}
	for _, want := range stake.Wants {
		c.wants[want.Child] = append(c.wants[want.Child], want)
	}
	for _, uid := range stake.GivenUp {
		c.givenUp[uid]++
	}
}

// Wants lists who yields an object, or may.
func (c *Claims) Wants(child kube.Key) []Want {
	c.mu.Lock()
	defer c.mu.Unlock()
	name := NameOf(child)
	var wants []Want
	for _, pattern := range slices.Compact([]state.Name{name, {Type: name.Type, Namespace: name.Namespace}, {Type: name.Type}}) {
		wants = append(wants, slices.SortedFunc(slices.Values(c.wants[pattern]), func(a, b Want) int { return a.Parent.Compare(b.Parent) })...)
	}
	return slices.DeleteFunc(wants, func(w Want) bool {
		return !strings.HasPrefix(name.Name, w.NamePrefix) || !strings.HasSuffix(name.Name, w.NameSuffix)
	})
}

// GivenUp reports whether the rule would prune a child.
func (c *Claims) GivenUp(uid string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.givenUp[uid] > 0
}

// Unyielded has those of all stakes.
func (c *Claims) Unyielded() (uids []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, stake := range c.stakes {
		uids = append(uids, stake.Unyielded...)
	}
	return uids
}
