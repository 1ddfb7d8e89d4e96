package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/expr"
)

// report is an Outcome in the making.
type report struct {
	Outcome
	now time.Time
	// overran is set once an expression has missed its deadline.
	overran bool
}

func (r *report) wakeFor(rule string, at time.Time) {
	if at.After(r.now) && (r.Wake.IsZero() || at.Before(r.Wake)) {
		r.Wake, r.WakeRule = at, rule
	}
}

func (r *report) add(problem Problem) {
	if !slices.Contains(r.Problems, problem) {
		r.Problems = append(r.Problems, problem)
	}
}

// fail reports an error, if there is one.
func (r *report) fail(rule string, err error, eventReason string) {
	r.failAs(Problem{Rule: rule, EventReason: eventReason}, err)
}

func (r *report) failAs(problem Problem, err error) {
	if err != nil {
		problem.Message, problem.General = err.Error(), change.IsGeneral(err)
		r.add(problem)
		r.overran = r.overran || errors.Is(err, expr.ErrDeadline)
	}
}

// journal is what one rule has to say of the object.
type journal struct {
	report  *report
	rule    *bind.Rule
	explain bool
	Verdict
	// skipped says why an action has left a child alone.
	skipped string
}

// WakeAt implements view.Journal.
func (j *journal) WakeAt(at time.Time) { j.report.wakeFor(j.rule.Name, at) }

// Warn implements view.Journal.
func (j *journal) Warn(message string) {
	j.report.add(Problem{Rule: j.rule.Name, Message: message, Warning: true})
}

// Trace implements view.Journal.
func (j *journal) Trace(format string, args ...any) {
	if !j.explain {
		return
	}
	if line := fmt.Sprintf(format, args...); !slices.Contains(j.Verdict.Trace, line) {
		j.Verdict.Trace = append(j.Verdict.Trace, line)
	}
}

// fail reports an error, if there is one.
func (j *journal) fail(err error) { j.alert(err, "") }

// alert also asks for a Warning Event.
func (j *journal) alert(err error, eventReason string) {
	if err != nil {
		ofContent := !j.rule.Dry && expr.IsEvaluationError(err) && !change.Inconclusive(err)
		j.report.failAs(Problem{Rule: j.rule.Name, EventReason: j.event(eventReason), OfContent: ofContent}, err)
	}
}

// event is the reason of an Event, unless the rule is dry and raises none.
func (j *journal) event(reason string) string {
	if j.rule.Dry {
		return ""
	}
	return reason
}

func (j *journal) firstError() string {
	problems := j.report.Problems
	if i := slices.IndexFunc(problems, func(p Problem) bool { return p.Rule == j.rule.Name && !p.Warning }); i >= 0 {
		return problems[i].Message
	}
	return ""
}

// skip warns that an action leaves a target or a child alone.
func (j *journal) skip(a *bind.Action, key kube.Key, reason string) {
	message := fmt.Sprintf("%s skips %s: %s", a.Label(), key, reason)
	j.Warn(message)
	if a.Target == "" {
		j.skipped = message
	}
}

// expires notes a time at which the rule is going to remove the object.
func (j *journal) expires(at time.Time) { j.Expiry = kube.Soonest(j.report.now, j.Expiry, at) }

func (j *journal) stuck(step string) {
	j.Step, j.Stuck = step, true
	j.alert(errors.New(stuckPrefix+step), cleanupStuck)
}

// guarded notes what the guards have found of a request.
func (j *journal) guarded(r *guard.Request) {
	j.report.Others = append(j.report.Others, r.Wake...)
	if r.Withheld != "" && r.Op != nil {
		spared, _, _ := strings.Cut(r.Spared.Text, ";")
		j.Held = append(j.Held, Held{r.Change, r.Withheld, r.Approvable, spared})
	}
}

func (j *journal) conclude() {
	if j.Matched || j.Step != "" || j.Held != nil || j.explain {
		j.Rule = j.rule.Name
		j.report.Verdicts = append(j.report.Verdicts, j.Verdict)
	}
}
