// Package skew compares the local clock with the API server's.
package skew

import (
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const maxSkew = 30 * time.Second

// These do not give the amount, so that they are reported once and not with each estimate.
var (
	errClockAhead  = errors.New("clock skew: this clock is more than 30s ahead of the API server's, so time-based deletes are held")
	errClockBehind = errors.New("clock skew: this clock is more than 30s behind the API server's, so time-based deletes are held")
)

// Estimator finds how far the local clock is ahead of the API server's. A Date
// header has whole seconds, so each reply only bounds it; together they narrow it.
type Estimator struct {
	// origin ties the bounds to the monotonic clock, so that a step of the wall clock shows at once.
	origin time.Time

	mu          sync.Mutex
	known       bool
	least, most time.Duration
	// told is the doubt as of the last reply, and changed is closed when that changes.
	told    error
	changed chan struct{}
}

// New returns an Estimator that assumes no skew until it has seen a reply.
func New() *Estimator { return &Estimator{origin: time.Now(), changed: make(chan struct{})} }

// Wrap returns a transport that reads the server's clock off its replies.
func (s *Estimator) Wrap(next http.RoundTripper) http.RoundTripper {
	return promhttp.RoundTripperFunc(func(request *http.Request) (*http.Response, error) {
		sent := time.Now()
		response, err := next.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
			s.observe(date, sent, time.Now())
			s.tell(s.Doubt())
		}
		return response, nil
	})
}

// observe takes the Date of a reply to a request made between sent and received.
func (s *Estimator) observe(date, sent, received time.Time) {
	lead := s.origin.Round(0).Sub(date)
	least, most := lead+sent.Sub(s.origin)-time.Second, lead+received.Sub(s.origin)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known && least <= s.most && most >= s.least {
		least, most = max(least, s.least), min(most, s.most)
	}
	s.known, s.least, s.most = true, least, most
}

func (s *Estimator) tell(doubt error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !errors.Is(doubt, s.told) {
		close(s.changed)
		s.told, s.changed = doubt, make(chan struct{})
	}
}

// DoubtChanged is closed by the next reply after which Doubt says something else.
func (s *Estimator) DoubtChanged() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changed
}

func (s *Estimator) bounds() (least, most time.Duration) {
	now := time.Now()
	stepped := now.Round(0).Sub(s.origin.Round(0)) - now.Sub(s.origin)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.known {
		return 0, 0
	}
	return s.least + stepped, s.most + stepped
}

// Ahead is the most that the clock can be ahead by, if it is ahead for certain.
func (s *Estimator) Ahead() time.Duration {
	// Less than a millisecond is the noise of reading two clocks.
	if least, most := s.bounds(); least > time.Millisecond {
		return most
	}
	return 0
}

// Estimate is the least that the clock is known to be off by. It is negative for a clock that is behind.
func (s *Estimator) Estimate() time.Duration {
	least, most := s.bounds()
	return min(max(0, least), most)
}

// Doubt says why the clock is not to be trusted with a delete, if it is not.
func (s *Estimator) Doubt() error {
	switch estimate := s.Estimate(); {
	case estimate > maxSkew:
		return errClockAhead
	case estimate < -maxSkew:
		return errClockBehind
	}
	return nil
}
