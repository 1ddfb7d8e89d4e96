package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/removal"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/view"
)

// pruneNotices announces the prunes of one action. The parent keeps the record, and children that fall due together share a notice.
type pruneNotices struct {
	notices
	action *bind.Action
}

func childID(x *removal.Removal) string { return state.ShortUID(x.Item.Object.UID()) }

// keepForPrunes also runs on a parent that has stopped matching, since that loses its children.
func (n notices) keepForPrunes(actions []*bind.Action, active bool) {
	actions = slices.DeleteFunc(slices.Clone(actions), func(a *bind.Action) bool { return !a.Prunes || a.Notice == nil })
	if len(actions) == 0 {
		return
	}
	v := n.views.Aside(n.rule, n.draft.Item)
	defer v.Conclude()
	unmatched, err := v.Unmatched()
	if err != nil {
		return
	}
	var f removal.Forecast
	if unmatched || n.journal.Matched {
		f = removal.Foresee(v, n.given())
	}
	for _, a := range actions {
		if !n.draft.stopped && !slices.Contains(f.Unknown, a) {
			pruneNotices{n, a}.keep(f.Removals, active || unmatched)
		}
	}
}

// covers reports whether a notice is for a removal whose date has not moved too far since.
func (p pruneNotices) covers(notice state.Notice, x *removal.Removal) bool {
	_, named := slices.BinarySearch(notice.Children, childID(x))
	return named && (notice.Given.IsZero() || !p.opening(x.At).After(notice.Told.Add(p.action.Notice.Period)))
}

// end is when the notice of a prune has run; zero if none stands.
func (p pruneNotices) end(stored []state.Notice, x *removal.Removal) time.Time {
	for _, notice := range stored {
		if !notice.Given.IsZero() && p.covers(notice, x) {
			return noticeEnd(p.action, notice)
		}
	}
	return time.Time{}
}

func (p pruneNotices) keep(removals []removal.Removal, active bool) {
	stored := p.record.PruneNotices(p.action.ID)
	// covered has the children of each stored notice that are still to go.
	covered := make([][]*removal.Removal, len(stored))
	var untold []*removal.Removal
	for i := range removals {
		x := &removals[i]
		if x.Action != p.action || x.Successor() != nil {
			continue
		}
		at := slices.IndexFunc(stored, func(notice state.Notice) bool { return p.covers(notice, x) })
		switch start := p.opening(x.At).Add(-p.action.Notice.Period); {
		case at >= 0 && x.Possible():
			covered[at] = append(covered[at], x)
		case start.After(p.in.Now):
			p.journal.WakeAt(start)
		case p.listContents(x):
			untold = append(untold, x)
		}
	}
	var given []state.Notice
	var begun []*removal.Removal
	for i, notice := range stored {
		notice.Children = childIDs(covered[i])
		if notice.Given.IsZero() {
			begun = covered[i]
		} else if len(notice.Children) > 0 {
			given = append(given, notice)
			p.journal.WakeAt(noticeEnd(p.action, notice))
		}
	}
	begun, untold = p.announceable(begun, active), p.announceable(untold, active)
	if len(begun) > 0 {
		var done bool
		if given, done = p.give(given, begun); !done {
			return
		}
	}
	if p.store(given) && len(untold) > 0 {
		p.give(given, untold)
	}
}

func (p pruneNotices) announceable(children []*removal.Removal, active bool) []*removal.Removal {
	return slices.DeleteFunc(children, func(x *removal.Removal) bool { return !p.mayAnnounce(x, active) })
}

func childIDs(children []*removal.Removal) (ids []string) {
	for _, x := range children {
		ids = append(ids, childID(x))
	}
	slices.Sort(ids)
	return ids
}

// store replaces the record, and reports whether that is done.
func (p pruneNotices) store(all []state.Notice) bool {
	res := p.record.StorePruneNotices(p.action.ID, all, p.action.HasStep)
	p.journal.fail(res.In("notice").Err)
	if len(all) == 0 || !all[len(all)-1].Given.IsZero() {
		p.resetSteps(p.action)
	}
	return res.Done() && !p.draft.stopped
}

// give stores which children the steps are about before they run, or a child that falls due meanwhile would count as announced.
func (p pruneNotices) give(given []state.Notice, children []*removal.Removal) (_ []state.Notice, done bool) {
	notice := state.Notice{Children: childIDs(children)}
	if !p.store(append(slices.Clip(given), notice)) {
		return given, false
	}
	deletesAt := p.in.Now.Add(p.action.Notice.Period)
	var names []string
	for _, x := range children {
		deletesAt = kube.Later(deletesAt, x.At)
		names = append(names, strings.TrimPrefix(x.Item.Key.Namespace+"/"+x.Item.Key.Name, "/"))
	}
	notice.Told = kube.RoundUp(p.opening(deletesAt)).UTC()
	if !p.runSteps(p.action, view.Mode{DeletesAt: notice.Told, Pruned: &names}) {
		return given, false
	}
	notice.Given = p.givenAt().UTC()
	given = append(given, notice)
	p.journal.WakeAt(noticeEnd(p.action, notice))
	p.journal.Trace("notice: given for %s, so not before %s", strings.Join(names, ", "), kube.Timestamp(noticeEnd(p.action, notice)))
	return given, p.store(given)
}
