package holds

import (
	"maps"
	"slices"
	"time"

	"github.com/kubetend/tend/engine/internal/state"
)

// maxStoredQuiet bounds the state where hosts are computed. A host that is left out is asked once more by the next leader.
const maxStoredQuiet = 200

// quietHosts has until when each rule is to leave a host alone. The key is a digest, since a host may come from a secret.
type quietHosts map[string]time.Time

func quietKey(rule, host string) string { return state.Hash(rule, host)[:12] }

// Quiet notes that a host has asked a rule to stay away.
func (l *Ledger) Quiet(rule, host string, now time.Time, span time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.quiet == nil {
		l.quiet = quietHosts{}
	}
	maps.DeleteFunc(l.quiet, func(_ string, until time.Time) bool { return until.Before(now) })
	if key, until := quietKey(rule, host), now.Add(span).UTC(); until.After(l.quiet[key]) {
		l.quiet[key] = until
		l.changed()
	}
}

// QuietUntil is not in the future for a host that the rule may call.
func (l *Ledger) QuietUntil(rule, host string) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.quiet[quietKey(rule, host)]
}

func (q quietHosts) snapshot() quietHosts {
	stored := quietHosts{}
	for _, key := range slices.Sorted(maps.Keys(q))[:min(len(q), maxStoredQuiet)] {
		stored[key] = q[key]
	}
	return stored
}
