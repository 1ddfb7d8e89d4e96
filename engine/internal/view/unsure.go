package view

import (
	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/verb"
)

// MayYield is for an action that cannot say what it yields. It returns what it may yield if the cause can lie
// with another object, and nothing if it lies with the view's own. An empty name or namespace stands for any.
func (v *View) MayYield(a *bind.Action) (keys []kube.Key) {
	if len(v.Rule.Related) == 0 {
		return nil
	}
	// Each part has a view of its own, which shows whether that part has searched.
	selection, condition, naming := v.derive(), v.derive(), v.derive()
	_, unselected := selection.Selects()
	applies, undecided := condition.Applies(a)
	step := Step{View: naming, Action: a, Item: v.Item}
	keys, unnamed := step.allNames()
	alone := func(part *View, err error) bool { return err != nil && (!part.searched || IsUncalled(err)) }
	switch {
	case alone(selection, unselected), alone(condition, undecided), alone(naming, unnamed), !applies && undecided == nil:
		return nil
	case unnamed != nil:
		return []kube.Key{{Type: a.Makes(), Namespace: a.Decider.(verb.Maker).Namespace(step.Input())}}
	}
	return keys
}

// allNames is what the step's action would make, were its when true.
func (s *Step) allNames() (keys []kube.Key, err error) {
	if s.Action.ForEach == nil {
		key, err := s.Names()
		return []kube.Key{key}, err
	}
	elements, err := s.View.list(s.Action)
	for _, e := range elements {
		keys = append(keys, e.Names)
	}
	return keys, err
}
