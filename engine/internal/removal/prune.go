package removal

import (
	"maps"
	"slices"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/children"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/view"
)

// prunes picks from an action's children those that it no longer yields.
func prunes(v *view.View, a *bind.Action, stage Stage) ([]Removal, error) {
	inventory, err := v.Children(a)
	if err != nil || len(inventory) == 0 {
		return nil, err
	}
	var wanted map[kube.Key]bool
	if stage == Selected {
		if wanted, err = yields(v, a); err != nil {
			return nil, err
		}
	}
	inventory = slices.DeleteFunc(inventory, func(child children.Child) bool { return wanted[child.Key] })
	if len(inventory) == 0 {
		return nil, nil
	}
	reason := "pruned: " + whyPruned(v.Key.String(), a, stage, wanted)
	removals := make([]Removal, len(inventory))
	for i, child := range inventory {
		removals[i] = Removal{
			Item: child.Item, Circumstances: guard.Circumstances{Pruned: true, Adopted: child.Adopted},
			Change: &change.Change{
				Kind: change.KindDelete, Reason: reason, Key: child.Key, Object: child.Object, Op: change.Delete{Propagation: propagation(v, a, child.Key.Type, stage)},
			},
		}
	}
	return removals, nil
}

func whyPruned(parent string, a *bind.Action, stage Stage, wanted map[kube.Key]bool) string {
	switch {
	case stage == Cleanup:
		return "cleanup of " + parent
	case stage == Unmatched:
		return parent + " no longer matches"
	case wanted == nil:
		return "the entry's when is false for " + parent
	case a.ForEach != nil:
		return "forEach of " + parent + " no longer yields it"
	}
	return parent + " now wants " + slices.Collect(maps.Keys(wanted))[0].String()
}

// yields returns the objects that an apply wants for the view's object, or nil if its when is false.
func yields(v *view.View, a *bind.Action) (map[kube.Key]bool, error) {
	if applies, err := v.Applies(a); !applies {
		return nil, err
	}
	if a.ForEach == nil {
		key, err := (&view.Step{View: v, Action: a, Item: v.Item}).Names()
		return map[kube.Key]bool{key: true}, err
	}
	elements, err := v.Elements(a)
	names := make(map[kube.Key]bool, len(elements))
	for _, e := range elements {
		names[e.Names] = true
	}
	return names, err
}

// Pruners lists a rule's actions that prune, from the last to the first. All children go in that order.
func Pruners(rule *bind.Rule) (actions []*bind.Action) {
	for _, a := range slices.Backward(rule.Actions) {
		if a.Prunes {
			actions = append(actions, a)
		}
	}
	return actions
}
