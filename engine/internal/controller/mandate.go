package controller

import (
	"context"
	"errors"
	"sync"
	"time"
)

var errLeaseLost = errors.New("this process no longer holds the Lease")

// mandate is the right to write. It ends for good once the Lease goes unrenewed
// for too long, which the elector alone would notice too late after a freeze.
type mandate struct {
	context.Context
	end context.CancelFunc

	mu sync.Mutex
	// until is zero before the Lease is first held, and without an election.
	until time.Time
	lapse *time.Timer
}

func (m *mandate) check() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.until.IsZero() && time.Now().After(m.until) {
		m.end()
	}
	if m.Err() != nil {
		return errLeaseLost
	}
	return nil
}

func (m *mandate) extend(until time.Time) {
	if m.check() != nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.lapse != nil {
		m.lapse.Stop()
	}
	m.until, m.lapse = until, time.AfterFunc(time.Until(until), m.end)
}
