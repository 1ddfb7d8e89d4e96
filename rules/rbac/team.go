package rbac

import (
	"slices"

	"github.com/kubetend/tend/rules"
)

// restores grants what `tend restore` does as a team's account: creating again what the rule archives,
// and giving an owner back to what it has made.
func (g *grants) restores(set *rules.Set, rule *rules.Rule) {
	archives := slices.ContainsFunc(set.Rules, func(other *rules.Rule) bool { return other.Archives(false) })
	for _, a := range rule.AllActions() {
		for _, req := range a.Effects().Requests() {
			if create := a.Creates(); archives && req.On == rules.ManifestType && (create.Owned || create.Generates) {
				g.on(req.Resource, "", "patch")
			}
			for _, removed := range rule.TypesOf(req, a) {
				if req.Only.Unmet || req.Archive.For(removed, false) == nil {
					continue
				}
				g.on(removed, "", "get", "create", "patch")
				for _, copied := range req.Archive.Requests(removed, false) {
					if !copied.InStateNamespace {
						g.on(copied.Resource, "", "get", "create", "patch")
					}
				}
			}
		}
	}
}

// HostRuleSets is what the process needs to run the RuleSets of some namespaces or, with none, of the whole cluster.
func HostRuleSets(namespaces []string) []Permission {
	g := &grants{namespaces: namespaces, index: map[Permission]int{}, rule: &rules.Rule{}}
	ruleSets := rules.Resource{Group: "kubetend.io", Resource: "rulesets"}
	g.on(ruleSets, "", "get", "list", "watch")
	g.on(ruleSets, "status", "patch")
	g.scoped(rules.Resource{Resource: "serviceaccounts"}, Permission{Name: rules.RuleSetAccount}, "impersonate")
	return g.list
}
