package engine

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/skew"
	"github.com/kubetend/tend/engine/internal/state"
)

// instance reads the state ConfigMap and the Lease of an instance, from outside.
type instance struct {
	Cluster
	clients *cluster.Clients
	clock   *skew.Estimator
}

func openInstance(target Cluster) (_ *instance, err error) {
	i := &instance{Cluster: target, clock: skew.New()}
	config := rest.CopyConfig(target.Config)
	config.Wrap(i.clock.Wrap)
	i.clients, err = cluster.NewClients(config)
	return i, err
}

// now is the server's time, which is nearer to the leader's than a laptop's is.
func (i *instance) now() time.Time { return time.Now().Add(-i.clock.Estimate()) }

func (i *instance) configMap(ctx context.Context) (*corev1.ConfigMap, error) {
	namespace, name := i.StateNamespace, state.ConfigMapName(i.Instance)
	stored, err := i.clients.Core.ConfigMaps(namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("the state ConfigMap %s/%s does not exist; check --instance and --state-namespace (a dry run stores no status)", namespace, name)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the state ConfigMap %s/%s: %w", namespace, name, err)
	}
	return stored, nil
}

// report is what the leader last reported.
func (i *instance) report(ctx context.Context) (state.Status, error) {
	stored, err := i.configMap(ctx)
	if err != nil {
		return state.Status{}, err
	}
	reported, err := state.Decode[state.Status](stored.Data[state.StatusKey])
	if err != nil {
		return reported, fmt.Errorf("the status in %s/%s %w", stored.Namespace, stored.Name, err)
	}
	return reported, nil
}

// leader is who holds the Lease now, if anybody does.
func (i *instance) leader(ctx context.Context) (string, error) {
	lease, err := i.clients.Coordination.Leases(i.StateNamespace).Get(ctx, i.Instance, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("reading the Lease %s/%s: %w", i.StateNamespace, i.Instance, err)
	}
	if held := lease.Spec; held.HolderIdentity != nil && held.RenewTime != nil && held.LeaseDurationSeconds != nil &&
		i.now().Sub(held.RenewTime.Time) < time.Duration(*held.LeaseDurationSeconds)*time.Second {
		return *held.HolderIdentity, nil
	}
	return "", nil
}
