package statestore

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/cache"
	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/progress"
	"github.com/kubetend/tend/engine/internal/state"
)

// WithoutCleared returns the state less the leftovers that no object carries any more, and whether there are any.
// It calls unsure if the API server does not bear the cache out.
func (s *Store) WithoutCleared(ctx context.Context, leftovers []bind.Leftover, caches cache.View, unsure func()) (next state.State, cleared bool) {
	next = s.state
	for _, leftover := range leftovers {
		if !s.cleared(ctx, caches, leftover, unsure) {
			continue
		}
		cleared = true
		if leftover.Name == "" {
			next.Annotated = slices.DeleteFunc(slices.Clone(next.Annotated), func(of state.Type) bool { return of == leftover.Type })
		} else {
			next.Finalizers = slices.DeleteFunc(slices.Clone(next.Finalizers), leftover.Is)
		}
	}
	return next, cleared
}

func (s *Store) cleared(ctx context.Context, caches cache.View, leftover bind.Leftover, unsure func()) bool {
	annotations := leftover.Name == ""
	if leftover.Served == nil {
		// Discovery can lack a type for a moment, so its word alone does not do away with a finalizer.
		return (annotations || leftover.Draining) && (errors.Is(leftover.Err, kube.ErrNotInstalled) || errors.Is(leftover.Err, kube.ErrOutOfScope))
	}
	if err := caches.Health[leftover.Served]; err != nil {
		// An annotation that cannot be reached does no harm.
		return annotations && apierrors.IsForbidden(err)
	}
	informer := caches.Informers[leftover.Served]
	carries := func(obj kube.Object) bool {
		return leftover.On(progress.Owner{Instance: s.Instance, StateNamespace: s.StateNamespace}, obj)
	}
	if informer.Store().Any(carries) {
		return false
	}
	listed, err := s.Clients.Reader.List(ctx, cluster.Source{Type: leftover.Served, Namespaces: s.Namespaces, Fields: informer.Source().Fields})
	if err != nil || slices.ContainsFunc(listed, carries) {
		unsure()
		return false
	}
	return true
}
