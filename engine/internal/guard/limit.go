package guard

import (
	"container/list"
	"slices"
	"sync"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
)

// Limiter keeps one rule to limit.deletes and limit.writes. The zero value is ready.
type Limiter struct {
	// copies paces the copies that deletes wait for.
	deletes, writes, copies rate
}

// Leave ends a reconcile of subject. It gives up the places that the reconcile has not asked for again,
// so that nobody waits behind an object that is gone, and returns the objects that move up.
func (l *Limiter) Leave(subject kube.Key) []kube.Key {
	if l == nil {
		return nil
	}
	return slices.Concat(l.deletes.leave(subject), l.writes.leave(subject), l.copies.leave(subject))
}

// rate allows so many changes in any span of a given length. A token bucket would allow twice as many in the first.
type rate struct {
	mu     sync.Mutex
	recent []time.Time
	// waiters are the heads, who each wake for a turn of the next span, and those in the line behind them.
	// Turns further ahead are not handed out, since those who hold them may be gone by then.
	waiters map[kube.Key]*waiter
	line    list.List
	// allowed and per are the limit that they wait under.
	allowed int
	per     time.Duration
}

type waiter struct {
	// place is nil for a head, and turn is when that wakes.
	place *list.Element
	turn  time.Time
	asked bool
}

// take uses up a turn, or returns when to ask again at the latest. Only for a head is that the time of a turn.
func (l *rate) take(subject kube.Key, allowed int, per time.Duration, now time.Time) (again time.Time, head, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if allowed != l.allowed || per != l.per {
		l.allowed, l.per, l.waiters = allowed, per, map[kube.Key]*waiter{}
		l.line.Init()
	}
	for len(l.recent) > 0 && !now.Before(l.recent[0].Add(per)) {
		l.recent = l.recent[1:]
	}
	w := l.waiters[subject]
	if len(l.recent) < allowed {
		l.recent = append(l.recent, now)
		if w != nil {
			w.turn = time.Time{}
		}
		return time.Time{}, false, true
	}
	if w == nil {
		w = &waiter{}
		if len(l.waiters) >= allowed {
			w.place = l.line.PushBack(subject)
		}
		l.waiters[subject] = w
	}
	w.asked = true
	taken := l.recent[len(l.recent)-allowed:]
	switch free := taken[0].Add(per); {
	case w.place != nil:
		// The heads may never leave, as when their cache fails.
		const century = 100 * 365 * 24 * time.Hour
		return free.Add(per * min(time.Duration(1+len(l.waiters)/allowed), century/per)), false, false
	case w.turn.IsZero():
		w.turn = taken[len(l.waiters)-l.line.Len()-1].Add(per)
	case w.turn.Before(free):
		w.turn = free
	}
	return w.turn, true, false
}

func (l *rate) leave(subject kube.Key) (called []kube.Key) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch w := l.waiters[subject]; {
	case w == nil:
		return nil
	case w.asked:
		w.asked = false
		return nil
	case w.place != nil:
		l.line.Remove(w.place)
	case l.line.Len() > 0:
		next := l.line.Remove(l.line.Front()).(kube.Key)
		l.waiters[next].place, l.waiters[next].turn, called = nil, w.turn, []kube.Key{next}
	}
	delete(l.waiters, subject)
	return called
}

func (l *rate) giveBack(taken time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.IndexFunc(l.recent, taken.Equal); i >= 0 {
		l.recent = slices.Delete(l.recent, i, i+1)
	}
}

// awaitTurn takes a turn under the limit with this name, or holds the request.
func (r *Request) awaitTurn(of *rate, name string, allowed int) change.Attempt {
	again, head, ok := of.take(r.Subject, allowed, r.Rule.Limit.Per, r.Now)
	switch {
	case ok:
		return change.Attempt{}
	case head:
		return hold(name+": waits its turn until "+kube.Timestamp(again), again)
	}
	return hold(name+": waits its turn behind others", again)
}

// alters reports whether limit.writes counts the change.
func alters(r *Request) bool {
	return r.Op.Effects().Stores && !tidies(r) && r.Kind != change.KindAddFinalizer
}

// limit applies limit.deletes and limit.writes.
func (*Chain) limit(r *Request) change.Attempt {
	take := func(of *rate, name string, allowed int) change.Attempt {
		if allowed == 0 {
			return change.Attempt{}
		}
		res := r.awaitTurn(of, name, allowed)
		if res.Done() {
			r.undo = append(r.undo, func() { of.giveBack(r.Now) })
		}
		return res
	}
	if r.Rule.Limiter == nil {
		return change.Attempt{}
	}
	if destroys(r) {
		if res := take(&r.Rule.Limiter.deletes, "limit.deletes", r.Rule.Limit.Deletes); res.Waits() {
			return res
		}
	}
	return take(&r.Rule.Limiter.writes, "limit.writes", r.Rule.Limit.Writes)
}
