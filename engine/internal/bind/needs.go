package bind

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/progress"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/verb"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

// need returns the fields to keep of a type, which start as what the planner itself reads.
func (p *binder) need(t *kube.Type) *expr.Fields {
	if fields := p.needs[t]; fields != nil {
		return fields
	}
	fields := &expr.Fields{}
	fields.Add("apiVersion")
	fields.Add("kind")
	for _, name := range []string{
		"name", "namespace", "uid", "resourceVersion", "creationTimestamp",
		"deletionTimestamp", "deletionGracePeriodSeconds", "finalizers",
	} {
		fields.Add("metadata", name)
	}
	fields.At("metadata", "annotations").Prefixes = []string{state.AnnotationPrefix(p.Instance), kube.MarkerPrefix}
	fields.At("metadata", "labels").Prefixes = []string{kube.MarkerPrefix}
	if p.Guards.Own.Selector != nil && t.Is("", "configmaps") {
		fields.Add("metadata", "labels")
	}
	p.needs[t] = fields
	return fields
}

func (p *binder) read(rule *Rule, types []*kube.Type, fields *expr.Fields) {
	for _, t := range types {
		p.need(t).Merge(fields)
		if fields != nil && fields.Child("metadata") != nil && fields.Child("metadata").Child("resourceVersion") != nil {
			p.versionRead[t] = true
		}
		if !slices.Contains(rule.reads, t) {
			rule.reads = append(rule.reads, t)
		}
	}
}

func (p *binder) lookUp(rule *Rule, types []*kube.Type, fields *expr.Fields) {
	rule.lookedUp = append(rule.lookedUp, types...)
	p.read(rule, types, fields)
}

// bindReads resolves all that a rule reads and notes which fields of it.
func (p *binder) bindReads(rule *Rule) {
	p.read(rule, rule.Subjects, rule.Reads.Object)
	if rule.Annotation.Used {
		p.read(rule, rule.Subjects, progress.AuthorFields(p.Instance))
	}
	if rule.Reads.Namespace != nil {
		rule.Namespaces = p.resolveAll([]rules.Resource{{Version: "v1", Resource: "namespaces"}})
		p.lookUp(rule, rule.Namespaces.All, rule.Reads.Namespace)
	}
	for _, name := range slices.Sorted(maps.Keys(rule.Related)) {
		lookup := rule.Related[name]
		found := p.resolveLookup(rule, lookup)
		rule.Lookups[name], rule.unresolved = found, append(rule.unresolved, found.Err)
		p.lookUp(rule, found.All, rule.Reads.Related[name])
		for _, t := range found.All {
			if lookup.Labels != nil {
				p.need(t).Add("metadata", "labels")
			}
			if lookup.Owned {
				p.need(t).Add("metadata", "ownerReferences", "uid")
			}
			if lookup.Mentions {
				p.need(t).Merge(index.MentionFields(t))
			}
			if lookup.MayRead {
				p.need(t).Merge(index.AccessFields(t))
			}
			if lookup.Uses {
				p.need(t).Merge(index.UsesFields(t))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(rule.Children)) {
		p.read(rule, rule.Lookups[name].All, rule.Reads.Related[name])
	}
	for _, a := range rule.all {
		changed := rule.Subjects
		if a.Target != "" {
			changed = rule.Lookups[a.Target].All
		}
		if comparer, is := a.Decider.(verb.Comparer); is {
			p.read(rule, changed, comparer.Compares())
		}
		if maker, is := a.Decider.(verb.Maker); is {
			if made, err := maker.Makes(); err != nil {
				rule.unresolved = append(rule.unresolved, err)
			} else {
				changed = []*kube.Type{made}
				p.lookUp(rule, changed, maker.Reads())
			}
		}
		if a.Destroys || a.Removes() && a.Makes() != nil {
			p.bindSafeguards(rule, a, changed, !slices.Contains(rule.Actions, a))
		}
	}
	rule.unresolved = slices.DeleteFunc(append(rule.unresolved, rule.Namespaces.Err), func(err error) bool { return err == nil })
	slices.SortFunc(rule.unresolved, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
}

func (p *binder) resolveAll(resources []rules.Resource) Types {
	var types []*kube.Type
	for _, resource := range resources {
		t, err := p.inScope(p.catalog.Resolve(resource))
		if err != nil {
			return Types{Err: err}
		}
		if !slices.Contains(types, t) {
			types = append(types, t)
		}
	}
	return Types{All: types}
}

// resolveLookup finds the types that a look-up searches.
func (p *binder) resolveLookup(rule *Rule, lookup *rules.Lookup) Types {
	if !lookup.Wildcard() {
		return p.resolveAll(lookup.Resources)
	}
	if lookup.SearchesCluster() && len(p.Namespaces) > 0 && !p.LooksOutside {
		return Types{Err: fmt.Errorf("a possible user, such as a StorageClass, %w: leave -n out, and set match.namespaces", kube.ErrOutOfScope)}
	}
	all, err := p.catalog.Stored()
	if err != nil {
		return Types{Err: fmt.Errorf(`a look-up of "*" would be incomplete: %w`, err)}
	}
	if lookup.Mentions && len(p.Namespaces) == 0 {
		// "*" leaves these out, but their annotations can name an object too.
		all = slices.Concat(all, p.resolveAll([]rules.Resource{{Resource: "namespaces"}, {Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions"}}).All)
	}
	return Types{All: slices.DeleteFunc(all, func(t *kube.Type) bool {
		switch {
		case lookup.Mentions:
			return !p.Namespaces.Covers(t)
		case lookup.MayRead:
			return !p.Namespaces.Covers(t) || index.AccessFields(t) == nil
		case !lookup.Uses:
			return !t.Namespaced
		}
		user := rules.Resource{Group: t.Group, Resource: t.Resource}
		return !p.Namespaces.Covers(t) || !slices.ContainsFunc(rule.Resources, user.CanUse)
	})}
}
