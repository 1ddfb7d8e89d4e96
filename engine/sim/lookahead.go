package sim

import (
	"time"

	"github.com/kubetend/tend/engine/internal/memory"
	"github.com/kubetend/tend/engine/internal/plan"
)

const (
	lookAheadYears = 100
	// farWakeUps is how many wake-ups a search follows past lookAheadYears. A window that never closes has no end of them.
	farWakeUps = 2
	// lookAheadReconciles bounds a search under rules that poll the clock, which would be endless.
	lookAheadReconciles = 50_000
	// failureReconciles is what each failure counts for: a retry is slow, and fails like the try before it.
	failureReconciles = 50
)

// lookAhead bounds a search for the next change, in time and in work.
type lookAhead struct {
	from time.Time
	// reconciles is what is left to spend.
	reconciles int
	far        int
}

func newLookAhead(from time.Time, objects int) *lookAhead {
	return &lookAhead{from: from, reconciles: objects + lookAheadReconciles}
}

func (l *lookAhead) reconciled(outcome plan.Outcome) {
	l.reconciles--
	for _, problem := range outcome.Problems {
		if !problem.Warning {
			l.reconciles -= failureReconciles
		}
	}
}

// exhausted is asked before each wake-up.
func (l *lookAhead) exhausted(driver *memory.Driver) bool {
	if driver.NextWake().After(l.from.AddDate(lookAheadYears, 0, 0)) {
		l.far++
	}
	return l.far > farWakeUps || l.reconciles < 0
}
