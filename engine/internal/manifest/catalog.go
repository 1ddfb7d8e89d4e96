package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
	"github.com/kubetend/tend/rules/suggest"
)

var (
	crdKind = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	// componentStatus can be listed but not watched or deleted, so it is no type for rules. A dump of a cluster has it.
	componentStatus = schema.GroupKind{Kind: "ComponentStatus"}
	wholeObject     = &expr.Fields{All: true}
)

// Catalog is the types of a cluster that exists only in files. Every type that
// the rules name is installed there, at one version.
type Catalog struct {
	// Warnings name kinds that seem misspelt, and types that are empty, perhaps only for want of a CRD.
	Warnings []string

	byKind     map[schema.GroupKind]*kube.Type
	byResource map[schema.GroupResource]*kube.Type
	crds       map[*kube.Type]kube.Object
	// guessed are the custom types whose plural no CRD or rule confirms.
	guessed []*kube.Type
}

// NewCatalog works out the types of the objects and of the rules.
func NewCatalog(items []*Item, set *rules.Set) (*Catalog, error) {
	c := &Catalog{
		byKind:     map[schema.GroupKind]*kube.Type{},
		byResource: map[schema.GroupResource]*kube.Type{},
		crds:       map[*kube.Type]kube.Object{},
	}
	for _, builtin := range rules.Builtins() {
		c.add(kube.Type{
			GroupVersionResource: schema.GroupVersionResource(builtin.Resource),
			Kind:                 builtin.Kind, Namespaced: builtin.Namespaced, HasStatus: builtin.Status,
		})
	}
	byKind := map[schema.GroupKind][]*Item{}
	for _, item := range items {
		kind := item.groupKind()
		byKind[kind] = append(byKind[kind], item)
	}
	for _, item := range byKind[crdKind] {
		if err := c.addCRD(item); err != nil {
			return nil, err
		}
	}
	named := namedResources(set)
	for _, item := range items {
		if kind := item.groupKind(); c.byKind[kind] == nil {
			if err := c.addByObjects(byKind[kind], named); err != nil {
				return nil, err
			}
		}
	}
	for _, create := range Creates(set) {
		if c.byKind[groupKind(create.APIVersion, create.Kind)] == nil {
			namespaced := create.Owned || create.Object.Shape().At("metadata").Child("namespace") != nil
			c.addCustom(create.APIVersion, create.Kind, namespaced, named)
		}
	}
	for _, resource := range named {
		c.addEmpty(resource)
	}
	return c, nil
}

func (c *Catalog) add(t kube.Type) *kube.Type {
	shared := kube.Intern(t)
	c.byKind[schema.GroupKind{Group: t.Group, Kind: t.Kind}] = shared
	c.byResource[t.GroupResource()] = shared
	return shared
}

func (c *Catalog) addCRD(item *Item) error {
	crd, err := item.Decode(wholeObject)
	if err != nil {
		return err
	}
	version := storedVersion(crd)
	t := kube.Type{
		GroupVersionResource: schema.GroupVersionResource{
			Group: crd.Text("spec", "group"), Version: cmp.Or(version.Text("name"), "v1"), Resource: crd.Text("spec", "names", "plural"),
		},
		Kind:       crd.Text("spec", "names", "kind"),
		Namespaced: crd.Text("spec", "scope") != "Cluster",
		HasStatus:  version.Field("subresources", "status") != nil,
	}
	// A CRD may be given in part, as an object for a rule to look at.
	if t.Group != "" && t.Resource != "" && t.Kind != "" {
		c.crds[c.add(t)] = crd
	}
	return nil
}

func storedVersion(crd kube.Object) kube.Object {
	var chosen kube.Object
	for _, version := range crd.Objects("spec", "versions") {
		if chosen == nil || version["storage"] == true {
			chosen = version
		}
	}
	return chosen
}

// addByObjects adds the custom type of some objects, all of one kind.
func (c *Catalog) addByObjects(items []*Item, named []rules.Resource) error {
	first := items[0]
	for kind, t := range c.byKind {
		if kind.Group == first.groupKind().Group && strings.EqualFold(kind.Kind, first.Kind) {
			return first.errorf("there is no kind %s; did you mean %s?", first.Kind, t.Kind)
		}
	}
	if !strings.Contains(first.APIVersion, "/") {
		for _, builtin := range rules.Builtins() {
			if builtin.Kind == first.Kind {
				return first.errorf("a %s has apiVersion %s/%s, not %s", first.Kind, builtin.Group, builtin.Version, first.APIVersion)
			}
		}
	}
	// The group of a CRD has a dot. This is no error: a chart may hold a kind that has been retired.
	if !strings.Contains(first.groupKind().Group, ".") && first.groupKind() != componentStatus {
		c.Warnings = append(c.Warnings, fmt.Sprintf(
			"%s: Kubernetes has no kind %s in %s; check the spelling", first.Position(), first.Kind, first.APIVersion))
	}
	var fields expr.Fields
	fields.Add("metadata", "namespace")
	namespaced := false
	for i := 0; i < len(items) && !namespaced; i++ {
		obj, err := items[i].Decode(&fields)
		if err != nil {
			return err
		}
		namespaced = obj.Namespace() != ""
	}
	c.addCustom(first.APIVersion, first.Kind, namespaced, named)
	return nil
}

func (c *Catalog) addCustom(apiVersion, kind string, namespaced bool, named []rules.Resource) {
	groupVersion, _ := schema.ParseGroupVersion(apiVersion) // Checked when it was read.
	candidates := plurals(kind)
	t := kube.Type{GroupVersionResource: groupVersion.WithResource(candidates[0]), Kind: kind, Namespaced: namespaced, HasStatus: true}
	for _, resource := range named {
		if resource.Group == t.Group && slices.Contains(candidates, resource.Resource) {
			t.Resource = resource.Resource
			c.add(t)
			return
		}
	}
	c.guessed = append(c.guessed, c.add(t))
}

func (c *Catalog) addEmpty(resource rules.Resource) {
	name := schema.GroupResource{Group: resource.Group, Resource: resource.Resource}
	if c.byResource[name] != nil {
		return
	}
	c.add(kube.Type{
		GroupVersionResource: name.WithVersion(cmp.Or(resource.Version, "v1")),
		Kind:                 strings.ToUpper(name.Resource[:1]) + strings.TrimSuffix(name.Resource[1:], "s"),
		Namespaced:           true, HasStatus: true,
	})
	for _, t := range c.guessed {
		if t.Group == name.Group || slices.Contains(plurals(t.Kind), name.Resource) {
			c.Warnings = append(c.Warnings, fmt.Sprintf(
				"no object is of type %s; if the %s objects of %s are meant, check the rule or give their CRD", name, t.Kind, t.APIVersion()))
		}
	}
	var defined []string
	for t := range c.crds {
		defined = append(defined, t.String())
	}
	if near := suggest.Nearest(name.String(), slices.Sorted(slices.Values(defined))); near != "" {
		c.Warnings = append(c.Warnings, fmt.Sprintf("no object or CRD is of type %s; did you mean %s?", name, near))
	}
}

// plurals lists what a CRD may call objects of a kind, the likeliest first.
func plurals(kind string) []string {
	lower := strings.ToLower(kind)
	stem, endsInY := strings.CutSuffix(lower, "y")
	switch {
	case endsInY && strings.TrimRight(stem, "aeou") == stem:
		return []string{stem + "ies", lower + "s", lower}
	case endsInY:
		return []string{lower + "s", stem + "ies", lower}
	case slices.ContainsFunc([]string{"s", "x", "ch", "sh"}, func(end string) bool { return strings.HasSuffix(lower, end) }):
		return []string{lower + "es", lower + "s", lower}
	}
	return []string{lower + "s", lower + "es", lower}
}

// Resolve implements kube.Catalog, whatever the version asked for.
func (c *Catalog) Resolve(resource rules.Resource) (*kube.Type, error) {
	if t := c.byResource[schema.GroupResource{Group: resource.Group, Resource: resource.Resource}]; t != nil {
		return t, nil
	}
	return nil, fmt.Errorf("%s %w", resource, kube.ErrNotInstalled)
}

// ResolveKind implements kube.Catalog, whatever the version asked for.
func (c *Catalog) ResolveKind(apiVersion, kind string) (*kube.Type, error) {
	if t := c.byKind[groupKind(apiVersion, kind)]; t != nil {
		return t, nil
	}
	return nil, fmt.Errorf("%s of %s %w", kind, apiVersion, kube.ErrNotInstalled)
}

// Wildcard implements kube.Catalog.
func (c *Catalog) Wildcard() []*kube.Type {
	return slices.DeleteFunc(c.Types(), func(t *kube.Type) bool { return !kube.InWildcard(t.String()) || t == c.byKind[componentStatus] })
}

// Stored implements kube.Catalog.
func (c *Catalog) Stored() ([]*kube.Type, error) { return c.Wildcard(), nil }

// Types lists every type, by group and then plural.
func (c *Catalog) Types() []*kube.Type {
	return slices.SortedFunc(maps.Values(c.byResource), func(a, b *kube.Type) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Resource, b.Resource))
	})
}

// CRD returns the definition of a type, or nil if the files have none.
func (c *Catalog) CRD(t *kube.Type) kube.Object { return c.crds[t] }

// Lookup finds a type by kind, plural or short name, with or without its group. Built-in types come first.
func (c *Catalog) Lookup(spelling string) (*kube.Type, error) {
	name, group, _ := strings.Cut(strings.ToLower(spelling), ".")
	var found []string
	var last *kube.Type
	for _, t := range c.Types() {
		builtin, isBuiltin := rules.FindBuiltin(t.Group, t.Resource)
		named := name == t.Resource || name == strings.ToLower(t.Kind) || slices.Contains(builtin.ShortNames, name) ||
			slices.Contains(c.crds[t].List("spec", "names", "shortNames"), any(name))
		if !named || group != "" && group != t.Group && group != t.Version+"."+t.Group {
			continue
		}
		if isBuiltin {
			return t, nil
		}
		found, last = append(found, t.String()), t
	}
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("no object, CRD or rule has the type %q", spelling)
	case 1:
		return last, nil
	}
	return nil, fmt.Errorf("%q may be %s: add its group", spelling, strings.Join(found, " or "))
}
