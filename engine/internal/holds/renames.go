package holds

import (
	"maps"
	"slices"
	"time"
)

// inherit gives a rule that has just come into force the holds of the one that it replaces. Without a
// former name, that is a rule which has gone and was held for the same text.
func (l *Ledger) inherit(rule Rule, left []string, now time.Time) {
	if own := l.entries[rule.Name]; own != nil && (own.absent.IsZero() || own.halt != nil) {
		return
	}
	for _, name := range left {
		e := l.entries[name]
		held := e.halt != nil || len(e.versions.first)+len(e.deletes.settled)+len(e.deletes.sent)+len(e.deletes.intents) > 0
		alike := e.halt != nil && e.halt.Limit == rule.LimitHash || len(e.versions.first) > 0 && e.versions.digest == rule.LogicHash
		if held && (alike || slices.Contains(rule.Formerly, name)) {
			// The empty entry stops the workers that still run the rule under its former name.
			l.entries[rule.Name], l.entries[name] = e, &entry{absent: now.UTC().Truncate(time.Second)}
			return
		}
	}
}

// absorb adds the deletes and the halts of the further rules that a rule has taken over.
func (l *Ledger) absorb(e *entry) {
	for _, name := range e.rule.Formerly {
		if former := l.entries[name]; former != nil {
			if e.halt == nil && former.halt != nil && former.halt.Limit == e.rule.LimitHash {
				e.halt = former.halt
			}
			e.deletes.add(former.deletes)
			former.halt, former.deletes = nil, deletes{}
		}
	}
}

// followRenames moves pauses to the names that their rules have now. The new serial has the leader store that.
func (l *Ledger) followRenames() {
	requests := *l.Requests()
	if len(requests.Pauses)+len(requests.Resumed) == 0 {
		return
	}
	requests.Pauses, requests.Resumed = maps.Clone(requests.Pauses), maps.Clone(requests.Resumed)
	moved := false
	for name, e := range l.entries {
		if e.rule.Rule == nil {
			continue
		}
		for _, former := range slices.Concat(e.rule.Formerly, requests.RenamesOf(name)) {
			if other := l.entries[former]; other == nil || other.rule.Rule == nil {
				moved = requests.Rename(former, name) || moved
			}
		}
	}
	if moved {
		requests.Serial++
		l.requests.Store(&requests)
	}
}
