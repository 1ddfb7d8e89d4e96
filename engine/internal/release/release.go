// Package release takes an instance's finalizers and annotations off their
// objects from outside the controller: for an uninstall, or ahead of an upgrade.
package release

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kubetend/tend/engine/internal/cluster"
)

const (
	pollInterval = 250 * time.Millisecond
	// undoTimeout bounds putting things back after a failure, when the caller's own time may be up.
	undoTimeout = 20 * time.Second
)

// Releaser works on one instance.
type Releaser struct {
	instance, namespace string
	clients             *cluster.Clients

	reporting sync.Mutex
	reporter  Reporter
}

// New returns a Releaser for the instance whose state is in namespace.
func New(config *rest.Config, instance, namespace string, reporter Reporter) (*Releaser, error) {
	clients, err := cluster.NewClients(config)
	return &Releaser{instance: instance, namespace: namespace, clients: clients, reporter: reporter}, err
}

// Release removes all that is recorded, in the given namespaces or, with none,
// in the whole recorded scope. It refuses while a controller leads.
func (r *Releaser) Release(ctx context.Context, namespaces []string, dryRun bool) error {
	work := func(ctx context.Context) error { return r.releaseRecorded(ctx, namespaces, dryRun) }
	if dryRun {
		return work(ctx)
	}
	// A mistyped instance must not leave a Lease behind.
	if _, err := r.read(ctx); err != nil {
		return err
	}
	return r.withLease(ctx, refuseIfHeld, work)
}

func (r *Releaser) releaseRecorded(ctx context.Context, namespaces []string, dryRun bool) error {
	recorded, err := r.read(ctx)
	if err != nil {
		return err
	}
	scope := recorded.Namespaces
	for _, namespace := range namespaces {
		// Outside the scope, a finalizer of the same name is another instance's.
		if len(scope) > 0 && !slices.Contains(scope, namespace) {
			return fmt.Errorf("instance %s covers %v, not %s", r.instance, scope, namespace)
		}
	}
	untouched := without(scope, namespaces)
	whole := len(namespaces) == 0 || len(scope) > 0 && len(untouched) == 0
	if !whole {
		scope = namespaces
	}

	result, sweepErr := r.sweep(ctx, sweep{scope: scope, finalizers: recorded.Finalizers, annotated: recorded.Annotated, dryRun: dryRun})
	if dryRun {
		r.done("would release %s", count(result.changed, "object"))
		return sweepErr
	}
	r.done("released %s", count(result.changed, "object"))
	return errors.Join(sweepErr, r.update(ctx, func(current *record) {
		switch {
		case whole:
			current.Finalizers = without(current.Finalizers, result.finalizers)
			current.Annotated = without(current.Annotated, result.annotated)
		case sweepErr == nil && len(untouched) > 0:
			current.Namespaces = untouched
		}
	}))
}

func without[T comparable](all, some []T) []T {
	return slices.DeleteFunc(slices.Clone(all), func(element T) bool { return slices.Contains(some, element) })
}
