package holds

import (
	"maps"
	"slices"
	"time"

	"github.com/kubetend/tend/engine/internal/state"
)

const (
	// RollbackRenewal is how often a rollback must be noted again. One that is not is of a Deployment that has gone.
	RollbackRenewal = 24 * time.Hour
	rollbackKeptFor = 7 * RollbackRenewal
	// The state has room for so many rollbacks in full, and for so many in all.
	maxFullRollbacks, maxRollbacks = 500, 5000
)

// Rollback returns the rollback that was noted of a Deployment. Its ReplicaSets may no longer show it.
// One that was not stored in full has no Annotation.
func (l *Ledger) Rollback(uid string) (state.Rollback, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	rollback, noted := l.rollbacks[uid]
	if !noted && len(l.rollbacks) > 0 {
		rollback, noted = l.rollbacks[state.ShortUID(uid)]
	}
	return rollback, noted
}

// NoteRollback keeps a rollback that still holds a Deployment. It is false while there are more than can be stored.
func (l *Ledger) NoteRollback(uid string, rollback state.Rollback, now time.Time) (stored bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if rollback.Annotation == "" {
		uid = state.ShortUID(uid)
	} else {
		delete(l.rollbacks, state.ShortUID(uid))
	}
	known := l.rollbacks[uid]
	rollback.Seen = known.Seen
	if rollback != known || now.Sub(known.Seen) >= RollbackRenewal {
		if l.rollbacks == nil {
			l.rollbacks = map[string]state.Rollback{}
		}
		rollback.Seen = now.UTC().Truncate(time.Second)
		l.rollbacks[uid] = rollback
		l.changed()
	}
	return len(l.rollbacks) <= maxRollbacks
}

// EndRollback forgets a rollback whose annotation has changed again.
func (l *Ledger) EndRollback(uid string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.rollbacks, uid)
	l.changed()
}

// rollbacks are by the UID of their Deployment, and by its ShortUID if they have no Annotation.
type rollbacks map[string]state.Rollback

func restoreRollbacks(stored state.Holds, now time.Time) rollbacks {
	all := rollbacks{}
	maps.Copy(all, stored.Rollbacks)
	for _, short := range stored.MoreRollbacks {
		all[short] = state.Rollback{Seen: now.UTC().Truncate(time.Second)}
	}
	return all
}

func (all rollbacks) snapshot() (full map[string]state.Rollback, more []string) {
	full = map[string]state.Rollback{}
	for _, uid := range slices.Sorted(maps.Keys(all))[:min(len(all), maxRollbacks)] {
		switch rollback := all[uid]; {
		case rollback.Annotation == "":
			more = append(more, uid)
		case len(full) < maxFullRollbacks:
			full[uid] = rollback
		default:
			more = append(more, state.ShortUID(uid))
		}
	}
	return full, more
}

// dropOldRollbacks gives each one the time to be seen again, however long no process has run.
func (l *Ledger) dropOldRollbacks(now time.Time) {
	maps.DeleteFunc(l.rollbacks, func(_ string, r state.Rollback) bool {
		return now.Sub(r.Seen) > rollbackKeptFor && now.Sub(l.restored) > RollbackRenewal
	})
}
