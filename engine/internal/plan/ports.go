package plan

import (
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/view"
)

// Input is what one reconcile works from.
type Input struct {
	Key kube.Key
	// Object is nil when it is gone; such a reconcile only keeps keep and haltAbove current.
	Object kube.Object
	Now    time.Time
	// Memory belongs to this key and is handed to each of its reconciles. The zero value will do.
	Memory *Memory
	view.Readers
	Writer   guard.Writer
	Archiver guard.Archiver
	// Contents is nil where no cascade is checked.
	Contents Contents
	// PruneGrace is zero where objects change only between reconciles of all, as in a plan.
	PruneGrace time.Duration
	// ClockDoubt, if set, holds deletes and releases that rest on the time.
	ClockDoubt error
	// Explain asks for Verdict.Trace.
	Explain bool
}

// Outcome is what a reconcile found, besides the changes that it handed to the Writer.
type Outcome struct {
	// Wake is when to reconcile again if nothing changes; zero for never. It covers retries.
	Wake time.Time
	// WakeRule is the rule whose deadline that is; empty for a retry.
	WakeRule string
	// Conflict is set when the reconcile stopped on a stale read and must be repeated.
	Conflict bool
	// Others are objects to reconcile because their standing under keep, haltAbove or a rate limit changed.
	Others []kube.Key
	// Calls says which calls are to go on.
	Calls Calls
	// Problems are all that stand now, whether or not an earlier reconcile reported them.
	Problems []Problem
	// Verdicts has the rules that match the object or clean up after it; with Explain, all rules of its type.
	Verdicts []Verdict
}

// Problem is an error or a warning about the object reconciled.
type Problem struct {
	// Rule is empty for a finalizer whose rule is gone and was not recorded.
	Rule    string
	Message string
	// Warning marks what is worth saying but is no failure, such as a protected target.
	Warning bool
	// General marks a problem of the rule or the type, the same for every object: report it once.
	General bool
	// EventReason, if set, asks for a Warning Event on the object.
	EventReason string
	// OfContent marks an expression of a live rule that fails on this object, which its owner can mend.
	OfContent bool
}

// Verdict is where one object stands under one rule.
type Verdict struct {
	Rule    string
	Matched bool
	// Expiry is when the rule is going to delete the object, if it has such a time.
	Expiry time.Time
	// Step is the cleanup step that holds the finalizer, and why. Stuck is set
	// once that needs a person: past the timeout, or with no live rule to finish it.
	Step  string
	Stuck bool
	// Held has the changes that wait for a person or for keep-until.
	Held []Held
	// Trace says, a line for each clause and action, what decided and with which values.
	Trace []string
}

// Held is a change that a halt, a type's new version, a pause or a reason to spare its object holds back.
type Held struct {
	Change *change.Change
	Cause  string
	// Approvable is set if `tend approve` would let it go.
	Approvable bool
	// Spared is the start of the Cause, where that lies with this one object.
	Spared string
}
