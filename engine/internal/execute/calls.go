package execute

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
)

// callsPerRule bounds one rule's HTTP calls under way, and its Jobs, so that its hanging endpoint costs others nothing.
const callsPerRule = 64

// errUnwanted is the cause with which a call's context ends when no rule wants the call any longer.
var errUnwanted = errors.New("no rule wants the call any longer")

// Calls runs HTTP calls and Jobs in the background, so that no worker waits for one. The zero value is ready.
//
// Only a reconcile starts a call. One that finds no slot is queued, and its object is reconciled again when there is one.
type Calls struct {
	// mu guards all calls and lanes.
	mu      sync.Mutex
	byKey   map[string]*call
	byOwner map[kube.Key][]*call
	lanes   map[laneKey]*lane
	running int
	group   sync.WaitGroup
}

type laneKey struct {
	rule   string
	action change.Kind
}

type lane struct {
	// taken counts the calls that run or have been offered a slot.
	taken int
	queue list.List
}

type phase int

const (
	// inherited is a Job of an earlier leader, for which no reconcile has asked yet. It holds no slot.
	inherited phase = iota
	queued
	offered
	running
	cancelled
	ended
)

type call struct {
	change.Call
	phase phase
	lane  *lane
	place *list.Element
	// owner and wake are the latest caller's: an object's key changes with the version that its type is served at.
	owner kube.Key
	wake  func()
	// asked is set from Do to the end of that reconcile.
	asked  bool
	cancel context.CancelCauseFunc
	// stall says why a call that runs gets nowhere.
	stall string
	outcome
}

// outcome is how a call ended.
type outcome struct {
	response change.Response
	err      error
	at       time.Time
}

// work makes a call.
type work func(context.Context) (change.Response, error)

// do returns the outcome of the change's call, once. Until there is one it returns a
// Result that waits, having started the call if it could, and calls wake when that changes.
func (c *Calls) do(ctx context.Context, made *change.Change, run work, wake func()) (outcome, change.Result) {
	c.mu.Lock()
	defer c.mu.Unlock()
	known := c.byKey[made.CallKey]
	if known != nil && known.phase == inherited {
		c.forget(known)
		known = nil
	}
	if known == nil {
		known = c.enqueue(made)
	}
	if known.owner != made.Key {
		c.disown(known)
		known.owner, c.byOwner[made.Key] = made.Key, append(c.byOwner[made.Key], known)
	}
	known.wake, known.asked = wake, true
	switch known.phase {
	case queued:
		return outcome{}, change.Result{Status: change.Deferred, Reason: fmt.Sprintf("queued, since the rule has %d under way", callsPerRule)}
	case ended:
		c.forget(known)
		return known.outcome, change.Result{}
	case offered:
		c.start(ctx, known, run)
	}
	return outcome{}, change.Result{Status: change.Running, Reason: known.stall, Stalled: known.stall != ""}
}

// stalls notes why a call under way gets nowhere or, with "", that it goes on.
func (c *Calls) stalls(key, why string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.byKey[key]; known != nil && known.stall != why {
		known.stall = why
		known.wake()
	}
}

// begun reports whether a call is under way, or has an outcome to collect.
func (c *Calls) begun(key string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byKey[key] != nil && c.byKey[key].phase >= running
}

// Inherit notes a Job that an earlier leader has begun. remove is called, on another goroutine, if no reconcile wants it.
func (c *Calls) Inherit(owner kube.Key, begun change.Call, remove func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.prepare()
	if c.byKey[begun.Key] == nil {
		found := &call{Call: begun, phase: inherited, owner: owner, cancel: func(error) { c.group.Go(remove) }}
		c.byKey[begun.Key], c.byOwner[owner] = found, append(c.byOwner[owner], found)
	}
}

func (c *Calls) prepare() {
	if c.byKey == nil {
		c.byKey, c.byOwner, c.lanes = map[string]*call{}, map[kube.Key][]*call{}, map[laneKey]*lane{}
	}
}

func (c *Calls) enqueue(made *change.Change) *call {
	c.prepare()
	key := laneKey{made.Rule, made.Kind}
	if c.lanes[key] == nil {
		c.lanes[key] = &lane{}
	}
	next := &call{Call: made.Call(), lane: c.lanes[key]}
	c.byKey[next.Key] = next
	if next.lane.taken < callsPerRule {
		next.lane.taken++
		next.phase = offered
	} else {
		next.phase = queued
		next.place = next.lane.queue.PushBack(next)
	}
	return next
}

func (c *Calls) start(ctx context.Context, started *call, run work) {
	ctx, started.cancel = context.WithCancelCause(ctx)
	started.phase = running
	c.running++
	c.group.Go(func() {
		response, err := run(ctx)
		c.mu.Lock()
		defer c.mu.Unlock()
		started.cancel(nil)
		if started.phase == cancelled {
			c.forget(started)
		}
		started.phase, started.outcome = ended, outcome{response, err, time.Now()}
		started.wake()
		started.lane.passOn()
		c.running--
	})
}

// passOn offers a slot to the call that has waited longest.
func (l *lane) passOn() {
	if l.queue.Len() == 0 {
		l.taken--
		return
	}
	next := l.queue.Remove(l.queue.Front()).(*call)
	next.phase = offered
	next.wake()
}

func (c *Calls) forget(gone *call) {
	delete(c.byKey, gone.Key)
	c.disown(gone)
}

func (c *Calls) disown(gone *call) {
	if rest := slices.DeleteFunc(c.byOwner[gone.owner], func(other *call) bool { return other == gone }); len(rest) > 0 {
		c.byOwner[gone.owner] = rest
	} else {
		delete(c.byOwner, gone.owner)
	}
}

// Settle ends every reconcile of an object. It drops the queued calls that the reconcile did not ask
// for, and cancels those under way that are not wanted. It returns the ones that it has cancelled.
func (c *Calls) Settle(owner kube.Key, wanted func(change.Call) bool) (stopped []change.Call) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, known := range slices.Clone(c.byOwner[owner]) {
		switch {
		case known.phase == queued && !known.asked:
			known.lane.queue.Remove(known.place)
			c.forget(known)
		case known.phase == offered && !known.asked:
			known.lane.passOn()
			c.forget(known)
		case known.phase == running && !wanted(known.Call):
			known.phase, stopped = cancelled, append(stopped, known.Call)
			known.cancel(errUnwanted)
		case known.phase == inherited && !wanted(known.Call):
			stopped = append(stopped, known.Call)
			known.cancel(errUnwanted)
			c.forget(known)
		case known.phase == ended && !wanted(known.Call):
			c.forget(known)
		}
		known.asked = false
	}
	return stopped
}

// Running counts the calls that have begun and have no result yet.
func (c *Calls) Running() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.running
}

// Load is how many of a rule's calls hold a slot, and how many wait for one.
type Load struct{ Running, Queued int }

// Loads has the load of each rule that has made a call.
func (c *Calls) Loads() map[string]Load {
	c.mu.Lock()
	defer c.mu.Unlock()
	loads := map[string]Load{}
	for key, lane := range c.lanes {
		loads[key.rule] = Load{loads[key.rule].Running + lane.taken, loads[key.rule].Queued + lane.queue.Len()}
	}
	return loads
}

// Wait returns once all calls have ended, as they do soon after their context.
func (c *Calls) Wait() { c.group.Wait() }
