package engine

import (
	"context"
	"fmt"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/lease"
	"github.com/kubetend/tend/engine/internal/skew"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/statestore"
	"github.com/kubetend/tend/rules"
)

// instance reads the state ConfigMap and the Lease of an instance, from outside.
type instance struct {
	Cluster
	clients *cluster.Clients
	store   statestore.Client
	clock   *skew.Estimator
}

func openInstance(target Cluster) (_ *instance, err error) {
	i := &instance{Cluster: target, clock: skew.New()}
	config := rest.CopyConfig(target.Config)
	config.Wrap(i.clock.Wrap)
	if i.clients, err = cluster.NewClients(config); err != nil {
		return nil, err
	}
	i.store = statestore.NewClient(i.clients, i.Instance, i.StateNamespace)
	return i, nil
}

// now is the server's time, which is nearer to the leader's than a laptop's is.
func (i *instance) now() time.Time { return time.Now().Add(-i.clock.Estimate()) }

// report is what the leader last reported.
func (i *instance) report(ctx context.Context) (state.Status, error) {
	stored, err := i.store.Get(ctx)
	if err != nil {
		return state.Status{}, err
	}
	reported, err := stored.Status()
	if err != nil {
		return reported, fmt.Errorf("the status in %s %w", i.store, err)
	}
	return reported, nil
}

// leader is who holds the Lease now, if anybody does.
func (i *instance) leader(ctx context.Context) (string, error) {
	if i.Instance == rules.RuleSetInstance {
		reported, err := i.report(ctx)
		if err != nil || i.now().Sub(reported.AliveAt) > state.Heartbeat+time.Minute {
			return "", err
		}
		return reported.Leader, nil
	}
	return lease.Holder(ctx, i.clients, i.Cluster, i.now)
}
