package controller

import (
	"container/heap"
	"context"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/kubetend/tend/engine/internal/kube"
)

// maxSleep bounds how late a step of the wall clock can make an alarm.
const maxSleep = time.Second

// alarms has one wake-up time for each object. The workqueue's own delays cannot
// be moved or cancelled, so objects deleted early would linger in it for weeks.
type alarms struct {
	clock clock.Clock
	now   func() time.Time
	ring  func(rule string, key kube.Key)
	moved chan struct{}

	mu      sync.Mutex
	byKey   map[kube.Key]*alarm
	soonest alarmHeap
}

type alarm struct {
	key   kube.Key
	rule  string
	at    time.Time
	index int
}

func newAlarms(clock clock.Clock, now func() time.Time, ring func(rule string, key kube.Key)) *alarms {
	return &alarms{clock: clock, now: now, ring: ring, moved: make(chan struct{}, 1), byKey: map[kube.Key]*alarm{}}
}

// set replaces a key's alarm with the one that a rule has asked for. The zero time cancels it.
func (a *alarms) set(rule string, key kube.Key, at time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if old := a.byKey[key]; old != nil {
		heap.Remove(&a.soonest, old.index)
		delete(a.byKey, key)
	}
	if at.IsZero() {
		return
	}
	next := &alarm{key: key, rule: rule, at: at}
	a.byKey[key] = next
	if heap.Push(&a.soonest, next); next.index == 0 {
		a.nudge()
	}
}

func (a *alarms) nudge() {
	select {
	case a.moved <- struct{}{}:
	default:
	}
}

func (a *alarms) next() time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.soonest) == 0 {
		return time.Time{}
	}
	return a.soonest[0].at
}

// due reports whether an alarm should have rung, and sees that it does.
func (a *alarms) due() bool {
	if next := a.next(); next.IsZero() || next.After(a.now()) {
		return false
	}
	a.nudge()
	return true
}

func (a *alarms) run(ctx context.Context) {
	for ctx.Err() == nil {
		timer := a.clock.NewTimer(a.ringDue())
		select {
		case <-ctx.Done():
		case <-a.moved:
		case <-timer.C():
		}
		timer.Stop()
	}
}

// ringDue returns how long to sleep.
func (a *alarms) ringDue() time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	var due lane
	for now := a.now(); len(a.soonest) > 0 && !a.soonest[0].at.After(now); {
		first := heap.Pop(&a.soonest).(*alarm)
		due.push(first.rule, first.key)
	}
	// In turns, so that a few alarms do not wait for thousands of another rule at the same instant.
	for len(due.turns) > 0 {
		rule := due.turns[0]
		key := due.pop()
		delete(a.byKey, key)
		a.ring(rule, key)
	}
	if len(a.soonest) == 0 {
		return time.Hour
	}
	return min(a.soonest[0].at.Sub(a.now()), maxSleep)
}

type alarmHeap []*alarm

func (h *alarmHeap) Len() int           { return len(*h) }
func (h *alarmHeap) Less(i, j int) bool { return (*h)[i].at.Before((*h)[j].at) }

func (h *alarmHeap) Swap(i, j int) {
	list := *h
	list[i], list[j] = list[j], list[i]
	list[i].index, list[j].index = i, j
}

func (h *alarmHeap) Push(element any) {
	element.(*alarm).index = len(*h)
	*h = append(*h, element.(*alarm))
}

func (h *alarmHeap) Pop() any {
	last := len(*h) - 1
	popped := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return popped
}
