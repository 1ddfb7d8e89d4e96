package memory

import (
	"context"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/plan"
)

// writer carries out the planner's changes on the driver's cluster.
type writer Driver

func (w *writer) Apply(_ context.Context, change *plan.Change) (result kube.Object, err error) {
	if !change.DryRun {
		if w.hooks.Intercept != nil {
			if err := w.hooks.Intercept(change); err != nil {
				return nil, err
			}
		}
		if result, err = w.write(change); err != nil {
			return nil, err
		}
	}
	w.changes++
	w.lastChange = change
	if w.hooks.Changed != nil && change.Action != plan.Bookkeeping {
		w.hooks.Changed(change)
	}
	return result, nil
}

func (w *writer) write(change *plan.Change) (kube.Object, error) {
	cluster, key := w.cluster, change.Key
	switch {
	case change.Create != nil:
		obj := change.Create
		if key.Type.HasStatus {
			obj = without(obj, "status")
		}
		w.creates++
		return cluster.Create(key.Type, obj, cluster.now)
	case change.Patch == nil && change.Delete == nil:
		return nil, nil
	}
	switch stored := cluster.Get(key); {
	case stored == nil:
		return nil, plan.ErrGone
	case stored.ResourceVersion() != change.Object.ResourceVersion():
		return nil, plan.ErrConflict
	case change.Delete != nil:
		return cluster.Delete(key, *change.Delete, cluster.now)
	}
	return cluster.Patch(key, change.Patch, change.Subresource)
}
