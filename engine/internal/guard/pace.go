package guard

import (
	"maps"
	"sync"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
)

const (
	// freeWrites is how often in a row one action may change one object at full speed.
	freeWrites = 20
	// calm is how long an action must then have nothing to do for the row to end.
	calm     = 5 * time.Second
	maxDelay = time.Minute
)

// pacer slows an action that changes the same object over and over. It goes by
// name, so that it also sees an object that is deleted and made again.
type pacer struct {
	mu      sync.Mutex
	streaks map[paceKey]streak
	swept   time.Time
}

type paceKey struct {
	Origin
	target kube.Key
}

type streak struct {
	writes int
	// next is the earliest time for another write.
	next time.Time
}

func (s streak) over(now time.Time) bool { return now.After(s.next.Add(calm)) }

func (p *pacer) note(key paceKey, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now.Sub(p.swept) > calm {
		maps.DeleteFunc(p.streaks, func(_ paceKey, s streak) bool { return s.over(now) })
		p.swept = now
	}
	s := p.streaks[key]
	if s.over(now) {
		s = streak{}
	}
	s.writes++
	s.next = now
	if s.writes >= freeWrites {
		s.next = now.Add(Backoff(s.writes-freeWrites+1, time.Second, maxDelay))
	}
	p.streaks[key] = s
}

// EndStreak forgets an action's writes to an object, because tend itself has undone them.
func (c *Memory) EndStreak(origin Origin, key kube.Key) {
	c.pacer.mu.Lock()
	defer c.pacer.mu.Unlock()
	delete(c.pacer.streaks, paceKey{origin, key})
}

func (c *Chain) pace(r *Request) change.Attempt {
	c.pacer.mu.Lock()
	s := c.pacer.streaks[paceKey{r.Origin, r.Key}]
	c.pacer.mu.Unlock()
	if s.writes < freeWrites || s.over(r.Now) {
		return change.Attempt{}
	}
	r.NotConverging = true
	if !r.Now.Before(s.next) {
		return change.Attempt{}
	}
	return hold("slowed, as it does not converge", s.next)
}

// Backoff doubles first with each try after the first, up to limit.
func Backoff(tries int, first, limit time.Duration) time.Duration {
	return min(first<<min(tries-1, 20), limit)
}
