package plan

import (
	"errors"
	"slices"
	"time"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/progress"
	"github.com/kubetend/tend/engine/internal/removal"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/view"
)

// notices gives, keeps and withdraws those of one rule.
type notices struct {
	*workspace
	calls *calls
	basis *removal.Basis
}

// keep looks ahead, so it also runs while `for` or the window hold the actions back.
func (n notices) keep(actions []*bind.Action, active bool) {
	if n.draft.stopped || !n.withdrawVoid() || !n.rule.Annotation.Notices {
		return
	}
	n.keepForPrunes(actions, active)
	if n.draft.stopped || !n.journal.Matched || n.rule.For > 0 && n.basis.TimerEnd.IsZero() {
		return
	}
	v := n.views.Aside(n.rule, n.draft.Item)
	defer v.Conclude()
	f := removal.Foresee(v, n.given())
	for _, a := range actions {
		if a.Notice == nil || a.Prunes || n.draft.stopped || slices.Contains(f.Unknown, a) {
			continue
		}
		if i := slices.IndexFunc(f.Removals, func(x removal.Removal) bool { return x.Action == a }); i >= 0 && n.possible(&f.Removals[i]) {
			n.keepOne(&f.Removals[i], active)
		} else {
			n.withdraw(a)
		}
	}
}

func (n notices) given() removal.Given {
	given := removal.Given{Answered: func(poll *bind.Action) bool { return slices.Contains(n.calls.answered, poll) }}
	if !n.basis.TimerEnd.IsZero() {
		given.TimerStart = n.basis.TimerEnd.Add(-n.rule.For)
	}
	return given
}

// possible reports whether a removal is going to come. What it would take along is listed once its notice is about to be given.
func (n notices) possible(x *removal.Removal) bool {
	_, stands := n.standing(x)
	near := !stands && !n.opening(x.At).After(n.in.Now.Add(x.Action.Notice.Period))
	if near || len(x.Dependents) > 0 || x.Unlisted != nil {
		return n.listContents(x)
	}
	return x.Possible()
}

// opening is the first instant from t on at which the rule's window lets it act.
func (n notices) opening(t time.Time) time.Time {
	if n.rule.Window == nil || t.IsZero() {
		return t
	}
	if open, next, _ := n.views.View(view.Mode{}).Window(t); !open { // With a window that fails, the rule neither acts nor announces.
		return kube.Later(t, next)
	}
	return t
}

// standing returns the notice that has been given for a removal, unless it is void or the date has moved too far.
func (n notices) standing(x *removal.Removal) (notice state.Notice, stands bool) {
	notice, stands = n.record.Notice(x.Action.ID)
	return notice, stands && !n.opening(x.At).After(notice.Told.Add(x.Action.Notice.Period))
}

// ends returns end for the removals of one action. A prune's record is read once for all its children.
func (n notices) ends(a *bind.Action) func(*removal.Removal) time.Time {
	if !a.Prunes {
		return n.end
	}
	stored := n.record.PruneNotices(a.ID)
	return func(x *removal.Removal) time.Time { return pruneNotices{n, a}.end(stored, x) }
}

// end is when the notice of a removal has run; zero if none stands.
func (n notices) end(x *removal.Removal) time.Time {
	if notice, stands := n.standing(x); stands {
		return noticeEnd(x.Action, notice)
	}
	return time.Time{}
}

// noticeEnd is the time that people were told, or else the end of a period that has been made longer since.
func noticeEnd(a *bind.Action, notice state.Notice) time.Time {
	return kube.Later(notice.Told, notice.Given.Add(a.Notice.Period))
}

// keepOne sees to the notice of a removal that is going to come.
func (n notices) keepOne(x *removal.Removal, active bool) {
	a, now := x.Action, n.in.Now
	notice, stands := n.standing(x)
	if stands {
		n.show(x, notice)
		return
	}
	deletesAt := n.opening(kube.Later(x.At, now.Add(a.Notice.Period)))
	n.journal.expires(deletesAt)
	start := deletesAt.Add(-a.Notice.Period)
	if (start.After(now) || !notice.Given.IsZero()) && !n.withdraw(a) {
		return
	}
	if start.After(now) {
		n.journal.Trace("notice: is to be given at %s, so not before %s", kube.Timestamp(start), kube.Timestamp(deletesAt))
		n.journal.WakeAt(start)
	} else if n.mayAnnounce(x, active) {
		n.give(x, kube.RoundUp(deletesAt))
	}
}

func (n notices) mayAnnounce(x *removal.Removal, active bool) bool {
	// Only a removal that is due is listed as held, and can be approved.
	made := &change.Change{Key: x.Item.Key, Object: x.Item.Object}
	if active && x.Change != nil && !n.in.Now.Before(x.At) {
		made = x.Change
	}
	made.Rule, made.DryRun = n.rule.Name, n.rule.Dry
	s := n.request(x.Action.ID, made)
	s.NeedsNotice = true
	res := n.program.Guards.MayAnnounce(&s.Request)
	n.journal.guarded(&s.Request)
	n.journal.WakeAt(res.RequeueAt)
	if !res.Done() {
		n.journal.Trace("notice: %v", res)
		n.journal.fail(res.In(x.Action.Name()).Err)
	}
	return res.Done()
}

func (n notices) give(x *removal.Removal, deletesAt time.Time) {
	if n.runSteps(x.Action, view.Mode{DeletesAt: deletesAt}) {
		n.show(x, state.Notice{Given: n.givenAt(), Told: deletesAt})
	}
}

// runSteps reports whether all of a notice's have succeeded.
func (n notices) runSteps(a *bind.Action, mode view.Mode) bool {
	steps := runner{workspace: n.workspace, calls: n.calls, basis: &removal.Basis{}, mode: mode, failed: "NoticeFailed"}
	if _, res := steps.runAll(a.Steps); !res.Done() || n.draft.stopped {
		return false
	}
	steps.runAll(steps.defaults)
	return true
}

func (n notices) givenAt() time.Time {
	return kube.Later(kube.RoundUp(n.in.Now), n.rule.Annotation.ActiveSince)
}

// show stores a notice that has been given, with the time of the removal as it now stands.
func (n notices) show(x *removal.Removal, notice state.Notice) {
	a, now := x.Action, n.in.Now
	end := n.opening(kube.Later(kube.RoundUp(x.At), noticeEnd(a, notice)))
	if next := n.opening(now); next.After(now) {
		end = kube.Later(end, next)
	} else if !notice.DeletesAt.After(now) {
		end = kube.Later(end, notice.DeletesAt)
	}
	n.journal.WakeAt(end)
	n.journal.expires(end)
	n.journal.Trace("notice: given at %s, so not before %s", kube.Timestamp(notice.Given), kube.Timestamp(end))
	if !end.Equal(notice.DeletesAt) {
		notice.DeletesAt = end.UTC()
		n.resetSteps(a)
		n.journal.fail(n.record.StoreNotice(a.ID, notice, a.HasStep).In("notice").Err)
	}
}

// resetSteps makes the steps of a notice run again the next time.
func (n notices) resetSteps(a *bind.Action) {
	n.in.Memory.forget(n.rule.Name, a.HasStep)
	n.calls.decided = append(n.calls.decided, a.Steps...)
}

// withdraw takes back an action's notice, and reports whether none is left.
func (n notices) withdraw(a *bind.Action) bool {
	n.resetSteps(a)
	withdrawn, res := n.record.WithdrawNotice(a.ID, a.HasStep)
	n.journal.fail(res.In("notice").Err)
	if withdrawn && res.Done() {
		n.journal.Trace("notice: withdrawn")
	}
	return res.Done()
}

// withdrawVoid removes the notices that are void, and those of actions that are gone. It reports whether that is done.
func (n notices) withdrawVoid() bool {
	for _, a := range n.rule.Actions {
		if n.record.NoticeVoid(a.ID) && !n.withdraw(a) {
			return false
		}
	}
	res := n.record.KeepNotices(func(id string) bool {
		return slices.ContainsFunc(n.rule.Actions, func(a *bind.Action) bool { return a.ID == progress.ActionOf(id) && a.Notice != nil })
	})
	if n.rule.Annotation.Notices || !errors.Is(res.Err, state.ErrNewer) {
		n.journal.fail(res.In("notice").Err)
	}
	return res.Done()
}
