package bind

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kubetend/tend/engine/internal/children"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/poll"
	"github.com/kubetend/tend/engine/internal/progress"
	"github.com/kubetend/tend/engine/internal/rank"
	"github.com/kubetend/tend/engine/internal/verb"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

// Rule is a rule with its types resolved.
type Rule struct {
	*rules.Rule
	Dry      bool
	Subjects []*kube.Type
	// Finalizers and Cleanups are the actions with those verbs, and Actions the others.
	Finalizers, Cleanups, Actions []*Action
	// Polls and Prunes say whether some action does.
	Polls, Prunes bool
	Lookups       map[string]Types
	// Children has the entries whose objects some expression reads, by expr.ChildLookup.
	Children map[string]*Action
	// Namespaces, VolumeClaims and ReplicaSets are set where the rule or its safeguards read them.
	Namespaces, VolumeClaims, ReplicaSets Types
	// NearFields has, for the path of an unknown field, the name that may be meant.
	NearFields map[string]string
	Annotation progress.Annotation
	Guarded    guard.Rule
	// Ranking is nil without keep and haltAbove.
	Ranking  *rank.Ranking
	Answers  *poll.Answers
	Refusals *children.Refusals
	// Claims is nil unless the rule creates or applies.
	Claims *children.Claims

	// all has the steps too.
	all []*Action
	// reads has every type that the rule reads, and lookedUp those that it reads other than as subjects.
	reads, lookedUp []*kube.Type
	unbound         []Unbound
	// unresolved says, in a stable order, why some look-ups and creates cannot work.
	unresolved []error
	// CanRemove is Removes, which is too slow to ask at each write.
	CanRemove bool
}

// Types are those that a name stands for, or why it stands for none.
type Types struct {
	All []*kube.Type
	Err error
}

// Timed reports whether the rule's choices rest on the clock.
func (r *Rule) Timed() bool { return r.Reads.Now || r.For > 0 || r.Window != nil }

// All lists the actions and their steps.
func (r *Rule) All() []*Action { return r.all }

// ActionsOn returns the ordinary actions that can run on an object. On one that is being
// deleted, those are the deletes that cut its grace period short and the waits and polls that guard them.
func (r *Rule) ActionsOn(obj kube.Object) []*Action {
	if !obj.Deleting() {
		return r.Actions
	}
	var kept []*Action
	end := 0
	for _, a := range r.Actions {
		if a.Waits || a.Every() > 0 {
			kept = append(kept, a)
		} else if verb.Forces(a.deleteOptions()) && a.Target == "" && obj.GracePeriod() > 0 {
			kept = append(kept, a)
			end = len(kept)
		}
	}
	return kept[:end]
}

// Action is an action or a step with its verb bound.
type Action struct {
	*rules.Action
	rules.Effects
	// Decider is nil for addFinalizer and cleanup.
	Decider verb.Verb
	// Steps are a cleanup's or a notice's.
	Steps []*Action
	// Versioned is set for an apply that reads only the object and the items of Lookups.
	Versioned bool
	Lookups   []string
	// Cascades has those of the removed types whose objects may take something along.
	Cascades map[*kube.Type]Cascade
	removed  []*kube.Type
}

// noteInputs finds out what an apply's manifests are made from.
func (a *Action) noteInputs(apply *rules.Apply, related map[string]*rules.Lookup) {
	reads := apply.Object.Reads()
	for _, e := range []*expr.Expr{a.ForEach, a.When} {
		if e != nil {
			reads.Merge(e.Reads())
		}
	}
	a.Lookups = slices.Sorted(maps.Keys(reads.Related))
	a.Versioned = !reads.Now && !reads.Saved && reads.Namespace == nil && !slices.ContainsFunc(a.Lookups, func(name string) bool { return related[name] == nil })
}

// Name is the verb's.
func (a *Action) Name() string { return a.Verb.Name() }

// Label names the action in messages.
func (a *Action) Label() string { return strings.TrimSpace(a.Name() + " " + a.GivenID) }

// PerItem reports whether the action's when is asked of each item, and not once.
func (a *Action) PerItem() bool { return a.When != nil && a.When.UsesItem() }

// HasStep reports whether an ID is that of one of the action's steps, or of an element of one.
func (a *Action) HasStep(id string) bool {
	return slices.ContainsFunc(a.Steps, func(step *Action) bool { return step.ID == progress.ActionOf(id) })
}

// Is reports whether the action's verb is a V.
func Is[V rules.Verb](a *Action) bool {
	_, is := a.Verb.(V)
	return is
}

// Advisory reports whether it acts once each time it begins to apply, and holds nothing back.
func (a *Action) Advisory() bool { return Is[*rules.Event](a) && !a.Records }

// Calls reports whether it runs in the background.
func (a *Action) Calls() bool { return Is[*rules.HTTP](a) || Is[*rules.Job](a) }

// Every is how often its call is repeated; zero unless it polls.
func (a *Action) Every() time.Duration {
	if call, is := a.Verb.(*rules.HTTP); is {
		return call.Every
	}
	return 0
}

// Saves names the values that its call saves.
func (a *Action) Saves() (names []string) {
	if call, is := a.Verb.(*rules.HTTP); is {
		for _, save := range call.Save {
			names = append(names, save.Name)
		}
	}
	return names
}

// Finalizer is that of an addFinalizer or a cleanup.
func (a *Action) Finalizer() string {
	if cleanup, is := a.Verb.(*rules.Cleanup); is {
		return cleanup.Finalizer
	}
	return a.Verb.(*rules.AddFinalizer).Finalizer
}

// Makes is the type that it creates or applies; nil unless it does, and the type is served.
func (a *Action) Makes() (made *kube.Type) {
	if maker, is := a.Decider.(verb.Maker); is {
		made, _ = maker.Makes() // The action fails with the reason.
	}
	return made
}

// Deletes reports whether it is a delete or a deleteExpired.
func (a *Action) Deletes() bool { return Is[*rules.Delete](a) || Is[*rules.DeleteExpired](a) }

// ChecksCascade reports whether what would go with an object can hold its removal.
func (a *Action) ChecksCascade() bool { return (a.Deletes() || a.Prunes) && !a.CascadeUnchecked }

// Condition is the type of the condition that it speaks for, or nil. A default speaks after all others.
func (a *Action) Condition() (conditionType *expr.Template, isDefault bool) {
	switch v := a.Verb.(type) {
	case *rules.SetCondition:
		return v.Type, v.IfMissing
	case *rules.RemoveCondition:
		return v.Type, false
	}
	return nil, false
}

// deleteOptions are those of a delete or a deleteExpired, and none for any other verb.
func (a *Action) deleteOptions() rules.Delete {
	switch v := a.Verb.(type) {
	case *rules.Delete:
		return *v
	case *rules.DeleteExpired:
		return v.Delete
	}
	return rules.Delete{}
}

// Archive is nil for an action that never stores a copy of what it removes.
func (a *Action) Archive() *rules.Archive {
	if apply, is := a.Verb.(*rules.Apply); is {
		return apply.PruneArchive
	}
	return a.deleteOptions().Archive
}
