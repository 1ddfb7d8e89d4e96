package rank

import (
	"container/heap"
	"maps"
	"slices"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
)

// fewStale is how many objects several workers may assess side by side. More are left to
// one worker, so that slow expressions never occupy them all.
const fewStale = 8

// staleness knows which candidates are out of date.
type staleness struct {
	// sequence orders invalidations and refreshes.
	sequence uint64
	stale    map[kube.Key]staleSpan
	listed   map[*kube.Type]bool
	expiries expiries
	// busy is set during a refresh of many objects. Those who came meanwhile are waiting.
	busy    bool
	waiting []kube.Key
}

// staleSpan says that a refresh begun before first is too old to use, and one begun before last too old to be final.
type staleSpan struct{ first, last uint64 }

func newStaleness() staleness {
	return staleness{stale: map[kube.Key]staleSpan{}, listed: map[*kube.Type]bool{}}
}

// Invalidate notes that an object, or something that it read, has changed.
func (r *Ranking) Invalidate(key kube.Key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.invalidate(key)
}

func (s *staleness) invalidate(key kube.Key) {
	s.sequence++
	span, known := s.stale[key]
	if span.last = s.sequence; !known {
		span.first = s.sequence
	}
	s.stale[key] = span
}

// Unlisted returns those of the types that AddType has not had.
func (r *Ranking) Unlisted(types []*kube.Type) (unlisted []*kube.Type) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range types {
		if !r.listed[t] {
			unlisted = append(unlisted, t)
		}
	}
	return unlisted
}

// AddType takes the first list of a type's objects.
func (r *Ranking) AddType(t *kube.Type, objects []kube.Object) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.listed[t] {
		r.listed[t] = true
		for _, obj := range objects {
			r.invalidate(kube.KeyOf(t, obj))
		}
	}
}

// Refresh assesses self and all that is stale, and returns the objects whose standing has changed.
// unread says that some type has no list yet. assess returns nil to leave an object stale.
//
// Refresh is false if another worker is assessing many objects. That worker's result then includes self.
func (r *Ranking) Refresh(self kube.Key, now time.Time, unread bool, assess func(kube.Key) *Candidate) (wake []kube.Key, ok bool) {
	keys, began, ok := r.takeStale(self, now)
	if !ok {
		return nil, false
	}
	if len(keys) > fewStale {
		// Deferred, so that a panic does not leave the ranking busy for ever.
		defer func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.busy = false
			if ok {
				wake, r.waiting = append(wake, r.waiting...), nil
			}
		}()
	}
	ok = false
	assessed := make([]*Candidate, 0, len(keys))
	for _, key := range keys {
		if candidate := assess(key); candidate != nil {
			assessed = append(assessed, candidate)
		}
	}
	return r.store(assessed, began, unread), true
}

func (r *Ranking) takeStale(self kube.Key, now time.Time) (keys []kube.Key, began uint64, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.busy {
		r.waiting = append(r.waiting, self)
		return nil, 0, false
	}
	r.invalidate(self)
	for len(r.expiries) > 0 && !now.Before(r.expiries[0].at) {
		if expired := heap.Pop(&r.expiries).(expiry); r.current(expired) {
			r.invalidate(expired.key)
		}
	}
	r.busy = len(r.stale) > fewStale
	return slices.Collect(maps.Keys(r.stale)), r.sequence, true
}

func (r *Ranking) store(assessed []*Candidate, began uint64, unread bool) []kube.Key {
	r.mu.Lock()
	defer r.mu.Unlock()
	touched, freed := update{}, false
	for _, candidate := range assessed {
		span, stale := r.stale[candidate.Key]
		switch {
		case !stale || began < span.first:
			continue
		case began < span.last:
			r.stale[candidate.Key] = staleSpan{began, span.last}
		default:
			delete(r.stale, candidate.Key)
		}
		freed = freed || candidate.freedFrom(r.candidates[candidate.Key])
		r.replace(candidate, touched)
	}
	if len(assessed) > fewStale {
		// Walking a map takes as long as it was ever large.
		r.stale = maps.Collect(maps.All(r.stale))
	}
	var wake []kube.Key
	if freed {
		wake = r.doubtProvisional()
	}
	return append(wake, r.settle(touched, unread)...)
}

// doubtProvisional leaves the count incomplete until the provisional candidates, which it returns, are assessed again.
// Otherwise those that one cause has held would each be counted alone.
func (r *Ranking) doubtProvisional() (keys []kube.Key) {
	for key, c := range r.candidates {
		if c.Provisional {
			delete(r.stale, key) // An assessment that is under way is too old.
			r.invalidate(key)
			r.pending += count(!c.Pending)
			c.Pending, keys = true, append(keys, key)
		}
	}
	return keys
}

// expiry is when a candidate goes stale with time alone.
type expiry struct {
	key kube.Key
	at  time.Time
}

func (r *Ranking) current(e expiry) bool {
	candidate := r.candidates[e.key]
	return candidate != nil && candidate.Until.Equal(e.at)
}

func (r *Ranking) expireAt(c *Candidate) {
	if c.Until.IsZero() || !c.matters() {
		return
	}
	if len(r.expiries) > 2*len(r.candidates)+fewStale {
		r.expiries = r.expiries[:0]
		for key, known := range r.candidates {
			if !known.Until.IsZero() {
				r.expiries = append(r.expiries, expiry{key, known.Until})
			}
		}
		heap.Init(&r.expiries)
	}
	heap.Push(&r.expiries, expiry{c.Key, c.Until})
}

// expiries implements heap.Interface, earliest first.
type expiries []expiry

func (e expiries) Len() int           { return len(e) }
func (e expiries) Less(i, j int) bool { return e[i].at.Before(e[j].at) }
func (e expiries) Swap(i, j int)      { e[i], e[j] = e[j], e[i] }
func (e *expiries) Push(value any)    { *e = append(*e, value.(expiry)) }
func (e *expiries) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}
