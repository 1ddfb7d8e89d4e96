package restore

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubetend/tend/engine/internal/kube"
)

// ownership is what has become of an object's owners.
type ownership struct {
	// refs can stand. One to a UID that is gone would get the object collected at once.
	refs []metav1.OwnerReference
	// newUIDs has their UIDs by the former ones.
	newUIDs map[string]string
	// pending is set while an owner is still to be restored.
	pending bool
	// leftTo is the controller that makes the object itself, if there is one.
	leftTo kube.Object
}

func (r *Restorer) ownershipOf(ctx context.Context, it *item) (ownership, error) {
	o := ownership{newUIDs: map[string]string{}}
	for _, ref := range ownersOf(it.obj) {
		former := string(ref.UID)
		found, err := r.open(ctx, ref.APIVersion, ref.Kind, it.obj.Namespace(), ref.Name)
		if errors.Is(err, kube.ErrNotInstalled) {
			continue
		} else if err != nil {
			return o, fmt.Errorf("reading its owner: %w", err)
		}
		live, controls := found.live, ref.Controller != nil && *ref.Controller
		restored := &item{obj: kube.Nest(former, "metadata", "uid")}
		at := slices.IndexFunc(it.owners, func(owner *item) bool { return owner.obj.UID() == former })
		if at >= 0 {
			restored = it.owners[at]
		}
		switch {
		case live == nil || live.Deleting():
			o.pending = o.pending || at >= 0 && (restored.outcome.Status == "" || restored.outcome.Status == Failed)
		case !restored.standsFor(live):
			// Another object has the owner's name, and dependents of its own. Only data is worth having beside them.
			if controls && at >= 0 && kindOf(it.obj) != "PersistentVolumeClaim" {
				o.leftTo = live
			}
		case controls && kindOf(it.obj) == "Pod":
			o.leftTo = live
		default:
			ref.UID = (&unstructured.Unstructured{Object: live}).GetUID()
			o.refs, o.newUIDs[former] = append(o.refs, ref), live.UID()
		}
	}
	return o, nil
}

// adoption is the patch that adds the references which an object lacks, or nil. Its controller may have adopted it already.
func (o ownership) adoption(live kube.Object) kube.Object {
	has := ownersOf(live)
	lacking := slices.DeleteFunc(slices.Clone(o.refs), func(ref metav1.OwnerReference) bool {
		return ref.Controller != nil && *ref.Controller && controllerOf(live) != nil ||
			slices.ContainsFunc(has, func(other metav1.OwnerReference) bool { return other.UID == ref.UID })
	})
	if len(lacking) == 0 {
		return nil
	}
	patch := &unstructured.Unstructured{}
	patch.SetOwnerReferences(append(has, lacking...))
	return patch.Object
}
