package plan

import (
	"cmp"
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/removal"
	"github.com/kubetend/tend/engine/internal/state"
)

// submission is one change on its way to the Writer.
type submission struct {
	guard.Request
	// confirmer is set for a removal.
	confirmer *confirmer
	removal   *removal.Removal
	// values explains the conditions that let the change through.
	values func() string
	// needsStored is set for a create whose content cannot stand in for an object that exists already.
	needsStored bool
}

// A writer is the one way from the planner to a change: the real one, a dry run or a rehearsal.
type writer interface {
	submit(*submission) change.Attempt
}

// sender takes changes through the guards to the Writer. It keeps failures to their backoff, and dry runs and calls to one report.
type sender struct {
	ctx    context.Context
	in     *Input
	guards *guard.Chain
	draft  *draft
	report *report
	dry    bool
}

// writer is the real one unless the rule or the process is dry.
func (w *sender) writer() writer {
	if w.dry {
		return dryRun{w}
	}
	return realRun{w}
}

type realRun struct{ *sender }

func (w realRun) submit(s *submission) change.Attempt {
	res := w.send(s)
	if res.Status == change.Exists && s.needsStored {
		return change.Waiting(change.Deferred, "until the cache has "+s.Key.String())
	} else if res.Status == change.Exists {
		res.Object = s.Content()
	}
	w.draft.absorb(s.Change, res)
	return res
}

// dryRun has changes reported, and works out their result itself.
type dryRun struct{ *sender }

func (w dryRun) submit(s *submission) change.Attempt {
	s.DryRun = true
	res := w.send(s)
	switch effects := s.Op.Effects(); {
	case !res.Done() || res.Status == change.Gone || !effects.Stores:
	case !effects.Destroys:
		res.Object = s.Object.Merged(s.Content())
	case len(s.Object.Finalizers()) > 0:
		res.Object = s.Object.Merged(kube.Object{"metadata": map[string]any{
			"deletionTimestamp": kube.Timestamp(w.in.Now), "deletionGracePeriodSeconds": int64(0),
		}})
	}
	w.draft.absorb(s.Change, res)
	return res
}

func (w *sender) send(s *submission) change.Attempt {
	made, memory, now := s.Change, w.in.Memory, w.in.Now
	made.Rule, s.Subject, s.Now, s.Admit, s.Archiver = s.Origin.Rule, w.in.Key, now, w.in.Admit, w.in.Archiver
	if made.CallKey != "" {
		w.report.Calls.keys = append(w.report.Calls.keys, made.CallKey)
	}
	known, identity := memory.recall(s.Origin, made.Key), identityOf(made)
	if identity != "" && identity == known.done {
		return change.Attempt{Result: change.Result{Answer: known.answer}}
	}
	tried := cmp.Or(made.CallKey, made.Object.ResourceVersion())
	if op, applies := made.Op.(change.Apply); applies {
		tried += op.Digest
	} else if op, _ := made.Op.(change.Delete); op.Successor != nil {
		tried += op.Successor.Digest
	}
	if known.failures > 0 && known.failedOn == tried && now.Before(known.retryAt) {
		w.report.wakeFor("", known.retryAt)
		return known.failure
	}
	res := w.pass(s)
	w.report.wakeFor(made.Rule, res.RequeueAt)
	switch {
	case res.Err != nil && s.Requested, res.Status == change.Unconfirmed, res.Status == change.Blocked:
		known.failure, known.failedOn = res, tried
		known.failures++
		known.retryAt = now.Add(retryDelay(made, known.failures, res.Err))
		memory.remember(s.Origin, made.Key, known)
		w.report.wakeFor("", known.retryAt)
	case res.Status == change.Gone:
	case res.Status == change.Conflict:
		w.report.Conflict = true
	case res.Stalled:
		w.report.add(Problem{Rule: made.Rule, EventReason: "JobStalled", Message: res.Reason})
	case res.Momentary() && known.failures > 0 && (made.CallKey != "" || made.Archive != nil && res.Status == change.Running):
		// While a retry is under way the call or copy still counts as failed.
		return known.failure
	case res.Done():
		memory.remember(s.Origin, made.Key, history{done: identity, answer: res.Answer})
	}
	return res
}

// pass takes a change through the guards and its confirmation.
func (w *sender) pass(s *submission) change.Attempt {
	cleared, res := w.guards.Clear(&s.Request)
	if s.NotConverging {
		w.report.add(Problem{Rule: s.Origin.Rule, EventReason: "NotConverging", Message: fmt.Sprintf(
			"%s of %s does not converge, and is slowed: the rule undoes itself, or another writer undoes it", s.Kind, s.Key)})
	}
	if !res.Done() {
		return res
	}
	var confirmation guard.Confirmation
	if s.confirmer != nil {
		confirmation = s.confirmer.confirm(s.removal)
	}
	s.Values = s.values
	res = cleared.Send(w.ctx, confirmation, w.in.Writer)
	s.Values = nil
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
	case c.Kind == change.KindPatch, c.Kind == change.KindStatus:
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
