package source

import (
	"slices"
	"time"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/yamldoc"
)

// lingerFor is how long another set has to take a rule over before the rule's finalizers come off.
const lingerFor = 10 * time.Minute

// departure is the rules with finalizers that have left one set at one time.
type departure struct {
	rules []*rules.Rule
	until time.Time
	// files are the set's text before that.
	files []yamldoc.Source
}

// lingering has the departures that still count, the latest first.
type lingering []departure

// add notes that rules may have left their set. Those that are still in force go again at the next keep.
func (l *lingering) add(left []*rules.Rule, files []yamldoc.Source, until time.Time) {
	d := departure{until: until, files: files}
	for _, rule := range left {
		kept := *rule
		// Under another digest, what is under way of the rule's other actions stops.
		kept.LingersUntil, kept.Digest = until, rule.Digest+"-lingering"
		d.rules = append(d.rules, &kept)
	}
	*l = slices.Insert(*l, 0, d)
	l.keep(func(rule *rules.Rule) bool { return len(rule.AddedFinalizers()) > 0 })
}

// keep asks about each rule, the latest first, and reports whether it has dropped any.
func (l *lingering) keep(stays func(*rules.Rule) bool) (dropped bool) {
	for i, d := range *l {
		(*l)[i].rules = slices.DeleteFunc(d.rules, func(rule *rules.Rule) bool { return !stays(rule) })
		dropped = dropped || len((*l)[i].rules) < len(d.rules)
	}
	*l = slices.DeleteFunc(*l, func(d departure) bool { return len(d.rules) == 0 })
	return dropped
}

// expire drops the rules whose time is up, and those with no finalizer on record, as after `tend release`.
func (l *lingering) expire(now time.Time, recorded []state.Finalizer) (dropped bool) {
	return l.keep(func(rule *rules.Rule) bool {
		return now.Before(rule.LingersUntil) && slices.ContainsFunc(recorded, func(f state.Finalizer) bool {
			return slices.Contains(rule.AddedFinalizers(), f.Name) && bind.Keeps(&rules.Set{Rules: []*rules.Rule{rule}}, f)
		})
	})
}

// beside drops the rules whose name or finalizer another rule has taken over, and returns the rest.
func (l *lingering) beside(inForce *rules.Set) (rest []*rules.Rule) {
	claims := rules.NewClaims()
	_ = claims.Add(inForce) // It is the first to claim anything.
	l.keep(func(rule *rules.Rule) bool {
		free := claims.Add(&rules.Set{Rules: []*rules.Rule{rule}}) == nil
		if free {
			rest = append(rest, rule)
		}
		return free
	})
	return rest
}

func (l *lingering) stored() (all []state.Departure) {
	for _, d := range *l {
		stored := state.Departure{Until: d.until, Files: storedFiles(d.files)}
		for _, rule := range d.rules {
			stored.Rules = append(stored.Rules, rule.Name)
		}
		all = append(all, stored)
	}
	return all
}
