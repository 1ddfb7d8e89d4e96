package plan

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
)

// children returns the objects that an entry has made for the view's object, and may still prune.
func (w *view) children(a *action) ([]kube.Item, error) {
	of := a.verb.Creates
	if of == nil {
		return nil, change.General(a.verb.Unbound)
	}
	candidates, err := a.verb.Applier.Candidates(w.key)
	if err != nil {
		return nil, err
	}
	queries := []index.Query{{Type: of, Labels: candidates}}
	if scope := w.run.program.config.Namespaces; len(scope) > 0 {
		queries = nil
		for _, namespace := range scope {
			if of.IsNamespace() {
				queries = append(queries, index.Query{Type: of, Name: namespace, Labels: candidates})
			} else {
				queries = append(queries, index.Query{Type: of, Namespace: namespace, Labels: candidates})
			}
		}
	}
	var children []kube.Item
	for _, query := range queries {
		found, err := w.find(query)
		if err != nil {
			return nil, err
		}
		for _, obj := range found {
			if child := (kube.Item{Key: kube.KeyOf(of, obj), Object: obj}); !obj.Deleting() && a.verb.Applier.Made(w.key, child) && !w.orphans(a, obj) {
				children = append(children, child)
			}
		}
	}
	slices.SortFunc(children, func(a, b kube.Item) int { return a.Key.Compare(b.Key) })
	return children, nil
}

// orphans reports whether the view's object was deleted with the wish to keep this dependent.
func (w *view) orphans(a *action, child kube.Object) bool {
	return a.verb.Applier.Owned && w.obj.Deleting() &&
		(w.obj.HasFinalizer(metav1.FinalizerOrphanDependents) || !index.Query{Owner: w.obj.UID()}.Matches(child))
}

// prune deletes an entry's children but for the wanted ones.
func (r *ruleRun) prune(a *action, wanted map[kube.Key]bool, why string) result {
	if r.stopped {
		return hold("the object has changed")
	}
	w := r.view()
	children, err := w.children(a)
	if err != nil {
		return failure(err)
	}
	children = slices.DeleteFunc(children, func(child kube.Item) bool { return wanted[child.Key] || r.sparesFromPruning(a, child) })
	if len(children) == 0 {
		return result{}
	}
	others := r.yieldedByOthers(a)
	var all outcomes
	// All are confirmed on one live read.
	confirmation := &confirmation{}
	for _, child := range children {
		if r.skips(a, child, others[child.Key]) {
			continue
		}
		x := w.actionRun(a, child)
		x.confirmation = confirmation
		all.add(r.write(a.ID, &change.Change{
			Kind: change.KindDelete, Reason: "pruned: " + why, Key: child.Key, Object: child.Object,
			Op: change.Delete{Propagation: metav1.DeletePropagationBackground},
		}, x).in("pruning " + child.Key.String()))
	}
	return r.overall(a, all)
}

// pruneAll deletes the children of every entry, from the last entry to the first.
func (r *ruleRun) pruneAll(why string) result {
	for _, a := range slices.Backward(r.rule.actions) {
		if !a.effects.Prunes {
			continue
		}
		if res := r.prune(a, nil, why); !res.done() {
			r.trace("%s: %v", a.name(), res)
			r.failAction(a, res)
			return res
		}
	}
	return result{}
}

// unmatched reports whether the object fails the rule's match or when. To protect it is to leave its children alone.
func (w *view) unmatched() (bool, error) {
	selected, err := w.selects()
	return !selected && err == nil && guard.Protection(w.run.program.own, &w.run.rule.Match, w.key, w.obj) == "", err
}

func (r *boundRule) prunes() bool {
	return slices.ContainsFunc(r.actions, func(a *action) bool { return a.effects.Prunes })
}

// pruneUnmatched deletes the children of an object that has stopped matching.
func (r *ruleRun) pruneUnmatched() {
	if left, err := r.hasChildrenLeft(r.selected); !left {
		r.fail(r.rule.Name, failure(err).err, "")
		return
	}
	if open, res := r.windowOpen(); open {
		r.pruneAll(r.Key.String() + " no longer matches")
	} else {
		r.fail(r.rule.Name, res.err, "")
	}
}

// hasChildrenLeft reports whether the view's object has stopped matching, and has children to prune.
func (r *ruleRun) hasChildrenLeft(w *view) (bool, error) {
	if !r.rule.prunes() {
		return false, nil
	}
	if unmatched, err := w.unmatched(); !unmatched {
		return false, err
	}
	for _, a := range r.rule.actions {
		if !a.effects.Prunes || a.verb.Creates == nil {
			continue
		}
		children, err := r.view().children(a)
		if err != nil || slices.ContainsFunc(children, func(child kube.Item) bool { return !r.sparesFromPruning(a, child) }) {
			return err == nil, err
		}
	}
	return false, nil
}

// confirmPrune checks, on live reads, that the parent is as it was and does not yield the child.
func (x *actionRun) confirmPrune() result {
	r, c := x.view.run, x.confirmation
	if !c.made {
		c.made = true
		if !r.cleaning {
			c.yielded, c.result = x.yieldAgain()
		}
		if c.done() {
			c.result = r.confirmSubject()
		}
	}
	if !c.done() {
		return c.result
	}
	return agrees(!c.yielded[x.item.Key], nil)
}

func (x *actionRun) yieldAgain() (map[kube.Key]bool, result) {
	r, a := x.view.run, x.action
	cached, _ := r.selected.selects() // An error would have pruned nothing.
	if selected, err := r.selected.confirming().selects(); !selected || !cached {
		return nil, agrees(selected == cached, err)
	}
	for _, premise := range r.premises {
		if res := premise.confirm(); !res.done() {
			return nil, res
		}
	}
	yielded, err := x.view.confirming().yields(a)
	return yielded, failure(err)
}
