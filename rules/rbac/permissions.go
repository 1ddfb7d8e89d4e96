// Package rbac derives from rules the permissions that they need.
package rbac

import (
	"maps"
	"slices"
	"strings"

	"github.com/kubetend/tend/rules"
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
	// Optional marks what the rules work without.
	Optional bool
	// Rule is the first rule that needs the permission; empty for the controller's own needs.
	Rule string
}

// Permissions lists, each once, what an instance needs to run the rules in
// some namespaces or, with none, in the whole cluster. Reading the rules
// themselves from a ConfigMap is not among them.
func Permissions(s *rules.Set, instance, stateNamespace string, namespaces []string) []Permission {
	g := &grants{stateNamespace: stateNamespace, namespaces: namespaces, index: map[Permission]int{}, rule: &rules.Rule{}}
	events := rules.Resource{Resource: "events"}
	if len(s.Rules) > 0 {
		g.on(events, "", "create")
	}
	for _, g.rule = range s.Rules {
		g.request(rules.Request{On: rules.ObjectType, Verbs: []string{"get", "list", "watch"}}, nil)
		for _, name := range slices.Sorted(maps.Keys(g.rule.Related)) {
			for _, r := range g.rule.Related[name].Resources {
				g.on(r, "", "get", "list", "watch")
			}
		}
		if g.rule.Reads.Namespace != nil {
			g.on(rules.Resource{Resource: "namespaces"}, "", "get", "list", "watch")
		}
		if g.rule.For > 0 {
			g.request(rules.Request{On: rules.ObjectType, Verbs: []string{"patch"}}, nil)
		}
		if g.rule.ReportTo != "" || g.rule.Status != nil {
			g.request(rules.Request{On: rules.ObjectType, Subresource: "status", Verbs: []string{"patch"}}, nil)
		}
		for _, a := range g.rule.AllActions() {
			for _, req := range a.Effects().Requests() {
				g.request(req, a)
			}
			g.safeguards(a)
		}
		if s.Team != nil {
			g.restores(s, g.rule)
		}
		g.onRoles("bind", g.rule.RBAC.Bind)
		g.onRoles("escalate", g.rule.RBAC.Escalate)
	}
	g.rule = &rules.Rule{}
	if g.customTypes {
		// Watching these tells when a type comes or goes.
		g.on(rules.Resource{Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions"}, "", "list", "watch")
		g.on(rules.Resource{Group: "apiregistration.k8s.io", Resource: "apiservices"}, "", "list", "watch")
	}
	// Volumes that earlier rules have retained must not be forgotten.
	g.on(rules.Resource{Resource: "persistentvolumes"}, "", "list")
	// RBAC cannot narrow create to a name.
	leases, configMaps := rules.Resource{Group: "coordination.k8s.io", Resource: "leases"}, rules.Resource{Resource: "configmaps"}
	if s.Team == nil { // Teams share the Lease of the process.
		g.inStateNamespace(leases, "", "create")
		g.inStateNamespace(leases, instance, "get", "update")
	}
	g.inStateNamespace(configMaps, "", "create")
	g.inStateNamespace(configMaps, instance+"-state", "get", "list", "watch", "update")
	for _, name := range HistoryNames(instance) {
		g.inStateNamespace(configMaps, name, "get", "update")
	}
	if s.Team != nil { // No uninstall clears up after a team.
		for _, name := range append(HistoryNames(instance), instance+"-state") {
			g.inStateNamespace(configMaps, name, "delete")
		}
		// The rules stop when their account is deleted.
		g.inStateNamespace(rules.Resource{Resource: "serviceaccounts"}, rules.RuleSetAccount, "get", "list", "watch")
	}
	g.inStateNamespace(events, "", "create")
	return g.list
}

// grants collects the permissions of one rule after another.
type grants struct {
	stateNamespace string
	namespaces     []string
	rule           *rules.Rule

	list        []Permission
	index       map[Permission]int
	customTypes bool
}

func (g *grants) request(req rules.Request, a *rules.Action) {
	if req.Only.Unmet {
		return
	}
	for _, r := range g.rule.TypesOf(req, a) {
		switch {
		case req.InStateNamespace:
			g.add(Permission{Namespace: g.stateNamespace, State: true, Group: r.Group, Resource: r.Resource, Optional: req.Optional}, req.Verbs)
		case req.Subresource == "status":
			g.onStatus(r, req.Verbs)
		default:
			g.scoped(r, Permission{Subresource: req.Subresource, Optional: req.Optional}, req.Verbs...)
		}
		for _, needed := range req.Archive.Requests(r, len(g.namespaces) == 0) {
			g.request(needed, a)
		}
	}
}

// onStatus allows a write to status, both ways where only the cluster knows which the type takes.
func (g *grants) onStatus(r rules.Resource, verbs []string) {
	b, known := rules.FindBuiltin(r.Group, r.Resource)
	if !known || b.Status {
		g.on(r, "status", verbs...)
	}
	if !b.Status {
		g.scoped(r, Permission{UnlessStatus: !known}, verbs...)
	}
}

func (g *grants) on(r rules.Resource, subresource string, verbs ...string) {
	g.scoped(r, Permission{Subresource: subresource}, verbs...)
}

// scoped grants p on a type, wherever the instance works.
func (g *grants) scoped(r rules.Resource, p Permission, verbs ...string) {
	b, known := rules.FindBuiltin(r.Group, r.Resource)
	g.customTypes = g.customTypes || !known
	if r == rules.EveryType {
		p.Subresource = ""
	}
	p.Group, p.Resource = r.Group, r.Resource
	if len(g.namespaces) == 0 {
		g.add(p, verbs)
		return
	}
	// A Role reaches no cluster-scoped object but its own Namespace.
	if known && !b.Namespaced && !isNamespaces(r) {
		return
	}
	for _, p.Namespace = range g.namespaces {
		g.add(p, verbs)
	}
}

func (g *grants) inStateNamespace(r rules.Resource, name string, verbs ...string) {
	g.add(Permission{Namespace: g.stateNamespace, State: true, Group: r.Group, Resource: r.Resource, Name: name}, verbs)
}

func (g *grants) add(p Permission, verbs []string) {
	for _, p.Verb = range verbs {
		key := p
		key.UnlessStatus, key.Optional, key.Rule, p.Rule = false, false, "", g.rule.Name
		if i, listed := g.index[key]; !listed {
			g.index[key], g.list = len(g.list), append(g.list, p)
		} else if g.list[i].UnlessStatus && !p.UnlessStatus || g.list[i].Optional && !p.Optional {
			g.list[i] = p
		}
	}
}

// onRoles grants a verb on some roles. A Role can grant it on a ClusterRole too, for the bindings of its namespace.
func (g *grants) onRoles(verb string, roles []string) {
	namespaces := g.namespaces
	if len(namespaces) == 0 {
		namespaces = []string{""}
	}
	for _, role := range roles {
		kind, name, _ := strings.Cut(role, "/")
		for _, namespace := range namespaces {
			g.add(Permission{Namespace: namespace, Group: "rbac.authorization.k8s.io", Resource: strings.ToLower(kind) + "s", Name: strings.TrimSuffix(name, "*")}, []string{verb})
		}
	}
}

func isNamespaces(r rules.Resource) bool { return r.Group == "" && r.Resource == "namespaces" }
