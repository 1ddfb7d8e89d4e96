package status

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/plan"
	"github.com/kubetend/tend/engine/internal/state"
)

// Tally returns the counts of each rule, which the caller must not change.
func (r *Records[W]) Tally() map[string]state.RuleStatus {
	r.mu.Lock()
	defer r.mu.Unlock()
	tally := maps.Clone(r.tallyDetails())
	for name, count := range r.counts {
		status := tally[name]
		status.Matches, status.NextExpiry = count.matches, count.nextExpiry()
		tally[name] = status
	}
	return tally
}

func (r *Records[W]) tallyDetails() map[string]state.RuleStatus {
	if r.tallied != nil {
		return r.tallied
	}
	r.tallied = map[string]state.RuleStatus{}
	latest := map[string]uint64{}
	for key, record := range r.detailed {
		for _, verdict := range record.verdicts {
			r.tallied[verdict.Rule] = withHolds(withCleanup(r.tallied[verdict.Rule], key, verdict), verdict)
		}
		var failing []string
		for _, problem := range record.problems {
			if !problem.Warning && !slices.Contains(failing, problem.Rule) {
				failing = append(failing, problem.Rule)
				status := r.tallied[problem.Rule]
				status.Failing++
				if record.failure > latest[problem.Rule] {
					latest[problem.Rule], status.LastError = record.failure, key.String()+": "+problem.Message
				}
				r.tallied[problem.Rule] = status
			}
		}
	}
	return r.tallied
}

// withHolds lists the first objects by name, and one for each cause.
func withHolds(status state.RuleStatus, verdict plan.Verdict) state.RuleStatus {
	for _, held := range verdict.Held {
		status.Held++
		status.Holds = append(status.Holds, state.Hold{Object: held.Change.Key.String(), Cause: held.Cause})
		slices.SortFunc(status.Holds, func(a, b state.Hold) int { return cmp.Compare(a.Object, b.Object) })
		causes := map[string]bool{}
		status.Holds = slices.DeleteFunc(status.Holds, func(hold state.Hold) bool {
			listed := causes[hold.Cause] || len(causes) == maxListed
			causes[hold.Cause] = true
			return listed
		})
		status.Holds = status.Holds[:min(len(status.Holds), maxListed)]
	}
	return status
}

func withCleanup(status state.RuleStatus, key kube.Key, verdict plan.Verdict) state.RuleStatus {
	if verdict.Step == "" {
		return status
	}
	status.Cleaning++
	if verdict.Stuck {
		status.Stuck++
	}
	cleanup := state.Cleanup{Object: key.String(), Step: verdict.Step, Stuck: verdict.Stuck}
	at, _ := slices.BinarySearchFunc(status.Cleanups, cleanup, func(a, b state.Cleanup) int {
		if a.Stuck != b.Stuck {
			return map[bool]int{true: -1, false: 1}[a.Stuck]
		}
		return cmp.Compare(a.Object, b.Object)
	})
	status.Cleanups = slices.Insert(status.Cleanups, at, cleanup)
	status.Cleanups = status.Cleanups[:min(len(status.Cleanups), maxListed)]
	return status
}
