package state

import "time"

// TeamsKey is the key of the state ConfigMap that holds Teams.
const TeamsKey = "teams.json"

// Teams has the namespaces in which RuleSets may have stored something.
type Teams struct {
	Version    int             `json:"version"`
	Namespaces map[string]Team `json:"namespaces"`
}

// Team is one of them.
type Team struct {
	// UsedUntil is when its last RuleSet went or its last copy expires, whichever is later. It is zero while it has a RuleSet.
	UsedUntil time.Time `json:"usedUntil,omitzero"`
}

// Newest implements Document.
func (Teams) Newest() int { return 1 }
