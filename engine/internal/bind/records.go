package bind

import (
	"slices"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/progress"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
)

// Finalizer is a finalizer of the state, and what the rules now say of it.
type Finalizer struct {
	state.Finalizer
	// Added is set while a rule adds it, and Named while one adds or adopts it.
	Added, Named bool
	// Tended is set if the rule that adds it can also take it off: it has its type, and is not dry among live rules.
	Tended bool
	// Retyped is set if its rule now adds it to other types only, which may be a slip.
	Retyped bool
}

// Leftover is an entry of the state that can be forgotten once no object carries it.
type Leftover struct {
	// Finalizer has no Name where the entry is of state annotations.
	state.Finalizer
	// Draining is set when it is Config.Drain that asks for this.
	Draining bool
	// Served is the type as the cluster serves it; if nil, Err says why.
	Served *kube.Type
	Err    error
}

// On reports whether obj still carries what l stands for.
func (l Leftover) On(owner progress.Owner, obj kube.Object) bool {
	if l.Name != "" {
		return obj.HasFinalizer(l.Name)
	}
	for key := range obj.Map("metadata", "annotations") {
		if _, ours := owner.RuleOf(obj, key); ours {
			return true
		}
	}
	return false
}

// State is what must be stored before the first reconcile.
func (p *Program) State() state.State { return p.state }

// Leftovers are the entries of State that the rules no longer need.
func (p *Program) Leftovers() []Leftover { return p.leftovers }

func typeOf(t *kube.Type) state.Type { return state.Type(t.GroupResource()) }

func (p *binder) bindState() {
	stored := p.Config.State
	p.state = state.State{
		Version: state.Version, Namespaces: p.Namespaces, RulesDigest: p.set.Digest, Renames: p.renames,
		Finalizers: slices.Clone(stored.Finalizers), Annotated: slices.Clone(stored.Annotated),
	}
	for _, rule := range p.rules {
		p.activate(rule)
		if !rule.Dry {
			p.record(rule)
		}
	}
	for _, finalizer := range p.state.Finalizers {
		p.bindFinalizer(finalizer)
	}
	for _, t := range p.state.Annotated {
		if !slices.ContainsFunc(p.rules, func(rule *Rule) bool { return rule.mayAnnotate(t) }) {
			p.leftovers = append(p.leftovers, p.watchLeftover(state.Finalizer{Type: t}))
		}
	}
}

// activate finds since when a rule has watched its objects without a gap.
func (p *binder) activate(rule *Rule) {
	if rule.For == 0 && !rule.Annotation.Notices {
		return
	}
	watched := slices.Clone([]string(p.Namespaces))
	if stored := p.Config.State; p.Excerpt && kube.Scope(stored.Namespaces).Includes(p.Namespaces) {
		watched = slices.Clone(stored.Namespaces)
	}
	if rule.For > 0 {
		watched = append(watched, rule.ConditionHash)
	}
	for _, resource := range rule.Resources {
		watched = append(watched, resource.Resource+"."+resource.Group)
	}
	slices.Sort(watched)
	activation := state.Activation{Condition: state.Hash(watched...), Since: p.Now.UTC().Truncate(time.Second)}
	for _, name := range slices.Backward(rule.Annotation.KnownAs) {
		if stored := p.Config.State.Active[name]; stored.Condition == activation.Condition {
			activation = stored
		}
	}
	if p.Created != nil {
		activation.Since = kube.Later(activation.Since, p.Created(rule.Rule))
	}
	rule.Annotation.ActiveSince = activation.Since
	if !rule.Dry {
		if p.state.Active == nil {
			p.state.Active = map[string]state.Activation{}
		}
		p.state.Active[rule.Name] = activation
	}
}

func (p *binder) record(rule *Rule) {
	for _, t := range rule.Subjects {
		if rule.Annotation.Used && !slices.Contains(p.state.Annotated, typeOf(t)) {
			p.state.Annotated = append(p.state.Annotated, typeOf(t))
		}
		for _, a := range rule.Finalizers {
			finalizer := state.Finalizer{Type: typeOf(t), Name: a.Finalizer(), Rule: rule.Name}
			if i := slices.IndexFunc(p.state.Finalizers, finalizer.Is); i >= 0 {
				p.state.Finalizers[i] = finalizer
			} else if !p.Draining(t, finalizer.Name) && !rule.Lingers() {
				p.state.Finalizers = append(p.state.Finalizers, finalizer)
			}
		}
	}
}

// Draining reports whether a finalizer is to come off although a rule still names it.
func (p *Program) Draining(t *kube.Type, finalizer string) bool {
	return slices.ContainsFunc(p.Drain, state.Finalizer{Type: typeOf(t), Name: finalizer}.Is)
}

func (p *binder) bindFinalizer(finalizer state.Finalizer) {
	recorded := Finalizer{Finalizer: finalizer}
	for _, rule := range p.rules {
		recorded.Retyped = recorded.Retyped || rule.hasLeft(finalizer)
		for _, a := range rule.Cleanups {
			if cleanup := a.Verb.(*rules.Cleanup); cleanup.Finalizer == finalizer.Name && rule.names(finalizer.Type) {
				recorded.Named = true
				recorded.Added = recorded.Added || !cleanup.Adopted
				recorded.Tended = recorded.Tended || !cleanup.Adopted && rule.Dry == p.DryRun &&
					slices.ContainsFunc(rule.Subjects, func(t *kube.Type) bool { return typeOf(t) == finalizer.Type })
			}
		}
	}
	if !recorded.Named && (p.IsUnaccounted(finalizer.Rule) || slices.ContainsFunc(p.rules, func(rule *Rule) bool { return rule.misses(finalizer) })) {
		recorded.Named = true
		p.watchLeftover(finalizer) // To report the deletions that it blocks.
	}
	if draining := slices.ContainsFunc(p.Drain, finalizer.Is); draining || !recorded.Named {
		leftover := p.watchLeftover(finalizer)
		leftover.Draining = draining
		p.leftovers = append(p.leftovers, leftover)
	}
	for t, bound := range p.types {
		if typeOf(t) == finalizer.Type {
			bound.Recorded = append(bound.Recorded, recorded)
		}
	}
}

// IsUnaccounted reports whether a rule may be in a set which has not loaded.
func (p *Program) IsUnaccounted(rule string) bool {
	return p.Unaccounted != nil && p.Unaccounted(rule)
}

// watchLeftover makes sure that the objects of a type are reconciled although no rule may name it.
func (p *binder) watchLeftover(finalizer state.Finalizer) Leftover {
	leftover := Leftover{Finalizer: finalizer}
	if i := slices.IndexFunc(p.subjects, func(t *kube.Type) bool { return typeOf(t) == finalizer.Type }); i >= 0 {
		leftover.Served = p.subjects[i]
		return leftover
	}
	leftover.Served, leftover.Err = p.inScope(p.catalog.Resolve(rules.Resource{Group: finalizer.Group, Resource: finalizer.Resource}))
	if leftover.Err == nil {
		p.subject(leftover.Served)
	}
	return leftover
}

// Keeps reports whether one of the rules adds or adopts the finalizer, so that it is no leftover under them.
func Keeps(set *rules.Set, finalizer state.Finalizer) bool {
	return slices.ContainsFunc(set.Rules, func(rule *rules.Rule) bool {
		return (&Rule{Rule: rule}).names(finalizer.Type) && slices.ContainsFunc(rule.Actions, func(action *rules.Action) bool {
			cleanup, ok := action.Verb.(*rules.Cleanup)
			return ok && cleanup.Finalizer == finalizer.Name
		})
	})
}

// names goes by the rule's text, so that a type missing from discovery releases nothing.
func (r *Rule) names(t state.Type) bool {
	if r.Wildcard {
		return kube.InWildcard(t.String())
	}
	return slices.ContainsFunc(r.Resources, func(resource rules.Resource) bool {
		return resource.Group == t.Group && resource.Resource == t.Resource
	})
}

// noteRegistrations finds the actions that save values, or make calls which a cleanup undoes.
func (r *Rule) noteRegistrations() {
	r.Annotation.Whens = map[string]string{}
	for _, a := range r.Actions {
		if !a.Records || a.Every() > 0 || len(a.Saves())+len(r.Finalizers) == 0 {
			continue
		}
		r.Annotation.Registers = true
		switch {
		case a.GivenID == "":
		case a.When == nil:
			r.Annotation.Whens[a.ID] = ""
		default:
			r.Annotation.Whens[a.ID] = state.Hash(a.When.Source())[:8]
		}
	}
}

func (r *Rule) mayAnnotate(t state.Type) bool { return r.Annotation.Used && r.names(t) }

// Stale reports whether no rule reads the annotation that a rule's name has on an object: the
// rule is gone or stores nothing there, or another writer has brought the annotation back.
func (p *Program) Stale(item kube.Item, rule, annotation string) bool {
	if p.IsUnaccounted(rule) {
		return false
	}
	bound := p.ruleNamed(rule)
	return bound == nil || !bound.mayAnnotate(typeOf(item.Key.Type)) || !bound.Dry && progress.Foreign(item.Object, annotation)
}
