package holds

import (
	"iter"
	"maps"
	"slices"

	"github.com/kubetend/tend/engine/internal/state"
)

// maxStoredEdit is how many held prunes one rule stores. With more, the next process counts again.
const maxStoredEdit = 2000

// edit holds back the prunes that a new version of a rule has brought about by itself.
type edit struct {
	// counted is the LogicHash of the version whose first count has been made.
	counted string
	// held has the ShortUID of each child that this version has not yielded.
	held map[string]bool
}

func (e *edit) restore(kept *state.Edit) {
	if kept != nil {
		*e = edit{counted: kept.Counted, held: map[string]bool{}}
		for _, uid := range kept.Held {
			e.held[uid] = true
		}
	}
}

func (e *edit) snapshot() *state.Edit {
	if e.counted == "" || len(e.held) > maxStoredEdit {
		return nil
	}
	return &state.Edit{Counted: e.counted, Held: slices.Sorted(maps.Keys(e.held))}
}

// EditCounted reports whether this version of a rule has had its first count.
func (l *Ledger) EditCounted(rule Rule) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !l.HasHistory || l.entry(rule.Name).edit.counted == rule.LogicHash
}

// CountEdit takes the children that the rule does not yield at that count. It is false if another version is in force.
func (l *Ledger) CountEdit(rule Rule, unyielded []string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.entry(rule.Name)
	if e.rule.Rule == nil || e.rule.LogicHash != rule.LogicHash {
		return false
	}
	if e.edit.counted != rule.LogicHash {
		e.edit = edit{counted: rule.LogicHash, held: map[string]bool{}}
		for _, uid := range unyielded {
			e.edit.held[state.ShortUID(uid)] = true
		}
		l.changed()
	}
	return true
}

// HeldByEdit returns those of some children whose prune the rule's last edit holds. They are asked for only if it holds any.
func (l *Ledger) HeldByEdit(rule string, uids iter.Seq[string]) (held []string) {
	l.mu.Lock()
	none := len(l.entry(rule).edit.held) == 0
	l.mu.Unlock()
	if none {
		return nil
	}
	all := slices.Collect(uids)
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(all, func(uid string) bool { return !l.entry(rule).edit.held[state.ShortUID(uid)] })
}

// ReleaseEdit ends that hold for children which this version of the rule has yielded, or which are gone.
func (l *Ledger) ReleaseEdit(rule Rule, uids []string) {
	if len(uids) == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if e := &l.entry(rule.Name).edit; e.counted == rule.LogicHash {
		for _, uid := range uids {
			delete(e.held, state.ShortUID(uid))
		}
		l.changed()
	}
}
