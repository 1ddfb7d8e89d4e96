package plan

import (
	"encoding/json"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

// writeError marks the failure of a request, as against that of an expression.
type writeError struct{ error }

func (e writeError) Unwrap() error { return e.error }

// submit is the one way to the Writer. It keeps failures to their backoff, dry
// runs and calls to one report, and rules that never converge to a slow pace.
// guard, if given, has the last word before the request.
func (v *visit) submit(id entryID, change *Change, guard func() error) (kube.Object, error) {
	change.Rule = id.rule
	change.DryRun = change.DryRun || v.config.DryRun
	known := v.Memory.recall(id, change.Key)
	identity := change.identity()
	if identity != "" && identity == known.done {
		return v.absorb(change, nil), nil
	}
	tried := change.CallKey
	if tried == "" {
		tried = change.Object.ResourceVersion()
	}
	if known.err != nil && known.failedOn == tried && v.Now.Before(known.retryAt) {
		v.wakeAt(known.retryAt)
		return nil, known.err
	}

	after, err := v.send(id, change, guard)
	switch {
	case err == nil:
		v.Memory.remember(id, change.Key, attempt{done: identity})
		return v.absorb(change, after), nil
	case errors.Is(err, ErrGone):
		v.writes = append(v.writes, write{key: change.Key, before: change.Object})
		v.stopped = v.stopped || change.Key == v.Key
		return nil, nil
	case errors.Is(err, ErrConflict):
		v.out.Conflict = true
		v.stopped = v.stopped || change.Key == v.Key
	case errors.Is(err, ErrPending) && known.err != nil && change.CallKey != "":
		// While a retry is under way the call still counts as failed.
		return nil, known.err
	case failed(err) || errors.Is(err, errUnconfirmed):
		known.err, known.failedOn = err, tried
		known.failures++
		known.retryAt = v.Now.Add(backoff(known.failures, 250*time.Millisecond, time.Minute))
		if change.CallKey != "" {
			known.retryAt = v.Now.Add(backoff(known.failures, time.Second, 5*time.Minute))
		}
		if seconds, asked := apierrors.SuggestsClientDelay(err); asked {
			known.retryAt = later(known.retryAt, v.Now.Add(time.Duration(seconds)*time.Second))
		}
		v.Memory.remember(id, change.Key, known)
		v.wakeAt(known.retryAt)
	}
	return nil, err
}

func (v *visit) send(id entryID, change *Change, guard func() error) (kube.Object, error) {
	paced := !change.DryRun && change.Event == nil && change.CallKey == ""
	if paced {
		if err := v.pace(id, change); err != nil {
			return nil, err
		}
	}
	if err := v.admit(id.rule); err != nil {
		return nil, err
	}
	if guard != nil {
		if err := guard(); err != nil {
			return nil, err
		}
	}
	after, err := v.Writer.Apply(v.ctx, change)
	if failed(err) && !errors.Is(err, ErrGone) {
		err = writeError{err}
	}
	if errors.Is(err, ErrExists) {
		return change.Create, nil
	}
	if err == nil && paced {
		v.pacer.note(paceKey{id, change.Key}, v.Now)
	}
	return after, err
}

func (v *visit) admit(rule string) error {
	if v.Admit == nil {
		return nil
	}
	return v.Admit(rule)
}

// identity is set for the changes that leave no mark by which to tell that they are done.
// That of a dry run differs, so that a rule which goes live does what it had only reported.
func (c *Change) identity() string {
	switch {
	case c.CallKey != "" && c.DryRun:
		return "would call " + c.CallKey
	case c.CallKey != "":
		return c.CallKey
	case c.Event != nil:
		return eventIdentity(c.DryRun)
	case !c.DryRun:
		return ""
	case c.Action == Patch:
		return digest(c.Object.UID(), c.Patch)
	}
	return digest(c.Object.UID(), c.Action, c.Reason)
}

func digest(values ...any) string {
	text, _ := json.Marshal(values) // They are plain JSON.
	return state.Hash(string(text))
}

// absorb lets the rest of the visit see a change, which for a dry run it works out itself.
func (v *visit) absorb(change *Change, after kube.Object) kube.Object {
	switch {
	case change.Event != nil || change.CallKey != "":
		return nil
	case change.DryRun && change.Patch != nil:
		after = change.Object.Merged(change.Patch)
	case change.DryRun && change.Create != nil:
		after = change.Create
	case change.DryRun && len(change.Object.Finalizers()) > 0:
		after = Deleted(change.Object, v.Now, 0)
	}
	v.writes = append(v.writes, write{change.Key, change.Object, after})
	if change.Key == v.Key {
		if after != nil {
			v.obj = after
		}
		v.stopped = v.stopped || after == nil || change.Delete != nil
	}
	return after
}

// write submits a change of this pass's rule.
func (p *pass) write(id entryID, change *Change, guard func() error) (kube.Object, error) {
	change.DryRun = p.rule.dry
	after, err := p.submit(id, change, guard)
	if err == nil && change.Action != Bookkeeping {
		p.trace("%s %s: %s", change.Action, change.Key, change.Reason)
	}
	return after, err
}

// Deleted returns obj as it looks once it is being deleted.
func Deleted(obj kube.Object, now time.Time, graceSeconds int64) kube.Object {
	return obj.Merged(kube.Object{"metadata": map[string]any{
		"deletionTimestamp":          stamp(now.Add(time.Duration(graceSeconds) * time.Second)),
		"deletionGracePeriodSeconds": graceSeconds,
	}})
}
