package rules

import (
	"cmp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/expr"
	"github.com/kubetend/tend/rules/yamldoc"
)

// secretLookups names the look-ups and children that may be Secrets. It reads their types ahead of
// the rest, since variables and look-ups use one another. What is wrong there is reported later.
func secretLookups(rule *yaml.Node) (names []string) {
	for id, n := range madeByEntries(rule) {
		if childText(cmp.Or(child(n, "apply"), child(n, "create")), "object", "kind") == "Secret" {
			names = append(names, expr.ChildLookup(id))
		}
	}
	for key, lookup := range entries(child(rule, "related")) {
		written := child(lookup, "resource")
		if written == nil {
			continue
		}
		var types []Resource
		every := false
		ahead := &parser{Report: &yamldoc.Report{File: &yamldoc.File{}}, setState: newSetState()}
		typesSyntax(&types, func() { every = true }).read(ahead, written)
		// No Secret uses anything.
		if every && child(lookup, "uses") == nil || slices.ContainsFunc(types, secretType.sameType) {
			names = append(names, key.Value)
		}
	}
	return names
}

// exposure says which inputs of the rule's expressions may be secret, whatever the object.
func (r *Rule) exposure() expr.Exposure {
	return expr.Exposure{Object: r.Wildcard || slices.ContainsFunc(r.Resources, secretType.sameType)}
}

// savesEchoes reports whether the rule saves from the answer to a call that may carry the data of a Secret.
func (r *Rule) savesEchoes() bool {
	return slices.ContainsFunc(r.AllActions(), func(a *Action) bool {
		call, is := a.Verb.(*HTTP)
		if !is || len(call.Save) == 0 {
			return false
		}
		sent := []*expr.Template{call.URL, call.Body}
		for _, header := range call.Headers {
			sent = append(sent, header.Value)
		}
		return slices.ContainsFunc(sent, r.hides) ||
			slices.ContainsFunc(call.Save, func(saved SavedValue) bool { return saved.Value.Secrecy(r.exposure()) != expr.Public })
	})
}

func (r *Rule) hides(t *expr.Template) bool { return t.Secrecy(r.exposure()) != expr.Public }

// WrittenSecrets are the fields of a type into which the rules may copy the data of a Secret; nil for none.
func (s *Set) WrittenSecrets(of Resource) (fields *expr.Fields) {
	for _, r := range s.Rules {
		for _, a := range r.AllActions() {
			var written *expr.Template
			if made := a.Creates(); made != nil && resourceOfKind(made.APIVersion, made.Kind).sameType(of) {
				written = made.Object
			}
			if patch, is := a.Verb.(*Patch); is {
				types := r.changedTypes(a)
				if len(types) == 0 || slices.Contains(types, EveryType) || slices.ContainsFunc(types, of.sameType) {
					written = patch.Merge
				}
			}
			if shape := written.SecretShape(r.exposure()); shape != nil {
				fields = cmp.Or(fields, &expr.Fields{})
				fields.Merge(shape)
			}
		}
	}
	return fields
}
