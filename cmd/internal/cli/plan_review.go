package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubetend/tend/engine/sim"
	"github.com/kubetend/tend/rules/expr"
)

// shownDependents bounds the ordinary objects that the table lists under one delete.
const shownDependents = 10

// differs reports whether a plan has anything to review.
func differs(result *sim.Result) bool {
	heldDiffers := len(result.Held) > 0 && result.Held[0].Delta != ""
	return len(result.Changes) > 0 || heldDiffers || len(consequences(result)) > 0
}

// consequences are what an edit of the rules brings about, besides changes.
func consequences(result *sim.Result) (rows [][]string) {
	for _, timers := range result.RestartedTimers {
		rows = append(rows, []string{"Timers restart", timers.String()})
	}
	for _, call := range result.RepeatedCalls {
		rows = append(rows, []string{"A call repeats", call.String()})
	}
	for _, permission := range result.GainedPermissions {
		rows = append(rows, []string{"New permission", permission})
	}
	return rows
}

// reasonOf starts with how far a change has moved, if it has.
func reasonOf(change sim.Change) string {
	switch shift := change.At.Sub(change.BaseAt); {
	case change.BaseAt.IsZero():
		return change.Reason
	case shift < 0:
		return expr.FormatDuration(-shift) + " sooner: " + change.Reason
	default:
		return expr.FormatDuration(shift) + " later: " + change.Reason
	}
}

func hazard(c sim.Dependent) string {
	var words []string
	if c.Protected {
		words = append(words, "protected")
	}
	if c.LosesData {
		words = append(words, "loses data")
	}
	return strings.Join(words, ", ")
}

// dependents lists what a delete takes along. Whatever is protected or holds data is always named.
func (r *report) dependents(all []sim.Dependent) {
	ordinary, more, unlisted := 0, 0, map[string]int{}
	for _, c := range all {
		switch {
		case hazard(c) != "":
			r.Line("    takes %s (%s)", c.Object(), hazard(c))
		case ordinary < shownDependents:
			r.Line("    takes %s", c.Object())
			ordinary++
		default:
			more++
			unlisted[c.Kind]++
		}
	}
	if len(unlisted) > 0 {
		r.Line("    takes %d more: %s", more, firstFew(commonestFirst(unlisted), 4))
	}
}

// commonestFirst is "2 Pod", "1 Job".
func commonestFirst(counts map[string]int) []string {
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	for i, name := range names {
		names[i] = fmt.Sprintf("%d %s", counts[name], name)
	}
	return names
}

// cascadeTotal is empty if the deletes take nothing along.
func cascadeTotal(changes []sim.Change) string {
	var all, protected, losingData int
	for _, change := range changes {
		if change.Delta == "removed" {
			continue
		}
		for _, c := range change.Cascade {
			all++
			if c.Protected {
				protected++
			}
			if c.LosesData {
				losingData++
			}
		}
	}
	if all == 0 {
		return ""
	}
	return fmt.Sprintf("Kubernetes also deletes %s: %d protected, %d losing data.", counted(all, "object"), protected, losingData)
}
