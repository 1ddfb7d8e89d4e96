package plan

import (
	"fmt"
	"strings"
	"time"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/removal"
	"github.com/kubetend/tend/engine/internal/view"
	"github.com/kubetend/tend/rules"
)

// remove sends the removals of one action. One that fails or waits does not hold back the others.
func (r *runner) remove(v *view.View, a *bind.Action) change.Attempt {
	if r.draft.stopped {
		return objectChanged
	}
	if a.Target != "" {
		if _, err := r.targets(v, a); err != nil {
			return change.Failure(err)
		}
	}
	removals, err := removal.Of(v, a, r.basis.Grounds)
	var all attempts
	var c *confirmer
	var noticeEnd func(*removal.Removal) time.Time
	if a.Notice != nil {
		noticeEnd = notices{r.workspace, r.calls, r.basis}.ends(a)
	}
	graceEnds := r.noteDropped(a, removals)
	for i := range removals {
		x := &removals[i]
		if x.Possible() && a.Notice == nil {
			r.journal.expires(x.At)
		}
		switch {
		case x.Successor() != nil:
			continue // Only the server's refusal of an apply brings it about.
		case x.Change == nil:
			r.await(x)
			continue
		case x.Spared.Effect == guard.Skips:
			r.journal.skip(a, x.Item.Key, x.Spared.Text)
			continue
		case r.in.Now.Before(graceEnds[x.Item.Key]):
			r.journal.WakeAt(graceEnds[x.Item.Key])
			all.add(change.Waiting(change.Deferred, "another parent may yet want "+x.Item.Key.String()))
			continue
		case c == nil:
			c = &confirmer{workspace: r.workspace, basis: r.basis, view: v}
		}
		r.listContents(x)
		switch res := r.send(x, c, noticeEnd); {
		case x.Spared.Effect == guard.Defers && !r.mode.Cleanup:
			r.journal.skipped = fmt.Sprintf("%s skips %s: %s", a.Label(), x.Item.Key, x.Spared.Text)
		case a.Prunes:
			all.add(res.In("pruning " + x.Item.Key.String()))
		case a.Target != "":
			all.add(res.In(x.Item.Key))
		default:
			return res
		}
	}
	if a.Prunes && err == nil {
		r.releaseEdit(v, a, removals)
	}
	all.add(change.Failure(err))
	return r.overall(a, all)
}

// releaseEdit ends the hold of the rule's last edit on the children that an action yields again, or has pruned.
func (r *runner) releaseEdit(v *view.View, a *bind.Action, removals []removal.Removal) {
	ledger := r.program.Guards.Ledger
	ledger.ReleaseEdit(r.rule.Guarded.Rule, ledger.HeldByEdit(r.rule.Name, func(yield func(string) bool) {
		left := map[kube.Key]bool{}
		for _, x := range removals {
			left[x.Item.Key] = true
		}
		for _, write := range r.draft.Writes {
			left[write.Key] = left[write.Key] && r.rule.Dry
		}
		inventory, _ := v.Children(a) // The removals have come from it.
		for _, child := range inventory {
			if !left[child.Key] && !yield(child.Object.UID()) {
				return
			}
		}
	}))
}

// await is for an object that has not expired yet.
func (r *runner) await(x *removal.Removal) {
	if r.journal.explain {
		r.journal.Trace("%s: deletes at %s", x.Action.Name(), kube.Timestamp(x.Expiry))
	}
	r.journal.WakeAt(x.Expiry)
}

func (r *runner) send(x *removal.Removal, c *confirmer, noticeEnd func(*removal.Removal) time.Time) change.Attempt {
	a, timed := x.Action, bind.Is[*rules.DeleteExpired](x.Action)
	s := r.request(a, a.ID, x.Change)
	s.confirmer, s.removal, s.values = c, x, func() string { return r.values(c.view, a) }
	s.Circumstances, s.Timed, s.Unfinalized = x.Circumstances, timed || r.rule.Timed(), r.awaitFinalizers(x.Item)
	// Whoever has deleted the parent does not wait for a notice of its children, and a replaced one comes back.
	if a.Notice != nil && !x.InCleanup && x.Successor() == nil {
		s.NeedsNotice, s.NoticeEnd = true, noticeEnd(x)
		x.Change.Due = kube.Later(x.Change.Due, s.NoticeEnd)
	}
	res := r.submit(s)
	if x.Heir.Type != nil {
		r.journal.report.Others = append(r.journal.report.Others, x.Heir)
	}
	if (x.Wanted != "" || x.Unguarded != "") && r.in.Live != nil {
		r.journal.WakeAt(r.in.Now.Add(removal.LookAgain))
	}
	if s.Guard == guard.Notice && (timed || a.Prunes) {
		return change.Attempt{} // As before it fell due, the later actions run.
	}
	return res
}

// values explains the conditions that have let a removal through.
func (r *runner) values(v *view.View, a *bind.Action) string {
	var values []string
	if r.rule.When != nil && !r.mode.Cleanup {
		values = append(values, r.basis.Selected.Eval().Explain(r.rule.When))
	}
	if a.When != nil && !a.PerItem() {
		values = append(values, v.Eval().Explain(a.When))
	}
	return strings.Join(values, "; ")
}

// pruneAll deletes the children of every action.
func (r *runner) pruneAll() change.Attempt {
	for _, a := range removal.Pruners(r.rule) {
		if res := r.remove(r.view(), a); !res.Done() {
			r.journal.Trace("%s: %v", a.Name(), res)
			r.fail(a, res)
			return res
		}
	}
	return change.Attempt{}
}

// abandoned returns the children of an object that has stopped matching.
func abandoned(v *view.View) ([]removal.Removal, error) {
	if unmatched, err := v.Unmatched(); !unmatched || !v.Rule.Prunes {
		return nil, err
	}
	f := removal.Foresee(v, removal.Given{})
	return f.Removals, f.Err
}

// confirmer confirms all removals of one action on one live read.
type confirmer struct {
	*workspace
	basis *removal.Basis
	view  *view.View
	made  *removal.Confirmation
}

// confirm checks a removal that rests on other objects, whose caches may be behind.
// What is removed needs no check: the request carries its resourceVersion.
func (c *confirmer) confirm(x *removal.Removal) (confirmation guard.Confirmation) {
	x.Change.Confirmed = c.views.ReadOthers() || c.rule.Keep != nil
	if x.Change.Confirmed && c.in.Live != nil {
		if c.made == nil {
			c.made = new(c.basis.Confirm(c.view, x.Action))
			if c.made.Disqualified && c.rule.For > 0 {
				c.record.VoidTimer()
			}
			if c.made.Done() && (x.Pruned || x.Action.Target != "") {
				c.made.Attempt = c.confirmSubject()
			}
		}
		confirmation = c.made.Of(x)
	}
	if subject := c.program.SubjectAtAnyVersion(x.Item.Key.Type); subject != nil {
		confirmation.Ranked = subject.Ranked
	}
	return confirmation
}

// confirmSubject stands in for the precondition that a change to another object cannot carry:
// that the object on whose account it is made is still as it was.
func (w *workspace) confirmSubject() change.Attempt {
	unchanged, err := w.views.Unchanged()
	if unchanged || err != nil {
		return change.Failure(err)
	}
	w.draft.stopped = true
	return change.Waiting(change.Conflict, "")
}
