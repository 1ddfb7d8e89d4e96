package plan

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/poll"
	"github.com/kubetend/tend/rules"
)

// Calls says which of an object's HTTP calls and Jobs are still wanted. The zero value wants none.
type Calls struct {
	keys []string
	// undecided has the actions that the reconcile did not get to. What they have under way goes on.
	undecided []guard.Origin
}

// Wants reports whether a call that an earlier reconcile began should go on.
func (c Calls) Wants(call change.Call) bool {
	return slices.Contains(c.keys, call.Key) || slices.Contains(c.undecided, guard.Origin{Rule: call.Rule, ID: call.ActionID})
}

// calls follows one rule's calls and polls through a reconcile.
type calls struct {
	*workspace
	// decided has the actions that have said which calls they want. With noneWanted, the object does not match.
	decided    []*bind.Action
	noneWanted bool
	// answered has the polls that are through, so that what they have saved is fresh.
	answered []*bind.Action
	// asksFirst and asksAgain are set while a poll is under way, and interrupted if anything but a Job is.
	asksFirst, asksAgain, interrupted bool
}

// asked counts the calls that the reconcile has asked for so far.
func (c *calls) asked() int { return len(c.journal.report.Calls.keys) }

// note takes the result of an action, ahead of which so many calls had been asked for.
func (c *calls) note(a *bind.Action, res change.Attempt, askedBefore int) {
	if a.Calls() && (res.Done() || c.asked() > askedBefore) {
		c.decided = append(c.decided, a)
	}
	if a.Every() > 0 && res.Done() {
		c.answered = append(c.answered, a)
	}
	c.interrupted = c.interrupted || res.Momentary() && !bind.Is[*rules.Job](a)
}

// saved returns the values of a call that has succeeded. The answer is nil if no call was made, as in a plan.
func (c *calls) saved(a *bind.Action, answer *change.Answer) map[string]json.RawMessage {
	if answer != nil {
		return answer.Saved
	}
	if saves := a.Saves(); len(saves) > 0 {
		c.rule.Answers.Update(c.draft.Item, func(state *poll.State) {
			state.Uncalled = slices.Compact(slices.Sorted(slices.Values(slices.Concat(state.Uncalled, saves))))
		})
		c.views.Refresh()
	}
	return nil
}

// forgetAnswers drops the answers of polls that no longer apply.
func (c *calls) forgetAnswers(lapsed func(id string) bool) {
	if !c.rule.Polls || !slices.ContainsFunc(slices.Collect(maps.Keys(c.rule.Answers.Of(c.draft.Item).Rounds)), lapsed) {
		return
	}
	c.rule.Answers.Update(c.draft.Item, func(state *poll.State) {
		maps.DeleteFunc(state.Rounds, func(id string, _ poll.Round) bool { return lapsed(id) })
	})
	c.views.Refresh()
}

func (c *calls) conclude() {
	if !c.rule.Annotation.Used && !c.rule.Polls {
		return
	}
	known, obj := c.rule.Answers.Of(c.draft.Item), c.draft.Object
	if len(known.Uncalled) > 0 {
		c.journal.report.add(Problem{Rule: c.rule.Name, Warning: true, General: true,
			Message: "no call is made here: saved values are held constant, and an entry that needs one which is not stored yet waits"})
	}
	if c.rule.Polls {
		c.concludePolls(known)
	}
	if !obj.Ignored() && !obj.Deleting() && !c.noneWanted {
		c.spare(c.rule.Actions)
	}
	for _, a := range c.rule.Cleanups {
		if !obj.Ignored() && obj.Deleting() && obj.HasFinalizer(a.Finalizer()) {
			c.spare(a.Steps)
		}
	}
}

// concludePolls notes whether the object has had its chance to get an answer.
func (c *calls) concludePolls(known poll.State) {
	if c.asksAgain {
		c.journal.Expiry = known.Expiry
	}
	counted := !c.asksFirst && (known.Counted || !c.journal.report.Conflict && !c.interrupted)
	if counted == known.Counted && c.journal.Expiry.Equal(known.Expiry) {
		return
	}
	c.rule.Answers.Update(c.draft.Item, func(state *poll.State) { state.Counted, state.Expiry = counted, c.journal.Expiry })
	if counted != known.Counted {
		c.rank()
	}
}

// spare lets the calls of actions go on that may still apply, although an error or a wait came first.
func (c *calls) spare(actions []*bind.Action) {
	for _, a := range actions {
		if a.Calls() && !slices.Contains(c.decided, a) {
			c.journal.report.Calls.undecided = append(c.journal.report.Calls.undecided, c.origin(a.ID))
		}
		c.spare(a.Steps)
	}
}
