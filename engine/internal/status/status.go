// Package status adds up what reconciles find into what the log, the metrics and `tend status` say.
package status

import (
	"maps"
	"slices"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

const (
	// maxStatus leaves the state room in a ConfigMap, which holds 1 MiB.
	maxStatus     = 640 << 10
	maxListed     = 20
	maxStatusText = 1000
)

// Rules joins phases and tallies. A rule that is not in force is waiting.
func Rules(statuses []state.RuleStatus, tallies map[string]state.RuleStatus, inForce func(rule string) bool) []state.RuleStatus {
	for i, status := range statuses {
		if status.State == state.Active && !inForce(status.Name) {
			status.State = state.Waiting
		}
		tally := tallies[status.Name]
		tally.Name, tally.State, tally.Detail, tally.DryRun = status.Name, status.State, status.Detail, status.DryRun
		tally.Paused = status.Paused
		statuses[i] = tally
	}
	// A finalizer that another rule has adopted is no leftover, and can still be stuck under its old rule's name.
	for _, name := range slices.Sorted(maps.Keys(tallies)) {
		if tally := tallies[name]; tally.Stuck > 0 && !slices.ContainsFunc(statuses, func(s state.RuleStatus) bool { return s.Name == name }) {
			tally.Name, tally.State = name, state.Removed
			statuses = append(statuses, tally)
		}
	}
	return statuses
}

// Encode gives up detail until the status fits. Names and counts always do.
func Encode(status state.Status) string {
	all := status.Rules
	for text, cleanups := maxStatusText, maxListed; ; text, cleanups = text/2, cleanups/2 {
		shorten := func(s string) string {
			if text < 20 {
				return ""
			}
			return kube.Truncate(s, text)
		}
		status.Rules = make([]state.RuleStatus, len(all))
		for i, rule := range all {
			rule.Detail, rule.LastError = shorten(rule.Detail), shorten(rule.LastError)
			rule.Cleanups = slices.Clone(rule.Cleanups[:min(len(rule.Cleanups), cleanups)])
			for j := range rule.Cleanups {
				rule.Cleanups[j].Step = shorten(rule.Cleanups[j].Step)
			}
			rule.Holds = slices.Clone(rule.Holds[:min(len(rule.Holds), cleanups)])
			for j := range rule.Holds {
				rule.Holds[j].Cause = shorten(rule.Holds[j].Cause)
			}
			status.Rules[i] = rule
		}
		if encoded := state.Encode(status); len(encoded) <= maxStatus || text == 0 {
			return encoded
		}
	}
}
