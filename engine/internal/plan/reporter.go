package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/verb"
	"github.com/kubetend/tend/engine/internal/view"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

// reporter keeps the condition of reportTo, and the fields of status.
// False is written at once and True after all rules, so that a False of any rule wins.
type reporter struct{ actions *runner }

// report is given the actions that are not through, and why the first is not.
func (c reporter) report(left []*bind.Action, res change.Attempt) {
	r := c.actions
	if r.rule.ReportTo == "" && r.rule.Status == nil || r.draft.stopped {
		return
	}
	deleting := r.draft.Object.Deleting()
	var status verb.Status
	if !deleting || r.journal.Step != "" {
		status.Values = c.values()
	}
	status.Observed = !deleting
	switch failed := r.journal.firstError(); {
	case failed != "":
		r.runAll(c.setting("False", "Failed", failed, status))
	case deleting && strings.HasPrefix(r.journal.Step, pruningStep+": until "):
		r.runAll(c.setting("False", "Waiting", r.journal.Step, status))
	case deleting:
		r.defaults = append(r.defaults, c.writing(nil, status)...)
	case r.views.Family.Failure != "":
		r.runAll(c.setting("False", "Failed", r.views.Family.Failure, status))
	case res.Done() && r.journal.skipped != "":
		r.runAll(c.setting("False", "Waiting", r.journal.skipped, status))
	case res.Done():
		r.defaults = append(r.defaults, c.setting("True", "Reconciled", "all entries hold", status)...)
	case len(left) > 0 && (!res.Momentary() || res.Status == change.Running && (bind.Is[*rules.Job](left[0]) || !c.reported())):
		if res.Status == change.Running && bind.Is[*rules.Job](left[0]) {
			res.Reason = "" // It has the Job's name, which no rule test could know.
		}
		r.runAll(c.setting("False", "Waiting", cmp.Or(r.journal.skipped, left[0].Label()+": "+res.String()), status))
	default:
		// The answer is a moment away, and the condition must not flap meanwhile.
		r.draft.Claim(r.in.Key, r.rule.ReportTo)
		c.keepStatus(res.Status == change.Running)
	}
}

// keepStatus writes the fields alone, if they are wanted.
func (c reporter) keepStatus(wanted bool) {
	if r := c.actions; wanted && r.rule.Status != nil && !r.draft.stopped {
		r.defaults = append(r.defaults, c.writing(nil, verb.Status{Values: c.values()})...)
	}
}

// values computes the fields of status, with secrets hidden. One that cannot be is nil, or absent if a read has not said either way.
func (c reporter) values() kube.Object {
	r := c.actions
	if r.rule.Status == nil {
		return nil
	}
	values := kube.Object{}
	for _, field := range r.rule.Status {
		rendered, err := r.view().Eval().Shown(field.Entry, nil)
		r.journal.fail(change.Failure(err).In("status." + field.Name).Err)
		if entry, _ := rendered.(map[string]any); !change.Inconclusive(err) {
			values[field.Name] = entry[field.Name]
		}
	}
	return values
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

// withdraw removes the rule's own condition, and with it its fields, from an object that no longer matches.
func (c reporter) withdraw(v *view.View) {
	r := c.actions
	if r.rule.ReportTo == "" || r.draft.stopped || !c.reported() {
		return
	}
	if unmatched, _ := v.Unmatched(); unmatched && r.journal.firstError() != "" {
		c.report(nil, change.Attempt{})
	} else if unmatched {
		status := verb.Status{Values: kube.Object{}, Withdraws: true}
		for _, field := range r.rule.Status {
			status.Values[field.Name] = nil
		}
		r.defaults = append(r.defaults, c.writing(&rules.RemoveCondition{Type: expr.Literal(r.rule.ReportTo)}, status)...)
	}
}

func messagePrefix(rule string) string { return "rule " + rule + ": " }

// reported is whether this rule has written the condition, under any of its names.
func (c reporter) reported() bool {
	condition, _ := c.actions.draft.Object.Condition(c.actions.rule.ReportTo)
	return slices.ContainsFunc(c.actions.rule.Annotation.KnownAs, func(name string) bool {
		return strings.HasPrefix(condition.Text("message"), messagePrefix(name))
	})
}

func (c reporter) setting(value, reason, message string, status verb.Status) []*bind.Action {
	if c.actions.rule.ReportTo == "" {
		return c.writing(nil, status)
	}
	return c.writing(&rules.SetCondition{
		Type: expr.Literal(c.actions.rule.ReportTo), Status: expr.Literal(value), Reason: expr.Literal(reason),
		Message: expr.Literal(messagePrefix(c.actions.rule.Name) + message),
	}, status)
}

// writing returns the action that writes a condition, which may be nil, and the fields, if there is anything to write.
func (c reporter) writing(condition rules.Verb, status verb.Status) []*bind.Action {
	var a *bind.Action
	switch {
	case condition != nil:
		a = c.actions.program.Report(condition)
		status.Condition, status.ConditionType = a.Decider, c.actions.rule.ReportTo
	case len(status.Values) > 0:
		a = c.actions.program.Report(&rules.Patch{})
		a.GivenID = "status"
	default:
		return nil
	}
	if len(status.Values) > 0 {
		a.Decider = status
	}
	return []*bind.Action{a}
}
