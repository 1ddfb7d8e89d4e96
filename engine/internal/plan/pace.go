package plan

import (
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
)

const (
	// freeWrites is how often in a row one entry may change one object at full speed.
	freeWrites = 20
	// calm is how long an entry must then have nothing to do for the row to end.
	calm     = 5 * time.Second
	maxDelay = time.Minute
)

// pacer slows an entry that changes the same object over and over. It goes by
// name, so that it also sees an object that is deleted and made again.
type pacer struct {
	mu      sync.Mutex
	streaks map[paceKey]streak
	swept   time.Time
}

type paceKey struct {
	entryID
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
		s.next = now.Add(backoff(s.writes-freeWrites+1, time.Second, maxDelay))
	}
	put(&p.streaks, key, s)
}

func (p *pacer) forget(key paceKey) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.streaks, key)
}

func (p *pacer) streak(key paceKey) streak {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.streaks[key]
}

func (v *visit) pace(id entryID, change *Change) error {
	s := v.pacer.streak(paceKey{id, change.Key})
	if s.writes < freeWrites || s.over(v.Now) {
		return nil
	}
	v.report(Problem{Rule: id.rule, EventReason: "NotConverging", Message: fmt.Sprintf(
		"%s of %s does not converge, and is slowed: the rule undoes itself, or another writer undoes it", change.Action, change.Key)})
	if !v.Now.Before(s.next) {
		return nil
	}
	v.wakeAt(s.next)
	return heldError("slowed, as it does not converge")
}
