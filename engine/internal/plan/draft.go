package plan

import (
	"slices"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/view"
)

// draft is where a reconcile stands after its changes so far.
type draft struct {
	view.Overlay
	// stopped is set once the object is deleted or turns out to be stale.
	stopped bool
	// undecided is set if some rule could not tell whether it wants its finalizer on the object.
	undecided bool
	// claimed has the conditions that an earlier action has spoken for.
	claimed []conditionKey
	// needed has the finalizers that some cleanup still needs.
	needed []string
}

type conditionKey struct {
	of   kube.Key
	name string
}

// fork returns a draft that can change without a trace in this one.
func (d *draft) fork() draft {
	return draft{view.Overlay{Item: d.Item, Writes: slices.Clip(d.Writes)}, d.stopped, d.undecided, slices.Clip(d.claimed), slices.Clip(d.needed)}
}

// absorb lets the rest of the reconcile see what has become of a change.
func (d *draft) absorb(made *change.Change, res change.Attempt) {
	own, effects := made.Key == d.Key, made.Op.Effects()
	switch {
	case res.Status == change.Conflict:
		d.stopped = d.stopped || own
	case res.Status == change.Gone, res.Done() && effects.Stores:
		d.Writes = append(d.Writes, view.Write{Key: made.Key, Before: made.Object, After: res.Object})
		if own && res.Object != nil {
			d.Object = res.Object
		}
		d.stopped = d.stopped || own && (res.Object == nil || effects.Destroys)
	}
}

// wrote reports whether obj is the result of this reconcile's own change, which no cache can have yet.
func (d *draft) wrote(obj kube.Object) bool {
	return slices.ContainsFunc(d.Writes, func(w view.Write) bool {
		return w.After.UID() == obj.UID() && w.After.ResourceVersion() == obj.ResourceVersion()
	})
}

// Claim implements verb.Reconcile.
func (d *draft) Claim(of kube.Key, conditionType string) bool {
	key := conditionKey{of, conditionType}
	if slices.Contains(d.claimed, key) {
		return false
	}
	d.claimed = append(d.claimed, key)
	return true
}

func (d *draft) patch(kind change.Kind, reason string, patch kube.Object) *change.Change {
	return &change.Change{Kind: kind, Reason: reason, Key: d.Key, Object: d.Object, Op: change.MergePatch{Patch: patch}}
}

func (d *draft) annotate(annotations map[string]any, reason string) *change.Change {
	return d.patch(change.KindBookkeeping, reason, kube.Nest(annotations, "metadata", "annotations"))
}

func (d *draft) removeFinalizer(finalizer, reason string) *change.Change {
	return d.patch(change.KindRemoveFinalizer, finalizer+": "+reason, kube.Nest(d.Object.FinalizersWithout(finalizer), "metadata", "finalizers"))
}

// objectChanged holds back what follows once the draft has stopped.
var objectChanged = hold("the object has changed")

func hold(reason string) change.Attempt { return change.Waiting(change.Held, reason) }
