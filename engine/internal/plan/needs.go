package plan

import (
	"cmp"
	"slices"

	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

// need returns the fields to keep of a type, which start as what the planner itself reads.
func (p *Program) need(t *kube.Type) *expr.Fields {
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
	fields.Add("metadata", "annotations", kube.IgnoreAnnotation)
	fields.At("metadata", "annotations").Prefixes = []string{state.AnnotationPrefix(p.config.Instance)}
	p.needs[t] = fields
	return fields
}

func (p *Program) read(rule *boundRule, types []*kube.Type, fields *expr.Fields) {
	for _, t := range types {
		p.need(t).Merge(fields)
		if fields != nil && fields.Child("metadata") != nil && fields.Child("metadata").Child("resourceVersion") != nil {
			put(&p.versionRead, t, true)
		}
		if !slices.Contains(rule.reads, t) {
			rule.reads = append(rule.reads, t)
		}
	}
}

// bindReads resolves all that a rule reads and notes which fields of it.
func (p *Program) bindReads(rule *boundRule) {
	p.read(rule, rule.subjects, rule.Reads.Object)
	if rule.Reads.Namespace != nil {
		rule.namespace = p.resolveAll([]rules.Resource{{Version: "v1", Resource: "namespaces"}})
		p.read(rule, rule.namespace.types, rule.Reads.Namespace)
	}
	for name, lookup := range rule.Related {
		found := p.resolveAll(lookup.Resources)
		rule.lookups[name] = found
		p.read(rule, found.types, rule.Reads.Related[name])
		for _, t := range found.types {
			if lookup.Labels != nil {
				p.need(t).Add("metadata", "labels")
			}
			if lookup.Owned {
				p.need(t).Add("metadata", "ownerReferences", "uid")
			}
			if lookup.Uses {
				p.need(t).Merge(index.UsesFields(t))
			}
		}
	}
	p.bindActions(rule, rule.Actions)
}

func (p *Program) bindActions(rule *boundRule, actions []*rules.Action) {
	for _, action := range actions {
		changed := rule.subjects
		if action.Target != "" {
			changed = rule.lookups[action.Target].types
		}
		compared := &expr.Fields{}
		switch verb := action.Verb.(type) {
		case *rules.Cleanup:
			p.bindActions(rule, verb.Steps)
		case *rules.HTTP, *rules.Job:
			rule.stateful = true
		case *rules.Create:
			// Cleanups record their creates.
			rule.stateful = rule.stateful || !slices.Contains(rule.Actions, action)
			t, err := p.inScope(p.catalog.ResolveKind(verb.APIVersion, verb.Kind))
			rule.created[verb] = resolved{err: err}
			if err == nil {
				rule.created[verb] = resolved{types: []*kube.Type{t}}
				p.read(rule, []*kube.Type{t}, nil)
			}
		case *rules.SetCondition, *rules.RemoveCondition:
			compared.Add("status", "conditions")
			compared.Add("metadata", "generation")
		case *rules.Patch:
			compared.Merge(verb.Merge.Shape())
			if verb.Subresource == "scale" {
				compared.Add("metadata", "generation")
			}
		}
		p.read(rule, changed, compared)
	}
}

func (p *Program) resolveAll(resources []rules.Resource) resolved {
	var types []*kube.Type
	for _, resource := range resources {
		t, err := p.inScope(p.catalog.Resolve(resource))
		if err != nil {
			return resolved{err: err}
		}
		if !slices.Contains(types, t) {
			types = append(types, t)
		}
	}
	return resolved{types: types}
}

// unresolved lists, in a stable order, why some look-ups and creates cannot work.
func (r *boundRule) unresolved() []error {
	errs := []error{r.namespace.err}
	for _, found := range r.lookups {
		errs = append(errs, found.err)
	}
	for _, found := range r.created {
		errs = append(errs, found.err)
	}
	errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil })
	slices.SortFunc(errs, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
	return errs
}
