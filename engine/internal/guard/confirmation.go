package guard

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
)

// expectedFor outlasts a request and the oldest live read.
const expectedFor = time.Minute

// expectations has the UIDs that this process has lately set out to delete. A live read that began earlier still shows them.
type expectations struct {
	mu    sync.Mutex
	since map[string]time.Time
	swept time.Time
}

// Confirmation is what live reads say of a change that rests on other objects. The zero value is for one that rests on none.
type Confirmation struct {
	change.Attempt
	// Keepers are the UIDs of the objects that keep spares in this one's stead.
	Keepers []string
	// Ranked is set if some rule's keep could count on this object.
	Ranked bool
}

// confirm lets a delete through if live reads agree with it, and none of the objects kept in its stead is being deleted.
func (c *Chain) confirm(r *Request, confirmation Confirmation) change.Attempt {
	if !destroys(r) {
		return change.Attempt{}
	}
	if !confirmation.Done() || r.DryRun || len(confirmation.Keepers) == 0 && !confirmation.Ranked {
		return confirmation.Attempt
	}
	e, uid := &c.expectations, r.Object.UID()
	e.mu.Lock()
	defer e.mu.Unlock()
	if r.Now.Sub(e.swept) > expectedFor {
		maps.DeleteFunc(e.since, func(_ string, since time.Time) bool { return r.Now.Sub(since) > expectedFor })
		e.swept = r.Now
	}
	if slices.ContainsFunc(confirmation.Keepers, func(keeper string) bool { return !e.since[keeper].IsZero() }) {
		return change.Waiting(change.Unconfirmed, "")
	}
	e.since[uid] = r.Now
	r.undo = append(r.undo, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.since, uid)
	})
	return change.Attempt{}
}
