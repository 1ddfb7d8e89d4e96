package change

import (
	"context"
	"encoding/json"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/expr"
)

// Op is the request that carries out a change. Only this package can add one.
type Op interface {
	// Effects decide which guards concern it.
	Effects() Effects
	content() kube.Object
	execute(context.Context, Executor, *Change) (Result, error)
}

// Effects are what an Op does.
type Effects struct {
	// Stores is set if it writes the object that the change's Key names, and Destroys if that removes it.
	Stores, Destroys bool
	// Calls is set if it runs in the background, and leaves no mark by which to tell that it has.
	Calls bool
}

// Executor has a method for each Op, so a new Op does not compile until every cluster can carry it out.
type Executor interface {
	MergePatch(context.Context, *Change, MergePatch) (Result, error)
	Delete(context.Context, *Change, Delete) (Result, error)
	Evict(context.Context, *Change, Evict) (Result, error)
	Create(context.Context, *Change, Create) (Result, error)
	Apply(context.Context, *Change, Apply) (Result, error)
	Event(context.Context, *Change, Event) (Result, error)
	HTTP(context.Context, *Change, HTTP) (Result, error)
	Job(context.Context, *Change, Job) (Result, error)
}

// Execute hands the change to the executor's method for its Op.
func (c *Change) Execute(ctx context.Context, x Executor) (Result, error) {
	return c.Op.execute(ctx, x, c)
}

// MergePatch is a JSON merge patch, to which the executor adds the resourceVersion of the change's Object.
type MergePatch struct {
	Patch       kube.Object
	Subresource string
}

// Effects implements Op.
func (MergePatch) Effects() Effects        { return Effects{Stores: true} }
func (op MergePatch) content() kube.Object { return op.Patch }
func (op MergePatch) execute(ctx context.Context, x Executor, c *Change) (Result, error) {
	return x.MergePatch(ctx, c, op)
}

// Delete removes the change's Object, if it still has that UID and resourceVersion.
type Delete struct {
	Propagation        metav1.DeletionPropagation
	GracePeriodSeconds *int64
	// Successor is set for a replacement. Nothing is deleted unless a dry run shows that its object can be created.
	Successor *Apply
}

// Effects implements Op.
func (Delete) Effects() Effects     { return Effects{Stores: true, Destroys: true} }
func (Delete) content() kube.Object { return nil }
func (op Delete) execute(ctx context.Context, x Executor, c *Change) (Result, error) {
	return x.Delete(ctx, c, op)
}

// Create stores a new object.
type Create struct{ Object kube.Object }

// Effects implements Op.
func (Create) Effects() Effects        { return Effects{Stores: true} }
func (op Create) content() kube.Object { return op.Object }
func (op Create) execute(ctx context.Context, x Executor, c *Change) (Result, error) {
	return x.Create(ctx, c, op)
}

// MaxEventMessage is the API server's limit, in bytes.
const MaxEventMessage = 1024

// Event raises a Kubernetes Event on the change's Object.
type Event struct{ Type, Reason, Message string }

// Effects implements Op.
func (Event) Effects() Effects     { return Effects{} }
func (Event) content() kube.Object { return nil }
func (op Event) execute(ctx context.Context, x Executor, c *Change) (Result, error) {
	return x.Event(ctx, c, op)
}

// HTTP is a call whose secrets are not filled in.
type HTTP struct {
	Method  string
	URL     expr.Text
	Headers map[string]expr.Text
	Body    []byte
	// ShownBody stands in for a Body that comes from a secret, and is otherwise nil.
	ShownBody []byte
	Timeout   time.Duration
	OKStatus  []int
	// Accept, if set, judges the response and returns the values to save. It works only while the Writer has the change.
	Accept func(Response) (map[string]json.RawMessage, error) `json:"-"`
}

// Effects implements Op.
func (HTTP) Effects() Effects     { return Effects{Calls: true} }
func (HTTP) content() kube.Object { return nil }
func (op HTTP) execute(ctx context.Context, x Executor, c *Change) (Result, error) {
	return x.HTTP(ctx, c, op)
}

// Job runs a Job to its end. Its name stays the same across retries.
type Job struct{ Object kube.Object }

// Effects implements Op.
func (Job) Effects() Effects        { return Effects{Calls: true} }
func (op Job) content() kube.Object { return op.Object }

// Running is the Result while the Job runs.
func (op Job) Running() Result {
	return Result{Status: Running, Reason: kube.KeyOf(kube.Jobs, op.Object).String() + " is in progress"}
}

func (op Job) execute(ctx context.Context, x Executor, c *Change) (Result, error) {
	return x.Job(ctx, c, op)
}
