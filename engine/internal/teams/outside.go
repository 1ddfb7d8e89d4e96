package teams

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules/expr"
)

// Correct sets right what a team's unit last reported, by the status of the RuleSets: one that has stopped cannot say so itself.
// It returns why each RuleSet that is stalled is.
func Correct(ctx context.Context, client *cluster.Client, namespace string, reported []state.RuleStatus) (stalled []string, _ error) {
	fields := &expr.Fields{}
	fields.Add("status")
	listed, err := client.List(ctx, cluster.Source{Type: ruleSetType, Namespaces: []string{namespace}, Fields: fields})
	if err != nil {
		return nil, err
	}
	running, loading := map[string]bool{}, false
	for _, obj := range listed {
		var stored status
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Map("status"), &stored); err != nil {
			return nil, err
		}
		for _, rule := range stored.Rules {
			running[rule.Name] = true
		}
		loading = loading || meta.IsStatusConditionTrue(stored.Conditions, "Reconciling")
		if found := meta.FindStatusCondition(stored.Conditions, "Stalled"); found != nil && found.Status == metav1.ConditionTrue {
			stalled = append(stalled, fmt.Sprintf("the RuleSet %s is %s: %s", obj.Name(), found.Reason, found.Message))
		}
	}
	for i, rule := range reported {
		if !running[rule.Name] && !loading {
			reported[i] = state.RuleStatus{Name: rule.Name, State: state.Stopped, Detail: "no RuleSet runs it"}
		}
	}
	slices.Sort(stalled)
	return stalled, nil
}
