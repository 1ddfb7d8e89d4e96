package plan

import (
	"strings"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/children"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/removal"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/view"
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
	// versions has, for each element, that of its child before it was last decided.
	versions []string
	// fresh is set during the reconcile that has last used it.
	fresh bool
}

// labelled reads the children in one query, which hears of a change to any of them.
func labelled(v *view.View, a *bind.Action) ([]kube.Item, error) {
	return a.Decider.(*children.Applier).Labelled(v.Key, v.Program().Namespaces, v.Find)
}

// versionsOf places each child's version. It is false if there is a child that the list does not name.
func (s *siblings) versionsOf(found []kube.Item) ([]string, bool) {
	versions := make([]string, len(s.elements))
	for _, child := range found {
		if place, wanted := s.places[child.Key]; wanted {
			versions[place] = child.Object.ResourceVersion()
		} else if !child.Object.Deleting() {
			return nil, false
		}
	}
	return versions, true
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
	if known == nil || !known.inputs.same(r.inputs) {
		known = r.list()
	}
	if known == nil {
		return all()
	}
	found, err := labelled(r.view, r.action)
	versions, complete := known.versionsOf(found)
	var res change.Attempt
	switch {
	case err != nil || !complete:
		return all()
	case known.versions == nil:
		res = all()
	default:
		res = r.runChanged(known, versions)
	}
	if res.Done() && len(r.journal.report.Problems) == said && r.journal.skipped == "" {
		known.versions = versions
		r.in.Memory.keepSiblings(origin, known)
	}
	return res
}

// list returns nil if the list is not one to remember.
func (r listRun) list() *siblings {
	elements, _ := r.view.Elements(r.action) // The run reports the error.
	if r.inputs.action == nil || len(elements) < manySiblings {
		return nil
	}
	s := &siblings{inputs: r.inputs, elements: elements, places: make(map[kube.Key]int, len(elements))}
	for i, e := range elements {
		s.places[e.Names] = i
	}
	return s
}

func (r listRun) runChanged(known *siblings, versions []string) change.Attempt {
	v, a := r.view, r.action
	var all attempts
	for i, version := range versions {
		if r.draft.stopped {
			return objectChanged
		}
		if version == "" || version != known.versions[i] {
			all.add((&step{view.Step{View: v, Action: a, Item: v.Item, Element: &known.elements[i]}, r.runner}).perform())
		}
	}
	r.basis.Passed = append(r.basis.Passed, removal.Passed{View: v, Action: a, Applied: true, Elements: known.elements})
	return r.replaceRefused(v, a, r.overall(a, all))
}
