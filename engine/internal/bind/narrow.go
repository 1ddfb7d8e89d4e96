package bind

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

// Narrowing says which objects of a type no rule can select, so that a cache need not keep their content.
// It is the zero value unless rules read much of each object: a new selector makes the cache fill again.
func (p *Program) Narrowing(t *kube.Type) kube.Narrowing {
	bound := p.types[t]
	if bound == nil || !bulky(p.needs[t]) || slices.ContainsFunc(p.rules, func(rule *Rule) bool { return slices.Contains(rule.lookedUp, t) }) {
		return kube.Narrowing{}
	}
	var matches []*rules.Match
	var ids []string
	for _, rule := range bound.Rules {
		// A prune is for a parent that has stopped matching, and reads its window.
		if rule.Prunes {
			return kube.Narrowing{}
		}
		// A field selector reads the very content that would be dropped.
		match := rule.Match
		match.Fields = nil
		matches = append(matches, &match)
		ids = append(ids, fmt.Sprintf("%q %q %q %q %v", match.Namespaces, match.ExcludeNamespaces, match.Names, match.AlsoNames, match.Labels))
		if match.Namespaces == nil && match.ExcludeNamespaces == nil && match.Names == nil && match.Labels == nil {
			return kube.Narrowing{}
		}
	}
	slices.Sort(ids)
	prefix := state.AnnotationPrefix(p.Instance)
	return kube.Narrowing{ID: state.Hash(slices.Compact(ids)...), Selectable: func(obj kube.Object) bool {
		// A cleanup runs, and a rule tidies up, on objects that no longer match.
		for annotation := range obj.Map("metadata", "annotations") {
			if strings.HasPrefix(annotation, prefix) {
				return true
			}
		}
		return len(obj.Finalizers()) > 0 || slices.ContainsFunc(matches, func(match *rules.Match) bool { return Mismatch(match, kube.KeyOf(t, obj), obj) == "" })
	}}
}

// bulky reports whether fields include data, or all of something like spec.
func bulky(fields *expr.Fields) bool {
	for name, child := range fields.Children {
		if !slices.Contains(kube.AlwaysKept, name) && (child.All || name == "data" || name == "binaryData") {
			return true
		}
	}
	return fields.All
}

// ReadsSingly reports whether the objects of a type are read only one at a time, each for its own reconcile.
// A cache may then keep them in a form that is slower to read.
func (p *Program) ReadsSingly(t *kube.Type) bool {
	return !slices.ContainsFunc(p.rules, func(rule *Rule) bool {
		return slices.Contains(rule.lookedUp, t) || (rule.Keep != nil || rule.Limit.HaltAbove != nil) && slices.Contains(rule.Subjects, t)
	})
}
