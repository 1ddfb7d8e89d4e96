package statestore

import (
	"context"
	"errors"
	"fmt"

	"github.com/kubetend/tend/engine/internal/holds"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

// Holds is the ledger, for the planner. It is the same for the Store's whole life.
func (s *Store) Holds() *holds.Ledger { return &s.ledger }

// NewHalts returns, once, the reason of each rule that has been halted.
func (s *Store) NewHalts() map[string]string { return s.ledger.NewHalts() }

// takeRequests is safe on any goroutine, so that a pause never waits for the unit's loop.
func (s *Store) takeRequests(text string) {
	if !s.DryRun && s.ledger.Request(text) {
		s.Requested()
	}
}

func (s *Store) loadHolds(record Record) error {
	s.takeRequests(record.Data[state.RequestsKey])
	s.holds = record.Data[state.HoldsKey]
	switch err := s.ledger.Restore(s.holds, s.Now()); {
	case errors.Is(err, state.ErrNewer):
		return FatalError{fmt.Errorf("%s of %s %w: run that release or a later one", state.HoldsKey, s.client.Key, err)}
	case err != nil:
		s.Logger.Error("the holds are corrupt, so every rule with haltAbove starts out halted", "error", err)
	}
	return nil
}

// followHolds lets a standby remember the leader's holds, in case the ConfigMap is deleted.
func (s *Store) followHolds() {
	text := s.cached(state.HoldsKey)
	if _, err := state.Decode[state.Holds](text); err == nil && text != s.holds && text != "" {
		s.holds, _ = text, s.ledger.Restore(text, s.Now()) // It has just been read.
	}
}

// snapshot returns the holds and their text. Until there are any, the ConfigMap goes without the key.
func (s *Store) snapshot() (state.Holds, string) {
	snapshot := s.ledger.Snapshot(s.Now(), s.leaving)
	if len(snapshot.Rules)+len(snapshot.Rollbacks)+len(snapshot.MoreRollbacks)+len(snapshot.Quiet) == 0 && s.holds == "" {
		return snapshot, ""
	}
	return snapshot, state.Encode(snapshot)
}

// KeepHolds stores the holds if they have changed, and returns the objects that have waited for that.
// A leader that is leaving sends no more deletes.
func (s *Store) KeepHolds(ctx context.Context, leaving bool) ([]kube.Key, error) {
	if s.DryRun {
		return nil, nil
	}
	s.leaving = leaving
	defer func() { s.leaving = false }()
	if snapshot, text := s.snapshot(); text == s.holds {
		return s.ledger.Stored(snapshot), nil
	}
	if err := s.write(ctx, s.state, s.status); err != nil {
		return nil, err
	}
	stored, err := state.Decode[state.Holds](s.holds)
	return s.ledger.Stored(stored), err
}

// putHolds adds the holds to the data of the ConfigMap, and the requests if those were lost.
func (s *Store) putHolds(data map[string]string) error {
	if _, err := state.Decode[state.Holds](data[state.HoldsKey]); errors.Is(err, state.ErrNewer) {
		return fmt.Errorf("%s of %s %w", state.HoldsKey, s.client.Key, err)
	}
	if _, text := s.snapshot(); text != "" {
		data[state.HoldsKey] = text
	} else {
		delete(data, state.HoldsKey)
	}
	s.takeRequests(data[state.RequestsKey])
	if s.lacksRequests(data[state.RequestsKey]) {
		data[state.RequestsKey] = state.Encode(*s.ledger.Requests())
	}
	return nil
}

// lacksRequests reports whether the stored requests are missing, corrupt or older than those in force.
func (s *Store) lacksRequests(text string) bool {
	stored, err := state.Decode[state.Requests](text)
	return !errors.Is(err, state.ErrNewer) && stored.Serial < s.ledger.Requests().Serial
}

func (s *Store) holdsIntact() bool {
	return s.cached(state.HoldsKey) == s.holds && !s.lacksRequests(s.cached(state.RequestsKey))
}
