package rules

import (
	"slices"
	"time"

	"go.yaml.in/yaml/v3"
)

// Archive asks for a copy of an object to be stored before it is deleted.
type Archive struct {
	KeepFor time.Duration
	// Secrets allows Secrets to be stored.
	Secrets bool
}

var (
	secretType     = Resource{Resource: "secrets"}
	definitionType = Resource{Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions"}
)

func (v *Archive) syntax(a *Action) value {
	keepFor := duration(&v.KeepFor).then(func(p *parser, n *yaml.Node) {
		if v.KeepFor < time.Second {
			p.Errorf(n, "%s must be at least 1s", p.field)
		}
	})
	return either(yaml.MappingNode, mapping(func(f *form) {
		f.required("keepFor", "How long the copy is kept.", keepFor)
		f.optional("secrets", "Store Secrets too. Without it, a Secret is not deleted, and a Namespace's are left out.", boolean(&v.Secrets))
	}), keepFor).then(func(p *parser, n *yaml.Node) {
		switch deleted := p.rule.changedTypes(a); {
		case slices.ContainsFunc(deleted, definitionType.sameType):
			p.Errorf(n, "archive cannot be used on CRDs: the objects that go with one would not be in the copy")
		case slices.ContainsFunc(deleted, secretType.sameType) && !v.Secrets:
			p.Warnf(n, "no Secret is deleted unless its copy may be stored: write archive: {keepFor: ..., secrets: true}")
		}
	})
}

// archiveRequests keep the archive, and read what is in a Namespace.
func archiveRequests(v *Archive) []Request {
	only := withKey("archive", v != nil)
	return []Request{
		{On: FixedType, Resource: secretType, Verbs: []string{"list", "create", "update", "delete"}, InStateNamespace: true, Only: only},
		{On: ContentsType, Verbs: []string{"list"}, Only: only},
	}
}

// Archives reports whether any action of the rule stores copies.
func (r *Rule) Archives() bool {
	return slices.ContainsFunc(r.AllActions(), func(a *Action) bool { return a.Effects().archives })
}
