package controller

import (
	"maps"
	"slices"
	"sync"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/plan"
	"github.com/kubetend/tend/engine/internal/state"
)

// record is what a term knows of one object.
type record struct {
	// These belong to the worker that is visiting the object.
	memory plan.Memory
	tick   uint64
	ahead  *ahead
	// conflicts counts the visits in a row that conflicted on the version conflictedOn.
	conflicts    int
	conflictedOn string

	// These are under the lock of records.
	awaitsCache bool
	verdicts    []plan.Verdict
	problems    []plan.Problem
	// failedAt is the tick of the latest new error.
	failedAt uint64
}

// ahead is the result of our own writes, until the cache has it too.
type ahead struct {
	// superseded are the resourceVersions that we have written over.
	superseded []string
	// obj is nil if it is gone. It is trimmed for one generation only.
	obj        kube.Object
	generation *generation
}

// records holds all records. The zero value is ready.
type records struct {
	mu    sync.Mutex
	byKey map[kube.Key]*record
	// general counts the objects that have each general problem.
	general map[plan.Problem]int
	// tallied is the last tally, until a record changes.
	tallied map[string]state.RuleStatus
}

func (r *records) get(key kube.Key) *record {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byKey == nil {
		r.byKey, r.general = map[kube.Key]*record{}, map[plan.Problem]int{}
	}
	if r.byKey[key] == nil {
		r.byKey[key] = &record{}
	}
	return r.byKey[key]
}

func (r *records) keys() []kube.Key {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.byKey))
}

// awaitsCache reports whether the next change to an object matters even if no rule reads it.
func (r *records) awaitsCache(key kube.Key) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byKey[key] != nil && r.byKey[key].awaitsCache
}

// update stores an outcome and returns the problems that are news. A partial
// outcome, of a visit that was cut short, only adds to what is known.
func (r *records) update(key kube.Key, outcome plan.Outcome, partial bool) (news []plan.Problem) {
	r.mu.Lock()
	defer r.mu.Unlock()
	known := r.byKey[key]
	known.awaitsCache = known.ahead != nil || outcome.Conflict
	for _, problem := range outcome.Problems {
		if slices.Contains(known.problems, problem) {
			continue
		}
		known.problems = append(known.problems, problem)
		if problem.General {
			r.general[problem]++
		}
		if !problem.General || r.general[problem] == 1 || problem.EventReason != "" {
			news = append(news, problem)
		}
		if !problem.Warning {
			known.failedAt = ticks.Add(1)
		}
	}
	r.tallied = nil
	if partial {
		return news
	}
	known.verdicts = outcome.Verdicts
	known.problems = slices.DeleteFunc(known.problems, func(problem plan.Problem) bool {
		over := !slices.Contains(outcome.Problems, problem)
		if over && problem.General {
			if r.general[problem]--; r.general[problem] == 0 {
				delete(r.general, problem)
			}
		}
		return over
	})
	return news
}

func (r *records) forget(key kube.Key) {
	r.update(key, plan.Outcome{}, false)
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byKey, key)
}
