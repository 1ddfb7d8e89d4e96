package teams

import (
	"errors"
	"sync"

	"github.com/kubetend/tend/rules"
)

// DefaultMemory is the most bytes that all teams hold unless told otherwise. It fits 200 teams with five types each, and twice it the chart's memory limit.
const DefaultMemory = 240 << 20

// What a team holds besides its caches, in bytes.
const (
	perUnit, perRule = 256 << 10, 16 << 10
	// A text is held as the spec and as the last good rules, and weighs much more once it is compiled.
	perTextByte, perCompiledByte = 3, 20
	// Expressions that are held up keep what they have built, on both of a team's workers.
	perThrottled = 2 * rules.MaxBuiltByTeam
)

var errCrowded = errors.New("the memory for all teams is used up, and this namespace needs the most: read fewer fields or types, or ask for more --rulesets-memory")

// memory bounds the estimates of what all teams hold. The largest gives way, so that none can keep a smaller one out.
type memory struct {
	limit int64

	mu sync.Mutex
	// total is of the shares that are in.
	total int64
	in    map[*share]bool
}

func newMemory(limit int64) *memory { return &memory{limit: limit, in: map[*share]bool{}} }

// share is one team's part of the memory, whose lock guards it.
type share struct {
	of *memory
	// wake is called when the share is put out, and must not block.
	wake func()
	held int64
	// needed is what it held when it was put out. It counts as that large while it
	// fills again, or two teams that do not both fit would put each other out for ever.
	needed int64
}

// enter has the share count. It is out until then.
func (s *share) enter() {
	s.of.mu.Lock()
	defer s.of.mu.Unlock()
	if !s.of.in[s] {
		s.of.in[s], s.of.total = true, s.of.total+s.held
	}
}

func (s *share) leave() {
	s.of.mu.Lock()
	defer s.of.mu.Unlock()
	s.of.remove(s)
}

func (m *memory) remove(s *share) {
	if m.in[s] {
		m.total -= s.held
		delete(m.in, s)
	}
}

func (s *share) isOut() bool {
	s.of.mu.Lock()
	defer s.of.mu.Unlock()
	return !s.of.in[s]
}

// reassess has the share count as what it holds, whatever it once needed.
func (s *share) reassess() {
	s.of.mu.Lock()
	defer s.of.mu.Unlock()
	if s.of.in[s] {
		s.needed = 0
	}
}

// grow adds bytes, which may be negative, and reports whether the share is still in.
func (s *share) grow(bytes int) bool {
	m := s.of
	m.mu.Lock()
	defer m.mu.Unlock()
	s.held += int64(bytes)
	if m.in[s] {
		m.total += int64(bytes)
	}
	for m.in[s] && m.total > m.limit {
		largest := s
		for other := range m.in {
			if other.size() > largest.size() {
				largest = other
			}
		}
		largest.needed = largest.size()
		m.remove(largest)
		largest.wake()
	}
	return m.in[s]
}

func (s *share) size() int64 { return max(s.held, s.needed) }
