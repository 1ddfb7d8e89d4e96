package status

import (
	"slices"
	"sync"

	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/plan"
	"github.com/kubetend/tend/engine/internal/state"
)

// Record is what is known of one object.
type Record[W any] struct {
	// Work is the caller's own.
	Work W

	key       kube.Key
	standings []standing
}

// Key names the object.
func (r *Record[W]) Key() kube.Key { return r.key }

// details are what is known besides of the few objects that have a problem, a cleanup or a held change.
type details struct {
	verdicts []plan.Verdict
	problems []plan.Problem
	// failure numbers the latest new error, among those of all records.
	failure uint64
}

// Records holds a Record for each object. The zero value is ready, and safe for concurrent use.
type Records[W any] struct {
	// mu guards the rest, and each Record but for its Work.
	mu       sync.Mutex
	byKey    index.Table[*Record[W]]
	counts   counts
	detailed map[kube.Key]*details
	// general counts the objects that have each general problem.
	general  map[plan.Problem]int
	failures uint64
	// tallied is the last tally of the details, and held the last list of approvable deletes, until some details change.
	tallied map[string]state.RuleStatus
	held    map[string][]state.HeldObject
}

// Open returns an object's record, which it makes if need be.
func (r *Records[W]) Open(key kube.Key) *Record[W] {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.counts == nil {
		r.counts, r.detailed, r.general = counts{}, map[kube.Key]*details{}, map[plan.Problem]int{}
	}
	record := r.byKey.Get(key)
	if record == nil {
		record = &Record[W]{key: key}
		r.byKey.Put(record)
	}
	return record
}

// Get returns an object's record, or nil.
func (r *Records[W]) Get(key kube.Key) *Record[W] {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byKey.Get(key)
}

// Keys lists the objects that have a record.
func (r *Records[W]) Keys() (keys []kube.Key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for record := range r.byKey.All() {
		keys = append(keys, record.key)
	}
	return keys
}

// Update stores an outcome and returns the problems that are news. A partial
// outcome, of a reconcile that was cut short, only adds to what is known.
func (r *Records[W]) Update(key kube.Key, outcome plan.Outcome, partial bool) (news []plan.Problem) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !partial {
		record := r.byKey.Get(key)
		record.standings = r.counts.replace(record.standings, outcome.Verdicts)
	}
	hasDetails := len(outcome.Problems) > 0 || slices.ContainsFunc(outcome.Verdicts, func(v plan.Verdict) bool { return v.Step != "" || len(v.Held) > 0 })
	known := r.detailed[key]
	if known == nil {
		if !hasDetails {
			return nil
		}
		known = &details{}
		r.detailed[key] = known
	}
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
			r.failures++
			known.failure = r.failures
		}
	}
	r.tallied, r.held = nil, nil
	if partial {
		return news
	}
	if !hasDetails {
		delete(r.detailed, key)
	}
	known.verdicts = outcome.Verdicts
	known.problems = slices.DeleteFunc(known.problems, func(problem plan.Problem) bool {
		over := !slices.Contains(outcome.Problems, problem)
		if over && problem.General {
			r.general[problem]--
			if r.general[problem] == 0 {
				delete(r.general, problem)
			}
		}
		return over
	})
	return news
}

// Forget drops an open record.
func (r *Records[W]) Forget(key kube.Key) {
	r.Update(key, plan.Outcome{}, false)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byKey.Delete(key)
}
