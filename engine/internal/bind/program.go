// Package bind ties rules to the types of a cluster. A Program never changes once it is in use, but
// for what its rules remember across objects: rankings, rates, dry timers and the answers of polls.
package bind

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/holds"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/progress"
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
	// Anywhere says that StateNamespace is only a guess, so that the marks of any instance of this name count.
	Anywhere bool
	// LooksOutside says that the caller removes nothing, and itself looks for the users that are outside Namespaces.
	LooksOutside bool
	// Excerpt says that Namespaces only picks what to show of the instance, whose timers then go on.
	Excerpt bool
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
	// Created, if set, is a time before which a rule was not in force. State misses a removal that took the right to write it along.
	Created func(*rules.Rule) time.Time
	// CheckFields, if set, says whether the server knows the fields of a selector on a custom type.
	// Evaluated here, a misspelt field with != would match everything.
	CheckFields func(t *kube.Type, selector string) error
	// Schema, if set, returns the schema of a type, or nil. It is asked only for what a rule's text needs.
	Schema func(*kube.Type) (*typecheck.Schema, error)
}

// Owner is whose marks on objects count.
func (c *Config) Owner() progress.Owner {
	if c.Anywhere {
		return progress.Owner{Instance: c.Instance}
	}
	return progress.Owner{Instance: c.Instance, StateNamespace: c.StateNamespace}
}

// Program is a set of rules bound to a cluster's types. It is safe for concurrent reconciles.
type Program struct {
	Config
	Guards *guard.Chain
	// ListsContents is set if some rule lists what a Namespace or a CRD would take along.
	ListsContents bool

	rules    []*Rule
	subjects []*kube.Type
	types    map[*kube.Type]*Subject
	needs    map[*kube.Type]*expr.Fields
	// versionRead has the types whose resourceVersion some rule reads.
	versionRead map[*kube.Type]bool
	findings    Findings
	state       state.State
	leftovers   []Leftover
	broken      []brokenRule
	makers      map[state.Type][]*Rule
	// unchanged has the rules that Inherit has carried over.
	unchanged     map[*Rule]bool
	conditionless *verb.Conditionless
}

// Subject is a type whose objects are reconciled.
type Subject struct {
	Rules []*Rule
	// Recorded are the finalizers that the state lists for the type.
	Recorded []Finalizer
	// Annotations is where the live rules keep their progress.
	Annotations progress.OnObject
	// Versions has this and every other Subject of the same type. Ranked is set if one has a rule with keep.
	Versions []*kube.Type
	Ranked   bool
	// edited, if set, has the matches outside which nothing has changed since the previous program.
	edited []*rules.Match
}

// Unbound is a type that a rule names and cannot have.
type Unbound struct {
	Rule     string
	Resource rules.Resource
	Err      error
}

// Subjects are the types whose objects are reconciled.
func (p *Program) Subjects() []*kube.Type { return p.subjects }

// Subject returns nil unless t is one of the Subjects.
func (p *Program) Subject(t *kube.Type) *Subject { return p.types[t] }

// Reconciles reports whether t is one of the Subjects.
func (p *Program) Reconciles(t *kube.Type) bool { return p.types[t] != nil }

// SubjectAtAnyVersion is the Subject of t or of another version of it, or nil.
func (p *Program) SubjectAtAnyVersion(t *kube.Type) *Subject {
	if subject := p.types[t]; subject != nil {
		return subject
	}
	if i := slices.IndexFunc(p.subjects, func(other *kube.Type) bool { return typeOf(other) == typeOf(t) }); i >= 0 {
		return p.types[p.subjects[i]]
	}
	return nil
}

// Needs has every type that reconciles read, and what of it.
func (p *Program) Needs() map[*kube.Type]*expr.Fields { return p.needs }

// ReadsVersion reports whether a change to an object's resourceVersion alone can matter to a rule.
func (p *Program) ReadsVersion(t *kube.Type) bool { return p.versionRead[t] }

// Unbound lists the subject types that rules name and cannot have.
func (p *Program) Unbound() (all []Unbound) {
	for _, rule := range p.rules {
		all = append(all, rule.unbound...)
	}
	return all
}

// Applied lists the types that rules apply.
func (p *Program) Applied() (types []*kube.Type) {
	for _, rule := range p.rules {
		for _, a := range rule.Actions {
			if made := a.Makes(); Is[*rules.Apply](a) && p.needs[made] != nil {
				types = append(types, made)
			}
		}
	}
	return types
}

// Names reports whether a rule of this name is on the type, at any version and whether or not it is served.
func (p *Program) Names(rule string, t *kube.Type) bool {
	bound := p.ruleNamed(rule)
	return bound != nil && bound.names(typeOf(t))
}

func (p *Program) ruleNamed(name string) *Rule {
	for _, rule := range p.rules {
		if slices.Contains(rule.Annotation.KnownAs, name) {
			return rule
		}
	}
	return nil
}

// Size counts the rules, actions and steps.
func (p *Program) Size() (size int) {
	for _, rule := range p.rules {
		size += 1 + len(rule.all)
	}
	return size
}

// Invalidate notes that an object, or something that it read, has changed.
func (p *Program) Invalidate(key kube.Key) {
	if subject := p.types[key.Type]; subject != nil {
		for _, rule := range subject.Rules {
			if rule.Ranking != nil {
				rule.Ranking.Invalidate(key)
			}
			if rule.Claims != nil {
				rule.Claims.Invalidate(key)
			}
		}
	}
}

// RunningDryTimers returns the oldest running timers of the dry rules.
func (p *Program) RunningDryTimers() state.DryTimers {
	annotations := make([]*progress.Annotation, len(p.rules))
	for i, rule := range p.rules {
		annotations[i] = &rule.Annotation
	}
	return progress.OldestDryTimers(annotations)
}

// Report returns the action by which reportTo sets or removes its condition.
func (p *Program) Report(v rules.Verb) *Action {
	return &Action{
		Action:  &rules.Action{ID: "reportTo", Verb: v, ContinueOnError: true},
		Decider: verb.Bind(v, verb.Binding{Conditionless: p.conditionless}),
	}
}
