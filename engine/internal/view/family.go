package view

import (
	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/expr"
)

// Recent knows the results of a parent's writes that a cache may not show yet.
type Recent interface {
	// Latest returns such a result in place of what it has superseded.
	Latest(key kube.Key, cached kube.Object) kube.Object
}

// Family is children.ID for the views of one Source, and what they have found of those children.
type Family struct {
	Recent Recent
	// Failure is about the first child that ready() has found to have failed.
	Failure string

	// keys has each child that was read, by UID.
	keys map[string]kube.Key
	// outdated has the children that are not as their entry wants them.
	outdated map[kube.Key]bool
}

// NoteOutdated keeps a child from being ready, since it is not the one that the parent now asks for.
func (f *Family) NoteOutdated(child kube.Key) {
	if f.outdated == nil {
		f.outdated = map[kube.Key]bool{}
	}
	f.outdated[child] = true
}

// of returns all the objects that an entry yields, or waits: a part of them would pass for the whole.
func (f *Family) of(v *View, a *bind.Action) ([]kube.Item, error) {
	steps, err := Steps(v, a)
	if err != nil {
		return nil, err
	}
	if len(steps) == 0 && a.ForEach == nil {
		return nil, expr.NotYetError{What: expr.ChildLookup(a.GivenID)}
	}
	if f.keys == nil {
		f.keys = map[string]kube.Key{}
	}
	items := make([]kube.Item, len(steps))
	for i, step := range steps {
		key, err := step.Names()
		if err != nil {
			return nil, err
		}
		obj, err := v.Get(key)
		if err != nil {
			return nil, err
		}
		if f.Recent != nil && !v.aside && !v.Mode.Live {
			obj = f.Recent.Latest(key, obj)
		}
		// What a dry run would have made has no UID.
		if obj.UID() == "" {
			return nil, expr.NotYetError{What: key.String()}
		}
		items[i], f.keys[obj.UID()] = kube.Item{Key: key, Object: obj}, key
	}
	return items, nil
}

// judge is expr.Inputs.Judge for a view that leaves a trace.
func (f *Family) judge(object map[string]any, found expr.Readiness) expr.Readiness {
	switch key, isChild := f.keys[kube.Object(object).UID()]; {
	case f.outdated[key]:
		return expr.Readiness{}
	case isChild && found.Failure != "" && f.Failure == "":
		f.Failure = key.String() + " " + found.Failure
	}
	return found
}
