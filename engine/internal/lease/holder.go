package lease

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/engine/internal/cluster"
)

// Holder is who holds an instance's Lease, if anybody does. now is asked once the server has answered.
func Holder(ctx context.Context, clients *cluster.Clients, c cluster.Cluster, now func() time.Time) (string, error) {
	found, err := clients.Coordination.Leases(c.StateNamespace).Get(ctx, c.Instance, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("reading the Lease %s/%s: %w", c.StateNamespace, c.Instance, err)
	}
	if held := found.Spec; held.HolderIdentity != nil && held.RenewTime != nil && held.LeaseDurationSeconds != nil &&
		now().Sub(held.RenewTime.Time) < time.Duration(*held.LeaseDurationSeconds)*time.Second {
		return *held.HolderIdentity, nil
	}
	return "", nil
}
