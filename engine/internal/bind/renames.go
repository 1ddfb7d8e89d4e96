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
	names, stored := slices.Clone(rule.RenamedFrom), slices.Clone(p.renames[rule.Name].From)
	for _, later := range slices.Sorted(maps.Keys(p.renames)) {
		if slices.Contains(p.renames[later].From, rule.Name) {
			stored = append(stored, later)
		}
	}
	for _, name := range stored {
		if !slices.Contains(names, name) && !p.IsUnaccounted(name) && !p.takenFrom(rule, name) {
			names = append(names, name)
		}
	}
	return slices.Insert(slices.DeleteFunc(names, p.inForce), 0, rule.Name)
}

func (p *binder) inForce(name string) bool {
	return slices.ContainsFunc(p.set.Rules, func(rule *rules.Rule) bool { return rule.Name == name })
}

// takenFrom reports whether a name that a rule has had is now another's own, or in another's renamedFrom.
func (p *binder) takenFrom(rule *rules.Rule, name string) bool {
	return slices.ContainsFunc(p.set.Rules, func(other *rules.Rule) bool {
		return other.Name == name || other != rule && slices.Contains(other.RenamedFrom, name)
	})
}

// followRenames returns the former names of each rule, which outlast its renamedFrom and, for a while, the rule.
func (p *binder) followRenames() map[string]state.Rename {
	stored, renames := p.Config.State.Renames, map[string]state.Rename{}
	for name, rename := range stored {
		switch {
		case p.inForce(name): // The next loop sees to it.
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
		if own, known := stored[rule.Name]; len(from) > 0 && (!known || !own.Absent.IsZero()) {
			from = append(from, p.earlierHeirs(from, renames)...)
		}
		slices.Sort(from)
		renames[rule.Name] = state.Rename{From: slices.DeleteFunc(slices.Compact(from), func(name string) bool { return p.takenFrom(rule, name) })}
	}
	maps.DeleteFunc(renames, func(_ string, rename state.Rename) bool { return len(rename.From) == 0 })
	if len(renames) == 0 {
		return nil
	}
	return renames
}

// earlierHeirs lists the rules that have taken over from one of these names, and are gone. What was stored is under theirs.
func (p *binder) earlierHeirs(from []string, renames map[string]state.Rename) (names []string) {
	for name, rename := range renames {
		if !p.inForce(name) && slices.ContainsFunc(rename.From, func(former string) bool { return slices.Contains(from, former) }) {
			names = append(names, name)
		}
	}
	return names
}
