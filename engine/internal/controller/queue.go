package controller

import (
	"cmp"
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
	// rule is the one whose deadline has come, if any.
	rule string
}

// queue is client-go's workqueue with priorities.
type queue struct {
	keys *workqueue.Typed[kube.Key]

	mu      sync.Mutex
	tickets map[kube.Key]ticket
	lanes   [priorities]lane
	// laneOf is where each queued key is; entries left behind in other lanes are skipped.
	laneOf map[kube.Key]priority
	active int
}

func newQueue(metrics workqueue.MetricsProvider) *queue {
	q := &queue{tickets: map[kube.Key]ticket{}, laneOf: map[kube.Key]priority{}}
	q.keys = workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[kube.Key]{Name: "tend", MetricsProvider: metrics, Queue: (*lanes)(q)})
	return q
}

func (q *queue) add(key kube.Key, p priority) { q.addFor("", key, p) }

// addFor is add on behalf of a rule, which then takes turns with the others of its priority.
func (q *queue) addFor(rule string, key kube.Key, p priority) {
	q.mu.Lock()
	t := q.tickets[key]
	t.priority, t.rule = max(t.priority, p), cmp.Or(rule, t.rule)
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
	t := l.tickets[key]
	if current, queued := l.laneOf[key]; !queued || current < t.priority {
		l.laneOf[key] = t.priority
		l.lanes[t.priority].push(t.rule, key)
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
		for len(l.lanes[p].turns) > 0 {
			key := l.lanes[p].pop()
			if current, queued := l.laneOf[key]; queued && current == p {
				delete(l.laneOf, key)
				return key
			}
		}
	}
}

// lane has the keys of one priority. It serves rules in turn, and each rule's keys in order.
type lane struct {
	byRule map[string][]kube.Key
	turns  []string
}

func (l *lane) push(rule string, key kube.Key) {
	if l.byRule == nil {
		l.byRule = map[string][]kube.Key{}
	}
	if len(l.byRule[rule]) == 0 {
		l.turns = append(l.turns, rule)
	}
	l.byRule[rule] = append(l.byRule[rule], key)
}

func (l *lane) pop() kube.Key {
	rule := shift(&l.turns)
	keys := l.byRule[rule]
	key := shift(&keys)
	if l.byRule[rule] = keys; len(keys) > 0 {
		l.turns = append(l.turns, rule)
	} else {
		delete(l.byRule, rule)
	}
	return key
}

// shift takes the first element, and lets go of the array once it is empty.
func shift[T any](list *[]T) T {
	first := (*list)[0]
	if *list = (*list)[1:]; len(*list) == 0 {
		*list = nil
	}
	return first
}
