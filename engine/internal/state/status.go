package state

import "time"

// Heartbeat is how often the status of a team's RuleSets is written even if nothing has changed.
const Heartbeat = 5 * time.Minute

// Status is what the leader writes back for `tend status`.
type Status struct {
	Version int `json:"version"`
	// Leader is the holder of the Lease that wrote this.
	Leader      string `json:"leader"`
	RulesDigest string `json:"rulesDigest"`
	// AliveAt stands in for the Lease, which a team may not read. It moves every Heartbeat.
	AliveAt time.Time `json:"aliveAt,omitzero"`
	// RulesError says why the latest rules were refused; the rules before them are in force.
	RulesError string `json:"rulesError,omitempty"`
	// RulesSelector is the leader's --configmap-selector.
	RulesSelector string `json:"rulesSelector,omitempty"`
	// HostsTeams is set if the leader runs with --rulesets.
	HostsTeams bool `json:"hostsTeams,omitempty"`
	// Needs identifies the permissions that the rules need under the leader's release.
	Needs string `json:"needs,omitempty"`
	// Warnings concern the instance as a whole, such as clock skew.
	Warnings []string     `json:"warnings,omitempty"`
	Rules    []RuleStatus `json:"rules"`
	// Notes need no action.
	Notes    []string        `json:"notes,omitempty"`
	Retained RetainedVolumes `json:"retainedVolumes,omitzero"`
	// Requests is the Serial of the Requests that the leader obeys, and Held what each halted rule holds.
	Requests int64               `json:"requests,omitempty"`
	Held     map[string]HeldList `json:"held,omitempty"`
}

// Phase is the state of a rule.
type Phase string

// The states of a rule.
const (
	Active Phase = "active"
	// Waiting is for a type to be installed or its cache to fill.
	Waiting   Phase = "waiting"
	Forbidden Phase = "forbidden"
	Halted    Phase = "halted"
	// Paused is a rule that would be active but for `tend pause`.
	Paused Phase = "paused"
	// Lingering is a rule that has left its set, and for a while still runs its cleanups.
	Lingering Phase = "lingering"
	// Removed is a rule that is gone while objects still carry its finalizer.
	Removed Phase = "removed"
	// Stopped is a team's rule that has ceased to run since it was reported. It is never stored.
	Stopped Phase = "stopped"
)

// RuleStatus is where one rule stands.
type RuleStatus struct {
	Name  string `json:"name"`
	State Phase  `json:"state"`
	// Detail says why the rule, or one of its types, is not active.
	Detail     string    `json:"detail,omitempty"`
	DryRun     bool      `json:"dryRun,omitempty"`
	Paused     bool      `json:"paused,omitempty"`
	Matches    int       `json:"matches"`
	NextExpiry time.Time `json:"nextExpiry,omitzero"`
	// Failing counts the objects with an error now; LastError is the latest of those errors.
	Failing   int    `json:"failing,omitempty"`
	LastError string `json:"lastError,omitempty"`
	// Cleaning counts unfinished cleanups, and Stuck those of them that need a person.
	Cleaning int `json:"cleaning,omitempty"`
	Stuck    int `json:"stuck,omitempty"`
	// Held counts the changes that wait for a person or for keep-until, and Holds lists some of them.
	Held  int    `json:"held,omitempty"`
	Holds []Hold `json:"holds,omitempty"`
	// Cleanups lists some of them, stuck ones first.
	Cleanups []Cleanup `json:"cleanups,omitempty"`
}

// Hold is a change that is held back. Its Cause says how to end that.
type Hold struct {
	Object string `json:"object"`
	Cause  string `json:"cause"`
}

// Cleanup is an object whose finalizer is held.
type Cleanup struct {
	Object string `json:"object"`
	Step   string `json:"step"`
	Stuck  bool   `json:"stuck,omitempty"`
}
