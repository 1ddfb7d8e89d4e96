package rules

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubetend/tend/rules/expr"
)

func relatedSyntax(r *Rule) value {
	return nonEmpty(value{
		schema: func() jsonSchema { return definitionsSchema(lookupSyntax("", &Lookup{}).schema()) },
		read: func(p *parser, n *yaml.Node) {
			if !p.areDefinitions(n) {
				return
			}
			r.Related = map[string]*Lookup{}
			for key, written := range entries(n) {
				name, lookup := key.Value, &Lookup{}
				r.Related[name] = lookup
				p.field = "related." + name
				lookupSyntax(name, lookup).read(p, written)
				if reads := r.readsOf(name); lookup.Labels != nil {
					reads.Add("metadata", "labels")
				}
			}
		},
	})
}

func lookupSyntax(name string, l *Lookup) value {
	return mapping(func(f *form) {
		f.required("resource", "The types to look in.", resourcesSyntax(&l.Resources))
		f.optional("namespace", `Where to look; "*" is everywhere. Default: the object's own namespace.`,
			nonEmptyTemplate(&l.Namespace).then(func(p *parser, n *yaml.Node) {
				if text, ok := constantText(l.Namespace); ok && text != "*" && validation.IsDNS1123Label(text) != nil {
					p.errorf(n, `namespace takes one name, or "*" for all, not %s; an expression goes in ${}`, quoted(text))
				}
			}))
		f.optional("name", "The one name to look for.", nonEmptyTemplate(&l.Name).then(func(p *parser, n *yaml.Node) {
			// Such a name would find nothing, and "nothing uses this" is what deletes rest on.
			if text, ok := constantText(l.Name); ok && (strings.ContainsAny(text, "*?/") || looksLikeCEL.MatchString(text)) {
				p.errorf(n, "name takes one exact name, not %s; an expression goes in ${}, and a pattern in where", quoted(text))
			}
		}))
		f.optional("labelSelector", "The labels that items must have.", pointer(&l.Labels, computedSelector))
		f.optional("owned", "Only items that have an owner reference to the object.", onlyTrue(&l.Owned))
		f.optional("uses", "Only items that refer to the object.", onlyTrue(&l.Uses).then(func(p *parser, n *yaml.Node) { p.checkUses(n, l) }))
		f.optional("where", "CEL: only items for which this is true; the item is `item`.", withItem(name, expression(&l.Where, expr.Bool)))
	})
}

// onlyTrue refuses false, which reads as "the others" but would mean "all".
func onlyTrue(into *bool) value {
	v := boolean(into).then(func(p *parser, n *yaml.Node) {
		if !*into {
			p.errorf(n, "%s can only be true: leave it out to take every item, or use where for the opposite", p.field)
		}
	})
	v.schema = func() jsonSchema { return jsonSchema{"const": true} }
	return v
}

func withItem(lookup string, v value) value {
	return value{v.schema, func(p *parser, n *yaml.Node) {
		p.scope.Item = lookup
		v.read(p, n)
		p.scope.Item = ""
	}}
}

var (
	usableTypes = []string{"configmaps", "secrets", "persistentvolumeclaims", "serviceaccounts"}
	podHolders  = []string{
		"pods", "podtemplates", "replicationcontrollers", "daemonsets.apps", "deployments.apps",
		"replicasets.apps", "statefulsets.apps", "cronjobs.batch", "jobs.batch",
	}
	secretHolders = []string{"ingresses.networking.k8s.io", "serviceaccounts"}
)

// checkUses refuses a look-up that could never find anything, and so would call every object unused.
func (p *parser) checkUses(n *yaml.Node, l *Lookup) {
	const subjects = "uses finds what refers to a ConfigMap, Secret, PersistentVolumeClaim or ServiceAccount"
	if p.rule.Wildcard {
		p.errorf(n, `%s, so it cannot be used with resource "*"`, subjects)
	}
	secrets := len(p.rule.Resources) == 0
	for _, subject := range p.rule.Resources {
		secrets = secrets || subject.groupResource() == "secrets"
		if !slices.Contains(usableTypes, subject.groupResource()) {
			p.errorf(n, "%s, but this rule is about %s", subjects, subject)
		}
	}
	for _, item := range l.Resources {
		switch name := item.groupResource(); {
		case slices.Contains(podHolders, name):
		case !slices.Contains(secretHolders, name):
			p.errorf(n, "uses cannot tell what %s refer to: it knows Pods, the built-in workloads, Ingresses and ServiceAccounts; use where", item)
		case !secrets:
			p.errorf(n, "uses finds only Secrets in %s, and this rule is not about Secrets", item)
		}
	}
}
