package release

import (
	"context"
	"fmt"

	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/statestore"
)

// record is the state ConfigMap, decoded.
type record struct {
	state.State
	drain state.Drain
	// selector is the one that the instance runs with.
	selector string
}

func (r *releaser) decode(stored statestore.Record) (*record, error) {
	current, err := stored.State()
	if err != nil {
		return nil, fmt.Errorf("%s %w", r.store, err)
	}
	// A request that cannot be read is in force for nobody, and such a status names no selector.
	drain, _ := state.Decode[state.Drain](stored.Data[state.DrainKey])
	status, _ := stored.Status()
	return &record{current, drain, status.RulesSelector}, nil
}

func (r *releaser) read(ctx context.Context) (*record, error) {
	stored, err := r.store.Get(ctx)
	if err != nil {
		return nil, err
	}
	return r.decode(stored)
}

// update applies change to the latest record, and stores the result if it differs.
func (r *releaser) update(ctx context.Context, change func(*record)) error {
	return r.store.Update(ctx, func(stored statestore.Record) error {
		current, err := r.decode(stored)
		if err != nil {
			return err
		}
		before := state.Encode(current.State)
		change(current)
		if after := state.Encode(current.State); after != before {
			stored.Data[state.StateKey] = after
		}
		delete(stored.Data, state.DrainKey)
		if len(current.drain.Finalizers) > 0 {
			stored.Data[state.DrainKey] = state.Encode(current.drain)
		}
		return nil
	})
}
