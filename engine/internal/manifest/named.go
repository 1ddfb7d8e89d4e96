package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubetend/tend/rules"
)

// namedResources lists the subject and look-up types of the rules.
func namedResources(set *rules.Set) []rules.Resource {
	var named []rules.Resource
	for _, rule := range set.Rules {
		named = append(named, rule.Resources...)
		for _, name := range slices.Sorted(maps.Keys(rule.Related)) {
			if lookup := rule.Related[name]; !lookup.Wildcard() {
				named = append(named, lookup.Resources...)
			}
		}
	}
	return named
}

// Creates lists the create and apply verbs of the rules, steps included.
func Creates(set *rules.Set) (found []*rules.Create) {
	for _, rule := range set.Rules {
		for _, action := range rule.AllActions() {
			if create := action.Creates(); create != nil {
				found = append(found, create)
			}
		}
	}
	return found
}

// APIVersionOf finds the apiVersion of a bare Kind or Kind.group: among the
// built-in types, then the objects and CRDs, then the types that the rules name.
func APIVersionOf(spelling string, items []*Item, set *rules.Set) (string, error) {
	kind, group, _ := strings.Cut(spelling, ".")
	catalog, err := NewCatalog(items, &rules.Set{})
	if err != nil {
		return "", err
	}
	if t, err := catalog.Lookup(spelling); err == nil {
		if t.Kind != kind {
			return "", fmt.Errorf("there is no kind %s; did you mean %s?", kind, t.Kind)
		}
		return t.APIVersion(), nil
	}
	for _, create := range Creates(set) {
		if create.Kind == kind && (group == "" || group == groupKind(create.APIVersion, kind).Group) {
			return create.APIVersion, nil
		}
	}
	for _, resource := range namedResources(set) {
		if slices.Contains(plurals(kind), resource.Resource) && (group == "" || group == resource.Group) {
			return resource.Group + "/" + cmp.Or(resource.Version, "v1"), nil
		}
	}
	if group != "" {
		return group + "/v1", nil
	}
	return "", fmt.Errorf("%s is no built-in kind, and no rule or CRD names it: check the spelling, or write %s.GROUP", kind, kind)
}
