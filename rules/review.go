package rules

import (
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/expr"
	"github.com/kubetend/tend/rules/yamldoc"
)

// review tests how the parts of a rule fit together, once they are read.
type review struct {
	*yamldoc.Report
	rule  *Rule
	nodes map[*Action]*yaml.Node
}

func (r review) warnUnreachable() {
	deleted := false
	for _, a := range r.rule.Actions {
		effects := a.Effects()
		if effects.finalizes {
			continue
		}
		if deleted {
			r.Warnf(r.nodes[a], "this entry never runs: the delete above it ends the pass; move it before the delete")
		}
		if effects.Destroys && !effects.timed && a.When == nil && a.Target == "" && !a.ContinueOnError {
			deleted = true
		}
	}
}

// warnOfDeletingOnly points out actions that want an object which is being deleted. Only a cleanup and a forced delete run on one.
func (r review) warnOfDeletingOnly() {
	standing, known := map[string]any{"metadata": map[string]any{}}, &expr.Fields{}
	known.Add("metadata", "deletionTimestamp")
	known.Add("metadata", "deletionGracePeriodSeconds")
	selectsNone := false
	if len(r.rule.Resources) == 1 && r.rule.hasSubject("namespaces") {
		standing["status"] = map[string]any{"phase": "Active"}
		known.Add("status", "phase")
		if r.rule.Match.Fields != nil {
			phase, _ := r.rule.Match.Fields.RequiresExactMatch("status.phase")
			selectsNone = phase == "Terminating"
		}
	}
	excludes := func(when *expr.Expr) bool { return when != nil && when.NeverTrueOf(standing, known) }
	selectsNone = selectsNone || excludes(r.rule.When)
	for i, a := range r.rule.Actions {
		guardsForcedDelete := a.Effects().Waits && slices.ContainsFunc(r.rule.Actions[i:], (*Action).forces)
		if !a.Effects().finalizes && !a.forces() && !guardsForcedDelete && (selectsNone || excludes(a.When)) {
			r.Warnf(r.nodes[a], "this entry never runs: it wants an object that is being deleted, on which only a cleanup or a delete with gracePeriodSeconds: 0 runs")
		}
	}
}

// forces reports whether an action may cut short the grace period of the rule's object.
func (a *Action) forces() bool {
	del, _ := a.Verb.(*Delete)
	if expired, is := a.Verb.(*DeleteExpired); is {
		del = &expired.Delete
	}
	return del != nil && a.Target == "" && del.GracePeriodSeconds != nil && *del.GracePeriodSeconds == 0
}

// warnOfRecursion points out an action whose every child is selected as a parent in turn.
func (r review) warnOfRecursion() {
	if r.rule.When != nil || !reflect.ValueOf(r.rule.Match).IsZero() {
		return
	}
	for _, a := range r.rule.Actions {
		made := a.Creates()
		if made == nil && a.Effects().Waits {
			return
		}
		if made == nil || a.When != nil || a.ForEach != nil || !r.rule.hasSubject(resourceOfKind(made.APIVersion, made.Kind).groupResource()) {
			continue
		}
		const parent = "${object.metadata.name}"
		name := child(r.nodes[a], a.Verb.Name(), "object", "metadata", "name")
		if name != nil && name.Value != parent && strings.Contains(name.Value, parent) {
			r.Warnf(name, "the rule also selects each %s that this entry makes, and the entry skips those; leave them out with match or when", made.Kind)
		}
	}
}
