package restore

import (
	"context"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubetend/tend/engine/internal/kube"
)

const countInterval, countTimeout = 50 * time.Millisecond, 10 * time.Second

// overdrawn returns what a quota had counted of the types of which there were more than it allowed, as after it was lowered.
// The quota allows that many until the restore is complete. Its limits on Pods hold from the start.
func overdrawn(quota kube.Object) map[string]any {
	used := map[string]any{}
	for name := range quota.Map("spec", "hard") {
		if kindOf(quota) != "ResourceQuota" || !strings.HasPrefix(name, "count/") || name == "count/pods" {
			continue
		}
		// The API server has validated both.
		allowed, _ := resource.ParseQuantity(quota.Text("spec", "hard", name))
		counted, _ := resource.ParseQuantity(quota.Text("status", "used", name))
		if counted.Cmp(allowed) > 0 {
			used[name] = quota.Text("status", "used", name)
		}
	}
	return used
}

// lowered is the patch that takes back what overdrawn has allowed.
func lowered(archived, live kube.Object) kube.Object {
	var patch kube.Object
	for name, raised := range overdrawn(archived) {
		if live.Field("spec", "hard", name) == raised {
			patch = patch.Merged(kube.Nest(archived.Field("spec", "hard", name), "spec", "hard", name))
		}
	}
	return patch
}

// awaitCount waits until a quota is enforced, which it is not before its controller has filled in the status.
func awaitCount(ctx context.Context, quota *handle) (detail string) {
	err := wait.PollUntilContextTimeout(ctx, countInterval, countTimeout, false, func(ctx context.Context) (bool, error) {
		err := quota.refresh(ctx)
		return len(quota.live.Map("status", "used")) >= len(quota.live.Map("spec", "hard")), err
	})
	if err != nil {
		return "it has not been counted yet, so what follows may exceed it"
	}
	return ""
}
