package rbac

import (
	"slices"

	"github.com/kubetend/tend/rules"
)

// safeguards grants what tend reads before an action removes an object. "*" has all that already.
func (g *grants) safeguards(a *rules.Action) {
	for _, req := range a.Effects().Requests() {
		if req.Only.Unmet || !slices.Equal(req.Verbs, []string{"delete"}) {
			continue
		}
		for _, removed := range g.rule.TypesOf(req, a) {
			builtin, known := rules.FindBuiltin(removed.Group, removed.Resource)
			if req.On == rules.ItemType && slices.Contains(g.rule.Actions, a) && removed != rules.EveryType && (!known || builtin.Namespaced) {
				g.on(rules.Resource{Resource: "namespaces"}, "", "get", "list", "watch")
			}
			switch name := removed.Resource + "." + removed.Group; {
			case name == "deployments.apps":
				g.on(rules.Resource{Group: "apps", Resource: "replicasets"}, "", "get", "list", "watch")
			case a.CascadeUnchecked:
			case removed != rules.EveryType && rules.DecidesOnClaims(removed.Group, removed.Resource):
				g.on(rules.Resource{Resource: "persistentvolumeclaims"}, "", "get", "list", "watch")
				if !known {
					g.carriers()
				}
			case name == "namespaces.", name == "customresourcedefinitions.apiextensions.k8s.io":
				g.on(rules.EveryType, "", "list")
			}
		}
	}
}

// carriers grants reading the types through which a custom object may own claims.
func (g *grants) carriers() {
	g.on(rules.Resource{Group: "apps", Resource: "statefulsets"}, "", "get", "list", "watch")
	if len(g.namespaces) == 0 {
		g.on(rules.Resource{Resource: "namespaces"}, "", "get", "list", "watch")
	}
}

// ReadNamespaces is what every installation is given, so that a later rule which deletes can see the marks on Namespaces.
func ReadNamespaces(namespaces []string) []Permission {
	g := &grants{namespaces: namespaces, index: map[Permission]int{}, rule: &rules.Rule{}}
	g.on(rules.Resource{Resource: "namespaces"}, "", "get", "list", "watch")
	return g.list
}
