package execute

import (
	"context"
	"log/slog"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/expr"
)

// Executor carries out one change against a real cluster. A dry run of a write is sent with dryRun=All.
type Executor struct {
	API   *API
	Web   *Web
	Calls *Calls
	// Fields is what to keep of the object that a write returns.
	Fields *expr.Fields
	Now    time.Time
	Logger *slog.Logger
	// BeforeCall is asked before a call starts. AfterCall is told when it has ended, or has got a slot.
	BeforeCall func() error
	AfterCall  func()
}

// MergePatch implements change.Executor.
func (x Executor) MergePatch(ctx context.Context, c *change.Change, op change.MergePatch) (change.Result, error) {
	return write(ctx, c, func(ctx context.Context) (kube.Object, error) { return x.API.patch(ctx, c, op, x.Fields) })
}

// Delete implements change.Executor.
func (x Executor) Delete(ctx context.Context, c *change.Change, op change.Delete) (change.Result, error) {
	if op.Successor != nil {
		if err := x.tryOut(ctx, c, *op.Successor); err != nil {
			return change.Result{}, change.SuccessorRefused(err)
		}
	}
	return write(ctx, c, func(ctx context.Context) (kube.Object, error) { return x.API.delete(ctx, c, op, x.Fields) })
}

// Create implements change.Executor.
func (x Executor) Create(ctx context.Context, c *change.Change, op change.Create) (change.Result, error) {
	return write(ctx, c, func(ctx context.Context) (kube.Object, error) {
		return x.API.create(ctx, c.Key, op.Object, c.DryRun, x.Fields)
	})
}

// Event implements change.Executor.
func (x Executor) Event(ctx context.Context, c *change.Change, op change.Event) (change.Result, error) {
	return change.Result{}, x.API.Event(ctx, c.Key, c.Object.UID(), op, x.Now)
}

func write(ctx context.Context, c *change.Change, request func(context.Context) (kube.Object, error)) (change.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	switch after, err := request(ctx); {
	case apierrors.IsAlreadyExists(err):
		return change.Result{Status: change.Exists}, nil
	case apierrors.IsConflict(err):
		return change.Result{Status: change.Conflict}, nil
	case c.Object != nil && isGone(err, c.Key):
		return change.Result{Status: change.Gone}, nil
	case c.DryRun || err != nil:
		return change.Result{}, shortIfImmutable(err)
	default:
		return change.Result{Object: after}, nil
	}
}
