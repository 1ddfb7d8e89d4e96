package guard

import (
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/holds"
	"github.com/kubetend/tend/engine/internal/kube"
)

// Origin names one action of one rule, or a write that the planner makes on the rule's behalf.
type Origin struct{ Rule, ID string }

// Rule is what the guards know of a rule in force.
type Rule struct {
	holds.Rule
	// Limiter is nil without limit.deletes and limit.writes.
	Limiter *Limiter
}

// Request is a change and all that the guards need to judge it.
type Request struct {
	*change.Change
	Origin Origin
	// Rule is nil where tend tidies up after a rule that is gone.
	Rule *Rule
	// Subject is the object being reconciled.
	Subject kube.Key
	Now     time.Time
	// Admit, if set, is false once a rule has used up its share of the workers.
	Admit    func(rule string) bool
	Archiver Archiver

	Circumstances
	// Timed is set if a removal rests on the time, which ClockDoubt says cannot be trusted.
	Timed      bool
	ClockDoubt error
	// NoticeEnd is zero while the notice that a removal needs has not been given.
	NeedsNotice bool
	NoticeEnd   time.Time
	// Uncounted says why the rule's ranking cannot be relied on. AfterWrites is set if the reconcile has changed what it counted.
	Uncounted   error
	AfterWrites bool
	// Unfinalized waits while the object lacks a finalizer that a rule wants on it.
	Unfinalized change.Result

	Findings
	undo []func()
}

// Findings are what the guards have to say of a request, besides whether it may be sent.
type Findings struct {
	// Guard names the one that has held the change back.
	Guard  string
	Spared Reason
	// Withheld is the cause of a hold that plans list. Approvable is set if `tend approve` would end it.
	Withheld   string
	Approvable bool
	// NotConverging is set if the action changes the object over and over.
	NotConverging bool
	// Requested is set once the change has cost a request, whose failure is then retried with backoff.
	Requested bool
	// Wake has the objects that must hear of a halt which has just begun.
	Wake []kube.Key
}
