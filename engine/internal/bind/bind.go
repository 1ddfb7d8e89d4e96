package bind

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubetend/tend/engine/internal/children"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/holds"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/poll"
	"github.com/kubetend/tend/engine/internal/progress"
	"github.com/kubetend/tend/engine/internal/rank"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/verb"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

// binder is a Program in the making.
type binder struct {
	*Program
	set     *rules.Set
	catalog kube.Catalog
	renames map[string]state.Rename
	// makersFor has the actions that make children for the objects of a type. A dry one may have been live.
	makersFor map[state.Type][]*Action
}

// Bind resolves the types that rules name. What does not resolve is reported by Unbound.
func Bind(set *rules.Set, catalog kube.Catalog, config Config) *Program {
	p := &binder{set: set, catalog: catalog, Program: &Program{
		Config: config, conditionless: &verb.Conditionless{}, makers: map[state.Type][]*Rule{},
		types: map[*kube.Type]*Subject{}, needs: map[*kube.Type]*expr.Fields{}, versionRead: map[*kube.Type]bool{},
		Guards: &guard.Chain{
			Scope: config.Namespaces, Drain: config.Drain, Ledger: cmp.Or(config.Holds, &holds.Ledger{}), Memory: guard.NewMemory(),
			Own: kube.Own{StateNamespace: config.StateNamespace, ConfigMaps: set.ConfigMaps, Selector: config.RulesSelector},
		},
	}}
	p.renames = p.followRenames()
	for _, rule := range set.Rules {
		p.rules = append(p.rules, p.bindRule(rule))
	}
	p.bindCascades()
	p.bindState()
	p.findBroken()
	for t, subject := range p.types {
		subject.Versions = slices.DeleteFunc(slices.Clone(p.subjects), func(other *kube.Type) bool { return typeOf(other) != typeOf(t) })
		subject.Ranked = slices.ContainsFunc(p.rules, func(rule *Rule) bool { return rule.Keep != nil && rule.names(typeOf(t)) })
	}
	return p.Program
}

func (p *binder) bindRule(parsed *rules.Rule) *Rule {
	rule := &Rule{
		Rule: parsed, Dry: p.DryRun || parsed.DryRun && !p.Live, Lookups: map[string]Types{}, NearFields: map[string]string{}, Answers: &poll.Answers{}, Refusals: &children.Refusals{},
		Annotation: progress.Annotation{
			Owner: p.Owner(), KnownAs: p.knownAs(parsed), Used: parsed.For > 0, Condition: parsed.ConditionHash, FormerIDs: map[string]string{},
		},
	}
	if parsed.Keep != nil || parsed.Limit.HaltAbove != nil {
		rule.Ranking = rank.New(parsed)
	}
	rule.Guarded.Rule = holds.Rule{Rule: parsed, Ranking: rule.Ranking}
	if parsed.Limit.Per > 0 {
		rule.Guarded.Limiter = &guard.Limiter{}
	}
	if rule.Dry {
		rule.Annotation.DryTimers = &progress.DryTimers{Stored: p.DryTimers.Rules[parsed.Name]}
	}
	for _, action := range parsed.Actions {
		a := p.bindAction(rule, action)
		switch v := action.Verb.(type) {
		case *rules.AddFinalizer:
			rule.Finalizers = append(rule.Finalizers, a)
		case *rules.Cleanup:
			rule.Cleanups, rule.Annotation.Used = append(rule.Cleanups, a), rule.Annotation.Used || v.ReleaseOnTimeout
		default:
			rule.Actions = append(rule.Actions, a)
		}
	}
	rule.bindChildren()
	rule.CanRemove = rule.Removes()
	rule.noteRegistrations()
	p.bindSubjects(rule)
	for _, a := range rule.Actions {
		if made := a.Makes(); made != nil && !slices.Contains(p.makers[typeOf(made)], rule) {
			p.makers[typeOf(made)] = append(p.makers[typeOf(made)], rule)
		}
		if rule.Claims == nil && (a.Prunes || a.Makes() != nil) {
			rule.Claims = &children.Claims{}
		}
	}
	return rule
}

func (r *Rule) bindChildren() {
	for _, a := range r.Actions {
		name := expr.ChildLookup(a.GivenID)
		if r.Reads.Related[name] == nil {
			continue
		}
		if r.Children == nil {
			r.Children = map[string]*Action{}
		}
		r.Children[name], r.Lookups[name] = a, Types{}
		if made, err := a.Decider.(verb.Maker).Makes(); err == nil {
			r.Lookups[name] = Types{All: []*kube.Type{made}}
		}
	}
}

func (p *binder) bindAction(rule *Rule, parsed *rules.Action) *Action {
	a := &Action{Action: parsed, Effects: parsed.Effects()}
	binding := verb.Binding{
		Instance: p.Instance, StateNamespace: p.StateNamespace, Owner: p.Owner().StateNamespace, Rule: rule.Name, Conditionless: p.conditionless,
		KnownAs: rule.Annotation.KnownAs, ActionIDs: []string{parsed.ID, parsed.FormerID}, Siblings: rule.Rule.Actions,
		MakesChildren: p.Program.makesChildren,
		ResolveKind: func(apiVersion, kind string) (*kube.Type, error) {
			return p.inScope(p.catalog.ResolveKind(apiVersion, kind))
		},
	}
	if apply, is := parsed.Verb.(*rules.Apply); is {
		a.Decider = children.NewApplier(apply, binding)
		a.noteInputs(apply, rule.Related)
	} else {
		a.Decider = verb.Bind(parsed.Verb, binding)
	}
	if parsed.FormerID != "" {
		rule.Annotation.FormerIDs[parsed.FormerID] = parsed.ID
	}
	rule.all, rule.Polls, rule.Prunes = append(rule.all, a), rule.Polls || a.Every() > 0, rule.Prunes || a.Prunes
	rule.Annotation.Notices = rule.Annotation.Notices || a.Notice != nil
	rule.Annotation.Used = rule.Annotation.Used || a.Records || a.Stamps || a.Notice != nil
	for _, parsed := range parsed.Steps() {
		step := p.bindAction(rule, parsed)
		// In a notice an Event is the point: it must succeed, and not come again after a restart.
		step.Records = step.Records || a.Notice != nil && step.Advisory()
		a.Steps = append(a.Steps, step)
	}
	return a
}

func (p *binder) bindSubjects(rule *Rule) {
	if rule.Wildcard {
		rule.Subjects = slices.DeleteFunc(slices.Clone(p.catalog.Wildcard()), func(t *kube.Type) bool { return !p.Namespaces.Covers(t) })
	}
	for _, resource := range rule.Resources {
		t, err := p.inScope(p.catalog.Resolve(resource))
		if err == nil {
			err = p.checkFields(rule.Rule, t)
		}
		if err != nil {
			rule.unbound = append(rule.unbound, Unbound{rule.Name, resource, err})
		} else if !slices.Contains(rule.Subjects, t) {
			rule.Subjects = append(rule.Subjects, t)
		}
	}
	p.checkTypes(rule)
	for _, t := range rule.Subjects {
		subject := p.subject(t)
		subject.Rules, subject.Annotations.All = append(subject.Rules, rule), append(subject.Annotations.All, &rule.Annotation)
	}
	// A rule with nothing to reconcile needs none of its look-ups watched.
	if len(rule.Subjects) > 0 {
		p.bindReads(rule)
	}
}

func (p *binder) checkFields(rule *rules.Rule, t *kube.Type) error {
	if _, builtin := rules.FindBuiltin(t.Group, t.Resource); builtin || rule.Match.Fields == nil || p.CheckFields == nil {
		return nil
	}
	if err := p.CheckFields(t, rule.Match.Fields.String()); err != nil {
		return fmt.Errorf("match.fieldSelector on %s: %w", t, err)
	}
	return nil
}

func (p *binder) subject(t *kube.Type) *Subject {
	if p.types[t] == nil {
		p.types[t] = &Subject{}
		p.subjects = append(p.subjects, t)
		p.need(t)
	}
	return p.types[t]
}

func (p *binder) inScope(t *kube.Type, err error) (*kube.Type, error) {
	if err == nil && !p.Namespaces.Covers(t) {
		return nil, fmt.Errorf("%s, being cluster-scoped, %w", t, kube.ErrOutOfScope)
	}
	return t, err
}
