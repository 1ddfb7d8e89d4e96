package change

import (
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
)

// Status says how a change that did not fail has ended, or what it waits for.
type Status int

const (
	// Done means that the change was made.
	Done Status = iota
	// Gone means that the object to change no longer exists.
	Gone
	// Exists means that the object to create is already there.
	Exists
	// Conflict means that the object has changed since the decision.
	Conflict
	// Running means that a call has started. Its end queues the object.
	Running
	// Deferred means that nothing was tried. Whoever answers so queues the object when it is worth another try.
	Deferred
	// Held means that a guard or a `wait` holds the change back.
	Held
	// Blocked means that the API server refuses for now, and that this is no error. It is tried again with backoff.
	Blocked
	// Unconfirmed means that a live read contradicts the cache.
	Unconfirmed
	// Immutable means that only a new object can have the change.
	Immutable
)

// Result is what became of a change that did not fail. The zero value is Done.
type Result struct {
	Status Status
	// Object is the changed object as it is afterwards. It is nil if it is gone, and for Events, calls and dry runs.
	Object kube.Object
	// Answer is set for an HTTP call that was made, and so never in a plan or a dry run.
	Answer *Answer
	// Reason says what is waited for, where the Status alone does not.
	Reason string
	// Stalled marks a call that is Running and gets nowhere, for the Reason.
	Stalled bool
	// RequeueAt is when to try again if nothing changes before.
	RequeueAt time.Time
}

// Hold is the Result of a change that is held back. The time may be zero.
func Hold(reason string, until time.Time) Result {
	return Result{Status: Held, Reason: reason, RequeueAt: until}
}

// Waits reports whether the change is still to be made.
func (r Result) Waits() bool { return r.Status >= Conflict }

// Why says what a Result that waits is waiting for.
func (r Result) Why() string {
	switch {
	case r.Reason != "":
		return r.Reason
	case r.Status == Conflict:
		return "the object has changed"
	case r.Status == Unconfirmed:
		return "the API server does not confirm what the cache shows"
	}
	return "in progress"
}
