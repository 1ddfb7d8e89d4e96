package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
)

// Catalog is the types that a cluster served at one moment. It is a kube.Catalog.
type Catalog struct {
	// served is in the server's order of preference, by group and then by version.
	served []served
	failed map[schema.GroupVersion]error
}

type served struct {
	*kube.Type
	singular                       string
	shortNames                     []string
	listable, watchable, deletable bool
}

// Discover asks the server for its types. A group that fails to answer does not
// fail the others: its types resolve to an error that is not kube.ErrNotInstalled.
func (c *Client) Discover(ctx context.Context) (*Catalog, error) {
	ctx, cancel := context.WithTimeout(quiet(ctx), c.Timeout)
	defer cancel()
	groups, lists, err := discovery.ServerGroupsAndResourcesWithContext(ctx, discovery.NewDiscoveryClient(c.rest))
	catalog := &Catalog{}
	var partial *discovery.ErrGroupDiscoveryFailed
	if errors.As(err, &partial) {
		catalog.failed = partial.Groups
	} else if err != nil {
		return nil, fmt.Errorf("discovering the cluster's types: %w", err)
	}
	resources := map[string][]metav1.APIResource{}
	for _, list := range lists {
		resources[list.GroupVersion] = list.APIResources
	}
	for _, group := range groups {
		versions := []string{group.PreferredVersion.Version}
		for _, version := range group.Versions {
			if version.Version != group.PreferredVersion.Version {
				versions = append(versions, version.Version)
			}
		}
		for _, version := range versions {
			groupVersion := schema.GroupVersion{Group: group.Name, Version: version}
			catalog.add(groupVersion, resources[groupVersion.String()])
		}
	}
	if len(catalog.served) == 0 {
		return nil, errors.New("discovering the cluster's types: the server lists none")
	}
	return catalog, nil
}

func (c *Catalog) add(groupVersion schema.GroupVersion, resources []metav1.APIResource) {
	slices.SortFunc(resources, func(a, b metav1.APIResource) int { return strings.Compare(a.Name, b.Name) })
	for _, r := range resources {
		if strings.Contains(r.Name, "/") {
			continue
		}
		c.served = append(c.served, served{
			Type: kube.Intern(kube.Type{
				GroupVersionResource: groupVersion.WithResource(r.Name),
				Kind:                 r.Kind,
				Namespaced:           r.Namespaced,
				HasStatus:            slices.ContainsFunc(resources, func(sub metav1.APIResource) bool { return sub.Name == r.Name+"/status" }),
			}),
			singular:   r.SingularName,
			shortNames: r.ShortNames,
			listable:   slices.Contains(r.Verbs, "list"),
			watchable:  slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "watch"),
			deletable:  slices.Contains(r.Verbs, "delete"),
		})
	}
}

// Partial reports whether some group failed to say what it serves.
func (c *Catalog) Partial() bool { return len(c.failed) > 0 }

// Unanswered lists the group versions that failed, in order.
func (c *Catalog) Unanswered() []string {
	var names []string
	for groupVersion := range c.failed {
		names = append(names, groupVersion.String())
	}
	slices.Sort(names)
	return names
}

// Equal reports whether rules resolve alike in both catalogs.
func (c *Catalog) Equal(other *Catalog) bool {
	if c == nil || other == nil {
		return c == other
	}
	return maps.EqualFunc(c.failed, other.failed, func(_, _ error) bool { return true }) &&
		slices.EqualFunc(c.served, other.served, func(a, b served) bool {
			return a.Type == b.Type && a.listable == b.listable && a.watchable == b.watchable && a.deletable == b.deletable
		})
}

// Resolve returns the type at the version named, or else at the best version that has it.
func (c *Catalog) Resolve(r rules.Resource) (*kube.Type, error) {
	name := strings.Join(slices.DeleteFunc([]string{r.Resource, r.Version, r.Group}, func(s string) bool { return s == "" }), ".")
	return c.find(name, r.Group, r.Version, func(s served) bool { return s.Resource == r.Resource })
}

// ResolveKind returns the type of objects with this apiVersion and kind.
func (c *Catalog) ResolveKind(apiVersion, kind string) (*kube.Type, error) {
	groupVersion, err := schema.ParseGroupVersion(apiVersion)
	if err != nil || groupVersion.Version == "" {
		return nil, fmt.Errorf("%s has the invalid apiVersion %q", kind, apiVersion)
	}
	return c.find(kind+" of "+apiVersion, groupVersion.Group, groupVersion.Version, func(s served) bool { return s.Kind == kind })
}

// find searches a group, at one version or with "" at any.
func (c *Catalog) find(name, group, version string, wanted func(served) bool) (*kube.Type, error) {
	within := func(gv schema.GroupVersion) bool {
		return gv.Group == group && (version == "" || gv.Version == version)
	}
	return c.first(name, within, wanted)
}

func (c *Catalog) first(name string, within func(schema.GroupVersion) bool, wanted func(served) bool) (*kube.Type, error) {
	exists := false
	for _, s := range c.served {
		if within(s.GroupVersion()) && wanted(s) {
			if s.watchable {
				return s.Type, nil
			}
			exists = true
		}
	}
	if exists {
		return nil, fmt.Errorf("%s cannot be listed and watched", name)
	}
	byName := func(a, b schema.GroupVersion) int { return strings.Compare(a.String(), b.String()) }
	for _, gv := range slices.SortedFunc(maps.Keys(c.failed), byName) {
		if within(gv) {
			return nil, fmt.Errorf("%s is unavailable: discovery of %s failed: %w", name, gv, c.failed[gv])
		}
	}
	return nil, fmt.Errorf("%s %w", name, kube.ErrNotInstalled)
}

// Wildcard returns each type that can be listed, watched and deleted, at the
// version that Resolve gives it, and that "*" can stand for.
func (c *Catalog) Wildcard() []*kube.Type {
	var types []*kube.Type
	seen := map[schema.GroupResource]bool{}
	for _, s := range c.served {
		if !s.watchable || seen[s.GroupResource()] {
			continue
		}
		seen[s.GroupResource()] = true
		if s.deletable && kube.InWildcard(s.String()) {
			types = append(types, s.Type)
		}
	}
	return types
}

// views cannot be watched, and only show objects of other types.
var views = []string{
	"imagestreamtags.image.openshift.io", "imagetags.image.openshift.io",
	"roles.authorization.openshift.io", "rolebindings.authorization.openshift.io",
}

// Stored implements kube.Catalog. A type that cannot be deleted, such as metrics, is computed and stores nothing.
func (c *Catalog) Stored() ([]*kube.Type, error) {
	if c.Partial() {
		return nil, fmt.Errorf("no answer from %s", strings.Join(c.Unanswered(), ", "))
	}
	for _, s := range c.served {
		if s.Namespaced && s.listable && s.deletable && !s.watchable && !slices.Contains(views, s.String()) {
			if _, err := c.Resolve(rules.Resource{Group: s.Group, Resource: s.Resource}); err != nil {
				return nil, err
			}
		}
	}
	return c.Wildcard(), nil
}

// Lookup resolves a plural, singular, kind or short name, alone or followed by
// .GROUP or .VERSION.GROUP. Like kubectl, it takes the server's first match.
func (c *Catalog) Lookup(spelling string) (*kube.Type, error) {
	name, qualifier, qualified := strings.Cut(strings.ToLower(spelling), ".")
	within := func(gv schema.GroupVersion) bool {
		return !qualified || qualifier == gv.Group || qualifier == gv.Version+"."+gv.Group || gv.Group == "" && qualifier == gv.Version
	}
	named := func(s served) bool {
		return name != "" && (name == s.Resource || name == s.singular || strings.EqualFold(name, s.Kind))
	}
	if slices.ContainsFunc(c.served, func(s served) bool { return within(s.GroupVersion()) && named(s) }) {
		return c.first(spelling, within, named)
	}
	return c.first(spelling, within, func(s served) bool { return slices.Contains(s.shortNames, name) })
}
