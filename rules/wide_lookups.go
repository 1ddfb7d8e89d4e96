package rules

import (
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"
)

// checkWide refuses a look-up with mentions or mayRead that could pass over a user of the object.
func (p *parser) checkWide(n *yaml.Node, l *Lookup) {
	key := "mentions"
	if l.MayRead {
		key = "mayRead"
	}
	for _, other := range []string{"namespace", "name", "labelSelector", "owned", "uses", "mentions"} {
		if other != key && child(n, other) != nil {
			p.Errorf(child(n, other), "%s cannot be used with %s", other, key)
		}
	}
	switch {
	case l.MayRead && !l.Wildcard():
		p.Errorf(child(n, key), `mayRead needs resource: "*", since it reads bindings, roles and every kind of workload`)
	case l.MayRead && l.Where != nil:
		p.Errorf(child(n, "where"), "where cannot be used with mayRead, which gives only one workload for each account")
	case slices.ContainsFunc(p.rule.changedBuiltins(&Action{}), func(b Builtin) bool { return !b.Namespaced }), p.rule.Wildcard:
		p.Errorf(child(n, key), "%s needs a rule on named types that are in a namespace", key)
	}
}

// SearchesCluster reports whether the look-up is for whatever may use the object, which -n would leave incomplete.
func (l *Lookup) SearchesCluster() bool { return l.Mentions && l.Wildcard() }

// SearchesCluster reports whether one of the rule's look-ups does.
func (r *Rule) SearchesCluster() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(r.Related)), (*Lookup).SearchesCluster)
}

// UsersOutOfSight warns of each rule that cannot work, if the instance is confined to some namespaces.
func (s *Set) UsersOutOfSight(namespaces []string) (warnings []Diagnostic) {
	for _, rule := range s.Rules {
		if len(namespaces) > 0 && rule.SearchesCluster() {
			warnings = append(warnings, Diagnostic{Position: rule.Position, Rule: rule.Name,
				Message: "under -n this rule does nothing, since a user such as a StorageClass is out of sight; leave -n out, and set match.namespaces"})
		}
	}
	return warnings
}
