// Package execute is the code that carries out a planner's changes: it writes to
// a cluster and calls out.
package execute

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/expr"
)

const requestTimeout = 30 * time.Second

// API writes to an API server.
type API struct {
	client                   *rest.RESTClient
	core                     typedcore.CoreV1Interface
	instance, stateNamespace string
	// namespaced is set when Roles are all that the instance has.
	namespaced bool
}

// NewAPI returns an API whose Events name the instance as their source.
func NewAPI(clients *cluster.Clients, instance, stateNamespace string, namespaced bool) *API {
	return &API{clients.JSON, clients.Core, instance, stateNamespace, namespaced}
}

// isGone tells a missing object from a missing type or version, which also answers 404.
func isGone(err error, key kube.Key) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) &&
		status.ErrStatus.Details != nil && status.ErrStatus.Details.Name == key.Name
}

// at addresses an object or, with no name, its collection.
func at(request *rest.Request, key kube.Key) *rest.Request {
	prefix := "/apis/" + key.Type.APIVersion()
	if key.Type.Group == "" {
		prefix = "/api/" + key.Type.Version
	}
	request = request.AbsPath(prefix).NamespaceIfScoped(key.Namespace, key.Type.Namespaced).Resource(key.Type.Resource)
	if key.Name != "" {
		request = request.Name(key.Name)
	}
	return request
}

func send(ctx context.Context, request *rest.Request, body any, fields *expr.Fields) (kube.Object, error) {
	if body != nil {
		encoded, err := json.Marshal(body)
		if err != nil {
			return nil, err
		}
		request = request.Body(encoded)
	}
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	reply, _ := result.Raw() // Its error has been seen to.
	return cluster.Decode(reply, fields)
}

func writing(request *rest.Request, dryRun bool) *rest.Request {
	if dryRun {
		request = request.Param("dryRun", metav1.DryRunAll)
	}
	return request.Param("fieldManager", "tend")
}

// strictly turns a misspelt field into an error, where the server would drop it.
func strictly(request *rest.Request) *rest.Request {
	return request.Param("fieldValidation", metav1.FieldValidationStrict)
}

func (a *API) patch(ctx context.Context, c *change.Change, op change.MergePatch, fields *expr.Fields) (kube.Object, error) {
	metadata := map[string]any{}
	maps.Copy(metadata, op.Patch.Map("metadata"))
	metadata["resourceVersion"] = c.Object.ResourceVersion()
	body := kube.Object{}
	maps.Copy(body, op.Patch)
	body["metadata"] = metadata

	request := writing(at(a.client.Patch(types.MergePatchType), c.Key), c.DryRun)
	if c.Kind == change.KindPatch {
		request = strictly(request)
	}
	if op.Subresource == "" {
		return send(ctx, request, body, fields)
	}
	reply, err := send(ctx, request.SubResource(op.Subresource), body, fields)
	missing := apierrors.IsNotFound(err)
	if !missing && (err != nil || c.DryRun || op.Subresource != "scale") {
		return reply, err
	}
	// The reply is a Scale, or a 404 that may mean that there is no such subresource.
	after, err := send(ctx, at(a.client.Get(), c.Key), nil, fields)
	switch {
	case err != nil:
		return nil, err
	case missing:
		return nil, fmt.Errorf("%s has no %s subresource", c.Key.Type, op.Subresource)
	case after.ResourceVersion() != reply.ResourceVersion():
		// What others wrote since has not been evaluated, so a later write must not build on it.
		return c.Object.Merged(op.Patch).Merged(kube.Nest(reply.ResourceVersion(), "metadata", "resourceVersion")), nil
	}
	return after, nil
}

func (a *API) delete(ctx context.Context, c *change.Change, op change.Delete, fields *expr.Fields) (kube.Object, error) {
	options := metav1.DeleteOptions{
		PropagationPolicy:  &op.Propagation,
		GracePeriodSeconds: op.GracePeriodSeconds,
		Preconditions: &metav1.Preconditions{
			UID:             new(types.UID(c.Object.UID())),
			ResourceVersion: new(c.Object.ResourceVersion()),
		},
	}
	if c.DryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	request := at(a.client.Delete(), c.Key).SetHeader("Content-Type", "application/json")
	if c.Confirmed {
		request = request.MaxRetries(0)
	}
	after, err := send(ctx, request, options, fields)
	// The reply is a Status or the object, which some types return even when it is gone.
	if !after.Deleting() || after.GracePeriod() == 0 && len(after.Finalizers()) == 0 && !c.Key.Type.IsNamespace() {
		return nil, err
	}
	return after, err
}

func (a *API) create(ctx context.Context, key kube.Key, obj kube.Object, dryRun bool, fields *expr.Fields) (kube.Object, error) {
	key.Name = ""
	request := at(a.client.Post(), key).SetHeader("Content-Type", "application/json")
	return send(ctx, strictly(writing(request, dryRun)), obj, fields)
}
