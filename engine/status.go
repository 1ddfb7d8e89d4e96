package engine

import (
	"context"
	"slices"

	"github.com/kubetend/tend/engine/internal/state"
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
	return &Status{
		Instance: cluster.Instance, StateNamespace: cluster.StateNamespace, Leader: leader, ReportedBy: reported.Leader,
		RulesDigest: reported.RulesDigest, RulesError: reported.RulesError, Warnings: reported.Warnings,
		Notes: reported.Notes, Retained: reported.Retained, Rules: append([]RuleStatus{}, reported.Rules...),
	}, nil
}

// NeedsAttention reports whether there is no leader, rules are refused, or a rule is halted, forbidden or has a stuck cleanup.
func (s *Status) NeedsAttention() bool {
	return s.Leader == "" || s.RulesError != "" || slices.ContainsFunc(s.Rules, func(rule RuleStatus) bool {
		return rule.State == state.Halted || rule.State == state.Forbidden || rule.Stuck > 0
	})
}
