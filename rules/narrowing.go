package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubetend/tend/rules/expr"
)

var namespaceType = Resource{Resource: "namespaces"}

// refuseUnnarrowed refuses a delete that would take every Namespace, or objects of every type wherever they are.
func (r review) refuseUnnarrowed() {
	what := "every Namespace"
	if r.rule.Wildcard {
		what = "every object of every type"
	}
	broad := r.rule.Wildcard || slices.ContainsFunc(r.rule.Resources, namespaceType.sameType)
	narrowed := r.rule.Match.narrows() || selects(r.rule.When)
	for _, a := range r.rule.Actions {
		// A look-up of "*" with no filter is all that is in the object's namespace.
		target := r.rule.Related[a.Target]
		takesAll := a.deletesUnasked() && (target == nil || target.Wildcard() && !target.filters() && target.Namespace == nil)
		if broad && !narrowed && takesAll && !selects(a.When) {
			r.Errorf(r.nodes[a], "nothing narrows this %s, so it would take %s: add when, or match with namespaces, names or a selector", a.Verb.Name(), what)
		}
		narrowed = narrowed || a.stopsSome()
	}
	for _, a := range r.rule.AllActions() {
		target := r.rule.Related[a.Target]
		if target == nil || !a.DeletesAllOf(target) {
			continue
		}
		for _, b := range r.rule.changedBuiltins(a) {
			if namespaceType.sameType(b.Resource) || !b.Namespaced && target.NamesNamespace() {
				r.Errorf(r.nodes[a], "%v", UnnarrowedTarget(a.Target, b.groupResource()))
			}
		}
	}
}

// UnnarrowedTarget is the error for a look-up that would have every object of a cluster-scoped type deleted.
func UnnarrowedTarget(lookup, resource string) error {
	return fmt.Errorf("nothing narrows related.%s, so this would take all %s, which are in no namespace: give the look-up name, labelSelector, owned or where", lookup, resource)
}

// DeletesAllOf reports whether the action removes the items of its target, which nothing narrows but a namespace.
func (a *Action) DeletesAllOf(target *Lookup) bool {
	return !target.filters() && (a.When == nil || !a.When.UsesItem()) && a.Effects().Destroys
}

// NamesNamespace reports whether the look-up asks for one namespace, which has no effect on a cluster-scoped type.
func (l *Lookup) NamesNamespace() bool {
	text, _ := constantText(l.Namespace)
	return l.Namespace != nil && text != "*"
}

// narrows leaves out excludeNamespaces, which says nothing of what is meant.
func (m *Match) narrows() bool {
	some := func(globs []string) bool {
		return globs != nil && !slices.ContainsFunc(globs, func(glob string) bool { return strings.Contains(glob, "*") && strings.Trim(glob, "*?") == "" })
	}
	return some(m.Namespaces) || some(m.Names) || m.Labels != nil || m.NamespaceLabels != nil || m.Fields != nil
}

func (l *Lookup) filters() bool {
	return l.Name != nil || l.Labels != nil || l.Owned || l.Uses || l.Where != nil && l.Where.UsesItem()
}

// selects reports whether an expression can tell one object from another.
func selects(e *expr.Expr) bool {
	if e == nil {
		return false
	}
	reads := e.Reads()
	return reads.Object != nil || reads.Namespace != nil || len(reads.Related) > 0 || reads.Saved
}

// deletesUnasked reports whether an action deletes what it is given, though nothing on that says when.
func (a *Action) deletesUnasked() bool {
	expired, timed := a.Verb.(*DeleteExpired)
	switch {
	case !timed:
		return a.Effects().Destroys
	case expired.At != nil:
		return false
	case !selects(expired.Since):
		return true
	}
	// Every object has a creation time to fall back on.
	created := &expr.Fields{}
	created.Add("metadata", "creationTimestamp")
	return expired.Since.Reads().Object.Covers(created)
}

// stopsSome reports whether an action lets only some objects on to the actions below it.
func (a *Action) stopsSome() bool {
	switch verb := a.Verb.(type) {
	case *Wait:
		return selects(verb.Until)
	case *HTTP:
		return verb.Expect != nil && !a.ContinueOnError
	}
	return false
}
