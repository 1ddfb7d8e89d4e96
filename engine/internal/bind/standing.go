package bind

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/holds"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

// Standing is what is known of a rule apart from any one object.
type Standing struct {
	Name   string
	DryRun bool
	// LingersUntil is set if it has left its set.
	LingersUntil time.Time
	// Subjects are the types that it reconciles, and Reads all that it reads.
	Subjects, Reads []*kube.Type
	// Missing says which types it names, as subjects or otherwise, and cannot have.
	Missing []error
	// LacksLookup is set when one of those is not a subject.
	LacksLookup bool
	// Halted says why the rule's deletes are held, and Paused why all its changes are, if they are.
	Halted, Paused string
	// Counting is set until haltAbove has counted every object.
	Counting bool
	// Held is the heading of the list that `tend approve` shows.
	Held state.HeldList
}

// Standings has one entry for each rule, in file order.
func (p *Program) Standings() []Standing {
	standings := make([]Standing, len(p.rules))
	for i, rule := range p.rules {
		standings[i] = rule.standing(p.Guards.Ledger)
	}
	return standings
}

func (r *Rule) standing(ledger *holds.Ledger) Standing {
	since, halt := ledger.Halt(r.Name)
	schema, _ := ledger.SchemaHold(r.Guarded.Rule)
	standing := Standing{
		Name: r.Name, DryRun: r.Dry, LingersUntil: r.LingersUntil, Subjects: r.Subjects, Reads: r.reads, LacksLookup: len(r.unresolved) > 0,
		Halted: cmp.Or(schema, halt), Held: state.HeldList{Digest: r.Digest, Halt: since},
	}
	for _, unbound := range r.unbound {
		standing.Missing = append(standing.Missing, unbound.Err)
	}
	standing.Missing = append(standing.Missing, r.unresolved...)
	if r.Limit.HaltAbove != nil {
		count := r.Ranking.Count()
		standing.Counting, standing.Held.Due = !count.Complete, count.Due
	}
	standing.Paused, _ = ledger.PauseOf(r.Name)
	return standing
}

// ReviewHalts ends the halts that no reconcile would, because their rules have no objects left.
func (p *Program) ReviewHalts(ctx context.Context, cache index.Reader, now time.Time) {
	for _, rule := range p.rules {
		if _, reason := p.Guards.Ledger.Halt(rule.Name); reason == "" || rule.Limit.HaltAbove == nil {
			continue
		}
		if !rule.Ranking.Count().Complete {
			if unread, _ := rule.ListSubjects(ctx, cache, nil); !unread {
				rule.Ranking.CompleteIfEmpty()
			}
		}
		p.Guards.Judge(&rule.Guarded, now)
	}
}

// ListSubjects gives the ranking the objects of the types that it lacks, and returns the error of one type.
// unread is set if some cache is still filling. Nothing of a type that cannot be read is deleted, so haltAbove need not wait for that.
func (r *Rule) ListSubjects(ctx context.Context, cache index.Reader, of *kube.Type) (unread bool, failure error) {
	for _, t := range r.Ranking.Unlisted(r.Subjects) {
		objects, err := cache.Find(ctx, index.Query{Type: t})
		if err == nil {
			r.Ranking.AddType(t, objects)
		} else if t == of {
			failure = change.General(err)
		}
		unread = unread || errors.Is(err, change.ErrPending)
	}
	return unread, failure
}
