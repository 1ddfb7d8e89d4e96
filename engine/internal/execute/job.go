package execute

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules/expr"
)

var wholeObject = &expr.Fields{All: true}

var errNamesake = errors.New("it must wait for the Job of that name of another instance")

// createJob creates a Job unless an earlier try has, and returns its UID.
func (a *API) createJob(ctx context.Context, key kube.Key, job kube.Object) (uid string, err error) {
	stored, err := timed(ctx, func(ctx context.Context) (kube.Object, error) { return a.create(ctx, key, job, false, wholeObject) })
	if apierrors.IsAlreadyExists(err) {
		stored, err = a.getJob(ctx, key)
	}
	// A cleanup's Job is named after the instance, the rule, the step and the object, all of which a namesake may share.
	if in := stored.Text("metadata", "annotations", state.JobOwner); in != "" && in != job.Text("metadata", "annotations", state.JobOwner) {
		err = fmt.Errorf("%w, in %s", errNamesake, in)
	}
	if err != nil {
		return "", fmt.Errorf("creating %s: %w", key, err)
	}
	return stored.UID(), nil
}

func (a *API) getJob(ctx context.Context, key kube.Key) (kube.Object, error) {
	return timed(ctx, func(ctx context.Context) (kube.Object, error) {
		return send(ctx, at(a.client.Get(), key), nil, wholeObject)
	})
}

// followJob waits for a Job to finish, and removes it.
func (a *API) followJob(ctx context.Context, pods *jobPods) error {
	key, uid := pods.job, pods.uid
	stopLooking := pods.keepLooking(ctx)
	defer stopLooking()
	for {
		current, err := a.getJob(ctx, key)
		if err == nil && current.UID() != uid {
			err = errors.New("another Job has taken its name")
		}
		if err != nil {
			return fmt.Errorf("following %s: %w", key, err)
		}
		if finished, failure := outcomeOf(current); finished {
			if failure != nil {
				stopLooking()
				failure = fmt.Errorf("%s failed: %w%s", key, failure, pods.explainFailure(ctx))
			}
			return errors.Join(failure, a.removeJob(ctx, key, uid))
		}
		if err := a.awaitEnd(ctx, key); err != nil {
			return fmt.Errorf("following %s: %w", key, err)
		}
	}
}

func timed(ctx context.Context, request func(context.Context) (kube.Object, error)) (kube.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return request(ctx)
}

func outcomeOf(job kube.Object) (finished bool, failure error) {
	if failed, _ := job.Condition("Failed"); failed.Text("status") == "True" {
		return true, fmt.Errorf("%s: %s", failed.Text("reason"), failed.Text("message"))
	}
	return job.ConditionIsTrue("Complete"), nil
}

// awaitEnd returns once a watch shows the Job finished or gone, or itself ends.
// With no resourceVersion it starts from the Job as it is, so it cannot be too old.
// An informer would need the right to list Jobs.
func (a *API) awaitEnd(ctx context.Context, key kube.Key) error {
	watching, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	changes, err := dynamic.New(a.client).Resource(kube.Jobs.GroupVersionResource).Namespace(key.Namespace).
		Watch(watching, metav1.SingleObject(metav1.ObjectMeta{Name: key.Name}))
	if err != nil {
		return err
	}
	if _, err := watchtools.UntilWithoutRetry(watching, changes, endsJob); err == nil {
		return nil
	}
	select {
	case <-ctx.Done():
	case <-time.After(time.Second):
	}
	return ctx.Err()
}

func endsJob(change watch.Event) (bool, error) {
	job, ok := change.Object.(*unstructured.Unstructured)
	if !ok || change.Type == watch.Error {
		return false, apierrors.FromObject(change.Object)
	}
	finished, _ := outcomeOf(job.Object)
	return finished || change.Type == watch.Deleted, nil
}

// removeJob leaves alone any other Job of that name. With no UID, as after a create that got no answer, it looks first.
func (a *API) removeJob(ctx context.Context, key kube.Key, uid string) (err error) {
	if uid == "" {
		var found kube.Object
		found, err = a.getJob(ctx, key)
		uid = found.UID()
	}
	if err == nil {
		options := metav1.DeleteOptions{
			PropagationPolicy: new(metav1.DeletePropagationBackground), Preconditions: &metav1.Preconditions{UID: new(types.UID(uid))},
		}
		_, err = timed(ctx, func(ctx context.Context) (kube.Object, error) {
			return send(ctx, at(a.client.Delete(), key).SetHeader("Content-Type", "application/json"), options, &expr.Fields{})
		})
	}
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("removing %s: %w", key, err)
	}
	return nil
}
