package removal

import (
	"slices"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/view"
)

// gather reads what bears on a removal besides its object. It goes by the caches, so that a removal which rests on nothing else costs one request.
func gather(v *view.View, r *Removal) (err error) {
	key, program := r.Item.Key, v.Program()
	// A count or a notice must hear of a new mark. Otherwise only the end of a hold matters.
	watch := r.Action.Notice != nil || v.Rule.Limit.HaltAbove != nil
	r.Approved = program.Guards.Ledger.Approved(v.Rule.Guarded.Rule, r.Item.Object.UID(), v.Now)
	r.Unguarded = program.BrokenRuleFor(r.Item)
	// A rollback is noted before the Deployment is due, since its ReplicaSets may be gone by then.
	if key.Type.Is("apps", "deployments") {
		if r.RolledBack, err = rolledBack(v, r); err != nil {
			return err
		}
	}
	if r.Change == nil && !watch {
		return nil
	}
	if key.Namespace != "" && v.Rule.Namespaces.All != nil && r.Action.Deletes() && !r.InCleanup {
		if r.Namespace, err = namespaceOf(v, key, watch); err != nil {
			return err
		}
	}
	if r.Successor() != nil {
		return nil // It takes nothing with it that holds data, and whoever wants the object gets it back.
	}
	if r.Action.ChecksCascade() {
		if err := gatherDependents(v, r); err != nil {
			return err
		}
	}
	if err := followOwners(v, r); err != nil {
		return err
	}
	if !r.Pruned {
		return nil
	}
	if err := CountEdit(v.Source()); err != nil {
		return err
	}
	r.Edited = !r.InCleanup && len(program.Guards.Ledger.HeldByEdit(v.Rule.Name, slices.Values([]string{r.Item.Object.UID()}))) > 0
	return noteWanted(v, r)
}

func namespaceOf(v *view.View, key kube.Key, watch bool) (kube.Item, error) {
	home := kube.Item{Key: kube.Key{Type: v.Rule.Namespaces.All[0], Name: key.Namespace}}
	found, err := v.Peek(index.ByKey(home.Key), watch)
	if len(found) == 0 || guard.Marked(found[0], v.Now) != "" {
		found, err = v.Peek(index.ByKey(home.Key), true)
	}
	switch {
	case len(found) > 0:
		home.Object = found[0]
	case err == nil && v.Source().Live != nil:
		// A new object can reach its cache before its Namespace reaches the other.
		home.Object, err = v.Confirming().Get(home.Key)
	}
	return home, err
}

// gatherDependents finds what goes with the object without naming it as an owner.
func gatherDependents(v *view.View, r *Removal) error {
	if r.Item.Key.Type.HasContents() {
		listing := v.Rule.Answers.Of(v.Item).Listings[r.Item.Object.UID()]
		r.Dependents, r.Unlisted = listing.Marked, listing.Err
		return nil
	}
	bound := kube.Object(r.Item.Object.Map("spec", "claimRef"))
	if !r.Item.Key.Type.Is("", "persistentvolumes") || bound.Text("name") == "" || r.Item.Object.Text("status", "phase") != "Bound" {
		return nil
	}
	query := index.Query{Namespace: bound.Text("namespace"), Name: bound.Text("name")}
	claims, err := dependents(v, query, v.Rule.VolumeClaims, func(claims []kube.Object) bool { return len(claims) > 0 })
	r.Dependents = itemsOf(kube.Claims, claims)
	return err
}

func ownedBy(owner kube.Item) index.Query {
	return index.Query{Namespace: owner.Key.Namespace, Owner: owner.Object.UID()}
}

// dependents answers a query for one type. If they matter, the removal rests on them, and will be confirmed.
func dependents(v *view.View, query index.Query, of bind.Types, matter func([]kube.Object) bool) ([]kube.Object, error) {
	if len(of.All) == 0 {
		return nil, change.General(of.Err)
	}
	query.Type = of.All[0]
	found, err := v.Peek(query, true)
	if err != nil || !matter(found) {
		return nil, err
	}
	return v.Find(query)
}
