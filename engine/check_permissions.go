package engine

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"

	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/rbac"
)

func (c *checker) checkPermissions(ctx context.Context, set *rules.Set) error {
	needed := slices.DeleteFunc(rbac.Permissions(set, c.cluster.Instance, c.cluster.StateNamespace, c.cluster.Namespaces), c.unused)
	for i, p := range needed {
		needed[i].Resource = cmp.Or(c.plurals[schema.GroupResource{Group: p.Group, Resource: p.Resource}], p.Resource)
	}
	allowed, err := c.review(ctx, needed)
	if err != nil {
		return fmt.Errorf("checking permissions: %w", err)
	}
	var lacking []rbac.Permission
	noHistory := false
	verbs := map[rbac.Permission][]string{}
	for i, p := range needed {
		if allowed[i] {
			continue
		}
		if slices.Contains(rbac.HistoryNames(c.cluster.Instance), p.Name) {
			noHistory = true
			continue
		}
		p.Verb, p.UnlessStatus = "", false
		if verbs[p] == nil {
			lacking = append(lacking, p)
		}
		verbs[p] = append(verbs[p], needed[i].Verb)
	}
	if noHistory {
		note(&c.warnings, &rules.Rule{}, rules.Position{}, "no permission to store the history of deletes in the state namespace, %s; see `tend rbac`", c.cluster.StateNamespace)
	}
	for _, p := range lacking {
		rule := &rules.Rule{}
		if i := slices.IndexFunc(set.Rules, func(r *rules.Rule) bool { return r.Name == p.Rule }); i >= 0 {
			rule = set.Rules[i]
		}
		note(&c.errors, rule, rule.Position, "no permission to %s %s; see `tend rbac`", strings.Join(verbs[p], ", "), describePermission(p))
	}
	return nil
}

// unused reports whether a permission is for the way of writing status that the type does not take.
func (c *checker) unused(p rbac.Permission) bool {
	t, err := c.catalog.Resolve(rules.Resource{Group: p.Group, Resource: p.Resource})
	return err == nil && (p.UnlessStatus && t.HasStatus || p.Subresource == "status" && !t.HasStatus)
}

// review asks the server which of the permissions the caller has.
func (c *checker) review(ctx context.Context, needed []rbac.Permission) ([]bool, error) {
	const parallel = 8
	allowed, failures := make([]bool, len(needed)), make([]error, len(needed))
	workqueue.ParallelizeUntil(ctx, parallel, len(needed), func(i int) {
		p := needed[i]
		question := &authorizationv1.SelfSubjectAccessReview{}
		question.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
			Namespace: p.Namespace, Verb: p.Verb, Group: p.Group, Resource: p.Resource, Subresource: p.Subresource, Name: p.Name,
		}
		answer, err := c.clients.Authorization.SelfSubjectAccessReviews().Create(ctx, question, metav1.CreateOptions{})
		allowed[i], failures[i] = err == nil && answer.Status.Allowed, err
	})
	return allowed, cmp.Or(ctx.Err(), cmp.Or(failures...))
}

func describePermission(p rbac.Permission) string {
	text := path.Join(rules.Resource{Group: p.Group, Resource: p.Resource}.String(), p.Subresource)
	if p.Resource == "*" {
		text = "every type"
	}
	if p.Name != "" {
		text += " named " + p.Name
	}
	switch {
	case p.State:
		return text + " in the state namespace, " + p.Namespace
	case p.Namespace != "":
		return text + " in namespace " + p.Namespace
	}
	return text + " in the whole cluster"
}
