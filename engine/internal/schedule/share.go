package schedule

import (
	"sync"

	"github.com/kubetend/tend/engine/internal/kube"
)

// fairShare shares the workers that may wait on requests among flows, in turn, so that
// one flow's backlog or slow webhook makes no other late. A key that finds no
// slot is put off, and queued again when it has one.
type fairShare struct {
	slots  int
	resume func(kube.Key)

	mu    sync.Mutex
	taken int
	flows map[string]*flow
	// turns has the flows in which someone waits, in the order of their turns.
	turns []*flow
	// waiting has the flow of each key that is put off, and granted of each that has a slot to come back to.
	waiting, granted map[kube.Key]*flow
}

// flow is one rule's share of the slots.
type flow struct {
	taken int
	// urgent keys have a deadline that has just come, and go before the backlog.
	urgent, backlog []kube.Key
	inTurns         bool
}

func newFairShare(slots int, resume func(kube.Key)) *fairShare {
	return &fairShare{slots: slots, resume: resume, flows: map[string]*flow{}, waiting: map[kube.Key]*flow{}, granted: map[kube.Key]*flow{}}
}

// claim returns the slot that was kept for a key, if any.
func (s *fairShare) claim(key kube.Key) *flow {
	s.mu.Lock()
	defer s.mu.Unlock()
	slot := s.granted[key]
	delete(s.granted, key)
	return slot
}

// enter returns a slot, or nil if the key must wait. A flow that has none always gets one.
func (s *fairShare) enter(name string, key kube.Key, urgent bool) *flow {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slot := s.granted[key]; slot != nil {
		delete(s.granted, key)
		return slot
	}
	f := s.flows[name]
	if f == nil {
		f = &flow{}
		s.flows[name] = f
	}
	if f.taken == 0 || s.taken < s.slots {
		delete(s.waiting, key)
		s.take(f)
		return f
	}
	if s.waiting[key] == f && !urgent {
		return nil
	}
	s.waiting[key] = f
	if urgent {
		f.urgent = append(f.urgent, key)
	} else {
		f.backlog = append(f.backlog, key)
	}
	if !f.inTurns {
		f.inTurns = true
		s.turns = append(s.turns, f)
	}
	return nil
}

func (s *fairShare) take(f *flow) {
	f.taken++
	s.taken++
}

// leave gives a slot back, and passes it on.
func (s *fairShare) leave(f *flow) {
	for _, key := range s.vacate(f) {
		s.resume(key)
	}
}

func (s *fairShare) vacate(slot *flow) (resumed []kube.Key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	slot.taken--
	s.taken--
	if slot.taken == 0 {
		resumed, _ = s.grant(slot, resumed)
	}
	for s.taken < s.slots && len(s.turns) > 0 {
		f := shift(&s.turns)
		resumed, f.inTurns = s.grant(f, resumed)
		if f.inTurns {
			s.turns = append(s.turns, f)
		}
	}
	return resumed
}

// grant keeps a slot for the first key that still waits in a flow. It is false if there is none.
func (s *fairShare) grant(f *flow, resumed []kube.Key) ([]kube.Key, bool) {
	for _, keys := range []*[]kube.Key{&f.urgent, &f.backlog} {
		for len(*keys) > 0 {
			if key := shift(keys); s.waiting[key] == f {
				delete(s.waiting, key)
				s.granted[key] = f
				s.take(f)
				return append(resumed, key), true
			}
		}
	}
	return resumed, false
}
