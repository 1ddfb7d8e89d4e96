package status

import (
	"cmp"
	"slices"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/state"
)

// maxHeldBytes is the room for all lists of held objects. Their approvals must fit in the ConfigMap too.
const maxHeldBytes = 300 << 10

// Held lists what each rule holds until it is approved, with an equal share of the room for each.
func (r *Records[W]) Held(standings []bind.Standing) map[string]state.HeldList {
	halted := slices.DeleteFunc(standings, func(s bind.Standing) bool { return s.Halted == "" && len(r.approvable()[s.Name]) == 0 })
	lists := map[string]state.HeldList{}
	for _, standing := range halted {
		list, objects := standing.Held, r.approvable()[standing.Name]
		list.Count = len(objects)
		room := maxHeldBytes / len(halted)
		for _, held := range objects {
			room -= len(held.Object) + len(held.UID) + len(held.Cause) + len(`{"object":"","uid":""},`)
			if room < 0 {
				break
			}
			list.Objects = append(list.Objects, held)
		}
		lists[standing.Name] = list
	}
	return lists
}

// approvable has, by rule and in order, the objects whose delete waits for an approval.
func (r *Records[W]) approvable() map[string][]state.HeldObject {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.held != nil {
		return r.held
	}
	r.held = map[string][]state.HeldObject{}
	for _, record := range r.detailed {
		for _, verdict := range record.verdicts {
			for _, held := range verdict.Held {
				if held.Approvable {
					r.held[verdict.Rule] = append(r.held[verdict.Rule], state.HeldObject{Object: held.Change.Key.String(), UID: held.Change.Object.UID(), Cause: held.Spared})
				}
			}
		}
	}
	for rule, objects := range r.held {
		slices.SortFunc(objects, func(a, b state.HeldObject) int { return cmp.Compare(a.Object, b.Object) })
		r.held[rule] = slices.Compact(objects)
	}
	return r.held
}
