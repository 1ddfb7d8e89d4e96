// Package volume keeps the data of claims that rules remove.
//
// Before the removal, a volume's reclaim policy is set to Retain and a note is left on it. Later the policy is
// put back: when the claim turns out to stay, when a restore has bound the volume again, or when its time is up.
// Only the last frees the storage. The note is the whole state, and every write names the version that it was decided on.
package volume

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

const (
	policyField    = "persistentVolumeReclaimPolicy"
	retain         = string(corev1.PersistentVolumeReclaimRetain)
	requestTimeout = 30 * time.Second
)

// Volume is a PersistentVolume and the note on it. The zero value is one that does not exist.
type Volume struct {
	kube.Object
	// Note is the zero value if there is none, or if Unreadable says why it cannot be read.
	Note       state.Retained
	Unreadable error
}

// Of reads a volume's note.
func Of(obj kube.Object) Volume {
	v := Volume{Object: obj}
	v.Note, v.Unreadable = state.Decode[state.Retained](obj.Text("metadata", "annotations", state.RetainedAnnotation))
	if v.Unreadable != nil {
		v.Unreadable = fmt.Errorf("the annotation %s of the volume %s %w", state.RetainedAnnotation, obj.Name(), v.Unreadable)
	}
	return v
}

// Policy is the reclaim policy.
func (v Volume) Policy() string { return v.Text("spec", policyField) }

// ClaimUID is that of the claim which has, or had, the volume.
func (v Volume) ClaimUID() string { return v.Text("spec", "claimRef", "uid") }

// Claim names that claim.
func (v Volume) Claim() kube.Key {
	return kube.Key{Type: kube.Claims, Namespace: v.Text("spec", "claimRef", "namespace"), Name: v.Text("spec", "claimRef", "name")}
}

// Bound reports whether Kubernetes has seen that the claim exists.
func (v Volume) Bound() bool { return v.Text("status", "phase") == string(corev1.VolumeBound) }

// Until is when a retained volume's time is up. That counts from when its claim went, which a Pod or a finalizer can put off for long.
func (v Volume) Until() time.Time {
	released := v.Time("status", "lastPhaseTransitionTime")
	if v.Bound() || released.IsZero() {
		return v.Note.Until
	}
	return kube.Later(v.Note.Until, released.Add(v.Note.Until.Sub(v.Note.At)))
}

// Bytes is the capacity.
func (v Volume) Bytes() int64 {
	size, _ := resource.ParseQuantity(v.Text("spec", "capacity", "storage")) // The API server has validated it.
	return size.Value()
}

// Retained reports whether tend has retained the volume, and nobody has changed its policy or its claim since.
func (v Volume) Retained() bool { return v.Unreadable == nil && v.takenOver() == "" }

// takenOver says why the note no longer gives tend a say over the policy, if it does not.
func (v Volume) takenOver() string {
	switch {
	case v.Note.Version == 0:
		return "its note has been removed"
	case v.Note.VolumeUID != v.UID():
		return "its note was written for another volume"
	case v.Note.ClaimUID != v.ClaimUID():
		return "someone has changed its claim"
	case v.Policy() != retain || slices.ContainsFunc(v.List("metadata", "managedFields"), setsPolicy):
		return "someone has set its reclaim policy"
	}
	return ""
}

// setsPolicy reports whether an entry of managedFields is that of another writer who has chosen the policy.
func setsPolicy(element any) bool {
	entry, _ := element.(map[string]any)
	return !state.MayBeTend(kube.Object(entry).Text("manager")) && kube.Object(entry).Field("fieldsV1", "f:spec", "f:"+policyField) != nil
}

// Client reads and writes the volumes of one instance.
type Client struct {
	Dynamic                  dynamic.Interface
	Instance, StateNamespace string
}

// Get returns the zero value for a volume that does not exist.
func (c Client) Get(ctx context.Context, name string) (Volume, error) {
	obj, err := c.get(ctx, kube.Volumes.GroupVersionResource, "", name)
	return Of(obj), err
}

func (c Client) get(ctx context.Context, of schema.GroupVersionResource, namespace, name string) (kube.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	found, err := c.Dynamic.Resource(of).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return found.Object, nil
}

// List returns the volumes that carry the instance's marks.
func (c Client) List(ctx context.Context) (volumes []Volume, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	list, err := c.Dynamic.Resource(kube.Volumes.GroupVersionResource).List(ctx, metav1.ListOptions{LabelSelector: c.selector()})
	if err != nil {
		return nil, err
	}
	for _, item := range list.Items {
		if v := Of(item.Object); c.owns(v) {
			volumes = append(volumes, v)
		}
	}
	return volumes, nil
}

func (c Client) selector() string { return state.RetainedLabel + "=" + c.Instance }

// owns tells the instance's volumes from those of one with the same name in another namespace.
func (c Client) owns(v Volume) bool {
	return v.Note.Version == 0 || v.Note.StateNamespace == c.StateNamespace
}

// write changes this very version of a volume. With a nil note it takes tend's marks off.
func (c Client) write(ctx context.Context, v Volume, note *state.Retained, spec map[string]any) (Volume, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var annotation, label any
	if note != nil {
		annotation, label = state.Encode(*note), note.Instance
	}
	patch := kube.Object{"metadata": map[string]any{
		"resourceVersion": v.ResourceVersion(),
		"annotations":     map[string]any{state.RetainedAnnotation: annotation}, "labels": map[string]any{state.RetainedLabel: label},
	}}
	if spec != nil {
		patch["spec"] = spec
	}
	body, _ := json.Marshal(patch) // It holds only text.
	written, err := c.Dynamic.Resource(kube.Volumes.GroupVersionResource).
		Patch(ctx, v.Name(), types.MergePatchType, body, metav1.PatchOptions{FieldManager: state.FieldManager})
	if err != nil {
		return v, err
	}
	return Of(written.Object), nil
}

// putBack gives a retained volume its old policy. Unless its claim exists, that frees the storage.
func (c Client) putBack(ctx context.Context, v Volume) error {
	_, err := c.write(ctx, v, nil, map[string]any{policyField: v.Note.Policy})
	return err
}
