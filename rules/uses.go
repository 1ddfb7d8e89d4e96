package rules

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

var withPodSpec = []string{
	"pods", "podtemplates", "replicationcontrollers", "daemonsets.apps", "deployments.apps",
	"replicasets.apps", "statefulsets.apps", "cronjobs.batch", "jobs.batch",
}

// builtinUsers has, for each type, the built-in types in which `uses` can find its name.
var builtinUsers = map[string][]string{
	"configmaps":             withPodSpec,
	"serviceaccounts":        withPodSpec,
	"secrets":                slices.Concat(withPodSpec, []string{"ingresses.networking.k8s.io", "serviceaccounts"}),
	"persistentvolumeclaims": slices.Concat(withPodSpec, []string{"persistentvolumeclaims"}),
	"services":               {"ingresses.networking.k8s.io", "statefulsets.apps"},
}

func (r Resource) isBuiltin() bool {
	_, found := FindBuiltin(r.Group, r.Resource)
	return found
}

// CanUse reports whether `uses` can tell that an object of this type refers to one of the other.
func (r Resource) CanUse(used Resource) bool {
	return !r.isBuiltin() || slices.Contains(builtinUsers[used.groupResource()], r.groupResource())
}

// checkUses refuses a look-up that could never find anything, and so would call every object unused.
func (p *parser) checkUses(n *yaml.Node, l *Lookup) {
	const subjects = "uses knows how built-in types refer to a ConfigMap, Secret, PersistentVolumeClaim, ServiceAccount or Service"
	if p.rule.Wildcard {
		p.Errorf(n, `%s, so it cannot be used with resource "*"`, subjects)
		return
	}
	for _, subject := range p.rule.Resources {
		b, builtin := FindBuiltin(subject.Group, subject.Resource)
		switch {
		case builtinUsers[subject.groupResource()] != nil:
		// "*" would promise that no built-in type refers to it either.
		case slices.ContainsFunc(l.Resources, Resource.isBuiltin), l.Wildcard():
			p.Errorf(n, "%s, but this rule is about %s", subjects, subject)
			return
		case builtin && !b.Namespaced:
			p.Errorf(n, "uses finds what refers to an object in a namespace, but %s are cluster-scoped", subject)
			return
		}
	}
	for _, item := range l.Resources {
		if len(p.rule.Resources) > 0 && !slices.ContainsFunc(p.rule.Resources, item.CanUse) {
			p.Errorf(n, "uses cannot tell how %s refer to %s; use where", item, p.rule.Resources[0])
		}
	}
	for _, subject := range p.rule.Resources {
		if len(l.Resources) > 0 && !slices.ContainsFunc(l.Resources, func(item Resource) bool { return item.CanUse(subject) }) {
			p.Warnf(n, "none of these types can refer to %s, so uses finds nothing for them", subject)
		}
	}
}

// guessesUsers reports whether the look-up takes any mention of a name for a reference.
func (l *Lookup) guessesUsers() bool {
	return l.Uses && slices.ContainsFunc(l.Resources, func(r Resource) bool { return !r.isBuiltin() })
}
