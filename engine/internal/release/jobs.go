package release

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/execute"
	"github.com/kubetend/tend/rules"
)

var ruleSets = schema.FromAPIVersionAndKind(rules.RuleSetAPIVersion, rules.RuleSetKind).GroupVersion().WithResource("rulesets")

// cancelJobs deletes the Jobs of the instance, and of its teams. The scope is empty for the whole cluster.
func (r *target) cancelJobs(ctx context.Context, scope []string) error {
	err := r.cancelJobsOf(ctx, r.clients, cluster.Cluster{Instance: r.instance, StateNamespace: r.namespace, Namespaces: scope})
	if err != nil || !r.options.RuleSets {
		return err
	}
	if len(scope) == 0 {
		scope = []string{metav1.NamespaceAll}
	}
	for _, namespace := range scope {
		err = errors.Join(err, r.cancelTeamJobs(ctx, namespace))
	}
	return err
}

// cancelTeamJobs acts as each team's account, as the controller did when it made them.
func (r *target) cancelTeamJobs(ctx context.Context, namespace string) error {
	found, err := r.clients.Metadata.Resource(ruleSets).Namespace(namespace).List(ctx, metav1.ListOptions{})
	// Both come of an upgrade that turned RuleSets on, and was refused.
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		r.warn("the Jobs of RuleSets may be left: %v", err)
		return nil
	} else if err != nil {
		return fmt.Errorf("listing RuleSets: %w", err)
	}
	var teams []string
	for _, set := range found.Items {
		teams = append(teams, set.Namespace)
	}
	for _, team := range slices.Compact(slices.Sorted(slices.Values(teams))) {
		as, err := r.clients.With(func(c *rest.Config) { c.Impersonate = rest.ImpersonationConfig{UserName: rules.RuleSetUser(team)} })
		if err == nil {
			err = r.cancelJobsOf(ctx, as, cluster.Cluster{Instance: rules.RuleSetInstance, StateNamespace: team, Namespaces: []string{team}})
		}
		if err != nil { // No team may hold up an uninstall.
			r.warn("%v", err)
		}
	}
	return nil
}

func (r *target) cancelJobsOf(ctx context.Context, as *cluster.Clients, instance cluster.Cluster) error {
	jobs, failures := execute.FindJobs(ctx, as, instance)
	api := execute.NewAPI(as, instance.Instance, instance.StateNamespace, len(instance.Namespaces) > 0)
	for _, job := range jobs {
		if r.options.DryRun {
			r.done("would delete %s", job.Key)
		} else if err := job.Remove(ctx, api); err != nil {
			failures = errors.Join(failures, err)
		} else {
			r.done("deleted %s, which ran for %s", job.Key, job.Object)
		}
	}
	return failures
}
