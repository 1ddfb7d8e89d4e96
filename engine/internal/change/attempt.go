package change

import (
	"errors"
	"fmt"

	"github.com/kubetend/tend/rules/expr"
)

// ErrPending says that a read has no answer yet. It travels through expressions, so it has to be an
// error. Whoever gives it queues the object when the answer is there.
var ErrPending = errors.New("in progress")

// Attempt is how a change or a part of a reconcile has ended: done, waiting, or failed with Err. The zero value is done.
type Attempt struct {
	Result
	Err error
}

// Failure is the end of an attempt with an error, which may be nil. A read that has no answer yet is waiting, and so is one of a child that is not there yet.
func Failure(err error) Attempt {
	if errors.Is(err, ErrPending) {
		return Waiting(Deferred, err.Error())
	}
	if awaited, is := errors.AsType[expr.NotYetError](err); is {
		return Waiting(Held, awaited.Error())
	}
	return Attempt{Err: err}
}

// Waiting is an attempt that waits with no time for another.
func Waiting(status Status, reason string) Attempt {
	return Attempt{Result: Result{Status: status, Reason: reason}}
}

// Done reports whether it has neither failed nor waits.
func (a Attempt) Done() bool { return a.Err == nil && !a.Waits() }

// Momentary reports whether it waits for something that is already under way.
func (a Attempt) Momentary() bool {
	return a.Status == Running || a.Status == Deferred || a.Status == Conflict
}

// In says where its error arose.
func (a Attempt) In(place any) Attempt {
	if a.Err != nil {
		a.Err = fmt.Errorf("%v: %w", place, a.Err)
	}
	return a
}

// String says why it is not done.
func (a Attempt) String() string {
	if a.Err != nil {
		return a.Err.Error()
	}
	return a.Why()
}

// IsGeneral reports whether an error is the same for every object.
func IsGeneral(err error) bool {
	_, general := errors.AsType[GeneralError](err)
	return general
}

// Inconclusive reports whether an error says nothing about the object. Any other may mean that a
// condition has ended, since Kubernetes omits a field that is zero or false.
func Inconclusive(err error) bool {
	return IsGeneral(err) || errors.Is(err, ErrPending) || errors.Is(err, expr.ErrDeadline)
}
