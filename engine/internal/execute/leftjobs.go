package execute

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

// The annotations by which a later leader knows which call a Job is.
const (
	callAnnotation   = "kubetend.io/call"
	actionAnnotation = "kubetend.io/action"
)

// LeftJob is the Job of a `job` step, as found in the cluster. Such Jobs have no owner, so nothing else would end them.
type LeftJob struct {
	Key kube.Key
	// Object names the object that it runs for. Call has no Key if the Job does not say.
	Object string
	Call   change.Call
	uid    string
}

// marked returns a change's Job with what FindJobs reads back.
func marked(c *change.Change, job kube.Object) kube.Object {
	return job.Merged(kube.Nest(map[string]any{callAnnotation: c.CallKey, actionAnnotation: c.ActionID}, "metadata", "annotations"))
}

// FindJobs lists an instance's Jobs, in its state namespace and its scope.
func FindJobs(ctx context.Context, clients *cluster.Clients, of cluster.Cluster) (found []LeftJob, err error) {
	scope := of.Namespaces
	if len(scope) == 0 {
		scope = []string{metav1.NamespaceAll}
	}
	for _, namespace := range slices.Compact(slices.Concat([]string{of.StateNamespace}, scope)) {
		list, err := clients.Metadata.Resource(kube.Jobs.GroupVersionResource).Namespace(namespace).
			List(ctx, metav1.ListOptions{LabelSelector: state.JobRule + "," + state.JobInstance + "=" + of.Instance})
		if apierrors.IsForbidden(err) {
			continue // Rules that may not list Jobs there run none there.
		} else if err != nil {
			return nil, fmt.Errorf("listing Jobs: %w", err)
		}
		for _, job := range list.Items {
			key, notes := kube.Key{Type: kube.Jobs, Namespace: job.Namespace, Name: job.Name}, job.Annotations
			// A Job that names no state namespace could be a namesake's, unless it is in ours.
			ours := notes[state.JobOwner] == of.StateNamespace || notes[state.JobOwner] == "" && job.Namespace == of.StateNamespace
			if ours && !slices.ContainsFunc(found, func(known LeftJob) bool { return known.Key == key }) {
				found = append(found, LeftJob{key, notes[state.JobObject], change.Call{
					Key: notes[callAnnotation], Rule: job.Labels[state.JobRule], ActionID: notes[actionAnnotation],
					Kind: change.KindJob, Reason: "runs " + key.String(),
				}, string(job.UID)})
			}
		}
	}
	return found, nil
}

// Remove deletes the Job and its Pods.
func (j LeftJob) Remove(ctx context.Context, api *API) error { return api.removeJob(ctx, j.Key, j.uid) }
