package teams

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

const byPlatform, bySuspend = "the platform has paused all rules", "its RuleSet has spec.suspend"

// Pauses are what holds a namespace's RuleSets besides their state, as a plan sees it. The zero value has none.
type Pauses struct {
	platform  bool
	suspended []string
}

// ReadPauses asks the RuleSets of a namespace, since a team may not read the platform's state.
func ReadPauses(ctx context.Context, client *cluster.Client, namespace string) (pauses Pauses, _ error) {
	fields := &expr.Fields{}
	fields.Add("spec", "suspend")
	fields.Add("status", "platformPaused")
	listed, err := client.List(ctx, cluster.Source{Type: ruleSetType, Namespaces: []string{namespace}, Fields: fields})
	if apierrors.IsNotFound(err) {
		return pauses, nil
	}
	pauses.platform = slices.ContainsFunc(listed, func(obj kube.Object) bool { return obj.Field("status", "platformPaused") == true })
	for _, obj := range listed {
		if suspended(obj) {
			pauses.suspended = append(pauses.suspended, obj.Name())
		}
	}
	return pauses, err
}

// On says why each rule would be paused once the manifests are applied. One that leaves out suspend does not end a suspension.
func (p Pauses) On(set *rules.Set) func(rule string) string {
	why := map[string]string{}
	for _, rule := range set.Rules {
		switch suspend, written := set.Team.Suspend[rule.RuleSet]; {
		case p.platform:
			why[rule.Name] = byPlatform
		case suspend, !written && slices.Contains(p.suspended, rule.RuleSet):
			why[rule.Name] = bySuspend
		}
	}
	return func(rule string) string { return why[rule] }
}
