// Package holds remembers what holds a rule back for longer than a reconcile:
// halts, recent deletes, changed versions of types, pauses, approvals and hosts that want no calls.
package holds

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/rank"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
)

// absentFor is how long a rule may be gone and come back to its holds, as after a bad rollout.
const absentFor = 24 * time.Hour

// Ledger outlasts bindings, and through Snapshot and Restore processes. The zero value is ready, and safe for concurrent use.
type Ledger struct {
	// Changed, if set, asks for a Snapshot to be stored. Deletes under limit.within then wait for Stored. It must not block.
	Changed func()

	// HasHistory is set if the ledger has followed a running instance, so that a rule which it does not know is an edit.
	HasHistory bool

	// Imposed, if set, says why a rule is paused whatever the requests say. It is asked on any goroutine.
	Imposed func(rule string) string

	requests atomic.Pointer[state.Requests]

	// mu guards the rest. It is taken before a ranking's lock, never after.
	mu        sync.Mutex
	entries   map[string]*entry
	rollbacks rollbacks
	quiet     quietHosts
	restored  time.Time
	// lost is why the stored halts are unknown, until Enlist has made up for them.
	lost error
}

// Rule is a rule in force.
type Rule struct {
	*rules.Rule
	// Formerly has the names that it has had, also before a rename was rolled back.
	Formerly []string
	// Ranking is nil without keep and haltAbove.
	Ranking *rank.Ranking
	// Reads has the paths that the rule reads of each custom type, if it deletes.
	Reads  map[*kube.Type][][]string
	Prunes bool
	// TimersSince is the earliest start of a `for` timer that counts.
	TimersSince time.Time
}

type entry struct {
	// rule is zero before Enlist, and while the rule is absent.
	rule   Rule
	absent time.Time

	halt *state.Halt
	// standing is why the rule is halted, as of the last count. unannounced is a reason that NewHalts has yet to return.
	standing, unannounced string

	deletes  deletes
	versions versions
	edit     edit
}

func (l *Ledger) entry(rule string) *entry {
	if l.entries == nil {
		l.entries = map[string]*entry{}
	}
	if l.entries[rule] == nil {
		l.entries[rule] = &entry{}
	}
	return l.entries[rule]
}

func (l *Ledger) changed() {
	if l.Changed != nil {
		l.Changed()
	}
}

// Unsettled reports whether time alone may change a hold.
func (l *Ledger) Unsettled() bool {
	if len(l.VersionChanges()) > 0 {
		return true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.entries {
		if e.rule.Rule != nil && (e.halt != nil || len(e.deletes.intents) > 0) {
			return true
		}
	}
	return false
}

// Enlist says which rules are in force. An edit of a rule ends the holds that rested on what was edited.
func (l *Ledger) Enlist(inForce []Rule, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.entries {
		e.rule = Rule{}
	}
	named := map[string]bool{}
	for _, rule := range inForce {
		named[rule.Name] = true
	}
	left := slices.DeleteFunc(slices.Sorted(maps.Keys(l.entries)), func(name string) bool { return named[name] })
	for _, rule := range inForce {
		l.inherit(rule, left, now)
		e := l.entry(rule.Name)
		e.rule, e.absent = rule, time.Time{}
		if e.halt != nil && e.halt.Limit != rule.LimitHash {
			e.halt = nil
		}
		l.absorb(e)
		if l.lost != nil && rule.Limit.HaltAbove != nil && e.halt == nil {
			e.trip(rule, "it may have been halted, and "+state.HoldsKey+" "+l.lost.Error(), now)
		}
		if rule.Limit.Within == 0 {
			e.deletes = deletes{}
		}
		e.versions.enlist(rule)
		if !rule.Prunes {
			e.edit = edit{}
		} else if !l.HasHistory {
			e.edit.counted = rule.LogicHash
		}
	}
	l.lost, l.HasHistory = nil, true
	l.followRenames()
	maps.DeleteFunc(l.entries, func(_ string, e *entry) bool {
		if e.rule.Rule == nil && e.absent.IsZero() {
			e.absent = now.UTC().Truncate(time.Second)
		}
		return e.rule.Rule == nil && now.Sub(e.absent) > absentFor
	})
}

// Restore replaces the holds with stored ones, ahead of an Enlist. If it cannot read them,
// it keeps what it has, and that Enlist halts every rule with haltAbove.
func (l *Ledger) Restore(text string, now time.Time) error {
	stored, err := state.Decode[state.Holds](text)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lost = err; err != nil || text == "" {
		return err
	}
	clear(l.entries)
	l.rollbacks, l.quiet, l.restored = restoreRollbacks(stored, now), stored.Quiet, now
	for name, kept := range stored.Rules {
		e := l.entry(name)
		e.halt, e.absent, e.versions = kept.Halt, kept.Absent, versions{digest: kept.Digest, first: kept.Versions}
		e.deletes.restore(kept, now)
		e.edit.restore(kept.Edit)
	}
	return nil
}

// Snapshot is what to store. The last one of a leader leaves out the deletes that it will never send.
func (l *Ledger) Snapshot(now time.Time, last bool) state.Holds {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.dropOldRollbacks(now)
	snapshot := state.Holds{Version: state.Version, Rules: map[string]state.RuleHolds{}, Quiet: l.quiet.snapshot()}
	snapshot.Rollbacks, snapshot.MoreRollbacks = l.rollbacks.snapshot()
	for name, e := range l.entries {
		kept := state.RuleHolds{Halt: e.halt, Absent: e.absent, Edit: e.edit.snapshot()}
		if e.rule.Ranking != nil {
			e.deletes.dropIdle(e.rule.Ranking, now)
		}
		kept.Deleted, kept.Deleting = slices.Clone(e.deletes.settled), e.deletes.unsettled(!last)
		if len(e.versions.first) > 0 {
			kept.Versions, kept.Digest = maps.Clone(e.versions.first), e.versions.digest
		}
		if kept.Halt != nil || kept.Edit != nil || len(kept.Deleted)+len(kept.Deleting)+len(kept.Versions) > 0 {
			snapshot.Rules[name] = kept
		}
	}
	return snapshot
}

// Stored notes that a Snapshot is stored, and returns the objects that have waited for that.
func (l *Ledger) Stored(snapshot state.Holds) (wake []kube.Key) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for name, e := range l.entries {
		wake = append(wake, e.deletes.stored(snapshot.Rules[name].Deleting)...)
	}
	return wake
}
