package bind

import (
	"maps"
	"slices"
	"time"

	"github.com/kubetend/tend/engine/internal/progress"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
)

// knownAs returns a rule's name, then its former names, and then those that it had before a rename was rolled back.
// A rule in force keeps what is stored under its own.
func (p *binder) knownAs(rule *rules.Rule) []string {
	names := slices.Clone(rule.RenamedFrom)
	for _, later := range slices.Sorted(maps.Keys(p.renames)) {
		if slices.Contains(p.renames[later].From, rule.Name) && !slices.Contains(names, later) && !p.IsUnaccounted(later) {
			names = append(names, later)
		}
	}
	return slices.Insert(slices.DeleteFunc(names, p.inForce), 0, rule.Name)
}

func (p *binder) inForce(name string) bool {
	return slices.ContainsFunc(p.set.Rules, func(rule *rules.Rule) bool { return rule.Name == name })
}

// followRenames returns the former names of each rule, which outlast its renamedFrom and, for a while, the rule.
func (p *binder) followRenames() map[string]state.Rename {
	stored, renames := p.Config.State.Renames, map[string]state.Rename{}
	for name, rename := range stored {
		switch {
		case p.inForce(name):
			// A name that is in use beside it belongs to another rule.
			rename = state.Rename{From: slices.DeleteFunc(slices.Clone(rename.From), p.inForce)}
		case rename.Absent.IsZero():
			rename.Absent = p.Now.UTC().Truncate(time.Second)
		case p.Now.Sub(rename.Absent) > progress.KeptFor:
			continue
		}
		renames[name] = rename
	}
	for _, rule := range p.set.Rules {
		from := slices.Concat(renames[rule.Name].From, rule.RenamedFrom)
		for _, former := range rule.RenamedFrom {
			from = append(from, stored[former].From...)
		}
		slices.Sort(from)
		renames[rule.Name] = state.Rename{From: slices.DeleteFunc(slices.Compact(from), p.inForce)}
	}
	maps.DeleteFunc(renames, func(_ string, rename state.Rename) bool { return len(rename.From) == 0 })
	if len(renames) == 0 {
		return nil
	}
	return renames
}
