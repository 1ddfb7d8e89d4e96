package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

// release is a finalizer that one rule has finished with.
type release struct{ finalizer, reason string }

// cleanUp runs the cleanups whose finalizer is on the object, which is being deleted.
func (p *pass) cleanUp() {
	p.cleaning = true
	defer func() { p.cleaning = false }()
	for _, action := range p.rule.cleanups {
		verb := action.Verb.(*rules.Cleanup)
		if p.stopped || !p.obj.HasFinalizer(verb.Finalizer) {
			continue
		}
		if p.rule.dry && !p.config.DryRun && !verb.Adopted {
			p.stuck("the rule has dryRun: true, so " + verb.Finalizer + " blocks this deletion")
		}
		if !p.obj.Ignored() {
			p.cleanUpFor(action, verb)
		}
	}
}

func (p *pass) cleanUpFor(action *rules.Action, verb *rules.Cleanup) {
	applies, err := p.cleanupApplies(action, verb)
	step := "deciding whether to clean up"
	switch {
	case err != nil:
		p.fail(p.rule.Name, err, p.eventReason(action, err))
	case !applies && verb.Adopted:
		return
	case !applies:
		p.releases = append(p.releases, release{verb.Finalizer, "the cleanup's when is false"})
		return
	default:
		var at int
		if at, err = p.runAll(verb.Steps); err == nil {
			p.releases = append(p.releases, release{verb.Finalizer, "cleanup done"})
			return
		}
		step = fmt.Sprintf("step %d (%s)", at+1, verb.Steps[at].Verb.Name())
		applies = tried(verb.Steps[at], err) && !p.stopped
	}
	step += ": " + err.Error()
	// An adopted finalizer is not ours to release unless the rule has chosen the object.
	mayRelease := applies || !verb.Adopted && failed(err)

	deadline := p.obj.Time("metadata", "deletionTimestamp").Add(verb.Timeout)
	overdue := verb.Timeout > 0 && !p.Now.Before(deadline)
	if verb.Timeout > 0 {
		p.wakeAt(deadline)
	}
	if overdue && verb.ReleaseOnTimeout && mayRelease && p.ClockDoubt == nil {
		reason := fmt.Sprintf("timed out after %s at %s", expr.FormatDuration(verb.Timeout), step)
		p.report(Problem{Rule: p.rule.Name, Message: "releasing " + verb.Finalizer + ": " + reason, Warning: true, EventReason: "CleanupTimedOut"})
		p.releases = append(p.releases, release{verb.Finalizer, reason})
		return
	}
	p.held = append(p.held, verb.Finalizer)
	p.trace("cleanup for %s is at %s", verb.Finalizer, step)
	if overdue && (mayRelease || failed(err)) {
		p.stuck(fmt.Sprintf("not done after %s, at %s", expr.FormatDuration(verb.Timeout), step))
	} else if !p.verdict.Stuck {
		p.verdict.Step = step
	}
}

// tried reports whether a step that holds a cleanup has had its chance. A first call
// or reading gets its answer, but a Job may run for ever.
func tried(step *rules.Action, err error) bool {
	if errors.Is(err, ErrPending) {
		_, isJob := step.Verb.(*rules.Job)
		_, isReading := errors.AsType[generalError](err)
		return isJob && !isReading
	}
	return !errors.Is(err, ErrConflict)
}

func (p *pass) cleanupApplies(action *rules.Action, verb *rules.Cleanup) (bool, error) {
	if verb.Adopted {
		if qualifies, err := p.qualifies(); !qualifies {
			return false, err
		}
		elapsed, err := p.timerElapsed(p.obj.Time("metadata", "deletionTimestamp"))
		switch {
		case err != nil:
			return false, err
		case !elapsed:
			return false, heldError("not before " + stamp(p.timerEnd))
		case p.ClockDoubt != nil && p.rule.timed():
			return false, generalError{p.ClockDoubt}
		}
	}
	applies, err := p.view().holds("cleanup when", action.When)
	return applies && err == nil, err
}

func (p *pass) stuck(step string) {
	p.verdict.Step, p.verdict.Stuck = step, true
	problem := Problem{Rule: p.rule.Name, Message: "stuck: " + step}
	if !p.rule.dry {
		problem.EventReason = "CleanupStuck"
	}
	p.report(problem)
}

// release removes a finalizer unless another rule's cleanup still needs it.
func (p *pass) release(r release) {
	if p.stopped || slices.Contains(p.held, r.finalizer) || !p.obj.HasFinalizer(r.finalizer) {
		return
	}
	change := p.removal(r.finalizer, r.reason)
	stillCleaning := slices.ContainsFunc(p.rule.cleanups, func(action *rules.Action) bool {
		finalizer := action.Verb.(*rules.Cleanup).Finalizer
		return finalizer != r.finalizer && p.obj.HasFinalizer(finalizer)
	})
	if key := p.annotationKey(p.obj); !stillCleaning && p.obj.Field("metadata", "annotations", key) != nil {
		change.Patch = kube.Object{"metadata": map[string]any{
			"finalizers": p.obj.FinalizersWithout(r.finalizer), "annotations": map[string]any{key: nil},
		}}
	}
	if _, err := p.write(entryID{p.rule.Name, "remove " + r.finalizer}, change, nil); err != nil {
		err = fmt.Errorf("removing %s: %w", r.finalizer, err)
		p.held = append(p.held, r.finalizer)
		p.verdict.Step = err.Error()
		p.fail(p.rule.Name, err, "CleanupFailed")
	}
}
