package plan

import (
	"slices"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/children"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/removal"
	"github.com/kubetend/tend/engine/internal/view"
)

// refusedApply is one that only a new child can take.
type refusedApply struct {
	step view.Step
	*change.Change
}

// knownRefused reports whether an apply need not be sent to learn that. A dry rule cannot ask.
func (w *workspace) knownRefused(made *change.Change) bool {
	child, op := kube.Item{Key: made.Key, Object: made.Object}, made.Op.(change.Apply)
	return w.rule.Refusals.Has(w.in.Key, child, op) || w.rule.Dry && children.SeemsRefused(child, op)
}

// replaceRefused is given the result of an action's applies, and adds that of the replacements which they need.
func (r *runner) replaceRefused(v *view.View, a *bind.Action, applied change.Attempt) change.Attempt {
	refused := r.refused
	if refused == nil {
		return applied
	}
	defer func() { r.refused = nil }()
	return replacer{r, a, refused}.run(v, applied)
}

// replacer deletes the children that have refused one action's applies, and makes them again.
type replacer struct {
	*runner
	action  *bind.Action
	refused []refusedApply
}

func (r replacer) run(v *view.View, applied change.Attempt) change.Attempt {
	if r.draft.stopped {
		return objectChanged
	}
	r.count()
	removals, err := removal.Of(v, r.action, r.basis.Grounds)
	var all attempts
	all.add(applied)
	all.add(change.Failure(err))
	c := &confirmer{workspace: r.workspace, basis: r.basis, view: v}
	for _, apply := range r.refused {
		res, replaced := hold("until "+apply.Key.String()+" can be replaced: the cache does not show all of this entry's marks on it"), false
		if i := slices.IndexFunc(removals, func(x removal.Removal) bool { return x.Item.Key == apply.Key && x.Successor() != nil }); i >= 0 {
			res, replaced = r.replace(&removals[i], c, apply.step)
		}
		if !replaced {
			r.views.Family.NoteOutdated(apply.Key)
		}
		if err == nil {
			all.add(res)
		}
	}
	return r.overall(r.action, all)
}

// count has haltAbove count the refusals that are new.
func (r replacer) count() {
	var fresh []*change.Change
	for _, apply := range r.refused {
		if !r.knownRefused(apply.Change) {
			fresh = append(fresh, apply.Change)
		}
	}
	if len(fresh) > 0 {
		r.rule.Refusals.Note(r.in.Key, fresh)
		r.program.Invalidate(r.in.Key)
		r.rank()
	}
}

func (r replacer) replace(x *removal.Removal, c *confirmer, again view.Step) (res change.Attempt, replaced bool) {
	if x.Spared.Effect == guard.Skips {
		r.journal.skip(r.action, x.Item.Key, x.Spared.Text)
		return res, false
	}
	res = r.send(x, c, nil)
	if !res.Done() || r.rule.Dry {
		return res.In("replacing " + x.Item.Key.String()), false
	}
	if r.in.Live != nil {
		r.in.Memory.applied.note(x.Change, res.Object)
	}
	again.View = r.view()
	again.Item = again.View.Item
	return (&step{Step: again, runner: r.runner}).perform(), true
}
