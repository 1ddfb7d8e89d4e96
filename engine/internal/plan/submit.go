package plan

import (
	"cmp"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

// requestError marks the failure of a request, as against that of an expression or a guard.
type requestError struct{ error }

func (e requestError) Unwrap() error { return e.error }

// submission is one change on its way through the guards, and tells them its guard.Facts.
type submission struct {
	guard.Request
	reconcile *reconcile
	// by is nil for the planner's own writes, which destroy nothing.
	by *actionRun
	// requested is set once the change has cost a request, whose failure is then retried with backoff.
	requested bool
	// approvable is set if `tend approve` would let it through.
	approvable bool
}

func (r *ruleRun) entry(id string) guard.Entry { return guard.Entry{Rule: r.rule.Name, ID: id} }

// write submits a change of this rule.
func (r *ruleRun) write(id string, c *change.Change, by *actionRun) result {
	c.DryRun = r.rule.dry
	s := &submission{by: by, Request: guard.Request{Change: c, Entry: r.entry(id), Rule: r.rule.Rule, Limiter: r.rule.limiter}}
	if by != nil {
		c.Entry = entryOf(by.action.ID)
	}
	if r.cleaning {
		s.Cleaning = r.Key
	} else if by != nil && c.Key != r.Key && (by.action.Target != "" || by.action.effects.Prunes && r.obj.NearMiss() != "") {
		s.Chooser = r.obj
	}
	res := r.submit(s)
	r.noteHeld(s)
	switch {
	case res.done() && c.Kind != change.KindBookkeeping:
		r.trace("%s %s: %s", c.Kind, c.Key, c.Reason)
	case res.Status == change.Unconfirmed || res.Status == change.Held && c.Op.Effects().Destroys && c.Object.NearMiss()+s.Chooser.NearMiss() != "":
		r.warn(fmt.Sprintf("not deleting %s yet: %v", c.Key, res))
	case res.Status == change.Blocked:
		r.warn(fmt.Sprintf("not evicting %s yet: %v", c.Key, res))
	}
	return res
}

// tidy submits a change that no rule in force asks for.
func (c *reconcile) tidy(entry guard.Entry, made *change.Change) {
	c.fail(entry.Rule, c.submit(&submission{Request: guard.Request{Change: made, Entry: entry}}).err, "")
}

// submit is the one way to the Writer. It keeps failures to their backoff, and dry runs and calls to one report.
func (c *reconcile) submit(s *submission) result {
	if c.rehearsal != nil {
		c.rehearsal.spoiled = true
		return hold("for a live read")
	}
	config, made := &c.program.config, s.Change
	s.reconcile, s.Facts, s.Now, s.Scope, s.Own = c, s, c.Now, config.Namespaces, c.program.own
	s.Subject = c.Key
	made.Rule, made.DryRun = s.Entry.Rule, made.DryRun || config.DryRun

	if made.CallKey != "" {
		c.out.Calls.keys = append(c.out.Calls.keys, made.CallKey)
	}

	known, identity := c.Memory.recall(s.Entry, made.Key), identityOf(made)
	if identity != "" && identity == known.done {
		if known.answer != nil {
			return result{Result: change.Result{Answer: known.answer}}
		}
		return c.absorb(made, nil)
	}
	tried := cmp.Or(made.CallKey, made.Object.ResourceVersion())
	if op, applies := made.Op.(change.Apply); applies {
		tried += op.Digest
	}
	if known.failures > 0 && known.failedOn == tried && c.Now.Before(known.retryAt) {
		c.wakeAt(known.retryAt)
		return known.result
	}

	sent, err := c.program.guards.Send(&s.Request, func() (change.Result, error) {
		s.requested = true
		made.Values = s.values
		sent, err := c.Writer.Apply(c.ctx, made)
		made.Values = nil
		if err != nil {
			err = requestError{err}
		}
		return sent, err
	})
	res := result{Result: sent}
	if err != nil {
		res = failure(err)
	}
	c.wakeFor(s.Entry.Rule, res.RequeueAt)
	switch {
	case res.err != nil && s.requested, res.Status == change.Unconfirmed, res.Status == change.Blocked:
		known.result, known.failedOn = res, tried
		known.failures++
		known.retryAt = c.Now.Add(retryDelay(made, known.failures, res.err))
		c.Memory.remember(s.Entry, made.Key, known)
		c.wakeAt(known.retryAt)
	case res.Status == change.Gone:
		c.writes = append(c.writes, write{key: made.Key, before: made.Object})
		c.stopped = c.stopped || made.Key == c.Key
	case res.Status == change.Conflict:
		c.out.Conflict = true
		c.stopped = c.stopped || made.Key == c.Key
	case res.momentary() && known.failures > 0 && (made.CallKey != "" || made.Archive != nil && res.Status == change.Running):
		// While a retry is under way the call or copy still counts as failed.
		return known.result
	case res.done():
		c.Memory.remember(s.Entry, made.Key, attempt{done: identity, answer: res.Answer})
		if res.Answer != nil {
			return res
		}
		if res.Status == change.Exists {
			res.Object = made.Content()
		}
		return c.absorb(made, res.Object)
	}
	return res
}

func retryDelay(c *change.Change, failures int, err error) time.Duration {
	delay := guard.Backoff(failures, 250*time.Millisecond, time.Minute)
	if c.Op.Effects().Calls {
		delay = guard.Backoff(failures, time.Second, 5*time.Minute)
	} else if c.Kind == change.KindEvict {
		delay = guard.Backoff(failures, 2*time.Second, time.Minute)
	}
	seconds, _ := apierrors.SuggestsClientDelay(err)
	return max(delay, time.Duration(seconds)*time.Second)
}

// identityOf is set for the changes that leave no mark by which to tell that they are done.
// That of a dry run differs, so that a rule which goes live does what it had only reported.
func identityOf(c *change.Change) string {
	switch effects := c.Op.Effects(); {
	case effects.Calls && c.DryRun:
		return "would call " + c.CallKey
	case effects.Calls:
		return c.CallKey
	case !effects.Stores:
		return eventIdentity(c.DryRun)
	case !c.DryRun:
		return ""
	case c.Kind == change.KindPatch:
		return state.HashJSON(c.Object.UID(), c.Content())
	}
	return state.HashJSON(c.Object.UID(), c.Kind, c.Reason)
}

func eventIdentity(dry bool) string {
	if dry {
		return "would raise"
	}
	return "raised"
}

// absorb lets the rest of the reconcile see a change, which for a dry run it works out itself.
func (c *reconcile) absorb(made *change.Change, after kube.Object) result {
	effects := made.Op.Effects()
	switch {
	case !effects.Stores:
		return result{}
	case made.DryRun && !effects.Destroys:
		after = made.Object.Merged(made.Content())
	case made.DryRun && len(made.Object.Finalizers()) > 0:
		after = made.Object.Merged(kube.Object{"metadata": map[string]any{
			"deletionTimestamp": kube.Timestamp(c.Now), "deletionGracePeriodSeconds": int64(0),
		}})
	}
	c.writes = append(c.writes, write{made.Key, made.Object, after})
	if made.Key == c.Key {
		if after != nil {
			c.obj = after
		}
		c.stopped = c.stopped || after == nil || effects.Destroys
	}
	return result{Result: change.Result{Object: after}}
}

func (s *submission) ClockDoubt() error {
	keptUntil, _ := s.Object.KeepUntil() // An earlier guard has refused one that does not parse.
	chooserKeptUntil, _ := s.Chooser.KeepUntil()
	if doubt := s.reconcile.ClockDoubt; doubt != nil && (!later(keptUntil, chooserKeptUntil).IsZero() || s.by.action.verb.Timed || s.by.action.Notice != nil || s.by.view.run.rule.timed()) {
		return change.General(doubt)
	}
	return nil
}

func (s *submission) AwaitFinalizers() change.Result {
	return s.by.view.run.awaitFinalizers(kube.Item{Key: s.Key, Object: s.Object})
}

func (s *submission) Admit() bool { return s.reconcile.admit(s.Entry.Rule) }

func (c *reconcile) admit(rule string) bool { return c.Admit == nil || c.Admit(rule) }

func (s *submission) Confirm() ([]string, change.Result, error) {
	s.requested, s.Confirmed = true, s.by.view.run.restsOnOthers()
	keepers, res := s.by.confirm()
	return keepers, res.Result, res.err
}

func (s *submission) Ranked() bool { return s.reconcile.program.ranks(s.Key.Type) }

func (s *submission) Report(eventReason, message string) {
	s.reconcile.report(Problem{Rule: s.Entry.Rule, EventReason: eventReason, Message: message})
}
