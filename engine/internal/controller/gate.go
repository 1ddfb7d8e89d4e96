package controller

import (
	"sync"

	"github.com/kubetend/tend/engine/internal/kube"
)

// gate shares the workers that may wait on requests among rules, in turn, so that
// one rule's backlog or slow webhook makes no other late. A visit that finds no
// room is put off, and queued again when it has a place.
type gate struct {
	places int
	resume func(kube.Key)

	mu    sync.Mutex
	taken int
	rules map[string]*line
	// turns has the lines in which someone waits, in the order of their turns.
	turns []*line
	// waiting has the line of each key that is put off, and granted of each that has a place to come back to.
	waiting, granted map[kube.Key]*line
}

// line is one rule's share of the gate.
type line struct {
	taken int
	// urgent keys have a deadline that has just come, and go before the backlog.
	urgent, backlog []kube.Key
	inTurns         bool
}

func newGate(places int, resume func(kube.Key)) *gate {
	return &gate{places: places, resume: resume, rules: map[string]*line{}, waiting: map[kube.Key]*line{}, granted: map[kube.Key]*line{}}
}

// claim returns the place that was kept for a key, if any.
func (g *gate) claim(key kube.Key) *line {
	g.mu.Lock()
	defer g.mu.Unlock()
	place := g.granted[key]
	delete(g.granted, key)
	return place
}

// enter returns a place, or nil if the key must wait. A rule that has none always gets one.
func (g *gate) enter(rule string, key kube.Key, urgent bool) *line {
	g.mu.Lock()
	defer g.mu.Unlock()
	if place := g.granted[key]; place != nil {
		delete(g.granted, key)
		return place
	}
	l := g.rules[rule]
	if l == nil {
		l = &line{}
		g.rules[rule] = l
	}
	if l.taken == 0 || g.taken < g.places {
		delete(g.waiting, key)
		g.take(l)
		return l
	}
	if g.waiting[key] == l && !urgent {
		return nil
	}
	g.waiting[key] = l
	if urgent {
		l.urgent = append(l.urgent, key)
	} else {
		l.backlog = append(l.backlog, key)
	}
	if !l.inTurns {
		l.inTurns = true
		g.turns = append(g.turns, l)
	}
	return nil
}

func (g *gate) take(l *line) {
	l.taken++
	g.taken++
}

// leave gives a place back, and passes it on.
func (g *gate) leave(place *line) {
	for _, key := range g.vacate(place) {
		g.resume(key)
	}
}

func (g *gate) vacate(place *line) (resumed []kube.Key) {
	g.mu.Lock()
	defer g.mu.Unlock()
	place.taken--
	g.taken--
	if place.taken == 0 {
		resumed, _ = g.grant(place, resumed)
	}
	for g.taken < g.places && len(g.turns) > 0 {
		l := shift(&g.turns)
		if resumed, l.inTurns = g.grant(l, resumed); l.inTurns {
			g.turns = append(g.turns, l)
		}
	}
	return resumed
}

// grant keeps a place for the first key that still waits in a line. It is false if there is none.
func (g *gate) grant(l *line, resumed []kube.Key) ([]kube.Key, bool) {
	for _, keys := range []*[]kube.Key{&l.urgent, &l.backlog} {
		for len(*keys) > 0 {
			if key := shift(keys); g.waiting[key] == l {
				delete(g.waiting, key)
				g.granted[key] = l
				g.take(l)
				return append(resumed, key), true
			}
		}
	}
	return resumed, false
}
