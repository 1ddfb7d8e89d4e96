package bind

import (
	"errors"
	"slices"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

// brokenRule is one that adds a finalizer to a type, and cannot run on it.
type brokenRule struct {
	name string
	of   state.Type
	// match is nil if the rule's text cannot be read.
	match *rules.Match
}

// bindSafeguards notes what a removal reads besides its object, by the types that an action removes.
func (p *binder) bindSafeguards(rule *Rule, a *Action, removed []*kube.Type, inCleanup bool) {
	resolve := func(into *Types, resource rules.Resource, fields *expr.Fields) {
		*into = p.resolveAll([]rules.Resource{resource})
		p.lookUp(rule, into.All, fields)
	}
	owned := &expr.Fields{}
	owned.Add("metadata", "ownerReferences", "uid")
	a.removed = removed
	for _, t := range removed {
		if t.Namespaced && a.Deletes() && !inCleanup && rule.Namespaces.All == nil {
			resolve(&rule.Namespaces, rules.Resource{Version: "v1", Resource: "namespaces"}, nil)
		}
		if t.Is("", "persistentvolumes") && a.ChecksCascade() {
			resolve(&rule.VolumeClaims, rules.Resource{Resource: "persistentvolumeclaims"}, nil)
			p.need(t).Add("spec", "claimRef")
			p.need(t).Add("status", "phase")
		}
		if t.Is("apps", "deployments") {
			deployments := p.need(t)
			deployments.Add("metadata", "generation")
			deployments.Add("status", "observedGeneration")
			deployments.Add("metadata", "managedFields", "manager")
			deployments.Add("metadata", "managedFields", "operation")
			deployments.Add("metadata", "managedFields", "fieldsV1", "f:metadata", "f:annotations")
			sets := &expr.Fields{}
			sets.Merge(owned)
			sets.At("metadata", "annotations").Prefixes = []string{kube.RevisionAnnotation}
			sets.At("metadata", "annotations").Merge(rule.AnnotationsRead(a))
			resolve(&rule.ReplicaSets, rules.Resource{Group: "apps", Resource: "replicasets"}, sets)
		}
		p.ListsContents = p.ListsContents || t.HasContents() && a.ChecksCascade()
	}
}

// AnnotationsRead are those that the rule reads of the objects which an action removes, or nil.
func (r *Rule) AnnotationsRead(a *Action) *expr.Fields {
	fields := r.Reads.Object
	if a.Target != "" || !a.Destroys {
		fields = r.Reads.Related[a.Target]
	}
	for _, key := range []string{"metadata", "annotations"} {
		if fields != nil {
			fields = fields.Child(key)
		}
	}
	return fields
}

// findBroken notes the types to which a rule cannot add its finalizer.
func (p *binder) findBroken() {
	for _, rule := range p.rules {
		if rule.Dry || len(rule.Finalizers) == 0 {
			continue
		}
		// The field selector may be what is wrong.
		match := rule.Match
		match.Fields = nil
		for _, unbound := range rule.unbound {
			p.broken = append(p.broken, brokenRule{rule.Name, state.Type{Group: unbound.Resource.Group, Resource: unbound.Resource.Resource}, &match})
		}
		for _, recorded := range p.state.Finalizers {
			if rule.misses(recorded) {
				p.broken = append(p.broken, brokenRule{rule.Name, recorded.Type, &match})
			}
		}
	}
	for _, recorded := range p.state.Finalizers {
		if p.IsUnaccounted(recorded.Rule) && p.ruleNamed(recorded.Rule) == nil {
			p.broken = append(p.broken, brokenRule{name: recorded.Rule, of: recorded.Type})
		}
	}
	for t, fields := range p.needs {
		if slices.ContainsFunc(p.broken, func(b brokenRule) bool { return b.of == typeOf(t) }) {
			fields.Add("metadata", "labels")
		}
	}
}

// misses reports whether the rule has added a finalizer to a type that it names no longer, while it names one that
// the cluster lacks. That is how a misspelt type looks.
func (r *Rule) misses(recorded state.Finalizer) bool {
	return r.hasLeft(recorded) && slices.ContainsFunc(r.unbound, func(u Unbound) bool { return errors.Is(u.Err, kube.ErrNotInstalled) })
}

// hasLeft reports whether the rule still adds a finalizer, but no longer to the type on which it is recorded.
func (r *Rule) hasLeft(recorded state.Finalizer) bool {
	return slices.Contains(r.Annotation.KnownAs, recorded.Rule) && !r.names(recorded.Type) &&
		slices.ContainsFunc(r.Finalizers, func(a *Action) bool { return a.Finalizer() == recorded.Name })
}

// BrokenRuleFor names a rule that may want a finalizer on an object and cannot run, if there is one.
func (p *Program) BrokenRuleFor(item kube.Item) string {
	for _, b := range p.broken {
		if b.of == typeOf(item.Key.Type) && !item.Object.Deleting() && (b.match == nil || Mismatch(b.match, item.Key, item.Object) == "") {
			return b.name
		}
	}
	return ""
}

// UnseenParents says why the rule cannot run on a type that it names, and that may have objects within its scope.
func (r *Rule) UnseenParents() error {
	for _, u := range r.unbound {
		if !r.Wildcard && !errors.Is(u.Err, kube.ErrNotInstalled) && !errors.Is(u.Err, kube.ErrOutOfScope) {
			return u.Err
		}
	}
	return nil
}

// Makers lists the rules that create or apply objects of a type. A live rule takes no notice of dry ones.
func (p *Program) Makers(asking *Rule, of *kube.Type) []*Rule {
	if asking.Dry {
		return p.makers[typeOf(of)]
	}
	return slices.DeleteFunc(slices.Clone(p.makers[typeOf(of)]), func(rule *Rule) bool { return rule.Dry })
}

// makesChildren reports whether some rule creates or applies objects for those of a type.
func (p *Program) makesChildren(t *kube.Type) bool {
	subject := p.SubjectAtAnyVersion(t)
	return subject != nil && slices.ContainsFunc(subject.Rules, func(rule *Rule) bool { return rule.Claims != nil })
}
