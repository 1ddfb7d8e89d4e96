// Package plan decides what rules do to an object. It uses no client and reads
// no clock: run, plan, explain and test differ only in the Reader, Writer and
// time that they hand it.
package plan

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/holds"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/verb"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
	"github.com/kubetend/tend/rules/typecheck"
)

// Config is what a Program needs besides rules and types.
type Config struct {
	Instance, StateNamespace string
	Namespaces               kube.Scope
	// DryRun makes every rule dry. Live overrides the rules' own dryRun.
	DryRun, Live bool
	// State is as stored, and Drain the finalizers to take off although rules still name them.
	State state.State
	Drain []state.Finalizer
	Now   time.Time
	// Holds outlasts the program. Without it, no rule is halted or paused to begin with.
	Holds *holds.Ledger
	// DryTimers are as an earlier process stored them.
	DryTimers state.DryTimers
	// RulesSelector matches the ConfigMaps of the state namespace that hold rules.
	RulesSelector labels.Selector
	// Unaccounted, if set, is true of a rule that may be in a set which has not loaded. Nothing of it is a leftover.
	Unaccounted func(rule string) bool
	// CheckFields, if set, says whether the server knows the fields of a selector on a custom type.
	// Evaluated here, a misspelt field with != would match everything.
	CheckFields func(t *kube.Type, selector string) error
	// Schema, if set, returns the schema of a type, or nil. It is asked only for what a rule's text needs.
	Schema func(*kube.Type) (*typecheck.Schema, error)
}

// Program is a set of rules bound to a cluster's types. It is safe for concurrent reconciles.
type Program struct {
	config   Config
	catalog  kube.Catalog
	set      *rules.Set
	own      kube.Own
	rules    []*boundRule
	subjects []*kube.Type
	types    map[*kube.Type]*boundType
	needs    map[*kube.Type]*expr.Fields
	// versionRead has the types whose resourceVersion some rule reads.
	versionRead map[*kube.Type]bool
	unbound     []Unbound
	findings    Findings
	state       state.State
	leftovers   []Leftover
	guards      *guard.Chain
	// unchanged has the rules that Inherit has carried over.
	unchanged     map[*boundRule]bool
	conditionless *verb.Conditionless
}

// Unbound is a type that a rule names and cannot have.
type Unbound struct {
	Rule     string
	Resource rules.Resource
	Err      error
}

type boundType struct {
	rules []*boundRule
	// recorded are the finalizers that the state lists for this type.
	recorded []recordedFinalizer
	// edited, if set, has the matches outside which nothing has changed since the previous program.
	edited []*rules.Match
}

type boundRule struct {
	*rules.Rule
	*ruleMemory
	// knownAs has the rule's name, and then its former names.
	knownAs  []string
	dry      bool
	subjects []*kube.Type
	// reads has every type that the rule reads, and lookedUp those that it reads other than as subjects.
	reads, lookedUp []*kube.Type
	lookups         map[string]resolved
	namespace       resolved
	// unresolved says, in a stable order, why some look-ups and creates cannot work.
	unresolved []error
	// nearFields has, for the path of an unknown field, the name that may be meant.
	nearFields map[string]string
	// finalizers and cleanups are the entries with those verbs, and actions the others. all has the steps too.
	finalizers, cleanups, actions, all []*action
	// customReads has the paths that a deleting rule reads of each custom type.
	customReads map[*kube.Type][][]string
	// stateful rules keep an annotation on objects.
	stateful    bool
	activeSince time.Time
	// polls and notices say whether some entry has `every`, and `notice`.
	polls, notices bool
}

// timed reports whether the rule's choices rest on the clock.
func (r *boundRule) timed() bool { return r.Reads.Now || r.For > 0 || r.Window != nil }

// resolved is the types that a name stands for, or why it stands for none.
type resolved struct {
	types []*kube.Type
	err   error
}

// Bind resolves the types that rules name. What does not resolve is reported by Unbound.
func Bind(set *rules.Set, catalog kube.Catalog, config Config) *Program {
	if config.Holds == nil {
		config.Holds = &holds.Ledger{}
	}
	p := &Program{
		config: config, catalog: catalog, set: set,
		own:   kube.Own{StateNamespace: config.StateNamespace, ConfigMaps: set.ConfigMaps, Selector: config.RulesSelector},
		types: map[*kube.Type]*boundType{}, needs: map[*kube.Type]*expr.Fields{},
		guards: guard.NewChain(), conditionless: &verb.Conditionless{},
	}
	for _, rule := range set.Rules {
		p.rules = append(p.rules, p.bindRule(rule))
	}
	p.bindState()
	return p
}

func (p *Program) bindAction(rule *boundRule, parsed *rules.Action) *action {
	a := &action{Action: parsed, effects: parsed.Effects(), verb: verb.Bind(parsed.Verb, verb.Binding{
		Instance: p.config.Instance, StateNamespace: p.config.StateNamespace, Rule: rule.Name, Conditionless: p.conditionless,
		KnownAs: rule.knownAs, EntryIDs: []string{parsed.ID, parsed.FormerID},
		ResolveKind: func(apiVersion, kind string) (*kube.Type, error) {
			return p.inScope(p.catalog.ResolveKind(apiVersion, kind))
		},
	})}
	rule.all, rule.stateful = append(rule.all, a), rule.stateful || a.effects.Records
	rule.polls = rule.polls || a.polls()
	p.bindNotice(rule, a)
	return a
}

func (p *Program) bindRule(rule *rules.Rule) *boundRule {
	bound := &boundRule{
		Rule: rule, ruleMemory: newRuleMemory(rule), lookups: map[string]resolved{}, knownAs: p.knownAs(rule),
		dry: p.config.DryRun || rule.DryRun && !p.config.Live, stateful: rule.For > 0,
	}
	for _, parsed := range rule.Actions {
		a := p.bindAction(bound, parsed)
		switch verb := parsed.Verb.(type) {
		case *rules.AddFinalizer:
			bound.finalizers = append(bound.finalizers, a)
		case *rules.Cleanup:
			bound.cleanups, bound.stateful = append(bound.cleanups, a), bound.stateful || verb.ReleaseOnTimeout
			for _, step := range verb.Steps {
				a.steps = append(a.steps, p.bindAction(bound, step))
			}
		default:
			bound.actions = append(bound.actions, a)
		}
	}

	bound.subjects = p.subjectsOf(rule)
	p.checkTypes(bound)
	for _, t := range bound.subjects {
		subject := p.subject(t)
		subject.rules = append(subject.rules, bound)
	}
	// A rule with nothing to reconcile needs none of its look-ups watched.
	if len(bound.subjects) > 0 {
		p.bindReads(bound)
	}
	return bound
}

func (p *Program) subjectsOf(rule *rules.Rule) (types []*kube.Type) {
	if rule.Wildcard {
		return slices.DeleteFunc(slices.Clone(p.catalog.Wildcard()), func(t *kube.Type) bool { return !p.config.Namespaces.Covers(t) })
	}
	for _, resource := range rule.Resources {
		t, err := p.inScope(p.catalog.Resolve(resource))
		if err == nil {
			err = p.checkFields(rule, t)
		}
		if err != nil {
			p.unbound = append(p.unbound, Unbound{rule.Name, resource, err})
		} else if !slices.Contains(types, t) {
			types = append(types, t)
		}
	}
	return types
}

func (p *Program) checkFields(rule *rules.Rule, t *kube.Type) error {
	if _, builtin := rules.FindBuiltin(t.Group, t.Resource); builtin || rule.Match.Fields == nil || p.config.CheckFields == nil {
		return nil
	}
	if err := p.config.CheckFields(t, rule.Match.Fields.String()); err != nil {
		return fmt.Errorf("match.fieldSelector on %s: %w", t, err)
	}
	return nil
}

func (p *Program) subject(t *kube.Type) *boundType {
	if p.types[t] == nil {
		p.types[t] = &boundType{}
		p.subjects = append(p.subjects, t)
		p.need(t)
	}
	return p.types[t]
}

func (p *Program) inScope(t *kube.Type, err error) (*kube.Type, error) {
	if err == nil && !p.config.Namespaces.Covers(t) {
		return nil, fmt.Errorf("%s, being cluster-scoped, %w", t, kube.ErrOutOfScope)
	}
	return t, err
}

func (p *Program) ruleNamed(name string) *boundRule {
	for _, rule := range p.rules {
		if slices.Contains(rule.knownAs, name) {
			return rule
		}
	}
	return nil
}

// ranks reports whether some rule's keep ranks objects of a type.
func (p *Program) ranks(t *kube.Type) bool {
	return slices.ContainsFunc(p.rules, func(rule *boundRule) bool { return rule.Keep != nil && rule.names(typeOf(t)) })
}

// Subjects are the types whose objects are reconciled.
func (p *Program) Subjects() []*kube.Type { return p.subjects }

// Reconciles reports whether t is one of the Subjects.
func (p *Program) Reconciles(t *kube.Type) bool { return p.types[t] != nil }

// Needs has every type that reconciles read, and what of it.
func (p *Program) Needs() map[*kube.Type]*expr.Fields { return p.needs }

// ReadsVersion reports whether a change to an object's resourceVersion alone can matter to a rule.
func (p *Program) ReadsVersion(t *kube.Type) bool { return p.versionRead[t] }

// Unbound lists the subject types that rules name and cannot have.
func (p *Program) Unbound() []Unbound { return p.unbound }

// Invalidate notes that an object, or something that it read, has changed.
func (p *Program) Invalidate(key kube.Key) {
	if bound := p.types[key.Type]; bound != nil {
		for _, rule := range bound.rules {
			if rule.ranking != nil {
				rule.ranking.Invalidate(key)
			}
		}
	}
}

// Standing is what is known of a rule apart from any one object.
type Standing struct {
	Name   string
	DryRun bool
	// Subjects are the types that it reconciles, and Reads all that it reads.
	Subjects, Reads []*kube.Type
	// Missing says which types it names, as subjects or otherwise, and cannot have.
	Missing []error
	// LacksLookup is set when one of those is not a subject.
	LacksLookup bool
	// Halted says why the rule's deletes are held, and Paused why all its changes are, if they are.
	Halted, Paused string
	// Counting is set until haltAbove has counted every object.
	Counting bool
	// Held is the heading of the list that `tend approve` shows.
	Held state.HeldList
}

// Standings has one entry for each rule, in file order.
func (p *Program) Standings() []Standing {
	standings := make([]Standing, len(p.rules))
	for i, rule := range p.rules {
		standing := Standing{Name: rule.Name, DryRun: rule.dry, Subjects: rule.subjects, Reads: rule.reads}
		for _, unbound := range p.unbound {
			if unbound.Rule == rule.Name {
				standing.Missing = append(standing.Missing, unbound.Err)
			}
		}
		standing.Missing, standing.LacksLookup = append(standing.Missing, rule.unresolved...), len(rule.unresolved) > 0
		p.standHolds(rule, &standing)
		standings[i] = standing
	}
	return standings
}
