package plan

import (
	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/removal"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/verb"
	"github.com/kubetend/tend/engine/internal/view"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

// step carries out one action that removes nothing, on one item or element.
type step struct {
	view.Step
	runner *runner
}

// Get implements verb.Reconcile.
func (s *step) Get(key kube.Key) (kube.Object, error) {
	cached, err := s.View.Get(key)
	if err != nil {
		return nil, err
	}
	return s.runner.Latest(key, cached), nil
}

// Claim implements verb.Reconcile.
func (s *step) Claim(of kube.Key, conditionType string) bool {
	return s.runner.draft.Claim(of, conditionType)
}

// GivenUp implements verb.Reconcile.
func (s *step) GivenUp(child kube.Item) (bool, error) { return removal.GivenUp(s.View, child) }

// decide asks the verb what it wants, and changes nothing.
func (s *step) decide(callKey, settled string) (verb.Decision, error) {
	in := s.Input()
	in.Reconcile, in.CallKey, in.Settled = s, callKey, settled
	return s.Action.Decider.Decide(in)
}

func (s *step) perform() change.Attempt {
	r, a := s.runner, s.Action
	if a.Every() > 0 {
		return s.poll()
	}
	if a.Records {
		return s.performOnce()
	}
	if s.echoes() {
		return change.Attempt{}
	}
	known := r.in.Memory.recall(r.origin(s.ID()), s.Item.Key)
	if a.Advisory() && known.done == eventIdentity(r.rule.Dry) {
		r.journal.Trace("%s: already raised", a.Name())
		return change.Attempt{}
	}
	res := s.carryOut(s.decide("", known.settled))
	if !res.Done() && r.rule.Children != nil && bind.Is[*rules.Apply](a) {
		if child, err := s.Names(); err == nil {
			r.views.Family.NoteOutdated(child)
		}
	}
	if a.Advisory() {
		r.journal.fail(res.In(a.Name()).Err)
		return change.Attempt{}
	}
	return res
}

// echoes reports whether the step's child has only come back from its own write, and so needs no decision.
func (s *step) echoes() bool {
	r := s.runner
	if r.inputs.action != s.Action || len(r.in.Memory.applied) == 0 {
		return false
	}
	key, err := s.Names()
	if err != nil || !r.in.Memory.applied[key].of.same(r.inputs) {
		return false
	}
	obj, err := s.Get(key)
	return err == nil && r.in.Memory.applied.echoes(kube.Item{Key: key, Object: obj}, r.inputs)
}

// performOnce runs a step unless the object says that it has succeeded, and records when it has.
func (s *step) performOnce() change.Attempt {
	r, id, obj := s.runner, s.ID(), s.runner.draft.Object
	done, started, err := r.record.Step(id)
	if done || err != nil {
		return change.Failure(err)
	}
	// An object is deleted once, but an ordinary action can start to apply many times.
	starts := !r.mode.Cleanup && started == ""
	if starts {
		started = obj.ResourceVersion() + "@" + kube.Timestamp(r.in.Now)
	}
	key := state.Hash(r.program.Instance, r.rule.Name, obj.UID(), id, started)
	decision, err := s.decide(key, "")
	if err != nil {
		return change.Failure(err)
	}
	if starts {
		if res := r.record.StartStep(id, started); !res.Done() {
			return res
		}
	}
	if decision.Change != nil && decision.Change.Op.Effects().Calls {
		decision.Change.CallKey = key
	}
	res := s.carryOut(decision, nil)
	if !res.Done() {
		return res
	}
	return r.record.Save(id, r.calls.saved(s.Action, res.Answer))
}

func (s *step) carryOut(decision verb.Decision, err error) change.Attempt {
	r := s.runner
	switch {
	case err != nil:
		return change.Failure(err)
	case decision.Wait != "":
		return hold(decision.Wait)
	case decision.Change == nil:
		return change.Attempt{}
	}
	send := s.send
	switch decision.Change.Kind {
	case change.KindApply:
		send = s.sendApply
	case change.KindCreate:
		send = s.sendCreate
	}
	res := send(decision.Change)
	if decision.Check == nil || res.Object == nil || decision.Change.DryRun {
		return res
	}
	settled, err := decision.Check(res.Object)
	r.in.Memory.remember(r.origin(s.ID()), s.Item.Key, history{settled: settled})
	// Whether an adopted child changes hands rests on its other parent.
	if settled == "" && err == nil && r.inputs.action == s.Action && !s.Action.Verb.(*rules.Apply).Adopt {
		r.in.Memory.applied.vouch(decision.Change.Key, r.inputs)
	}
	return change.Failure(err)
}

func (s *step) send(made *change.Change) change.Attempt {
	return s.runner.submit(s.runner.request(s.Action, s.ID(), made))
}

// sendApply sends an apply, unless its object is protected, and remembers the result.
func (s *step) sendApply(made *change.Change) change.Attempt {
	r := s.runner
	if protection := s.View.Protection(kube.Item{Key: made.Key, Object: made.Object}); protection != "" {
		r.journal.skip(s.Action, made.Key, protection)
		r.views.Family.NoteOutdated(made.Key)
		return change.Attempt{}
	}
	// The garbage collector may have orphaned the child for a deletion that the cache does not show yet.
	// With its owner put back, the child would be collected.
	if owned := (index.Query{Owner: s.View.Object.UID()}); r.in.Live != nil && made.Object != nil && owned.Matches(made.Content()) && !owned.Matches(made.Object) {
		if res := r.confirmSubject(); !res.Done() {
			return res
		}
	}
	res := change.Attempt{Result: change.MustReplace()}
	if !r.knownRefused(made) {
		res = s.send(made)
	}
	if res.Status == change.Immutable {
		r.refused = append(r.refused, refusedApply{s.Step, made})
		return change.Attempt{}
	}
	s.remember(made, res)
	if change.IsGeneral(res.Err) {
		return res
	}
	return res.In(made.Key)
}

// sendCreate waits for the cache if the object turns out to exist, and what is in it matters: it need not be what was sent.
func (s *step) sendCreate(made *change.Change) change.Attempt {
	r := s.runner
	request := r.request(s.Action, s.ID(), made)
	request.needsStored = s.Action.Creates().Generates || r.rule.Children[expr.ChildLookup(s.Action.GivenID)] != nil
	res := r.submit(request)
	if request.needsStored {
		s.remember(made, res)
	}
	return res
}

func (s *step) remember(made *change.Change, res change.Attempt) {
	if in := s.runner.in; res.Done() && res.Object != nil && in.Live != nil && !made.DryRun {
		in.Memory.applied.note(made, res.Object)
	}
}
