package holds

import (
	"maps"
	"time"

	"github.com/kubetend/tend/engine/internal/state"
)

const (
	// RollbackRenewal is how often a rollback must be noted again. One that is not is of a Deployment that has gone.
	RollbackRenewal = 24 * time.Hour
	rollbackKeptFor = 7 * RollbackRenewal
	maxRollbacks    = 500
)

// Rollback returns the rollback that was noted of a Deployment. Its ReplicaSets may no longer show it.
func (l *Ledger) Rollback(uid string) (state.Rollback, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	rollback, noted := l.rollbacks[uid]
	return rollback, noted
}

// NoteRollback stores a rollback that still holds a Deployment.
func (l *Ledger) NoteRollback(uid string, rollback state.Rollback, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	known, noted := l.rollbacks[uid]
	rollback.Seen = known.Seen
	if rollback == known && now.Sub(known.Seen) < RollbackRenewal || !noted && len(l.rollbacks) >= maxRollbacks {
		return
	}
	if l.rollbacks == nil {
		l.rollbacks = map[string]state.Rollback{}
	}
	rollback.Seen = now.UTC().Truncate(time.Second)
	l.rollbacks[uid] = rollback
	l.changed()
}

// EndRollback forgets a rollback whose annotation has changed again.
func (l *Ledger) EndRollback(uid string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.rollbacks, uid)
	l.changed()
}

// dropOldRollbacks gives each one the time to be seen again, however long no process has run.
func (l *Ledger) dropOldRollbacks(now time.Time) {
	maps.DeleteFunc(l.rollbacks, func(_ string, r state.Rollback) bool {
		return now.Sub(r.Seen) > rollbackKeptFor && now.Sub(l.restored) > RollbackRenewal
	})
}
