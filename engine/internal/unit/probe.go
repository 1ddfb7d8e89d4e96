package unit

import (
	"net/http"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/plan"
)

// Probe lets a test run a unit in lockstep with a virtual clock. It is called from many goroutines.
type Probe interface {
	// RoundTripper answers the calls of the http verb, which then never reach a network.
	http.RoundTripper
	// Reconciling is called before each reconcile, and may hold it back.
	Reconciling()
	// Reconciled has the outcome of a reconcile of an object that exists.
	Reconciled(kube.Key, plan.Outcome)
	// Changed has each change that succeeded.
	Changed(*change.Change)
	// Noticed has each object that a watch brought, nil if it is gone, once all that it concerns is queued.
	Noticed(kube.Key, kube.Object)
}

// Cached returns the content of every cache, or false until the unit leads and all have filled.
func (u *Unit) Cached() (map[*kube.Type][]kube.Object, bool) {
	if !u.alarm.settled.Load() {
		return nil, false
	}
	cached := map[*kube.Type][]kube.Object{}
	for of, informer := range u.inForce.binding.Load().caches.Informers {
		cached[of] = informer.Store().All()
	}
	return cached, true
}

// Idle reports whether the unit leads and has nothing to do at the clock's time,
// but for the calls that it counts. Changes still on their way through a watch are unknown to it.
func (u *Unit) Idle() (idle bool, calls int) {
	s := u.session.Load()
	if s == nil {
		return false, 0
	}
	calls = s.calls.Running()
	return u.alarm.settled.Load() && !s.archive.Busy() && s.queue.Idle(), calls
}

// NextWake is when the next timer fires; zero for never.
func (u *Unit) NextWake() time.Time {
	if s := u.session.Load(); s != nil {
		return s.queue.NextTimer()
	}
	return time.Time{}
}
