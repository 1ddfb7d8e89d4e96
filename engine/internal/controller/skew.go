package controller

import (
	"errors"
	"sync"
	"time"
)

const maxSkew = 30 * time.Second

// These do not give the amount, so that they are reported once and not with each estimate.
var (
	errClockAhead  = errors.New("clock skew: this clock is more than 30s ahead of the API server's, so time-based deletes are held")
	errClockBehind = errors.New("clock skew: this clock is more than 30s behind the API server's, so time-based deletes are held")
)

// skew estimates how far the local clock is ahead of the API server's. A Date
// header has whole seconds, so each reply only bounds it; together they narrow it.
type skew struct {
	// origin ties the bounds to the monotonic clock, so that a step of the wall clock shows at once.
	origin time.Time

	mu          sync.Mutex
	known       bool
	least, most time.Duration
}

func newSkew() *skew { return &skew{origin: time.Now()} }

// observe takes the Date of a reply to a request made between sent and received.
func (s *skew) observe(date, sent, received time.Time) {
	lead := s.origin.Round(0).Sub(date)
	least, most := lead+sent.Sub(s.origin)-time.Second, lead+received.Sub(s.origin)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known && least <= s.most && most >= s.least {
		least, most = max(least, s.least), min(most, s.most)
	}
	s.known, s.least, s.most = true, least, most
}

func (s *skew) bounds() (least, most time.Duration) {
	now := time.Now()
	stepped := now.Round(0).Sub(s.origin.Round(0)) - now.Sub(s.origin)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.known {
		return 0, 0
	}
	return s.least + stepped, s.most + stepped
}

// ahead is the most that the clock can be ahead by, if it is ahead for certain.
func (s *skew) ahead() time.Duration {
	// Less than a millisecond is the noise of reading two clocks.
	if least, most := s.bounds(); least > time.Millisecond {
		return most
	}
	return 0
}

func (s *skew) estimate() time.Duration {
	least, most := s.bounds()
	return min(max(0, least), most)
}

func (s *skew) doubt() error {
	switch estimate := s.estimate(); {
	case estimate > maxSkew:
		return errClockAhead
	case estimate < -maxSkew:
		return errClockBehind
	}
	return nil
}
