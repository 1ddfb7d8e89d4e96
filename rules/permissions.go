package rules

import (
	"maps"
	"slices"

	"github.com/kubetend/tend/rules/historyname"
)

// Permission is one verb on one type, in RBAC's terms.
type Permission struct {
	// Namespace is empty for the whole cluster.
	Namespace string
	// State marks what belongs in the Role of the state namespace.
	State                        bool
	Group, Resource, Subresource string
	// Name is empty for every object.
	Name string
	Verb string
	// UnlessStatus marks what is needed only if the type has no status subresource.
	UnlessStatus bool
	// Rule is the first rule that needs the permission; empty for the controller's own needs.
	Rule string
}

// Permissions lists, each once, what an instance needs to run the rules in
// some namespaces or, with none, in the whole cluster. Reading the rules
// themselves from a ConfigMap is not among them.
func (s *Set) Permissions(instance, stateNamespace string, namespaces []string) []Permission {
	g := &grants{stateNamespace: stateNamespace, namespaces: namespaces, index: map[Permission]int{}, rule: &Rule{}}
	events := Resource{Resource: "events"}
	if len(s.Rules) > 0 {
		g.on(events, "", "create")
	}
	for _, g.rule = range s.Rules {
		g.request(request{on: objectType, verbs: []string{"get", "list", "watch"}}, "")
		for _, name := range slices.Sorted(maps.Keys(g.rule.Related)) {
			for _, r := range g.rule.Related[name].Resources {
				g.on(r, "", "get", "list", "watch")
			}
		}
		if g.rule.Reads.Namespace != nil {
			g.on(Resource{Resource: "namespaces"}, "", "get", "list", "watch")
		}
		if g.rule.For > 0 {
			g.request(patchObject, "")
		}
		if g.rule.ReportTo != "" {
			g.request(patchStatus, "")
		}
		g.actions(g.rule.Actions)
		g.onRoles("bind", g.rule.RBAC.Bind)
		g.onRoles("escalate", g.rule.RBAC.Escalate)
	}
	g.rule = &Rule{}
	if g.customTypes {
		// Watching these tells when a type comes or goes.
		g.on(Resource{Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions"}, "", "list", "watch")
		g.on(Resource{Group: "apiregistration.k8s.io", Resource: "apiservices"}, "", "list", "watch")
	}
	// RBAC cannot narrow create to a name.
	leases, configMaps := Resource{Group: "coordination.k8s.io", Resource: "leases"}, Resource{Resource: "configmaps"}
	g.inStateNamespace(leases, "", "create")
	g.inStateNamespace(leases, instance, "get", "update")
	g.inStateNamespace(configMaps, "", "create")
	g.inStateNamespace(configMaps, instance+"-state", "get", "list", "watch", "update")
	for _, name := range historyname.All(instance) {
		g.inStateNamespace(configMaps, name, "get", "update")
	}
	g.inStateNamespace(events, "", "create")
	return g.list
}

// grants collects the permissions of one rule after another.
type grants struct {
	stateNamespace string
	namespaces     []string
	rule           *Rule

	list        []Permission
	index       map[Permission]int
	customTypes bool
}

var everyType = Resource{Group: "*", Resource: "*"}

func (g *grants) actions(actions []*Action) {
	for _, a := range actions {
		effects := a.Effects()
		for _, req := range effects.allRequests() {
			g.request(req, a.Target)
		}
		g.actions(effects.steps.actions)
	}
}

func (g *grants) request(req request, target string) {
	if req.only.unmet {
		return
	}
	for _, r := range g.typesOf(req, target) {
		switch {
		case req.inStateNamespace:
			g.inStateNamespace(r, "", req.verbs...)
		case req.subresource == "status":
			g.onStatus(r, req.verbs)
		default:
			g.on(r, req.subresource, req.verbs...)
		}
	}
}

func (g *grants) typesOf(req request, target string) []Resource {
	switch {
	case req.on == manifestType, req.on == fixedType:
		return []Resource{req.resource}
	case req.on == contentsType:
		if slices.ContainsFunc(g.typesOf(request{on: itemType}, target), namespaceType.sameType) {
			return []Resource{everyType}
		}
		return nil
	case req.on == itemType && target != "":
		return g.rule.Related[target].Resources
	case g.rule.Wildcard:
		return []Resource{everyType}
	}
	return g.rule.Resources
}

// onStatus allows a write to status, both ways where only the cluster knows which the type takes.
func (g *grants) onStatus(r Resource, verbs []string) {
	b, known := FindBuiltin(r.Group, r.Resource)
	if !known || b.Status {
		g.on(r, "status", verbs...)
	}
	if !b.Status {
		g.scoped(r, Permission{UnlessStatus: !known}, verbs...)
	}
}

func (g *grants) on(r Resource, subresource string, verbs ...string) {
	g.scoped(r, Permission{Subresource: subresource}, verbs...)
}

// scoped grants p on a type, wherever the instance works.
func (g *grants) scoped(r Resource, p Permission, verbs ...string) {
	b, known := FindBuiltin(r.Group, r.Resource)
	g.customTypes = g.customTypes || !known
	if r == everyType {
		p.Subresource = ""
	}
	p.Group, p.Resource = r.Group, r.Resource
	if len(g.namespaces) == 0 {
		g.add(p, verbs)
		return
	}
	// A Role reaches no cluster-scoped object but its own Namespace.
	if known && !b.Namespaced && r.groupResource() != "namespaces" {
		return
	}
	for _, p.Namespace = range g.namespaces {
		g.add(p, verbs)
	}
}

func (g *grants) inStateNamespace(r Resource, name string, verbs ...string) {
	g.add(Permission{Namespace: g.stateNamespace, State: true, Group: r.Group, Resource: r.Resource, Name: name}, verbs)
}

func (g *grants) add(p Permission, verbs []string) {
	for _, p.Verb = range verbs {
		key := p
		key.UnlessStatus, key.Rule, p.Rule = false, "", g.rule.Name
		if i, listed := g.index[key]; !listed {
			g.index[key], g.list = len(g.list), append(g.list, p)
		} else if g.list[i].UnlessStatus && !p.UnlessStatus {
			g.list[i] = p
		}
	}
}
