package rules

import (
	"maps"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/expr"
)

// Why some expressions cannot read children.
const (
	barredInRule    = "a child that is missing must not decide whether the rule applies; only actions and status read children"
	barredInCleanup = "a finalizer must not wait for a child that may never come; use a look-up"
	barredAhead     = "an entry reads only the children of the entries above it"
)

// madeByEntries finds a rule's entries that make objects and have an id, before they are read: variables can name them.
func madeByEntries(rule *yaml.Node) map[string]*yaml.Node {
	made := map[string]*yaml.Node{}
	if actions := child(rule, "actions"); actions != nil && actions.Kind == yaml.SequenceNode {
		for _, n := range actions.Content {
			if id := childText(n, "id"); id != "" && (child(n, "apply") != nil || child(n, "create") != nil) {
				made[id] = n
			}
		}
	}
	return made
}

// childrenOf is the rule's children, as the keys outside its actions, variables and status have them.
func childrenOf(rule *yaml.Node) map[string]expr.Child {
	children := map[string]expr.Child{}
	for id, n := range madeByEntries(rule) {
		known := expr.Child{List: child(n, "forEach") != nil, Barred: barredInRule}
		if childText(n, "create", "object", "kind") != "Secret" {
			walk(n, func(n *yaml.Node) { known.Generates = known.Generates || strings.Contains(n.Value, "random(") })
		}
		children[id] = known
	}
	return children
}

// barChildren gives each child of a scope the reason why it cannot be read, or none.
func barChildren(scope *expr.Scope, reason func(id string) string) {
	scope.Children = maps.Clone(scope.Children)
	for id, known := range scope.Children {
		known.Barred = reason(id)
		scope.Children[id] = known
	}
}

func withAllChildren(scope *expr.Scope) { barChildren(scope, func(string) string { return "" }) }

// withChildrenAbove lets an entry, and the steps of its notice, read the children of the entries that run before it.
func withChildrenAbove(a *Action, v value) value {
	return value{v.schema, func(p *parser, n *yaml.Node) {
		outer := p.scope.Children
		if !a.isStep {
			barChildren(&p.scope, func(id string) string {
				switch {
				case child(n, "cleanup") != nil || child(n, "addFinalizer") != nil:
					return barredInCleanup
				case p.rule.Entry(id) == nil:
					return barredAhead
				}
				return ""
			})
		}
		v.read(p, n)
		p.scope.Children = outer
		if known, named := outer[a.GivenID]; named && !a.isStep && a.Creates() != nil {
			known.Manifest = a.Creates().Object
			outer[a.GivenID] = known
		}
	}}
}

// Entry returns the action with that id, or nil.
func (r *Rule) Entry(id string) *Action {
	for _, a := range r.Actions {
		if a != nil && a.GivenID == id {
			return a
		}
	}
	return nil
}

// refuseFickleRemovals keeps a child that is restarting, or has just been made again, from having others removed.
func (r review) refuseFickleRemovals() {
	const advice = "ready(), condition(), has() or .? of a child's status, so it would %s its objects whenever that child is not ready; " +
		"put a wait above the entry, and read the status plainly, which waits too"
	for _, a := range r.rule.Actions {
		switch apply, _ := a.Verb.(*Apply); {
		case apply == nil:
		case apply.Prune && (a.When.Fickle() || a.ForEach.Fickle() || apply.Identity.Fickle()):
			r.Errorf(r.nodes[a], "the entry's when, forEach or name uses "+advice, "prune")
		case apply.Replace && (a.ForEach.Fickle() || apply.Object.Fickle()):
			r.Errorf(r.nodes[a], "the entry's object or forEach uses "+advice, "replace")
		}
	}
}
