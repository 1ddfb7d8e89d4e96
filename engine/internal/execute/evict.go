package execute

import (
	"context"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/expr"
)

// Evict implements change.Executor.
func (x Executor) Evict(ctx context.Context, c *change.Change, op change.Evict) (change.Result, error) {
	result, err := write(ctx, c, func(ctx context.Context) (kube.Object, error) { return x.evict(ctx, c, op) })
	if apierrors.IsTooManyRequests(err) && apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause) {
		return change.OverBudget(), nil
	}
	return result, err
}

func (x Executor) evict(ctx context.Context, c *change.Change, op change.Evict) (kube.Object, error) {
	// No request is retried here: client-go would keep the worker for every Retry-After of a budget.
	get := func() (kube.Object, error) {
		return send(ctx, at(x.API.client.Get(), c.Key).MaxRetries(0), nil, x.Fields)
	}
	// The server charges the budget before it checks the preconditions. For a Pod
	// that is not ready, it also replaces the resourceVersion with the current one.
	current, err := get()
	if err != nil {
		return nil, err
	}
	if current.ResourceVersion() != c.Object.ResourceVersion() {
		return nil, apierrors.NewConflict(c.Key.Type.GroupResource(), c.Key.Name, nil)
	}
	eviction := policyv1.Eviction{
		TypeMeta:   metav1.TypeMeta{APIVersion: "policy/v1", Kind: "Eviction"},
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Key.Namespace, Name: c.Key.Name},
		DeleteOptions: &metav1.DeleteOptions{
			GracePeriodSeconds: op.GracePeriodSeconds,
			Preconditions:      &metav1.Preconditions{UID: new(types.UID(c.Object.UID())), ResourceVersion: new(c.Object.ResourceVersion())},
		},
	}
	request := at(x.API.client.Post(), c.Key).SubResource("eviction").SetHeader("Content-Type", "application/json").MaxRetries(0)
	if _, err := send(ctx, writing(request, c.DryRun), eviction, &expr.Fields{}); err != nil || c.DryRun {
		return nil, err
	}
	// The reply does not say whether the Pod is gone, and a `wait` below may depend on it.
	switch after, err := get(); {
	case isGone(err, c.Key), err == nil && after.UID() != c.Object.UID():
		return nil, nil
	case err == nil:
		return after, nil
	}
	return c.Object.Merged(kube.Object{"metadata": map[string]any{"deletionTimestamp": kube.Timestamp(x.Now), "resourceVersion": "unknown"}}), nil
}
