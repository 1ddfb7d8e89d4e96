// Package poll remembers what a rule has had to ask for, because no watch tells: the answers of calls, and the contents of Namespaces.
// Nothing of it is stored, so a new process asks again.
package poll

import (
	"encoding/json"
	"maps"
	"sync"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
)

// Answers has the State of each object under one rule. The zero value is ready, and safe for concurrent use.
type Answers struct{ states sync.Map }

// State is what is known of one rule's calls for one object.
type State struct {
	uid string
	// Rounds has the latest round of each action with `every`, by its ID or that of its element.
	Rounds map[string]Round
	// Listings has, by the UID of a Namespace or a CRD, what was last found to hold its removal.
	Listings map[string]Listing
	// Uncalled has the names that calls would have saved, had they been made.
	Uncalled []string
	// Counted is set unless haltAbove has to wait for the object's first answer.
	Counted bool
	// Expiry is when the rule was last going to remove the object, which stands while a poll is repeated.
	Expiry time.Time
}

// Round is one call of a poll, with its retries.
type Round struct {
	Began time.Time
	// Request is a digest of the request as it was when the round began.
	Request string
	// Answered is set once the call has succeeded. The answer is fresh until Stale; for ever if no call was made.
	Answered bool
	Stale    time.Time
	// Saved is from the latest answer, which may be an earlier round's. It is nil until there is one.
	Saved map[string]json.RawMessage
}

// Listing has the marked objects that would go with another, or why they are unknown. It stands until Stale.
type Listing struct {
	Marked []kube.Item
	Err    error
	Stale  time.Time
}

// Fresh reports whether the round has an answer that still counts.
func (r Round) Fresh(now time.Time) bool {
	return r.Answered && (r.Stale.IsZero() || now.Before(r.Stale))
}

// Of returns an object's state, which the caller must not change: haltAbove's count reads it from other workers.
func (a *Answers) Of(item kube.Item) State {
	if known, found := a.states.Load(item.Key); found && known.(State).uid == item.Object.UID() {
		return known.(State)
	}
	return State{}
}

// Update replaces an object's state with an edited copy.
func (a *Answers) Update(item kube.Item, edit func(*State)) {
	next := a.Of(item)
	next.uid, next.Rounds, next.Listings = item.Object.UID(), maps.Collect(maps.All(next.Rounds)), maps.Collect(maps.All(next.Listings))
	edit(&next)
	a.states.Store(item.Key, next)
}

// Forget drops the state of an object that is gone.
func (a *Answers) Forget(key kube.Key) { a.states.Delete(key) }
