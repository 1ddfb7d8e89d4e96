package children

import (
	"maps"
	"sync"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/verb"
)

// Successor returns the apply that a child of the inventory still lacks. It is Replaceable only if the child may go for it.
func (a *Applier) Successor(in verb.Input, child kube.Item) (change.Apply, change.Mask, error) {
	marks, err := a.ownership(in.Subject.Key, child)
	if err != nil {
		return change.Apply{}, nil, err
	}
	mask := a.Mask(in)
	op, err := a.operation(in, child, marks, mask)
	return op, maskWithoutStringData(a.of, mask), err
}

// replaceable is true only after the manifest has changed. Undoing drift never replaces, or a webhook that
// changes what it admits would have the child replaced for ever.
func (a *Applier) replaceable(stored kube.Object, marks marks, digest string) bool {
	if !a.spec.Replace || stored == nil || marks.adopted {
		return false
	}
	record, _ := state.DecodeApplied(stored.Text("metadata", "annotations", marks.annotation())) // ownership has read it.
	return record.Digest != digest
}

// SeemsRefused foretells, without asking the server, that a child cannot take an apply.
func SeemsRefused(child kube.Item, op change.Apply) bool {
	return op.Replaceable && ImmutableChange(child.Key.Type, child.Object, child.Object.Merged(op.Object)) != ""
}

// Refusals has the applies of one rule that the server has refused for an immutable field, by parent.
// The zero value is ready, and safe for concurrent use: haltAbove's count reads it from other workers.
type Refusals struct{ byParent sync.Map }

// refusal has a child's UID and the digest of the apply.
type refusal struct{ uid, digest string }

func (r *Refusals) of(parent kube.Key) map[kube.Key]refusal {
	known, _ := r.byParent.Load(parent)
	refused, _ := known.(map[kube.Key]refusal)
	return refused
}

// Has reports whether the server has refused this apply to this child.
func (r *Refusals) Has(parent kube.Key, child kube.Item, op change.Apply) bool {
	return op.Replaceable && r.of(parent)[child.Key] == refusal{child.Object.UID(), op.Digest}
}

// Note adds the refusals of some changes, each of which is an apply.
func (r *Refusals) Note(parent kube.Key, changes []*change.Change) {
	refused := map[kube.Key]refusal{}
	maps.Copy(refused, r.of(parent))
	for _, c := range changes {
		refused[c.Key] = refusal{c.Object.UID(), c.Op.(change.Apply).Digest}
	}
	r.byParent.Store(parent, refused)
}

// Forget drops those of a parent.
func (r *Refusals) Forget(parent kube.Key) { r.byParent.Delete(parent) }
