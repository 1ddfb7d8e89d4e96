package rules

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const rbacGroup = "rbac.authorization.k8s.io"

// RBAC lists the roles on which a rule's author grants tend the verbs bind and escalate,
// each as Role/NAME or ClusterRole/NAME. They are never derived, because they let tend give away what it does not have.
type RBAC struct {
	Bind, Escalate []string
}

var roleReference = regexp.MustCompile(`^(Cluster)?Role/(\*|[^/%*$\s]+)$`)

func rbacSyntax(r *RBAC) value {
	roles := func(into *[]string) value {
		return nonEmpty(list(into, func(role *string) value {
			return literal(role).then(func(p *parser, n *yaml.Node) {
				if !roleReference.MatchString(*role) {
					p.Errorf(n, "%s is not Role/NAME or ClusterRole/NAME; the name may be *", quoted(*role))
				}
			}).describedBy(jsonSchema{"type": "string", "pattern": roleReference.String()})
		}))
	}
	return nonEmpty(mapping(func(f *form) {
		f.optional("bind", "The roles that tend may bind, such as ClusterRole/edit.", roles(&r.Bind))
		f.optional("escalate", "The roles that tend may write whatever they grant, such as Role/deployer.", roles(&r.Escalate))
	}))
}

// warnOfEscalation names the verb that a rule needs to write a role or a binding. Only a change of finalizers is exempt.
func (r review) warnOfEscalation(rule *yaml.Node) {
	if r.rule.For > 0 {
		r.warnOfWrite(child(rule, "for"), "for annotates", r.rule.Resources, "")
	}
	for a, n := range r.nodes {
		effects := a.Effects()
		if effects.Records {
			r.warnOfWrite(n, a.Verb.Name()+" keeps its progress on", r.rule.Resources, "")
		}
		for _, req := range effects.requests {
			if req.Only.Unmet || req.Subresource != "" || !slices.Contains(req.Verbs, "create") && !slices.Contains(req.Verbs, "patch") {
				continue
			}
			switch req.On {
			case ItemType:
				r.warnOfWrite(n, a.Verb.Name()+" writes", r.rule.changedTypes(a), "")
			case ManifestType:
				ref := child(n, a.Verb.Name(), "object", "roleRef")
				r.warnOfWrite(n, a.Verb.Name()+" writes", []Resource{req.Resource}, childText(ref, "kind")+"/"+childText(ref, "name"))
			}
		}
	}
}

// warnOfWrite warns unless the rule grants the verb. bound is the role of a binding, where the rule spells it out.
func (r review) warnOfWrite(n *yaml.Node, what string, types []Resource, bound string) {
	for _, t := range types {
		verb, granted, example := "escalate", r.rule.RBAC.Escalate, "Role/NAME"
		if strings.HasSuffix(t.Resource, "bindings") {
			verb, granted, example = "bind", r.rule.RBAC.Bind, "ClusterRole/NAME"
		} else if t.Resource == "clusterroles" {
			example = "ClusterRole/NAME"
		}
		lacks := len(granted) == 0
		if kind, _, _ := strings.Cut(bound, "/"); roleReference.MatchString(bound) {
			lacks, example = !slices.Contains(granted, bound) && !slices.Contains(granted, kind+"/*"), bound
		}
		if t.Group == rbacGroup && lacks {
			r.Warnf(n, "%s %s, which Kubernetes refuses unless tend has the verb %s on the role, or holds all that it grants; "+
				"`tend rbac` and the chart grant %[3]s only if the rule says rbac: {%[3]s: [%[4]s]}", what, t.Resource, verb, example)
		}
	}
}
