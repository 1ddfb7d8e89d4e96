// Package checker judges a fault campaign from what the control plane recorded.
// It shares no code with tend: it restates the campaign's rules by hand and
// replays the history against them.
package checker

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Object is one stored version of a Kubernetes object.
type Object = unstructured.Unstructured

// Key names an object. Resource is the plural, without its group.
type Key struct{ Resource, Namespace, Name string }

func (k Key) String() string { return k.Resource + " " + k.Namespace + "/" + k.Name }

// Change is one event of the watch history.
type Change struct {
	Key
	// Old is nil for a creation, and New for a removal.
	Old, New *Object
	// Seen is when the watch delivered the event, so no earlier than its commit.
	Seen time.Time
}

// Request is one entry of the audit log.
type Request struct {
	Key
	ByTend bool
	Verb   string
	Code   int
	// UID and ResourceVersion are the preconditions in the request's body.
	UID, ResourceVersion string
	// ClearsFinalizers is set for a patch that leaves none.
	ClearsFinalizers    bool
	Received, Completed time.Time
}

// Call is one request to the campaign's HTTP server.
type Call struct {
	Step, UID, IdempotencyKey string
	// Registration is the one that the call has made or ended, if any.
	Registration string
	At           time.Time
	OK           bool
}

// Interval is a span of time.
type Interval struct{ From, To time.Time }

// Halt is a time at which tend's status showed a rule as halted.
type Halt struct {
	Rule string
	At   time.Time
}

// Record is all that a campaign left behind.
type Record struct {
	// Changes are in commit order across all types, without gaps.
	Changes  []Change
	Requests []Request
	Calls    []Call
	// Stalls are the times when a fault could hold a request that tend had already decided on.
	Stalls []Interval
	// Handovers are the times when a replica began to lead.
	Handovers []time.Time
	// Pauses last from the leader's confirmation until `tend resume` is started.
	Pauses []Interval
	Halts  []Halt
}

// Invariant is one of the promises under test.
type Invariant string

// The invariants.
const (
	RightDeletes      Invariant = "wrong delete"
	CompleteCleanup   Invariant = "skipped cleanup"
	NothingLost       Invariant = "lost foreign data"
	NothingSparedLost Invariant = "spared object lost"
	SameChildren      Invariant = "wanted child lost"
	NoLeak            Invariant = "leak"
	StillWhilePaused  Invariant = "change while paused"
	Convergence       Invariant = "no convergence"
)

// Violation is a broken promise.
type Violation struct {
	Invariant Invariant
	Key       Key
	At        time.Time
	Message   string
}

func (v Violation) String() string {
	return fmt.Sprintf("%s: %s at %s: %s", v.Invariant, v.Key, v.At.UTC().Format("15:04:05.000"), v.Message)
}

// World is the objects that exist at one revision.
type World map[Key]*Object

// Set stores an object, or removes it if it is nil.
func (w World) Set(key Key, object *Object) {
	if object == nil {
		delete(w, key)
		return
	}
	w[key] = object
}

// count is the number of objects of a resource in a namespace that pass a test.
func (w World) count(resource, namespace string, test func(*Object) bool) int {
	n := 0
	for key, object := range w {
		if key.Resource == resource && key.Namespace == namespace && test(object) {
			n++
		}
	}
	return n
}
