package bind

import (
	"path"
	"slices"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
)

// Mismatch applies the parts of match that need no other object.
func Mismatch(match *rules.Match, key kube.Key, obj kube.Object) string {
	switch namespace := key.Home(); {
	case match.Namespaces != nil && (namespace == "" || !matchesAny(match.Namespaces, namespace)):
		return "namespaces"
	case namespace != "" && matchesAny(match.ExcludeNamespaces, namespace):
		return "excludeNamespaces"
	case match.Names != nil && !matchesAny(match.Names, key.Name), match.AlsoNames != nil && !matchesAny(match.AlsoNames, key.Name):
		return "names"
	case match.Labels != nil && !match.Labels.Matches(obj.Labels()):
		return "labelSelector"
	case match.Fields != nil && !match.MatchesFields(key.Type.Group, key.Type.Resource, obj):
		return "fieldSelector"
	}
	return ""
}

func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matched, _ := path.Match(glob, name) // The loader has checked the pattern.
		return matched
	})
}

// MayMatch reports whether a rule could match an object, going by that object alone.
func (p *Program) MayMatch(rule string, key kube.Key, obj kube.Object) bool {
	bound := p.types[key.Type]
	return bound != nil && slices.ContainsFunc(bound.Rules, func(r *Rule) bool { return r.Name == rule && Mismatch(&r.Match, key, obj) == "" })
}

// editedMatches returns the matches, old and new, of the rules that differ between two bindings of a type.
// It is false if the difference may concern objects that none of them matches.
func editedMatches(now, old *Subject, unchanged map[*Rule]bool) (matches []*rules.Match, ok bool) {
	var kept, keptBefore []string
	for _, rule := range now.Rules {
		switch {
		case unchanged[rule]:
			kept = append(kept, rule.Name)
		case rule.reachesBeyondMatch():
			return nil, false
		default:
			matches = append(matches, &rule.Match)
		}
	}
	for _, rule := range old.Rules {
		switch {
		case slices.Contains(kept, rule.Name):
			keptBefore = append(keptBefore, rule.Name)
		case rule.reachesBeyondMatch(): // What it has said of such objects is over.
			return nil, false
		default:
			matches = append(matches, &rule.Match)
		}
	}
	return matches, len(matches) > 0 && slices.Equal(kept, keptBefore)
}

// Concerns reports whether an object of a type that Inherit has returned must be reconciled again.
// An edit to one team's rule leaves the objects of the others alone. It evaluates no expression.
func (p *Program) Concerns(key kube.Key, obj kube.Object) bool {
	bound := p.types[key.Type]
	if bound == nil || bound.edited == nil || obj == nil || obj.Deleting() {
		return true
	}
	for annotation := range obj.Map("metadata", "annotations") {
		if name, ours := p.Owner().RuleOf(obj, annotation); ours && !p.unchanged[p.ruleNamed(name)] {
			return true
		}
	}
	return slices.ContainsFunc(bound.edited, func(match *rules.Match) bool { return Mismatch(match, key, obj) == "" }) ||
		slices.ContainsFunc(bound.Recorded, func(f Finalizer) bool { return obj.HasFinalizer(f.Name) && !p.unchanged[p.ruleNamed(f.Rule)] })
}

// reachesBeyondMatch reports whether a rule has work on objects that it does not match, and that carry neither its
// annotation nor its finalizer. It prunes their children, withdraws its condition, and counts even if nothing matches.
func (r *Rule) reachesBeyondMatch() bool {
	return r.Prunes || r.ReportTo != "" || r.Limit.HaltAbove != nil
}
