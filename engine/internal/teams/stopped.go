package teams

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/workqueue"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/kube"
)

const (
	// partingTime is how long a leader that stops keeps the next one waiting, to say so in the RuleSets.
	partingTime = 2 * time.Second
	// upgradeTime is how long a leader leaves a status that MarkStopped has written. If it still runs then, the upgrade has failed.
	upgradeTime = 5 * time.Minute
)

// MarkStopped is for an upgrade after which some RuleSets of a scope do not run. It may take away the leader's right to say so.
func MarkStopped(ctx context.Context, clients *cluster.Clients, scope []string, goesOn func(namespace string) bool) error {
	listed, err := clients.Reader.List(ctx, cluster.Source{Type: ruleSetType, Namespaces: scope, Fields: watchedFields()})
	if err != nil {
		return err
	}
	listed = slices.DeleteFunc(listed, func(obj kube.Object) bool { return goesOn(obj.Namespace()) })
	return markStopped(ctx, clients.Dynamic.Resource(ruleSetType.GroupVersionResource), listed)
}

// markStopped keeps the last good rules.
func markStopped(ctx context.Context, client dynamic.NamespaceableResourceInterface, listed []kube.Object) error {
	const parallel = 16
	failures := make([]error, len(listed))
	workqueue.ParallelizeUntil(ctx, parallel, len(listed), func(i int) {
		obj := listed[i]
		next := status{ObservedGeneration: generation(obj)}
		next.conclude(stopped, "the platform has stopped running RuleSets: it is restarting, has turned them off, or is in a dry run")
		patch, _ := json.Marshal(map[string]any{"status": map[string]any{ // It is plain JSON.
			"observedGeneration": next.ObservedGeneration, "conditions": next.Conditions, "ruleCount": 0, "rules": nil, "nextRemoval": nil,
		}})
		if _, err := client.Namespace(obj.Namespace()).Patch(ctx, obj.Name(), types.MergePatchType, patch, metav1.PatchOptions{}, "status"); !apierrors.IsNotFound(err) {
			failures[i] = err
		}
	})
	return cmp.Or(ctx.Err(), cmp.Or(failures...))
}

// part is for a leader whose teams have ended. No process may follow that writes their status.
func (t *term) part() {
	if t.config.Platform.DryRun || t.fence.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(t.fence, partingTime)
	defer cancel()
	if err := markStopped(ctx, t.ruleSets, t.watch.Store().All()); err != nil {
		t.config.Platform.Logger.Warn("some RuleSets may still say that they run", "error", err)
	}
}

func saysStopped(obj kube.Object) bool {
	return slices.ContainsFunc(obj.List("status", "conditions"), func(condition any) bool {
		fields, _ := condition.(map[string]any)
		return fields["reason"] == string(stopped)
	})
}
