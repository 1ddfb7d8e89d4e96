package soak

import (
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubetend/tend/test/soak/checker"
)

// stirStorage keeps claims with volumes coming, so that every fault meets some. Now and then it takes a volume over.
// A request that fails only leaves less to judge.
func (c *campaign) stirStorage(random *rand.Rand) {
	volumes := c.cluster.Client.CoreV1().PersistentVolumes()
	c.admin(func() {
		for key, volume := range c.history.present() {
			switch {
			case key.Resource != checker.PersistentVolumes:
			case checker.Phase(volume) == "Released" && checker.Noted(volume) && random.IntN(12) == 0:
				patch := fmt.Sprintf(`{"metadata": {"resourceVersion": %q, "labels": {%q: "taken"}}, "spec": {"claimRef": {"uid": null}}}`, volume.GetResourceVersion(), checker.Foreign)
				_, _ = volumes.Patch(c.ctx, key.Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
			case checker.Phase(volume) == "Failed":
				// Kubernetes has tried to free it, and there is no driver.
				_ = volumes.Delete(c.ctx, key.Name, metav1.DeleteOptions{})
			}
		}
		name, modes := "disk-"+c.next(), []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
		size := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
		volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{
			Capacity: size, AccessModes: modes, PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete,
			ClaimRef:               &corev1.ObjectReference{Namespace: checker.Storage, Name: name},
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: checker.Group, VolumeHandle: name}},
		}}
		if random.IntN(6) == 0 {
			volume.Labels, volume.Spec.PersistentVolumeReclaimPolicy = map[string]string{checker.Foreign: "born"}, corev1.PersistentVolumeReclaimRetain
		}
		if _, err := volumes.Create(c.ctx, volume, metav1.CreateOptions{}); err == nil {
			_, _ = c.cluster.Client.CoreV1().PersistentVolumeClaims(checker.Storage).Create(c.ctx, &corev1.PersistentVolumeClaim{
				ObjectMeta: metav1.ObjectMeta{Name: name},
				Spec:       corev1.PersistentVolumeClaimSpec{VolumeName: name, AccessModes: modes, Resources: corev1.VolumeResourceRequirements{Requests: size}},
			}, metav1.CreateOptions{})
		}
	})
}
