package plan

import (
	"slices"
	"strings"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/children"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/removal"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/view"
	"github.com/kubetend/tend/rules"
)

// manySiblings is the length of a list from which remembering it is worth its memory.
const manySiblings = 32

// inputs identify all that an apply's manifests are made from. The zero value equals nothing.
type inputs struct {
	action *bind.Action
	// versions are those of the parent and of the items of look-ups.
	versions string
}

func (i inputs) same(other inputs) bool { return i.action != nil && i == other }

// inputsOf is zero if the manifests also rest on something that has no version, or if decisions are to be shown.
func inputsOf(v *view.View, a *bind.Action) inputs {
	if !a.Versioned || v.Rule.Dry || v.Source().Explain || v.Source().Live == nil {
		return inputs{}
	}
	versions := []string{v.Object.ResourceVersion()}
	for _, name := range a.Lookups {
		items, err := v.Lookup(name)
		if err != nil {
			return inputs{}
		}
		versions = append(versions, name)
		for _, item := range items {
			versions = append(versions, item.Object.UID(), item.Object.ResourceVersion())
		}
	}
	if len(versions) > manySiblings {
		return inputs{a, state.Hash(versions...)}
	}
	return inputs{a, strings.Join(versions, " ")}
}

// siblings is a long list of an apply, with nothing left to do or to say. While its inputs stay the same, only a child that has changed is decided again.
type siblings struct {
	inputs   inputs
	elements []view.Element
	places   map[kube.Key]int
	// changes is complete only while every reconcile subscribes it again.
	changes index.Changes
	// fresh is set during the reconcile that has last used it.
	fresh bool
}

// changed returns the places of the children that have changed, in order. It is false if the list does not name one of them.
func (s *siblings) changed() (places []int, named bool) {
	for key := range s.changes.Take() {
		place, named := s.places[key]
		if !named {
			return nil, false
		}
		places = append(places, place)
	}
	slices.Sort(places)
	return places, true
}

// listRun is one run of an apply with forEach.
type listRun struct {
	*runner
	view   *view.View
	action *bind.Action
}

// run decides the changed children if that will do, and otherwise calls all.
func (r listRun) run(all func() change.Attempt) change.Attempt {
	origin, said := r.origin(r.action.ID), len(r.journal.report.Problems)
	known := r.in.Memory.siblings[origin]
	delete(r.in.Memory.siblings, origin)
	remembered := known != nil && known.inputs.same(r.inputs)
	if !remembered {
		known = r.list()
	}
	if known == nil || r.subscribe(known) != nil {
		return all()
	}
	var res change.Attempt
	if places, named := known.changed(); remembered && named {
		res = r.runSome(known.elements, places)
	} else {
		res = all()
	}
	if res.Done() && len(r.journal.report.Problems) == said && r.journal.skipped == "" {
		// The cache may never show a child that is deleted at once.
		for key := range r.in.Memory.applied {
			if _, named := known.places[key]; named {
				known.changes.Add(key)
			}
		}
		r.in.Memory.keepSiblings(origin, known)
	}
	return res
}

// list returns nil if the list is not one to remember. An adopted child has no label, and a notice ends with no change to any child.
func (r listRun) list() *siblings {
	elements, _ := r.view.Elements(r.action) // The run reports the error.
	if r.inputs.action == nil || len(elements) < manySiblings || r.action.Verb.(*rules.Apply).Adopt || r.action.Notice != nil {
		return nil
	}
	s := &siblings{inputs: r.inputs, elements: elements, places: make(map[kube.Key]int, len(elements))}
	for i, e := range elements {
		s.places[e.Names] = i
	}
	return s
}

// subscribe has all that carries the children's label report its changes.
func (r listRun) subscribe(s *siblings) error {
	_, err := r.action.Decider.(*children.Applier).Labelled(r.view.Key, r.program.Namespaces, func(query index.Query) ([]kube.Object, error) {
		query.Changes = &s.changes
		return r.view.Find(query)
	})
	return err
}

func (r listRun) runSome(elements []view.Element, places []int) change.Attempt {
	v, a := r.view, r.action
	var all attempts
	for _, place := range places {
		if r.draft.stopped {
			return objectChanged
		}
		all.add((&step{view.Step{View: v, Action: a, Item: v.Item, Element: &elements[place]}, r.runner}).perform())
	}
	r.basis.Passed = append(r.basis.Passed, removal.Passed{View: v, Action: a, Applied: true, Elements: elements})
	return r.replaceRefused(v, a, r.overall(a, all))
}
