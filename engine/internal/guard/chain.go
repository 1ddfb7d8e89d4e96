// Package guard is the one way from a decision to a request. Every change, whatever its verb, passes
// the same guards in the same order. They judge by the values of a Request, and never ask the planner.
package guard

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/holds"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

// Chain has the guards of one set of rules. It is safe for concurrent use.
type Chain struct {
	// Scope is -n. Jobs may also run in the state namespace.
	Scope  kube.Scope
	Own    kube.Own
	Ledger *holds.Ledger
	// Drain has the finalizers to take off although rules still name them.
	Drain []state.Finalizer
	*Memory
}

// Memory is what the guards remember between changes. It outlasts a reload.
type Memory struct {
	pacer        pacer
	expectations expectations
}

// NewMemory returns a memory of no change.
func NewMemory() *Memory {
	return &Memory{pacer: pacer{streaks: map[paceKey]streak{}}, expectations: expectations{since: map[string]time.Time{}}}
}

// Notice names the guard that holds a removal until its notice has run.
const Notice = "notice"

// guards are in the order in which they are asked, the cheap ones first. The confirmation follows them, so that it is fresh.
var guards = []struct {
	name     string
	concerns func(*Request) bool
	check    func(*Chain, *Request) change.Attempt
}{
	{"scope", writes, (*Chain).scope},
	{"protection", writes, (*Chain).protection},
	{"spared", destroys, (*Chain).spared},
	{Notice, destroys, (*Chain).notice},
	{"clock", destroys, (*Chain).clock},
	{"halt", destroys, (*Chain).halt},
	{"pause", always, (*Chain).pause},
	{"finalizers", destroys, (*Chain).finalizers},
	{"pace", stores, (*Chain).pace},
	{"share", always, (*Chain).share},
	{"archive", archives, (*Chain).archive},
	{"count", destroys, (*Chain).count},
	{"limit", alters, (*Chain).limit},
}

func writes(r *Request) bool {
	_, written := r.Written()
	return written
}

func always(*Request) bool     { return true }
func stores(r *Request) bool   { return r.Op.Effects().Stores && !r.DryRun }
func destroys(r *Request) bool { return r.Op.Effects().Destroys }

// Writer carries out changes. It stores nothing of a dry run.
type Writer interface {
	Apply(context.Context, *change.Change) (change.Result, error)
}

// RequestError marks the failure of a request, as against that of an expression or a guard.
type RequestError struct{ error }

func (e RequestError) Unwrap() error { return e.error }

// Cleared is a request that lacks only its confirmation. Nothing else can be sent.
type Cleared struct {
	chain   *Chain
	request *Request
}

// Clear asks the guards, and returns the first refusal. If there is none, the caller must call Send.
func (c *Chain) Clear(r *Request) (Cleared, change.Attempt) {
	for _, guard := range guards {
		if !guard.concerns(r) {
			continue
		}
		if res := guard.check(c, r); !res.Done() {
			r.Guard = guard.name
			r.takeBack()
			return Cleared{}, res
		}
	}
	return Cleared{c, r}, change.Attempt{}
}

// Send hands the change to the writer, unless its confirmation contradicts it.
func (c Cleared) Send(ctx context.Context, confirmation Confirmation, w Writer) change.Attempt {
	r := c.request
	r.Requested = true
	if res := c.chain.confirm(r, confirmation); !res.Done() {
		r.takeBack()
		return res
	}
	result, err := w.Apply(ctx, r.Change)
	// After a timeout or a server error the object may be deleted all the same.
	if result.Waits() || apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
		r.takeBack()
	}
	if err != nil {
		return change.Failure(RequestError{r.Withhold(err)})
	}
	if result.Status == change.Done && stores(r) {
		c.chain.pacer.note(paceKey{r.Origin, r.Key}, r.Now)
	}
	return change.Attempt{Result: result}
}

// takeBack undoes what guards have set aside for a change that was not made.
func (r *Request) takeBack() {
	for _, undo := range r.undo {
		undo()
	}
}

func (*Chain) share(r *Request) change.Attempt {
	if r.Admit != nil && !r.Admit(r.Origin.Rule) {
		return change.Waiting(change.Deferred, "")
	}
	return change.Attempt{}
}

func hold(reason string, until time.Time) change.Attempt {
	return change.Attempt{Result: change.Hold(reason, until)}
}
