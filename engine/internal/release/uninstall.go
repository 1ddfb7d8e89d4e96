package release

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/statestore"
)

// cleanupGrace is the longest that running cleanups delay an uninstall.
const cleanupGrace = time.Minute

// uninstall stops the controller, a Deployment in the state namespace, releases
// everything, and removes the state and the Lease. If it fails, it starts the
// controller again: finalizers with nobody behind them would hold every deletion.
func (r *releaser) uninstall(ctx context.Context, deployment string) error {
	scale, err := r.clients.Apps.Deployments(r.namespace).GetScale(ctx, deployment, metav1.GetOptions{})
	if apierrors.IsNotFound(err) && r.options.OnceGone {
		return r.purge(ctx, waitIfHeld) // Its Pods may still be ending.
	}
	if apierrors.IsNotFound(err) {
		r.warn("there is no Deployment %s/%s to stop", r.namespace, deployment)
		return r.purge(ctx, refuseIfHeld)
	}
	if err != nil {
		return fmt.Errorf("reading Deployment %s: %w", deployment, err)
	}
	if scale.Spec.Replicas > 0 {
		r.awaitCleanups(ctx)
	}
	if r.options.OnceGone {
		r.done("released nothing: the Deployment %s/%s is still there", r.namespace, deployment)
		return nil
	}
	if err = r.scale(ctx, deployment, 0); err == nil {
		err = r.awaitPodsGone(ctx, scale.Status.Selector)
	}
	if err == nil {
		err = r.purge(ctx, waitIfHeld)
	}
	if err != nil {
		undo, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTimeout)
		defer cancel()
		return errors.Join(err, r.scale(undo, deployment, scale.Spec.Replicas))
	}
	return nil
}

// awaitCleanups gives the controller a share of the time to finish what it has begun.
// Whatever goes wrong here goes wrong again in the release, which reports it.
func (r *releaser) awaitCleanups(ctx context.Context) {
	grace := cleanupGrace
	if deadline, ok := ctx.Deadline(); ok {
		grace = min(grace, time.Until(deadline)/3)
	}
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	current, err := r.read(ctx)
	if err != nil || len(current.Finalizers) == 0 {
		return
	}
	for first := true; ; first = false {
		_, deleting, _ := r.objects.carriers(ctx, current.Namespaces, current.Finalizers)
		if len(deleting) > 0 && first {
			r.done("waiting up to %s for %s", grace.Round(time.Second), count(len(deleting), "cleanup"))
		}
		if len(deleting) == 0 || pause(ctx, 2*time.Second) != nil {
			return
		}
	}
}

func (r *releaser) scale(ctx context.Context, deployment string, replicas int32) error {
	// The answer is a Scale, which the typed Patch would try to read as a Deployment.
	err := r.clients.Apps.RESTClient().Patch(types.MergePatchType).
		Namespace(r.namespace).Resource("deployments").Name(deployment).SubResource("scale").
		Body(fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas)).Do(ctx).Error()
	if err != nil {
		return fmt.Errorf("scaling Deployment %s to %d: %w", deployment, replicas, err)
	}
	r.done("scaled Deployment %s/%s to %d", r.namespace, deployment, replicas)
	return nil
}

// awaitPodsGone waits out the standbys too: one that outlived the Lease would lead, and add the finalizers again.
func (r *releaser) awaitPodsGone(ctx context.Context, selector string) error {
	mayRun := func(pod corev1.Pod) bool {
		// Past its grace period, a Pod is left only because its node is.
		overdue := pod.DeletionTimestamp != nil && time.Now().After(pod.DeletionTimestamp.Time)
		return !overdue && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
	}
	for {
		pods, err := r.clients.Core.Pods(r.namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
		if err == nil && !slices.ContainsFunc(pods.Items, mayRun) {
			return nil
		}
		if err == nil {
			err = pause(ctx, pollInterval)
		}
		if err != nil {
			return fmt.Errorf("waiting for the controller's Pods to stop: %w", err)
		}
	}
}

func (r *releaser) purge(ctx context.Context, contested ifHeld) error {
	err := r.withLease(ctx, contested, func(ctx context.Context) error {
		err := r.releaseRecorded(ctx, nil, false)
		if errors.Is(err, statestore.ErrMissing) {
			r.warn("released nothing: %v", err)
			return r.cancelJobs(ctx, nil)
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, name := range []string{r.store.Key.Name, state.LastGoodName(r.instance)} {
		r.reportDeletion("ConfigMap", name, r.clients.Core.ConfigMaps(r.namespace).Delete(ctx, name, metav1.DeleteOptions{}))
	}
	r.reportDeletion("Lease", r.instance, r.clients.Coordination.Leases(r.namespace).Delete(ctx, r.instance, metav1.DeleteOptions{}))
	r.reportRetained(ctx)
	return nil
}

func (r *releaser) reportDeletion(kind, name string, err error) {
	switch {
	case err == nil:
		r.done("deleted %s %s/%s", kind, r.namespace, name)
	case !apierrors.IsNotFound(err):
		r.warn("%s %s/%s is left, and holds nothing up: %v", kind, r.namespace, name, err)
	}
}
