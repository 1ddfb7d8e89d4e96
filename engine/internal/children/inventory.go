package children

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
)

// Child is an object that an action has made for a parent, and so may prune.
type Child struct {
	kube.Item
	// Adopted says, of one that another parent has adopted, why it must stay.
	Adopted string
}

// Inventory lists the action's children of a parent, in order. It leaves out those that are being deleted.
func (a *Applier) Inventory(parent kube.Item, scope kube.Scope, find func(index.Query) ([]kube.Object, error)) ([]Child, error) {
	return a.list(parent, scope, find, false)
}

// Leaving lists those that are being deleted.
func (a *Applier) Leaving(parent kube.Item, scope kube.Scope, find func(index.Query) ([]kube.Object, error)) ([]Child, error) {
	return a.list(parent, scope, find, true)
}

// Labelled returns, in no order, all that carries the label of the action's children of a parent. That proves nothing.
func (a *Applier) Labelled(parent kube.Key, scope kube.Scope, find func(index.Query) ([]kube.Object, error)) (items []kube.Item, err error) {
	of, err := a.Makes()
	if err != nil {
		return nil, change.General(err)
	}
	candidates, err := a.candidates(parent)
	if err != nil {
		return nil, err
	}
	if len(scope) == 0 {
		scope = kube.Scope{""}
	}
	for _, namespace := range scope {
		query := index.Query{Type: of, Namespace: namespace, Labels: candidates}
		if of.IsNamespace() {
			query.Namespace, query.Name = "", namespace
		}
		found, err := find(query)
		if err != nil {
			return nil, err
		}
		items = slices.Grow(items, len(found))
		for _, obj := range found {
			items = append(items, kube.Item{Key: kube.KeyOf(of, obj), Object: obj})
		}
	}
	return items, nil
}

func (a *Applier) list(parent kube.Item, scope kube.Scope, find func(index.Query) ([]kube.Object, error), deleting bool) ([]Child, error) {
	labelled, err := a.Labelled(parent.Key, scope, find)
	if err != nil {
		return nil, err
	}
	var children []Child
	for _, child := range labelled {
		if child.Object.Deleting() == deleting && a.made(parent.Key, child) && !a.orphaned(parent.Object, child.Object) {
			children = append(children, Child{child, a.adopted(parent.Key, child)})
		}
	}
	slices.SortFunc(children, func(a, b Child) int { return a.Key.Compare(b.Key) })
	return children, nil
}

// orphaned reports whether the parent was deleted with the wish to keep this dependent.
func (a *Applier) orphaned(parent, child kube.Object) bool {
	return a.spec.Owned && parent.Deleting() && (parent.HasFinalizer(metav1.FinalizerOrphanDependents) || !index.Query{Owner: parent.UID()}.Matches(child))
}
