package bind

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kubetend/tend/engine/internal/holds"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

// Inherit takes over what the previous program remembers, which may be nil. It returns the types whose objects
// must be reconciled again, those that are no longer subjects among them. It must be called before p is used.
//
// refilled says that a type's cache was replaced, filled or failed since. A ranking never mixes two such caches.
func (p *Program) Inherit(previous *Program, refilled func(*kube.Type) bool) (again []*kube.Type) {
	defer p.enlist()
	if previous == nil {
		return slices.Clone(p.subjects)
	}
	p.Guards.Memory, p.Guards.Ledger = previous.Guards.Memory, previous.Guards.Ledger
	p.conditionless.Inherit(previous.conditionless, refilled)
	before := map[string]*Rule{}
	for _, rule := range previous.rules {
		before[rule.Name] = rule
	}
	unchanged := map[*Rule]bool{}
	p.unchanged = unchanged
	for _, rule := range p.rules {
		old := before[rule.Name]
		if old == nil || old.Dry != rule.Dry {
			continue
		}
		// Only a ranking makes one subject type of a rule depend on another.
		unchanged[rule] = rule.decidesLike(old) && !slices.ContainsFunc(rule.lookedUp, refilled) &&
			(rule.Ranking == nil || slices.Equal(rule.Subjects, old.Subjects) && !slices.ContainsFunc(rule.Subjects, refilled))
		if unchanged[rule] {
			rule.Guarded.Limiter, rule.Ranking, rule.Answers, rule.Annotation.DryTimers = old.Guarded.Limiter, old.Ranking, old.Answers, old.Annotation.DryTimers
			rule.Refusals = old.Refusals
		} else if old.Guarded.Limiter != nil && rule.Guarded.Limiter != nil {
			rule.Guarded.Limiter = old.Guarded.Limiter
		}
	}

	for _, t := range p.subjects {
		now, old := p.types[t], previous.types[t]
		if old == nil || refilled(t) || !slices.EqualFunc(p.broken, previous.broken, func(a, b brokenRule) bool { return a.name == b.name && a.of == b.of }) ||
			!slices.Equal(p.drainOf(t), previous.drainOf(t)) {
			again = append(again, t)
		} else if !slices.Equal(now.Recorded, old.Recorded) ||
			!slices.EqualFunc(now.Rules, old.Rules, func(a, b *Rule) bool { return unchanged[a] && a.Name == b.Name }) {
			again = append(again, t)
			if matches, narrow := editedMatches(now, old, unchanged); narrow {
				now.edited = matches
			}
		}
	}
	for _, t := range previous.subjects {
		if p.types[t] == nil {
			again = append(again, t)
		}
	}
	return again
}

// decidesLike reports whether two bindings of a rule decide the same of any object that both have.
func (r *Rule) decidesLike(old *Rule) bool {
	return r.Digest == old.Digest && slices.Equal(r.Annotation.KnownAs, old.Annotation.KnownAs) && (r.Dry || r.Annotation.ActiveSince.Equal(old.Annotation.ActiveSince)) &&
		slices.Equal(r.lookedUp, old.lookedUp) && fmt.Sprint(r.unresolved) == fmt.Sprint(old.unresolved)
}

func (p *Program) drainOf(t *kube.Type) []state.Finalizer {
	return slices.DeleteFunc(slices.Clone(p.Drain), func(f state.Finalizer) bool { return f.Type != typeOf(t) })
}

// enlist tells the ledger of the rules, once their rankings are final.
func (p *Program) enlist() {
	inForce := make([]holds.Rule, len(p.rules))
	for i, rule := range p.rules {
		inForce[i] = holds.Rule{
			Rule: rule.Rule, Formerly: rule.Annotation.KnownAs[1:], Ranking: rule.Ranking, Reads: customReads(rule), Prunes: rule.Prunes, TimersSince: rule.Annotation.ActiveSince,
		}
		rule.Guarded.Rule = inForce[i]
	}
	p.Guards.Ledger.Enlist(inForce, p.Now)
}

// customReads has the paths that a deleting rule reads of custom types, but for those that every version has.
func customReads(rule *Rule) map[*kube.Type][][]string {
	if !rule.Removes() {
		return nil
	}
	reads := map[*kube.Type][][]string{}
	note := func(types []*kube.Type, fields *expr.Fields) {
		paths := slices.DeleteFunc(leafPaths(fields, nil), func(path []string) bool {
			return path[0] == "metadata" || path[0] == "apiVersion" || path[0] == "kind"
		})
		for _, t := range types {
			if _, builtin := rules.FindBuiltin(t.Group, t.Resource); !builtin && len(paths) > 0 {
				reads[t] = append(reads[t], paths...)
			}
		}
	}
	note(rule.Subjects, rule.Reads.Object)
	for _, name := range slices.Sorted(maps.Keys(rule.Lookups)) {
		note(rule.Lookups[name].All, rule.Reads.Related[name])
	}
	return reads
}

func leafPaths(fields *expr.Fields, above []string) (paths [][]string) {
	if fields == nil {
		return nil
	}
	if len(fields.Children) == 0 && len(above) > 0 {
		return [][]string{above}
	}
	for _, key := range slices.Sorted(maps.Keys(fields.Children)) {
		paths = append(paths, leafPaths(fields.Children[key], append(slices.Clip(above), key))...)
	}
	return paths
}
