package holds

import (
	"errors"
	"reflect"
	"time"

	"github.com/kubetend/tend/engine/internal/state"
)

// Requests are the latest that Request has taken. The caller must not change them.
func (l *Ledger) Requests() *state.Requests {
	if requests := l.requests.Load(); requests != nil {
		return requests
	}
	return &noRequests
}

var noRequests state.Requests

// PauseOf says since when and why a rule is paused, if it is. requested is set if `tend resume` ends that.
func (l *Ledger) PauseOf(rule string) (pause string, requested bool) {
	if l.Imposed != nil {
		if why := l.Imposed(rule); why != "" {
			return state.Pause{Reason: why}.String(), false
		}
	}
	if stored, paused := l.Requests().PauseOf(rule); paused {
		return stored.String(), true
	}
	return "", false
}

// Request takes stored requests unless it has those or later ones, and reports whether it did.
// Text that is missing or unreadable ends no pause.
func (l *Ledger) Request(text string) bool {
	next, err := state.ReadRequests(text)
	l.mu.Lock()
	defer l.mu.Unlock()
	known := l.requests.Load()
	if known != nil && errors.Is(err, state.ErrNewer) {
		// They are later than any that this release can read.
		if next.Serial = known.Serial; reflect.DeepEqual(&next, known) {
			return false
		}
	} else if text == "" || known != nil && next.Serial <= known.Serial {
		return false
	}
	l.requests.Store(&next)
	l.followRenames()
	return true
}

// Approved reports whether a person has approved this delete.
func (l *Ledger) Approved(rule Rule, uid string, now time.Time) bool {
	approval := l.Requests().Approvals[rule.Name]
	return approval.Digest == rule.Digest && approval.Covers(uid, now)
}

// approvesHalt reports whether a person has looked at this halt.
func (l *Ledger) approvesHalt(rule Rule, halt *state.Halt) bool {
	approval := l.Requests().Approvals[rule.Name]
	return approval.Digest == rule.Digest && approval.Halt.Equal(halt.Since)
}
