package release

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

var pullFailures = []string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"}

// lendImage gives the image of a Pod's container that runs to the other one, if that cannot pull its own.
//
// Helm uninstalls with the hooks of the latest revision, also if that upgrade failed on its image. When a revision
// changes the image, its uninstall therefore has a container of each image, and one of the two is enough.
func (r *target) lendImage(ctx context.Context, name string) error {
	pods := r.clients.Core.Pods(r.namespace)
	for {
		pod, err := pods.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return fmt.Errorf("reading the hook's Pod: %w", err)
		}
		var working, lacking string
		started := 0
		for _, container := range pod.Spec.Containers {
			at := slices.IndexFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.Name == container.Name })
			if at < 0 {
				continue
			}
			if waiting := pod.Status.ContainerStatuses[at].State.Waiting; waiting == nil {
				working, started = container.Image, started+1
			} else if slices.Contains(pullFailures, waiting.Reason) {
				lacking = container.Name
			}
		}
		if started == len(pod.Spec.Containers) {
			return nil
		}
		if working != "" && lacking != "" {
			patch := fmt.Appendf(nil, `{"spec":{"containers":[{"name":%q,"image":%q}]}}`, lacking, working)
			if _, err := pods.Patch(ctx, name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}); err != nil {
				return fmt.Errorf("giving container %s the image %s: %w", lacking, working, err)
			}
			r.done("container %s cannot pull its image, and runs %s instead", lacking, working)
			return nil
		}
		if err := pause(ctx, pollInterval); err != nil {
			return fmt.Errorf("waiting for the hook's containers to start: %w", err)
		}
	}
}
