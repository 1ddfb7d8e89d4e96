package restore

import (
	"context"
	"encoding/json"
	"maps"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/kubetend/tend/engine/internal/kube"
)

// contested is for an object that its controller has just begun to write to.
var contested = wait.Backoff{Steps: 20, Duration: 5 * time.Millisecond, Factor: 1.4, Jitter: 0.5}

// handle reaches one object by its name.
type handle struct {
	client dynamic.ResourceInterface
	of     *kube.Type
	name   string
	// live is the object as it was last seen, or nil.
	live kube.Object
}

// open reads the object that has this name now.
func (r *Restorer) open(ctx context.Context, apiVersion, kind, namespace, name string) (*handle, error) {
	of, err := r.Catalog.ResolveKind(apiVersion, kind)
	if err != nil {
		return nil, err
	}
	if !of.Namespaced {
		namespace = ""
	}
	h := &handle{client: r.Client.Resource(of.GroupVersionResource).Namespace(namespace), of: of, name: name}
	return h, h.refresh(ctx)
}

func (r *Restorer) openNamesake(ctx context.Context, obj kube.Object) (*handle, error) {
	return r.open(ctx, obj.Text("apiVersion"), obj.Text("kind"), obj.Namespace(), obj.Name())
}

func (h *handle) refresh(ctx context.Context) error {
	err := h.take(h.client.Get(ctx, h.name, metav1.GetOptions{}))
	if apierrors.IsNotFound(err) {
		h.live = nil
		return nil
	}
	return err
}

func (h *handle) take(answer *unstructured.Unstructured, err error) error {
	if err == nil {
		h.live = answer.Object
	}
	return err
}

// patch sends the merge patch that decide makes of the live object, if it makes one. An object that has gone needs none.
func (h *handle) patch(ctx context.Context, manager string, decide func() (kube.Object, error)) error {
	uid := h.live.UID()
	return retry.RetryOnConflict(contested, func() error {
		if h.live == nil || h.live.UID() != uid {
			return nil
		}
		patch, err := decide()
		if patch == nil || err != nil {
			return err
		}
		body, err := json.Marshal(patch.Merged(kube.Nest(h.live.ResourceVersion(), "metadata", "resourceVersion")))
		if err != nil {
			return err
		}
		err = h.take(h.client.Patch(ctx, h.name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: manager}))
		if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
			if readErr := h.refresh(ctx); readErr != nil || h.live == nil {
				return readErr
			}
		}
		return err
	})
}

// setStatus replaces the status with the archived one, unless the object has it already.
func (h *handle) setStatus(ctx context.Context, archived kube.Object, has func(kube.Object) bool) error {
	return retry.RetryOnConflict(contested, func() error {
		if err := h.refresh(ctx); err != nil || h.live == nil || has(h.live) {
			return err
		}
		wanted := maps.Clone(h.live)
		wanted["status"] = archived["status"]
		return h.take(h.client.UpdateStatus(ctx, &unstructured.Unstructured{Object: wanted}, metav1.UpdateOptions{FieldManager: unfinishedManager}))
	})
}
