package view

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/children"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/verb"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

const maxElements = 10_000

// actionFacts spare evaluating an action once to run it and again to see what it removes.
type actionFacts struct {
	action  *bind.Action
	applies bool
	err     error
	// listed is set once elements and listErr are known.
	listed   bool
	elements []Element
	listErr  error
}

// Element is one run of an action with forEach.
type Element struct {
	// ID tells it from the action's other elements, also once the list has changed. It starts with the action's ID.
	ID    string
	Place int
	Value any
	// Names is the object that it creates or applies, if it does.
	Names kube.Key
}

// Applies evaluates an action's when, unless that is asked of each item.
func (v *View) Applies(a *bind.Action) (bool, error) {
	if v.last.action != a {
		facts := actionFacts{action: a, applies: true}
		if a.When != nil && !a.PerItem() {
			facts.applies, facts.err = v.Test(a.Name()+" when", a.When)
		}
		v.last = facts
	}
	return v.last.applies, v.last.err
}

// Items returns what an action acts on: the object, or those items of its target that pass its when.
func (v *View) Items(a *bind.Action) ([]kube.Item, error) {
	if a.Target == "" {
		return []kube.Item{v.Item}, nil
	}
	items, err := v.Lookup(a.Target)
	if target := v.Rule.Related[a.Target]; a.DeletesAllOf(target) && target.NamesNamespace() {
		// Only the cluster knows the scope of a custom type.
		if i := slices.IndexFunc(items, func(item kube.Item) bool { return !item.Key.Type.Namespaced }); i >= 0 {
			return nil, change.General(rules.UnnarrowedTarget(a.Target, items[i].Key.Type.String()))
		}
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("related.%s: %w", a.Target, err)
	case a.PerItem():
		return filter(v.Eval(), items, a.When)
	}
	return items, nil
}

// Elements returns those of an action's list that pass its when.
func (v *View) Elements(a *bind.Action) ([]Element, error) {
	if applies, err := v.Applies(a); !applies {
		return nil, err
	}
	if !v.last.listed {
		// Reading a child asks about another action meanwhile.
		facts := v.last
		facts.elements, facts.listErr = v.list(a)
		facts.listed = true
		v.last = facts
	}
	return v.last.elements, v.last.listErr
}

func (v *View) list(a *bind.Action) ([]Element, error) {
	values, err := v.Eval().Items(a.ForEach)
	if err != nil {
		return nil, err
	}
	if len(values) > maxElements {
		return nil, fmt.Errorf("forEach gives %d elements, and the limit is %d", len(values), maxElements)
	}
	var elements []Element
	places := map[string]int{}
	for i, value := range values {
		e := Element{Place: i + 1, Value: value}
		applies, err := (&Step{View: v, Action: a, Item: v.Item, Element: &e}).identify()
		if err != nil {
			return nil, fmt.Errorf("element %d: %w", e.Place, err)
		}
		switch first, repeated := places[e.ID]; {
		case applies && repeated && e.Names.Type != nil:
			return nil, fmt.Errorf("elements %d and %d of forEach both name %s", first, e.Place, e.Names)
		case applies && !repeated:
			places[e.ID], elements = e.Place, append(elements, e)
		}
	}
	return elements, nil
}

// Children is the inventory of an apply. A confirmation need not read it again: each prune carries its child's version.
func (v *View) Children(a *bind.Action) ([]children.Child, error) {
	return a.Decider.(*children.Applier).Inventory(v.Item, v.Program().Namespaces, cmp.Or(v.confirms, v).Find)
}

// Step is one action on one item or element.
type Step struct {
	View   *View
	Action *bind.Action
	Item   kube.Item
	// Element is set under forEach.
	Element *Element
}

// Steps are those of an action without a target: one for each element, or else one, and none if its when is false.
func Steps(v *View, a *bind.Action) ([]Step, error) {
	if applies, err := v.Applies(a); !applies {
		return nil, err
	}
	if a.ForEach == nil {
		return []Step{{View: v, Action: a, Item: v.Item}}, nil
	}
	elements, err := v.Elements(a)
	steps := make([]Step, len(elements))
	for i := range elements {
		steps[i] = Step{View: v, Action: a, Item: v.Item, Element: &elements[i]}
	}
	return steps, err
}

// ID is what is remembered of the step goes by.
func (s *Step) ID() string {
	if s.Element != nil {
		return s.Element.ID
	}
	return s.Action.ID
}

// Input is what the verb needs, but for what only a reconcile can give.
func (s *Step) Input() verb.Input {
	in := verb.Input{Env: s, Now: s.View.Now, Subject: s.View.Item, Item: s.Item}
	if s.Action.Target != "" {
		in.Element = s.Item.Object
	}
	return in
}

// Names is the object that the step creates or applies.
func (s *Step) Names() (kube.Key, error) {
	if s.Element != nil && s.Element.Names.Type != nil {
		return s.Element.Names, nil
	}
	return s.Action.Decider.(verb.Maker).Names(s.Input())
}

// identify fills in the element's ID and Names, if the action applies to it.
func (s *Step) identify() (applies bool, err error) {
	a, e := s.Action, s.Element
	if a.PerItem() {
		if applies, err := s.Eval().Bool(a.When, nil); !applies {
			return false, err
		}
	}
	var identity any = e.Place
	fields, _ := e.Value.(map[string]any)
	_, makes := a.Decider.(verb.Maker)
	switch uid := kube.Object(fields).UID(); {
	case makes:
		e.Names, err = s.Names()
		identity = []string{e.Names.Namespace, e.Names.Name}
	case uid != "":
		identity = uid
	case a.Records || a.Advisory():
		identity = e.Value
	}
	// The UID is a salt: the element may come from a Secret.
	e.ID = a.ID + "." + state.HashJSON(s.View.Object.UID(), identity)[:12]
	return true, err
}

// Eval implements verb.Env.
func (s *Step) Eval() *expr.Eval {
	if s.Element != nil {
		return s.View.Eval().WithItem(s.Element.Value)
	}
	return s.View.Eval()
}

// Test implements verb.Env.
func (s *Step) Test(label string, condition *expr.Expr) (bool, error) {
	if s.Element != nil {
		return s.Eval().Bool(condition, nil)
	}
	return s.View.Test(label, condition)
}

// Trace implements verb.Env.
func (s *Step) Trace(format string, args ...any) {
	if s.View.explaining() {
		s.View.source.Journal.Trace(format, args...)
	}
}

// Warn implements verb.Env.
func (s *Step) Warn(message string) { s.View.source.Journal.Warn(message) }
