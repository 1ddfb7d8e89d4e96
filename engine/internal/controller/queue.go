package controller

import (
	"sync"
	"sync/atomic"

	"k8s.io/client-go/util/workqueue"

	"github.com/kubetend/tend/engine/internal/kube"
)

// priority orders the queue.
type priority uint8

const (
	routine priority = iota
	// due is for a deadline that has come.
	due
	// admitted is for a visit that was put off and now has its turn at the gate.
	admitted
	priorities
)

// ticks orders events within the process, whatever the clock does.
var ticks atomic.Uint64

// ticket is why a key is in the queue.
type ticket struct {
	priority priority
	// tick is when something last asked for the visit. It is zero for one that only resumes.
	tick uint64
}

// queue is client-go's workqueue with priorities.
type queue struct {
	keys *workqueue.Typed[kube.Key]

	mu      sync.Mutex
	tickets map[kube.Key]ticket
	lanes   [priorities][]kube.Key
	// laneOf is where each queued key is; entries left behind in other lanes are skipped.
	laneOf map[kube.Key]priority
	active int
}

func newQueue(metrics workqueue.MetricsProvider) *queue {
	q := &queue{tickets: map[kube.Key]ticket{}, laneOf: map[kube.Key]priority{}}
	q.keys = workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[kube.Key]{Name: "tend", MetricsProvider: metrics, Queue: (*lanes)(q)})
	return q
}

func (q *queue) add(key kube.Key, p priority) {
	q.mu.Lock()
	t := q.tickets[key]
	t.priority = max(t.priority, p)
	if p != admitted {
		t.tick = ticks.Add(1)
	}
	q.tickets[key] = t
	q.mu.Unlock()
	q.keys.Add(key)
}

// get blocks for the next key, which no other worker gets until done. It is false after shutDown.
func (q *queue) get() (kube.Key, ticket, bool) {
	key, shutDown := q.keys.Get()
	if shutDown {
		return key, ticket{}, false
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	t := q.tickets[key]
	delete(q.tickets, key)
	q.active++
	return key, t, true
}

func (q *queue) done(key kube.Key) {
	q.keys.Done(key)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.active--
}

func (q *queue) shutDown() { q.keys.ShutDown() }

func (q *queue) busy() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.active > 0
}

func (q *queue) idle() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.active == 0 && len(q.tickets) == 0 && len(q.laneOf) == 0
}

// lanes is the queue as the workqueue's storage.
type lanes queue

func (l *lanes) Push(key kube.Key) {
	l.mu.Lock()
	defer l.mu.Unlock()
	wanted := l.tickets[key].priority
	if current, queued := l.laneOf[key]; !queued || current < wanted {
		l.laneOf[key] = wanted
		l.lanes[wanted] = append(l.lanes[wanted], key)
	}
}

func (l *lanes) Touch(key kube.Key) { l.Push(key) }

func (l *lanes) Len() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.laneOf)
}

// Pop is called only while Len is positive.
func (l *lanes) Pop() kube.Key {
	l.mu.Lock()
	defer l.mu.Unlock()
	for p := priorities - 1; ; p-- {
		for len(l.lanes[p]) > 0 {
			key := shift(&l.lanes[p])
			if current, queued := l.laneOf[key]; queued && current == p {
				delete(l.laneOf, key)
				return key
			}
		}
	}
}

// shift takes the first element, and lets go of the array once it is empty.
func shift[T any](list *[]T) T {
	first := (*list)[0]
	if *list = (*list)[1:]; len(*list) == 0 {
		*list = nil
	}
	return first
}
