package plan

import (
	"fmt"
	"time"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/removal"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/view"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

// The reasons of a cleanup's Warning Events.
const (
	cleanupFailed   = "CleanupFailed"
	cleanupStuck    = "CleanupStuck"
	cleanupTimedOut = "CleanupTimedOut"
)

const (
	stuckPrefix = "stuck: "
	pruningStep = "pruning"
)

// cleanup is one attempt at one cleanup. It reads other objects from the API server.
type cleanup struct {
	*workspace
	action    *bind.Action
	spec      *rules.Cleanup
	selection selection
	steps     runner
}

func newCleanup(w *workspace, calls *calls, a *bind.Action) *cleanup {
	c := &cleanup{workspace: w, action: a, spec: a.Verb.(*rules.Cleanup), selection: selection{workspace: w}}
	c.selection.basis.Stage = removal.Cleanup
	c.steps = runner{workspace: w, calls: calls, basis: &c.selection.basis, mode: view.Mode{Cleanup: true, Live: true}, failed: cleanupFailed}
	return c
}

// run returns the finalizer if the cleanup has finished with it.
func (c *cleanup) run() []release {
	applies, res := c.applies()
	step, hadChance := "deciding whether to clean up", false
	switch {
	case !res.Done():
		c.journal.alert(res.Err, cleanupFailed)
	case !applies && c.spec.Adopted:
		return nil
	case !applies:
		return []release{{c.spec.Finalizer, "the cleanup's when is false"}}
	default:
		var at int
		if at, res = c.steps.runAll(c.action.Steps); !res.Done() {
			step, hadChance = fmt.Sprintf("step %d (%s)", at+1, c.action.Steps[at].Name()), tried(c.action.Steps[at], res)
		} else if res = c.tearDown(); !res.Done() {
			step, hadChance = pruningStep, !res.Momentary()
		} else {
			return []release{{c.spec.Finalizer, "cleanup done"}}
		}
	}
	return c.wait(step+": "+res.String(), res, applies, hadChance && !c.draft.stopped && !c.steps.withheld)
}

func (c *cleanup) applies() (bool, change.Attempt) {
	if c.spec.Adopted {
		if qualifies, res := c.selection.qualifies(c.steps.mode); !qualifies {
			return false, res
		}
		switch elapsed, res := c.selection.timerElapsed(c.draft.Object.Time("metadata", "deletionTimestamp")); {
		case !res.Done():
			return false, res
		case !elapsed:
			return false, hold("not before " + kube.Timestamp(c.selection.basis.TimerEnd))
		case c.in.ClockDoubt != nil && c.rule.Timed():
			return false, change.Failure(change.General(c.in.ClockDoubt))
		}
	}
	applies, err := c.steps.view().Applies(c.action)
	return applies, change.Failure(err)
}

// tried reports whether a step that holds a cleanup has had its chance. A first call or reading gets
// its answer, but a Job may run for ever. A step that waits for a slot or for a guard has had none.
func tried(step *bind.Action, res change.Attempt) bool {
	return res.Err != nil || res.Status == change.Blocked || res.Status == change.Unconfirmed ||
		step.Waits && res.Status == change.Held || bind.Is[*rules.Job](step) && res.Status == change.Running
}

// wait keeps the finalizer of a cleanup that is not done, unless its timeout releases it.
func (c *cleanup) wait(step string, res change.Attempt, applies, hadChance bool) []release {
	attempted := hadChance || res.Status == change.Running
	overdue, begun := c.overdue(attempted)
	timeout := expr.FormatDuration(c.spec.Timeout)
	if overdue && c.spec.ReleaseOnTimeout && hadChance && begun && c.in.ClockDoubt == nil {
		reason := fmt.Sprintf("timed out after %s at %s", timeout, step)
		c.journal.report.add(Problem{Rule: c.rule.Name, Message: "releasing " + c.spec.Finalizer + ": " + reason, Warning: true, EventReason: c.journal.event(cleanupTimedOut)})
		return []release{{c.spec.Finalizer, reason}}
	}
	c.draft.needed = append(c.draft.needed, c.spec.Finalizer)
	c.journal.Trace("cleanup for %s is at %s", c.spec.Finalizer, step)
	switch {
	case c.steps.stuck:
		c.journal.stuck(step)
	case overdue && !begun && !attempted && res.Err != nil:
		c.journal.Step, c.journal.Stuck = step, true // Its error is reported already.
	case overdue && (hadChance || res.Err != nil || res.Status == change.Held && applies):
		c.journal.stuck(fmt.Sprintf("not done after %s, at %s", timeout, step))
	case !c.journal.Stuck:
		c.journal.Step = step
	}
	return nil
}

// overdue reports whether the timeout has run out. A pause starts it anew when it ends. That of a release has not begun without an attempt.
func (c *cleanup) overdue(attempted bool) (overdue, begun bool) {
	requests := c.program.Guards.Ledger.Requests()
	if _, paused := requests.PauseOf(c.rule.Name); paused || c.spec.Timeout == 0 {
		return false, true
	}
	start := kube.Later(c.draft.Object.Time("metadata", "deletionTimestamp"), kube.Later(requests.Resumed[c.rule.Name], requests.Resumed[state.AllRules]))
	begun = true
	if c.spec.ReleaseOnTimeout {
		var attempt time.Time
		if attempted && !c.draft.stopped {
			attempt = c.in.Now
		}
		first, res := c.record.FirstAttempt(c.spec.Finalizer, attempt)
		c.journal.fail(res.In("recording the first attempt").Err)
		start, begun = kube.Later(start, first), !first.IsZero()
	}
	deadline := start.Add(c.spec.Timeout)
	c.journal.WakeAt(deadline)
	return !c.in.Now.Before(deadline), begun
}
