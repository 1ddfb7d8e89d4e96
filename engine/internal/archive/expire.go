package archive

import (
	"context"
	"slices"
	"time"

	"github.com/kubetend/tend/engine/internal/cluster"
)

// Expire removes the expired copies of an instance that keeps no volumes, whether or not it runs. It returns when the others expire, in order.
func Expire(ctx context.Context, clients *cluster.Clients, instance, namespace string, now time.Time) (left []time.Time, _ error) {
	store, err := newStore(clients, instance, namespace)
	if err != nil {
		return nil, err
	}
	if _, err := store.list(ctx); err != nil {
		return nil, err
	}
	err = store.expire(ctx, now, func([]string) bool { return false })
	for _, kept := range store.known {
		if !kept.expires.IsZero() {
			left = append(left, kept.expires)
		}
	}
	slices.SortFunc(left, time.Time.Compare)
	return left, err
}
