// Package access asks the API server which of the permissions that rules need are lacking.
package access

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/rbac"
)

// Lack is some verbs that the caller may not use on one type. Its Permission has no Verb.
type Lack struct {
	rbac.Permission
	Verbs []string
}

// Lacking returns what the caller may not do, of all that an instance needs to run the rules.
func Lacking(ctx context.Context, clients *cluster.Clients, catalog kube.Catalog, c cluster.Cluster, set *rules.Set) (lacking []Lack, err error) {
	needed := rbac.Permissions(set, c.Instance, c.StateNamespace, c.Namespaces)
	for i, p := range needed {
		needed[i].Resource = servedPlural(catalog, p)
	}
	needed = slices.DeleteFunc(needed, func(p rbac.Permission) bool { return unused(catalog, p) })
	allowed, err := review(ctx, clients, needed)
	if err != nil {
		return nil, fmt.Errorf("checking permissions: %w", err)
	}
	for i, p := range needed {
		if allowed[i] {
			continue
		}
		p.Verb, p.UnlessStatus = "", false
		at := slices.IndexFunc(lacking, func(l Lack) bool { return l.Permission == p })
		if at < 0 {
			at, lacking = len(lacking), append(lacking, Lack{Permission: p})
		}
		lacking[at].Verbs = append(lacking[at].Verbs, needed[i].Verb)
	}
	return lacking, nil
}

// servedPlural corrects a plural that was guessed from the kind in a manifest.
func servedPlural(catalog kube.Catalog, p rbac.Permission) string {
	if _, err := catalog.Resolve(rules.Resource{Group: p.Group, Resource: p.Resource}); err != nil {
		for _, t := range catalog.Wildcard() {
			if t.Group == p.Group && rules.GuessPlural(t.Kind) == p.Resource {
				return t.Resource
			}
		}
	}
	return p.Resource
}

// unused reports whether the rules can run without a permission: it is optional, only finds the volumes that
// earlier rules have left, or is for the way of writing status that the type does not take.
func unused(catalog kube.Catalog, p rbac.Permission) bool {
	if p.Optional || p.Rule == "" && p.Resource == kube.Volumes.Resource {
		return true
	}
	t, err := catalog.Resolve(rules.Resource{Group: p.Group, Resource: p.Resource})
	return err == nil && (p.UnlessStatus && t.HasStatus || p.Subresource == "status" && !t.HasStatus)
}

// review asks the server which of the permissions the caller has.
func review(ctx context.Context, clients *cluster.Clients, needed []rbac.Permission) ([]bool, error) {
	const parallel = 8
	allowed, failures := make([]bool, len(needed)), make([]error, len(needed))
	workqueue.ParallelizeUntil(ctx, parallel, len(needed), func(i int) {
		p := needed[i]
		question := &authorizationv1.SelfSubjectAccessReview{}
		question.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
			Namespace: p.Namespace, Verb: p.Verb, Group: p.Group, Resource: p.Resource, Subresource: p.Subresource, Name: p.Name,
		}
		answer, err := clients.Authorization.SelfSubjectAccessReviews().Create(ctx, question, metav1.CreateOptions{})
		allowed[i], failures[i] = err == nil && answer.Status.Allowed, err
	})
	return allowed, cmp.Or(ctx.Err(), cmp.Or(failures...))
}

func (l Lack) String() string {
	p := l.Permission
	text := path.Join(rules.Resource{Group: p.Group, Resource: p.Resource}.String(), p.Subresource)
	if p.Resource == "*" {
		text = "every type"
	}
	text = "no permission to " + strings.Join(l.Verbs, ", ") + " " + text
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
