package engine

import (
	"context"
	"slices"

	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/teams"
	"github.com/kubetend/tend/rules"
)

// Status is where an instance stands.
type Status struct {
	Instance       string `json:"instance"`
	StateNamespace string `json:"stateNamespace"`
	// Leader holds the Lease now. It is empty if nobody does, and the rest may then be out of date.
	Leader string `json:"leader"`
	// ReportedBy is the leader that wrote the rest.
	ReportedBy  string `json:"reportedBy"`
	RulesDigest string `json:"rulesDigest"`
	// RulesError says why the latest rules were refused; the rules before them are in force.
	RulesError string   `json:"rulesError,omitempty"`
	Warnings   []string `json:"warnings,omitempty"`
	Notes      []string `json:"notes,omitempty"`
	// HostsTeams is set if the instance runs teams' RuleSets. Stalled is for a team, and says why each such RuleSet is.
	HostsTeams bool     `json:"hostsTeams,omitempty"`
	Stalled    []string `json:"stalled,omitempty"`
	// Retained are the volumes that are kept for a restore.
	Retained state.RetainedVolumes `json:"retainedVolumes,omitzero"`
	Rules    []RuleStatus          `json:"rules"`
}

// RuleStatus is where one rule stands.
type RuleStatus = state.RuleStatus

// Cleanup is an object whose finalizer is held.
type Cleanup = state.Cleanup

// ReadStatus returns what the instance's leader last reported, and who leads now.
func ReadStatus(ctx context.Context, cluster Cluster) (*Status, error) {
	i, err := openInstance(cluster)
	if err != nil {
		return nil, err
	}
	reported, err := i.report(ctx)
	if err != nil {
		return nil, err
	}
	leader, err := i.leader(ctx)
	if err != nil {
		return nil, err
	}
	var stalled []string
	if cluster.Instance == rules.RuleSetInstance {
		if stalled, err = teams.Correct(ctx, i.clients.Reader, cluster.StateNamespace, reported.Rules); err != nil {
			reported.Warnings = append(reported.Warnings, "cannot read the RuleSets, so their rules may have stopped: "+err.Error())
		}
	}
	return &Status{
		HostsTeams: reported.HostsTeams, Stalled: stalled,
		Instance: cluster.Instance, StateNamespace: cluster.StateNamespace, Leader: leader, ReportedBy: reported.Leader,
		RulesDigest: reported.RulesDigest, RulesError: reported.RulesError, Warnings: reported.Warnings,
		Notes: reported.Notes, Retained: reported.Retained, Rules: append([]RuleStatus{}, reported.Rules...),
	}, nil
}

// NeedsAttention reports whether there is no leader, rules are refused, a RuleSet is stalled, or a rule is halted, forbidden or has a stuck cleanup.
func (s *Status) NeedsAttention() bool {
	return s.Leader == "" || s.RulesError != "" || len(s.Stalled) > 0 || slices.ContainsFunc(s.Rules, func(rule RuleStatus) bool {
		return rule.State == state.Halted || rule.State == state.Forbidden || rule.Stuck > 0
	})
}
