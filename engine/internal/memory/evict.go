package memory

import (
	"context"
	"errors"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
)

// Evict asks no budget, since a plan reads none. Rule tests call ChargeBudget first.
func (x executor) Evict(_ context.Context, c *change.Change, op change.Evict) (change.Result, error) {
	return stored(x.cluster.Delete(c.Key, rules.Delete{GracePeriodSeconds: op.GracePeriodSeconds}, x.cluster.now))
}

// ChargeBudget takes the eviction of a Pod from its disruption budget, as the API server does, or refuses it.
func (c *Cluster) ChargeBudget(key kube.Key) (change.Result, error) {
	pod := c.Get(key)
	if pod == nil || slices.Contains([]string{"", "Pending", "Succeeded", "Failed"}, pod.Text("status", "phase")) {
		return change.Result{}, nil
	}
	t, budgets, err := c.budgetsOf(pod)
	switch {
	case err != nil || len(budgets) == 0:
		return change.Result{}, err
	case len(budgets) > 1:
		return change.Result{}, errors.New("this pod has more than one PodDisruptionBudget, which the eviction subresource does not support")
	}
	budget := budgets[0]
	policy, status := budget.Spec.UnhealthyPodEvictionPolicy, budget.Status
	switch {
	case !pod.ConditionIsTrue("Ready") && (policy != nil && *policy == policyv1.AlwaysAllow || status.DesiredHealthy > 0 && status.CurrentHealthy >= status.DesiredHealthy):
		return change.Result{}, nil
	case status.ObservedGeneration < budget.Generation || status.DisruptionsAllowed <= 0:
		return change.OverBudget(), nil
	}
	_, err = c.Patch(kube.Key{Type: t, Namespace: budget.Namespace, Name: budget.Name},
		kube.Nest(int64(status.DisruptionsAllowed-1), "status", "disruptionsAllowed"), "status")
	return change.Result{}, err
}

func (c *Cluster) budgetsOf(pod kube.Object) (of *kube.Type, budgets []policyv1.PodDisruptionBudget, _ error) {
	for t, store := range c.stores {
		if t.Group != policyv1.GroupName || t.Resource != "poddisruptionbudgets" {
			continue
		}
		for _, obj := range store.Find(index.Query{Type: t, Namespace: pod.Namespace()}) {
			var budget policyv1.PodDisruptionBudget
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj, &budget); err != nil {
				return nil, nil, err
			}
			if selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector); err == nil && selector.Matches(pod.Labels()) {
				of, budgets = t, append(budgets, budget)
			}
		}
	}
	return of, budgets, nil
}
