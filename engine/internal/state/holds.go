package state

import "time"

// HoldsKey is the key of the state ConfigMap under which the leader keeps its Holds.
const HoldsKey = "holds.json"

// Holds is what must outlast a process for deletes to stay held back.
type Holds struct {
	Version int                  `json:"version"`
	Rules   map[string]RuleHolds `json:"rules,omitempty"`
	// Rollbacks are by the UID of their Deployment.
	Rollbacks map[string]Rollback `json:"rollbacks,omitempty"`
	// MoreRollbacks has a ShortUID for each further Deployment that a rollback holds.
	MoreRollbacks []string `json:"moreRollbacks,omitempty"`
	// Quiet has the end of each Retry-After, by a digest of the rule and the host.
	Quiet map[string]time.Time `json:"quiet,omitempty"`
}

// Rollback is a `kubectl rollout undo` that has changed an annotation which decides a removal.
type Rollback struct {
	Annotation string `json:"annotation"`
	// Mark is the value that it took away, if the annotation is a mark. Left is the Hash of the value that it left.
	Mark string `json:"mark,omitempty"`
	Left string `json:"left"`
	// Revision is the one that it made.
	Revision int       `json:"revision"`
	Seen     time.Time `json:"seen"`
}

// RuleHolds is one rule's part of Holds.
type RuleHolds struct {
	Halt *Halt `json:"halt,omitempty"`
	// Deleted is what limit.within still counts, oldest first.
	Deleted []Deleted `json:"deleted,omitempty"`
	// Deleting has the UIDs whose delete may have been sent, and is not yet in Deleted.
	Deleting []string `json:"deleting,omitempty"`
	// Versions has the version at which the rule with this Digest first read each custom type.
	Versions map[string]string `json:"versions,omitempty"`
	Digest   string            `json:"digest,omitempty"`
	// Edit is set for a rule that prunes.
	Edit *Edit `json:"edit,omitempty"`
	// Absent is since when the rule has not been in force.
	Absent time.Time `json:"absent,omitzero"`
}

// Edit has the prunes that one version of a rule holds, because it has not yielded their children.
type Edit struct {
	Counted string `json:"counted"`
	// Held has a ShortUID for each child.
	Held []string `json:"held,omitempty"`
}

// Halt says that limit.haltAbove has tripped.
type Halt struct {
	// Limit identifies the rule's limit and selection.
	Limit  string    `json:"limit"`
	Since  time.Time `json:"since"`
	Reason string    `json:"reason"`
	// Types were counted. Without one of them, a count cannot show that nothing is due.
	Types []string `json:"types,omitempty"`
}

// Deleted counts deletes that were sent no later than At.
type Deleted struct {
	At    time.Time `json:"at"`
	Count int       `json:"count"`
}

// HeldList is what `tend approve` can approve of one rule.
type HeldList struct {
	// Digest is the rule's, and Halt the Since of its halt, if it has one.
	Digest string    `json:"digest"`
	Halt   time.Time `json:"halt,omitzero"`
	// Due counts the objects that the halt counts as due, and Count the deletes that have been held so far.
	Due   int `json:"due,omitempty"`
	Count int `json:"count"`
	// Objects are the first of those, as many as fit.
	Objects []HeldObject `json:"objects,omitempty"`
}

// HeldObject is an object whose delete waits for an approval.
type HeldObject struct {
	Object string `json:"object"`
	UID    string `json:"uid"`
	// Cause is empty for what a halt holds.
	Cause string `json:"cause,omitempty"`
}

// Newest implements Document.
func (Holds) Newest() int { return Version }
