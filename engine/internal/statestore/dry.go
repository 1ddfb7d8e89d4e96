package statestore

import (
	"errors"

	"github.com/kubetend/tend/engine/internal/state"
)

type dryTimers struct {
	loaded state.DryTimers
	// wanted and written are texts, which are empty for no timers.
	wanted, written string
}

// DryTimers are as they were last read.
func (s *Store) DryTimers() state.DryTimers { return s.dry.loaded }

// SetDryTimers has the next WriteBack store them.
func (s *Store) SetDryTimers(timers state.DryTimers) {
	if s.dry.wanted = ""; len(timers.Rules) > 0 {
		s.dry.wanted = state.Encode(timers)
	}
}

func (s *Store) putDryTimers(data map[string]string) {
	switch _, err := state.Decode[state.DryTimers](data[state.DryTimersKey]); {
	case errors.Is(err, state.ErrNewer):
	case s.dry.wanted == "":
		delete(data, state.DryTimersKey)
	default:
		data[state.DryTimersKey] = s.dry.wanted
	}
}
