package removal

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/children"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/view"
	"github.com/kubetend/tend/rules"
)

// Successor is the apply that follows a replacement, and nil for any other removal.
func (r *Removal) Successor() *change.Apply {
	if r.Change == nil {
		return nil
	}
	op, _ := r.Change.Op.(change.Delete)
	return op.Successor
}

// ofChildren lists an apply's replacements, and then its prunes.
func ofChildren(v *view.View, a *bind.Action, stage Stage) (removals []Removal, err error) {
	if a.Replaces && stage == Selected {
		removals, err = replacements(v, a)
	}
	if !a.Prunes || err != nil {
		return removals, err
	}
	pruned, err := prunes(v, a, stage)
	if err != nil {
		return nil, err
	}
	return append(removals, pruned...), nil
}

// replacements picks from an action's children those that cannot take their new manifest. The server has said
// so, or is going to: a count must not wait until each parent has asked.
func replacements(v *view.View, a *bind.Action) ([]Removal, error) {
	inventory, err := v.Children(a)
	if err != nil || len(inventory) == 0 {
		return nil, err
	}
	made := make(map[kube.Key]children.Child, len(inventory))
	for _, child := range inventory {
		made[child.Key] = child
	}
	steps, err := view.Steps(v, a)
	if err != nil {
		return nil, err
	}
	var removals []Removal
	for _, step := range steps {
		key, err := step.Names()
		if err != nil {
			return nil, err
		}
		child, exists := made[key]
		if !exists {
			continue
		}
		// A manifest that fails is the apply's to report.
		op, mask, err := a.Decider.(*children.Applier).Successor(step.Input(), child.Item)
		if change.Inconclusive(err) {
			return nil, err
		} else if err == nil && (v.Rule.Refusals.Has(v.Key, child.Item, op) || children.SeemsRefused(child.Item, op)) {
			removals = append(removals, replacement(v.Key, child, op, mask))
		}
	}
	return removals, nil
}

func replacement(parent kube.Key, child children.Child, successor change.Apply, mask change.Mask) Removal {
	op := change.Delete{Propagation: replacing(child.Key.Type), Successor: &successor}
	return Removal{
		Item: child.Item, Circumstances: guard.Circumstances{Pruned: true, Adopted: child.Adopted},
		Change: &change.Change{
			Kind: change.KindDelete, Reason: "replaced: " + parent.String() + " changes an immutable field", Key: child.Key, Object: child.Object, Op: op, Mask: mask,
		},
	}
}

// replacing says what becomes of the dependents of a child that is replaced.
func replacing(t *kube.Type) metav1.DeletionPropagation {
	switch _, builtin := rules.FindBuiltin(t.Group, t.Resource); {
	case !builtin || t.Is("apps", "statefulsets"):
		return metav1.DeletePropagationOrphan // They may be claims, and go over to the new one.
	case t.Is("batch", "jobs"):
		return metav1.DeletePropagationForeground // Two runs must not overlap.
	}
	return metav1.DeletePropagationBackground
}
