package memory

import (
	"context"
	"errors"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
)

// writer carries out the planner's changes on the driver's cluster.
type writer Driver

func (w *writer) Apply(ctx context.Context, c *change.Change) (result change.Result, err error) {
	if !c.DryRun && w.hooks.Intercept != nil {
		result, err = w.hooks.Intercept(c)
		if err != nil || result.Waits() {
			return result, err
		}
	}
	answer := result.Answer
	result, err = w.cluster.Apply(ctx, c)
	if err != nil || result.Status != change.Done {
		return result, err
	}
	result.Answer = answer
	if c.Op.Effects().Stores && c.Object == nil {
		w.creates++
	}
	w.changes++
	w.lastChange = c
	if w.hooks.Changed != nil && c.Kind != change.KindBookkeeping {
		w.hooks.Changed(c)
	}
	return result, nil
}

// NoArchive is the guard.Archiver of a simulation, which loses nothing.
type NoArchive struct{}

// Copied has every copy stored already.
func (NoArchive) Copied(*change.Change) (change.Result, bool, error) {
	return change.Result{}, true, nil
}

// Copy is never needed.
func (NoArchive) Copy(*change.Change) {}

// Apply implements guard.Writer. Events and calls succeed, and leave no mark.
func (c *Cluster) Apply(ctx context.Context, made *change.Change) (change.Result, error) {
	if made.DryRun {
		return change.Result{}, nil
	}
	if made.Op.Effects().Stores && made.Object != nil {
		if stored := c.Get(made.Key); stored == nil {
			return change.Result{Status: change.Gone}, nil
		} else if stored.ResourceVersion() != made.Object.ResourceVersion() {
			return change.Result{Status: change.Conflict}, nil
		}
	}
	return made.Execute(ctx, executor{c})
}

type executor struct{ cluster *Cluster }

func stored(after kube.Object, err error) (change.Result, error) {
	if errors.Is(err, errExists) {
		return change.Result{Status: change.Exists}, nil
	}
	return change.Result{Object: after}, err
}

func (x executor) MergePatch(_ context.Context, c *change.Change, op change.MergePatch) (change.Result, error) {
	return stored(x.cluster.patchAs(state.FieldManager, c.Key, credited(x.cluster.Get(c.Key), op.Patch), op.Subresource))
}

func (x executor) Delete(_ context.Context, c *change.Change, op change.Delete) (change.Result, error) {
	if op.Successor != nil {
		if err := checkMetadata(op.Successor.Object); err != nil {
			return change.Result{}, change.SuccessorRefused(err)
		}
	}
	return stored(x.cluster.Delete(c.Key, rules.Delete{Propagation: op.Propagation, GracePeriodSeconds: op.GracePeriodSeconds}, x.cluster.now))
}

func (x executor) Create(_ context.Context, c *change.Change, op change.Create) (change.Result, error) {
	if c.Key.Type.HasStatus {
		op.Object = without(op.Object, "status")
	}
	return stored(x.cluster.Create(c.Key.Type, op.Object, x.cluster.now))
}

func (executor) Event(context.Context, *change.Change, change.Event) (change.Result, error) {
	return change.Result{}, nil
}

func (executor) HTTP(context.Context, *change.Change, change.HTTP) (change.Result, error) {
	return change.Result{}, nil
}

func (executor) Job(context.Context, *change.Change, change.Job) (change.Result, error) {
	return change.Result{}, nil
}
