package restore

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/volume"
)

// storage is what has become of a claim's volume.
type storage struct {
	// exists is set if the claim is to name the volume, and retained if tend may also bind it.
	exists, retained bool
	// lacking says why the claim comes back without its data, if it does.
	lacking string
	volume.Volume
}

// storageOf looks for the volume that a claim had. It is the zero value for any other object.
func (r *Restorer) storageOf(ctx context.Context, it *item, live kube.Object) (storage, error) {
	name := it.obj.Text("spec", "volumeName")
	if kindOf(it.obj) != "PersistentVolumeClaim" || name == "" {
		return storage{}, nil
	}
	v, err := r.Volumes.Get(ctx, name)
	switch {
	case apierrors.IsForbidden(err) && !slices.Contains(it.copy.Volumes, name):
		return storage{lacking: "without its data: its former volume " + name + " was not kept, and you may not read it"}, nil
	case err != nil:
		return storage{}, fmt.Errorf("reading its volume, which has its data: %w", err)
	case v.Unreadable != nil:
		return storage{}, v.Unreadable
	case v.RetainedFor(it.obj), live != nil && v.RetainedFor(live):
		return storage{exists: true, retained: true, Volume: v}, nil
	case v.Retained() && v.Claim() == kube.KeyOf(kube.Claims, it.obj) && live == nil:
		return storage{}, fmt.Errorf("a later claim of this name had its volume; restore that one, with --uid %s", v.Note.ClaimUID)
	case v.Object == nil, v.Deleting(), v.ClaimUID() == it.obj.UID() && v.Policy() != string(corev1.PersistentVolumeReclaimRetain):
		return storage{lacking: "without its data: its former volume " + name + " is gone"}, nil
	case v.ClaimUID() == it.obj.UID():
		return storage{exists: true, lacking: fmt.Sprintf("it waits for its former volume %[1]s, which tend did not retain; bind it with "+
			`kubectl patch pv %[1]s -p '{"spec":{"claimRef":{"uid":null}}}'`, name)}, nil
	case v.Field("spec", "claimRef") == nil, v.Claim() == kube.KeyOf(kube.Claims, it.obj) && v.ClaimUID() == "", live != nil && v.ClaimUID() == live.UID():
		return storage{exists: true}, nil
	}
	return storage{lacking: "without its data: its former volume " + name + " belongs to " + v.Claim().String() + " now"}, nil
}

// shape has a claim name its volume if that exists, and otherwise ask for a new one.
func (s storage) shape(claim kube.Object) {
	annotations := claim.Map("metadata", "annotations")
	if s.exists {
		return
	}
	if annotations["pv.kubernetes.io/bound-by-controller"] != nil {
		delete(claim.Map("spec"), "volumeName")
	}
	drop(annotations, "pv.kubernetes.io/bound-by-controller", "volume.kubernetes.io/selected-node",
		"volume.kubernetes.io/storage-provisioner", "volume.beta.kubernetes.io/storage-provisioner")
}
