package plan

import (
	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/progress"
	"github.com/kubetend/tend/engine/internal/removal"
	"github.com/kubetend/tend/engine/internal/view"
	"github.com/kubetend/tend/rules"
)

// ruleRun takes one rule through the phases of a reconcile.
type ruleRun struct {
	workspace
	subject    *bind.Subject
	sender     sender
	finalizers finalizers
	selection  selection
	calls      calls
	actions    runner
	// releases wait until all other rules have had their say.
	releases []release
}

// begin wires the run up. It must not be copied afterwards.
func (r *ruleRun) begin(c *reconcile, rule *bind.Rule) {
	w := &r.workspace
	r.subject, w.in, w.program, w.rule, w.draft = c.subject, &c.Input, c.program, rule, &c.draft
	if rule.Dry && !c.program.DryRun {
		w.draft = new(c.draft.fork())
	}
	r.sender = c.sender(w.draft)
	r.sender.dry = rule.Dry
	w.writer, w.journal = r.sender.writer(), journal{report: &c.report, rule: rule, explain: c.Explain}
	w.views = view.Source{
		Readers: &c.Readers, Context: c.ctx, Program: c.program, Rule: rule, Now: c.Now, Overlay: &w.draft.Overlay, Journal: &w.journal, Explain: c.Explain,
	}
	w.views.Family.Recent = w
	w.record = progress.Record{Annotation: &rule.Annotation, Subject: w, Store: &c.subject.Annotations, Memory: &c.Memory.progress, Sign: c.sign()}
	if rule.Dry {
		w.record.Store = progress.InMemory(w.rank)
	}
	r.finalizers.workspace, r.selection.workspace, r.calls.workspace = w, w, w
	r.actions = runner{workspace: w, calls: &r.calls, basis: &r.selection.basis}
}

func (r *ruleRun) keepFinalizers() { r.finalizers.keep() }

// noteBreak stops the timer of an object that does not qualify, where the rule may do nothing else.
func (r *ruleRun) noteBreak() {
	if (r.rule.For > 0 || r.rule.Annotation.Notices) && !r.draft.Object.Deleting() {
		r.selection.qualifies(view.Mode{})
	}
}

// act runs the rule's cleanups and its ordinary actions.
func (r *ruleRun) act() {
	r.journal.fail(r.record.TakeOver().Err)
	if r.rule.Prunes {
		_ = removal.CountEdit(&r.views) // A prune asks again, and fails with the reason.
	}
	if r.draft.stopped {
		return
	}
	actions, condition := r.rule.ActionsOn(r.draft.Object), reporter{&r.actions}
	if r.draft.Object.Deleting() {
		r.cleanUp()
		condition.report(nil, change.Attempt{})
		if len(actions) == 0 || r.draft.stopped {
			if r.journal.Step == "" {
				r.journal.Trace("being deleted: only cleanups and forced deletes apply")
			}
			return
		}
	}
	if r.finalizers.undecided || r.rule.Lingers() {
		r.noteBreak()
		r.actions.reserveConditions(actions)
		return
	}
	active, res := r.selection.active(len(actions) > 0)
	selected := r.selection.basis.Selected
	switch {
	case !res.Done():
		r.journal.Trace("undecided: %v", res)
		r.journal.fail(res.Err)
		r.actions.reserveConditions(actions)
		condition.reportUndecided(selected, res)
	case active:
		at, res := r.actions.runAll(actions)
		condition.report(actions[at:], res)
	case !r.draft.Object.Deleting():
		waits, res := r.awaitsRepair(selected)
		if !waits {
			res = r.actions.lapse(actions...)
		}
		r.journal.fail(res.Err)
		r.pruneUnmatched()
		condition.withdraw(selected)
		condition.keepStatus(r.journal.Matched)
		r.calls.noneWanted = !r.journal.Matched
	}
	if r.rule.Annotation.Used {
		notices{&r.workspace, &r.calls, &r.selection.basis}.keep(actions, active)
	}
}

// pruneUnmatched deletes the children of an object that has stopped matching.
func (r *ruleRun) pruneUnmatched() {
	if !r.rule.Prunes {
		return
	}
	left, err := abandoned(r.selection.basis.Selected)
	open, res := false, change.Failure(err)
	if len(left) > 0 && err == nil {
		open, res = r.selection.windowOpen()
	}
	r.journal.fail(res.Err)
	if open {
		r.selection.basis.Stage = removal.Unmatched
		r.actions.pruneAll()
	}
}

// cleanUp runs the cleanups whose finalizer is on the object, which is being deleted.
func (r *ruleRun) cleanUp() {
	for _, a := range r.rule.Cleanups {
		if r.draft.stopped || !r.draft.Object.HasFinalizer(a.Finalizer()) || r.rule.Lingers() && a.Verb.(*rules.Cleanup).Adopted {
			continue
		}
		if r.rule.Dry && !r.program.DryRun && !a.Verb.(*rules.Cleanup).Adopted {
			r.journal.stuck("the rule has dryRun: true, so " + a.Finalizer() + " blocks this deletion")
		}
		if !r.draft.Object.Ignored() && !r.waitsByCache(a) {
			r.releases = append(r.releases, newCleanup(&r.workspace, &r.calls, a).run()...)
		}
	}
}

// finish runs what had to wait for all other rules.
func (r *ruleRun) finish() {
	r.actions.runAll(r.actions.defaults)
	for _, release := range r.releases {
		r.finalizers.release(release)
	}
	r.actions.defaults, r.releases = nil, nil
}

func (r *ruleRun) conclude() {
	r.calls.conclude()
	r.views.Conclude()
	r.leaveLines()
	r.journal.conclude()
}

// forget is all that is done for an object which is gone.
func (r *ruleRun) forget() {
	r.leaveLines()
	r.rule.Answers.Forget(r.in.Key)
	r.rule.Refusals.Forget(r.in.Key)
}

// leaveLines gives up the turns that the object no longer waits for.
func (r *ruleRun) leaveLines() {
	r.journal.report.Others = append(r.journal.report.Others, r.rule.Guarded.Limiter.Leave(r.in.Key)...)
}
