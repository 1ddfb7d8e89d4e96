package plan

import (
	"strings"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/view"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

// reporter keeps the condition of reportTo. False is written at once and True after all rules, so that a False of any rule wins.
type reporter struct{ actions *runner }

// report is given the actions that are not through, and why the first is not.
func (c reporter) report(left []*bind.Action, res change.Attempt) {
	r := c.actions
	if r.rule.ReportTo == "" || r.draft.stopped {
		return
	}
	switch failed := r.journal.firstError(); {
	case failed != "":
		r.runAll(c.setting("False", "Failed", failed))
	case r.draft.Object.Deleting():
	case res.Done() && r.journal.skipped != "":
		r.runAll(c.setting("False", "Waiting", r.journal.skipped))
	case res.Done():
		r.defaults = append(r.defaults, c.setting("True", "Reconciled", "all entries hold")...)
	case len(left) > 0 && (!res.Momentary() || res.Status == change.Running && (bind.Is[*rules.Job](left[0]) || !c.reported())):
		r.runAll(c.setting("False", "Waiting", left[0].Label()+": "+res.String()))
	default:
		// The answer is a moment away, and the condition must not flap meanwhile.
		r.draft.Claim(r.in.Key, r.rule.ReportTo)
	}
}

// reportUndecided reports a when that fails, on an object that passes match.
func (c reporter) reportUndecided(v *view.View, res change.Attempt) {
	if v.Rule.ReportTo == "" {
		return
	}
	if matches, _ := v.Matches(); matches {
		c.report(nil, res)
	}
}

// withdraw removes the rule's own condition from an object that no longer matches.
func (c reporter) withdraw(v *view.View) {
	r := c.actions
	if r.rule.ReportTo == "" || r.draft.stopped || !c.reported() {
		return
	}
	if unmatched, _ := v.Unmatched(); unmatched && r.journal.firstError() != "" {
		c.report(nil, change.Attempt{})
	} else if unmatched {
		r.defaults = append(r.defaults, r.program.Report(&rules.RemoveCondition{Type: expr.Literal(r.rule.ReportTo)}))
	}
}

func (c reporter) prefix() string { return "rule " + c.actions.rule.Name + ": " }

// reported is whether this rule has written the condition.
func (c reporter) reported() bool {
	condition, _ := c.actions.draft.Object.Condition(c.actions.rule.ReportTo)
	return strings.HasPrefix(condition.Text("message"), c.prefix())
}

func (c reporter) setting(status, reason, message string) []*bind.Action {
	return []*bind.Action{c.actions.program.Report(&rules.SetCondition{
		Type: expr.Literal(c.actions.rule.ReportTo), Status: expr.Literal(status), Reason: expr.Literal(reason), Message: expr.Literal(c.prefix() + message),
	})}
}
