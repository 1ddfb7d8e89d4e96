package controller

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/plan"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/watch"
)

const (
	// maxStatus leaves the state room in a ConfigMap, which holds 1 MiB.
	maxStatus     = 640 << 10
	maxCleanups   = 20
	maxStatusText = 1000
)

// phases says where each rule stands, apart from its objects.
func (g *generation) phases() []state.RuleStatus {
	var statuses []state.RuleStatus
	for _, standing := range g.program.Standings() {
		statuses = append(statuses, g.phase(standing))
	}
	for _, leftover := range g.program.Leftovers() {
		if leftover.Name == "" || errors.Is(leftover.Err, kube.ErrNotInstalled) {
			continue
		}
		detail := fmt.Sprintf("taking %s off %s", leftover.Name, leftover.Type)
		if err := cmp.Or(leftover.Err, ignoreUnsynced(g.health[leftover.Served])); err != nil {
			detail = fmt.Sprintf("cannot take %s off %s: %v", leftover.Name, leftover.Type, err)
		}
		if i := slices.IndexFunc(statuses, func(s state.RuleStatus) bool { return s.Name == leftover.Rule }); i >= 0 {
			statuses[i].Detail = strings.TrimPrefix(statuses[i].Detail+"; "+detail, "; ")
		} else {
			statuses = append(statuses, state.RuleStatus{Name: leftover.Rule, State: state.Removed, Detail: detail})
		}
	}
	return statuses
}

// phase is active while the rule works on some type, and nothing that it looks up or may read is lacking.
func (g *generation) phase(standing plan.Standing) state.RuleStatus {
	status := state.RuleStatus{Name: standing.Name, State: state.Active, DryRun: standing.DryRun}
	var details []string
	for _, err := range standing.Missing {
		details = append(details, err.Error())
	}
	if len(standing.Subjects) == 0 || standing.LacksLookup {
		status.State = state.Waiting
	}
	forbidden := false
	for _, of := range standing.Reads {
		if err := g.health[of]; errors.Is(err, watch.ErrUnsynced) {
			status.State, details = state.Waiting, append(details, of.String()+" "+err.Error())
		} else if err != nil {
			status.State, details = state.Waiting, append(details, fmt.Sprintf("cannot watch %s: %v", of, err))
			forbidden = forbidden || apierrors.IsForbidden(err)
		}
	}
	if forbidden {
		status.State = state.Forbidden
	}
	// A halt that is being counted again must not hide why the count cannot be made.
	if reason := g.haltReason(standing); reason != "" && (!standing.Counting || status.State == state.Active) {
		status.State, details = state.Halted, append(details, reason)
	}
	slices.Sort(details)
	status.Detail = strings.Join(slices.Compact(details), "; ")
	return status
}

// logPhases logs each change of a rule's state, once caches have had their answers.
func (c *Controller) logPhases() {
	g := c.generation.Load()
	if !g.filled() {
		return
	}
	current := map[string]string{}
	for _, status := range g.phases() {
		line := string(status.State)
		if status.State != state.Halted { // Its counts move.
			line += status.Detail
		}
		current[status.Name] = line
		switch logged, known := c.phases[status.Name]; {
		case line == logged, !known && line == string(state.Active):
		case line == string(state.Active), status.State == state.Removed && strings.HasPrefix(status.Detail, "taking"):
			c.Logger.Info("rule "+string(status.State), "rule", status.Name, "detail", status.Detail)
		case status.State == state.Forbidden, status.State == state.Halted, status.State == state.Removed:
			c.Logger.Error("rule "+string(status.State), "rule", status.Name, "error", plan.Truncate(status.Detail, maxLogged))
		default:
			c.Logger.Warn("rule "+string(status.State), "rule", status.Name, "error", plan.Truncate(status.Detail, maxLogged))
		}
	}
	c.phases = current
}

// ruleStatuses adds up the records. It is safe on any goroutine.
func (t *term) ruleStatuses(g *generation) []state.RuleStatus {
	statuses := g.phases()
	tallies := t.records.tally()
	inForce := g.term == t && !t.withdrawn(g)
	for i, status := range statuses {
		if !inForce && status.State == state.Active {
			status.State = state.Waiting
		}
		tally := tallies[status.Name]
		tally.Name, tally.State, tally.Detail, tally.DryRun = status.Name, status.State, status.Detail, status.DryRun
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

// tally returns the counts of each rule, which the caller must not change.
func (r *records) tally() map[string]state.RuleStatus {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tallied != nil {
		return r.tallied
	}
	r.tallied = map[string]state.RuleStatus{}
	failedAt := map[string]uint64{}
	for key, record := range r.byKey {
		for _, verdict := range record.verdicts {
			r.tallied[verdict.Rule] = withVerdict(r.tallied[verdict.Rule], key, verdict)
		}
		var failing []string
		for _, problem := range record.problems {
			if !problem.Warning && !slices.Contains(failing, problem.Rule) {
				failing = append(failing, problem.Rule)
				status := r.tallied[problem.Rule]
				status.Failing++
				if record.failedAt > failedAt[problem.Rule] {
					failedAt[problem.Rule], status.LastError = record.failedAt, key.String()+": "+problem.Message
				}
				r.tallied[problem.Rule] = status
			}
		}
	}
	return r.tallied
}

func withVerdict(status state.RuleStatus, key kube.Key, verdict plan.Verdict) state.RuleStatus {
	if verdict.Matched {
		status.Matches++
	}
	if !verdict.Expiry.IsZero() && (status.NextExpiry.IsZero() || verdict.Expiry.Before(status.NextExpiry)) {
		status.NextExpiry = verdict.Expiry.UTC()
	}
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
	status.Cleanups = status.Cleanups[:min(len(status.Cleanups), maxCleanups)]
	return status
}

func (c *Controller) instanceStatus(t *term, g *generation) state.Status {
	status := state.Status{Version: state.Version, Leader: c.identity, RulesDigest: g.set.Digest, Rules: t.ruleStatuses(g)}
	if refused := c.rulesError.Load(); refused != nil {
		status.RulesError = *refused
	}
	for _, topic := range slices.Sorted(maps.Keys(c.warnings)) {
		status.Warnings = append(status.Warnings, plan.Truncate(topic+": "+strings.TrimPrefix(c.warnings[topic], topic+": "), maxStatusText))
	}
	return status
}

// encodeStatus gives up detail until the status fits. Names and counts always do.
func encodeStatus(status state.Status) string {
	all := status.Rules
	for text, cleanups := maxStatusText, maxCleanups; ; text, cleanups = text/2, cleanups/2 {
		shorten := func(s string) string {
			if text < 20 {
				return ""
			}
			return plan.Truncate(s, text)
		}
		status.Rules = make([]state.RuleStatus, len(all))
		for i, rule := range all {
			rule.Detail, rule.LastError = shorten(rule.Detail), shorten(rule.LastError)
			rule.Cleanups = slices.Clone(rule.Cleanups[:min(len(rule.Cleanups), cleanups)])
			for j := range rule.Cleanups {
				rule.Cleanups[j].Step = shorten(rule.Cleanups[j].Step)
			}
			status.Rules[i] = rule
		}
		if encoded := state.Encode(status); len(encoded) <= maxStatus || text == 0 {
			return encoded
		}
	}
}
