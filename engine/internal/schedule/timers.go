package schedule

import (
	"container/heap"
	"context"
	"sync"
	"time"
	"unique"

	"k8s.io/utils/clock"

	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
)

// maxSleep bounds how late a step of the wall clock can make a timer.
const maxSleep = time.Second

// timers has one wake-up time for each object. The workqueue's own delays cannot
// be moved or cancelled, so objects deleted early would linger in it for weeks.
type timers struct {
	clock clock.Clock
	now   func() time.Time
	fire  func(flow string, key kube.Key)
	moved chan struct{}

	mu      sync.Mutex
	byKey   index.Table[*timer]
	soonest timerHeap
}

type timer struct {
	key   kube.Key
	flow  unique.Handle[string]
	at    time.Time
	index int
}

func (t *timer) Key() kube.Key { return t.key }

func newTimers(clock clock.Clock, now func() time.Time, fire func(flow string, key kube.Key)) *timers {
	return &timers{clock: clock, now: now, fire: fire, moved: make(chan struct{}, 1)}
}

// set replaces a key's timer with the one that a flow has asked for. The zero time cancels it.
func (t *timers) set(flow string, key kube.Key, at time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if old := t.byKey.Get(key); old != nil {
		heap.Remove(&t.soonest, old.index)
		t.byKey.Delete(key)
	}
	if at.IsZero() {
		return
	}
	next := &timer{key: key, flow: unique.Make(flow), at: at}
	t.byKey.Put(next)
	heap.Push(&t.soonest, next)
	if next.index == 0 {
		t.nudge()
	}
}

func (t *timers) nudge() {
	select {
	case t.moved <- struct{}{}:
	default:
	}
}

func (t *timers) next() time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.soonest) == 0 {
		return time.Time{}
	}
	return t.soonest[0].at
}

// due reports whether a timer should have fired, and sees that it does.
func (t *timers) due() bool {
	if next := t.next(); next.IsZero() || next.After(t.now()) {
		return false
	}
	t.nudge()
	return true
}

func (t *timers) run(ctx context.Context) {
	for ctx.Err() == nil {
		sleep := t.clock.NewTimer(t.fireDue())
		select {
		case <-ctx.Done():
		case <-t.moved:
		case <-sleep.C():
		}
		sleep.Stop()
	}
}

// fireDue returns how long to sleep.
func (t *timers) fireDue() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	var due lane
	for now := t.now(); len(t.soonest) > 0 && !t.soonest[0].at.After(now); {
		first := heap.Pop(&t.soonest).(*timer)
		due.push(first.flow.Value(), first.key)
	}
	// In turns, so that a few timers do not wait for thousands of another flow at the same instant.
	for len(due.turns) > 0 {
		flow := due.turns[0]
		key := due.pop()
		t.byKey.Delete(key)
		t.fire(flow, key)
	}
	if len(t.soonest) == 0 {
		return time.Hour
	}
	// On the second, so that the timers of many queues wake the process once.
	now := t.now()
	return min(t.soonest[0].at.Sub(now), now.Truncate(maxSleep).Add(maxSleep).Sub(now))
}

type timerHeap []*timer

func (h *timerHeap) Len() int           { return len(*h) }
func (h *timerHeap) Less(i, j int) bool { return (*h)[i].at.Before((*h)[j].at) }

func (h *timerHeap) Swap(i, j int) {
	list := *h
	list[i], list[j] = list[j], list[i]
	list[i].index, list[j].index = i, j
}

func (h *timerHeap) Push(element any) {
	element.(*timer).index = len(*h)
	*h = append(*h, element.(*timer))
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	popped := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return popped
}
