package unit

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
)

const (
	// gatherTime is how long news that can wait is collected, so that a drain does not keep the loop running.
	gatherTime = 250 * time.Millisecond
	// againTime is how soon the loop looks again at what has failed, or ends by the rules' clock.
	againTime = time.Second
)

// alarm wakes a unit's loop, which has no tick. It is safe for concurrent use, and never blocks.
type alarm struct {
	signals   chan struct{}
	gathering atomic.Bool
	// settled is set while the loop has nothing to do.
	settled atomic.Bool
}

// signal wakes the loop at once.
func (a *alarm) signal() {
	a.settled.Store(false)
	select {
	case a.signals <- struct{}{}:
	default:
	}
}

// stir wakes the loop within gatherTime.
func (a *alarm) stir() {
	if !a.gathering.Swap(true) {
		time.AfterFunc(gatherTime, func() {
			a.gathering.Store(false)
			a.signal()
		})
	}
}

// deadline is the earliest time at which a step has asked for another. It belongs to the loop.
type deadline struct{ at time.Time }

func (d *deadline) by(at time.Time) {
	if d.at.IsZero() || at.Before(d.at) {
		d.at = at
	}
}

// again asks for another step in againTime.
func (d *deadline) again() { d.by(time.Now().Add(againTime)) }

// reached reports whether a time has come, and else asks for a step then.
func (d *deadline) reached(at time.Time) bool {
	if time.Now().Before(at) {
		d.by(at)
		return false
	}
	return true
}

// take returns a channel that fires at the deadline, and forgets that.
func (d *deadline) take() <-chan time.Time {
	at := d.at
	d.at = time.Time{}
	if at.IsZero() {
		return nil
	}
	return time.After(time.Until(at))
}

// lapses reports whether the binding has a part that ends with no event.
func (b *binding) lapses(drain []state.Finalizer) bool {
	return len(drain) > 0 || slices.ContainsFunc(b.set.Rules, func(rule *rules.Rule) bool { return !rule.LingersUntil.IsZero() })
}
