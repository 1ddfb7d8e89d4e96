package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/progress"
	"github.com/kubetend/tend/engine/internal/rank"
	"github.com/kubetend/tend/engine/internal/removal"
	"github.com/kubetend/tend/engine/internal/view"
)

// workspace is what the phases of one rule read from, write to and report in.
type workspace struct {
	in      *Input
	program *bind.Program
	rule    *bind.Rule
	draft   *draft
	views   view.Source
	record  progress.Record
	writer  writer
	journal journal
	// uncounted says why the rule's ranking cannot be relied on.
	uncounted error
}

func (w *workspace) origin(id string) guard.Origin { return guard.Origin{Rule: w.rule.Name, ID: id} }

// request prepares a change of this rule for the guards.
func (w *workspace) request(id string, c *change.Change) *submission {
	return &submission{Request: guard.Request{
		Change: c, Origin: w.origin(id), Rule: &w.rule.Guarded, Now: w.in.Now,
		ClockDoubt: w.in.ClockDoubt, Uncounted: w.uncounted, AfterWrites: len(w.draft.Writes) > 0,
	}}
}

// write submits a change that the planner makes on the rule's behalf.
func (w *workspace) write(id string, c *change.Change) change.Attempt {
	return w.submit(w.request(id, c))
}

func (w *workspace) submit(s *submission) change.Attempt {
	res := w.writer.submit(s)
	w.journal.guarded(&s.Request)
	switch {
	case res.Done() && s.Kind != change.KindBookkeeping && w.journal.explain:
		w.journal.Trace("%s %s: %s", s.Kind, s.Key, s.Reason)
	case res.Status == change.Unconfirmed || s.Spared.Effect == guard.Warns || s.Spared.Effect == guard.Defers:
		w.journal.report.add(Problem{Rule: w.rule.Name, Message: fmt.Sprintf("not deleting %s yet: %v", s.Key, res), Warning: true, EventReason: w.journal.event(s.Spared.Event)})
	case res.Status == change.Blocked:
		w.journal.Warn(fmt.Sprintf("not evicting %s yet: %v", s.Key, res))
	}
	return res
}

// Latest implements view.Recent.
func (w *workspace) Latest(key kube.Key, cached kube.Object) kube.Object {
	obj, until := w.in.Memory.applied.over(key, cached, w.in.Now)
	w.journal.WakeAt(until)
	return obj
}

// Item implements progress.Subject.
func (w *workspace) Item() kube.Item { return w.draft.Item }

// Annotate implements progress.Subject.
func (w *workspace) Annotate(annotations map[string]any, reason string) change.Attempt {
	res := w.write("progress", w.draft.annotate(annotations, reason))
	if res.Done() && w.draft.stopped {
		return hold("the object is gone")
	}
	return res
}

// rank brings the rule's ranking up to date, and asks for a reconcile of those whose standing has changed.
func (w *workspace) rank() {
	if w.rule.Dry && w.rule.For > 0 {
		w.record.ShareDryTimer()
	}
	if w.rule.Ranking == nil {
		return
	}
	unread, err := w.rule.ListSubjects(w.views.Context, w.in.Unwatched, w.in.Key.Type)
	w.uncounted = cmp.Or(err, w.uncounted)
	wake, ok := w.rule.Ranking.Refresh(w.in.Key, w.in.Now, unread, w.assess)
	slices.SortFunc(wake, kube.Key.Compare)
	var tripped []kube.Key
	if !ok {
		w.uncounted = change.ErrPending
	} else if w.uncounted == nil {
		_, tripped = w.program.Guards.Judge(&w.rule.Guarded, w.in.Now)
	}
	w.journal.report.Others = slices.Concat(w.journal.report.Others, slices.Compact(wake), tripped)
}

// assess works out the standing of an object as the cache has it. It returns nil if it cannot.
func (w *workspace) assess(key kube.Key) *rank.Candidate {
	v, err := w.views.Cached(w.rule, key)
	switch {
	case err != nil && key.Type == w.in.Key.Type:
		w.uncounted = change.General(err)
		return nil
	case err != nil:
		return nil
	case v == nil:
		return &rank.Candidate{Key: key}
	}
	c := removal.Assess(v)
	if key == w.in.Key {
		w.journal.WakeAt(c.Until)
	}
	return c
}
