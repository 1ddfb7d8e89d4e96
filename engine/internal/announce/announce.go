// Package announce tells the owners of objects, by Events, what has been removed and what makes a rule fail.
// It holds no worker, and adds few requests to a drain however many namespaces that touches.
package announce

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
)

const (
	// Interval is the least time between two Events.
	Interval = 200 * time.Millisecond
	// maxWaiting is how many Events may wait. More news than that is a flood, and is only counted.
	maxWaiting = 50
	// The counts are told when the flood has ebbed, and now and then while it lasts. Each time only so many namespaces get an Event.
	ebb, namespacesAtEbb        = 2 * time.Second, 100
	longFlood, namespacesDuring = time.Minute, 20
)

// News is an Event about one object.
type News struct {
	About     kube.Key
	UID, Rule string
	change.Event
	// Many is what the message says instead, after a count of objects, if the Event has to stand for several.
	Many string
}

type topic struct{ namespace, rule, reason string }

type count struct {
	last    News
	objects int
}

// Queue is the Events that have yet to be sent. It is safe for concurrent use.
type Queue struct {
	// home is what the Event is about that counts the namespaces which get none.
	home  kube.Key
	added chan struct{}

	mu      sync.Mutex
	waiting []News
	counts  map[topic]*count
	// flooding lasts until news comes no faster than Events may go.
	flooding             bool
	countedSince, latest time.Time
}

// NewQueue returns an empty Queue. What no namespace is told of, home is.
func NewQueue(home kube.Key) *Queue {
	return &Queue{home: home, added: make(chan struct{}, 1), counts: map[topic]*count{}}
}

// Add never waits.
func (q *Queue) Add(news News, now time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	select {
	case q.added <- struct{}{}:
	default:
	}
	q.latest = now
	if !q.flooding && len(q.waiting) < maxWaiting {
		q.waiting = append(q.waiting, news)
		return
	}
	if !q.flooding {
		q.flooding, q.countedSince = true, now
	}
	about := topic{news.About.Namespace, news.Rule, news.Reason}
	if q.counts[about] == nil {
		q.counts[about] = &count{}
	}
	q.counts[about].last = news
	q.counts[about].objects++
}

// Next returns the Event to send now, if there is one. Ask once in each Interval.
func (q *Queue) Next(now time.Time) (news News, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch lasted := now.Sub(q.countedSince); {
	case !q.flooding || len(q.waiting) > 0:
	case now.Sub(q.latest) >= ebb:
		q.tell(namespacesAtEbb)
		q.flooding = false
	case lasted >= longFlood:
		q.flooding, q.countedSince = q.tell(namespacesDuring) > int(lasted/Interval), now
	}
	if len(q.waiting) == 0 {
		return news, false
	}
	news, q.waiting = q.waiting[0], q.waiting[1:]
	return news, true
}

// tell turns the largest counts into Events, and the others into one for each rule. It returns the sum of all.
func (q *Queue) tell(most int) (objects int) {
	topics := slices.SortedFunc(maps.Keys(q.counts), func(a, b topic) int {
		return cmp.Or(q.counts[b].objects-q.counts[a].objects, cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.rule, b.rule))
	})
	rest := map[topic]*count{}
	for i, about := range topics {
		c := q.counts[about]
		objects += c.objects
		if i < most {
			if c.objects > 1 {
				c.last.Message = fmt.Sprintf("This and %d more here %s", c.objects-1, c.last.Many)
			}
			q.waiting = append(q.waiting, c.last)
			continue
		}
		about.namespace = ""
		rest[about] = cmp.Or(rest[about], &count{last: c.last})
		rest[about].objects += c.objects
	}
	for _, c := range rest {
		c.last.About, c.last.UID = q.home, ""
		c.last.Message = fmt.Sprintf("%d objects in namespaces that got no Event of it %s", c.objects, c.last.Many)
		q.waiting = append(q.waiting, c.last)
	}
	clear(q.counts)
	return objects
}

// Run sends Events until ctx ends.
func (q *Queue) Run(ctx context.Context, send func(News)) {
	for {
		added, interval := q.added, (<-chan time.Time)(nil)
		if !q.empty() {
			added, interval = nil, time.After(Interval)
		}
		select {
		case <-ctx.Done():
			return
		case <-added:
		case now := <-interval:
			if news, ok := q.Next(now); ok {
				send(news)
			}
		}
	}
}

func (q *Queue) empty() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return !q.flooding && len(q.waiting) == 0
}

// Last returns the few Events that there is time for at a shutdown. The history has the other removals.
func (q *Queue) Last() []News {
	const few = 10
	q.mu.Lock()
	defer q.mu.Unlock()
	q.tell(few)
	return q.waiting[:min(2*few, len(q.waiting))]
}
