package plan

import (
	"encoding/json"
	"maps"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/poll"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/verb"
	"github.com/kubetend/tend/rules/expr"
)

// poll is done once this process has an answer to the step's request that is no older than `every`.
func (s *step) poll() change.Attempt {
	r, id := s.runner, s.ID()
	decision, err := s.decide("", "")
	if err != nil {
		return change.Failure(err)
	}
	round := r.rule.Answers.Of(r.draft.Item).Rounds[id]
	if round.Answered && !round.Fresh(r.in.Now) || round.Request != s.requestAt(round.Began, decision) {
		round = poll.Round{Began: r.in.Now, Request: requestDigest(decision), Saved: round.Saved}
		r.rule.Answers.Update(r.draft.Item, func(known *poll.State) { known.Rounds[id] = round })
	}
	if !round.Answered {
		repeat := round.Saved != nil
		decision.Change.Repeat = repeat
		decision.Change.CallKey = state.Hash(r.program.Instance, r.rule.Name, r.draft.Object.UID(), id, round.Request, round.Began.UTC().Format(time.RFC3339Nano))
		res := s.carryOut(decision, nil)
		if !res.Done() {
			r.calls.asksAgain = r.calls.asksAgain || res.Momentary() && repeat
			r.calls.asksFirst = r.calls.asksFirst || res.Momentary() && !repeat
			return res
		}
		round.Answered, round.Saved = true, map[string]json.RawMessage{}
		maps.Copy(round.Saved, r.calls.saved(s.Action, res.Answer))
		if res.Answer != nil {
			round.Stale = r.in.Now.Add(s.Action.Every() - res.Answer.Age)
		}
		r.rule.Answers.Update(r.draft.Item, func(known *poll.State) { known.Rounds[id], known.Counted = round, true })
		r.views.Refresh()
		r.rank()
		if !round.Fresh(r.in.Now) {
			return s.poll()
		}
	}
	r.journal.WakeAt(round.Stale)
	r.journal.Trace("http: is repeated every %s", expr.FormatDuration(s.Action.Every()))
	return r.record.Save("", round.Saved)
}

// requestAt is the digest of the request as it would have been at an earlier time. So the clock alone never makes it another.
func (s *step) requestAt(then time.Time, now verb.Decision) string {
	if !s.View.Rule.Reads.Now {
		return requestDigest(now)
	}
	past := *s
	past.View = s.View.At(then)
	decision, err := past.decide("", "")
	if err != nil {
		return "none"
	}
	return requestDigest(decision)
}

func requestDigest(decision verb.Decision) string {
	op := decision.Change.Op.(change.HTTP)
	return state.HashJSON(op.Method, op.URL, op.Headers, op.Body)
}
