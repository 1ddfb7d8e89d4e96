package plan

import (
	"context"
	"errors"
	"time"

	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

// Reader finds objects. It fails rather than return a list that may be incomplete.
type Reader interface {
	// Find returns the matching objects in any order, in a slice that the caller may change.
	Find(ctx context.Context, query index.Query) ([]kube.Object, error)
}

// Writer carries out changes.
type Writer interface {
	// Apply returns the changed object as it is afterwards: nil if it is gone,
	// and for events, calls and dry runs. It stores nothing of a dry run.
	Apply(ctx context.Context, change *Change) (kube.Object, error)
}

// What a Reader or Writer may answer that is no failure.
var (
	// ErrPending says that the answer is not ready. Whoever returns it arranges another visit.
	ErrPending = errors.New("in progress")
	// ErrConflict says that the object has changed since the decision.
	ErrConflict = errors.New("the object has changed")
	// ErrGone says that the object to change no longer exists.
	ErrGone = errors.New("the object is gone")
	// ErrExists says that the object to create is already there.
	ErrExists = errors.New("the object already exists")
)

// Action is a kind of change, as plans and logs spell it.
type Action string

// The kinds of change.
const (
	AddFinalizer    Action = "addFinalizer"
	RemoveFinalizer Action = "removeFinalizer"
	Delete          Action = "delete"
	SetCondition    Action = "setCondition"
	RemoveCondition Action = "removeCondition"
	Patch           Action = "patch"
	Create          Action = "create"
	Event           Action = "event"
	HTTP            Action = "http"
	Job             Action = "job"
	// Bookkeeping writes a state annotation. Plans do not list it.
	Bookkeeping Action = "bookkeeping"
)

// Change is one write or call. Exactly one of Patch, Delete, Create, Event, HTTP and Job is set.
type Change struct {
	Rule   string
	Action Action
	Reason string
	DryRun bool
	// Key and Object are what is changed, at the version the decision rests on.
	// Object is nil for a create; for events and calls it is the object visited.
	Key    kube.Key
	Object kube.Object
	// Due is the instant at which a change on a deadline fell due.
	Due time.Time
	// Confirmed marks a delete that rests on a reading of the API server, and so must not be sent late.
	Confirmed bool

	// Patch is a JSON merge patch, to which the Writer adds Object's resourceVersion.
	Patch       kube.Object
	Subresource string
	Delete      *rules.Delete
	Create      kube.Object
	Event       *Notice
	HTTP        *Request
	// Job is a whole Job, with a name that stays the same across retries.
	Job kube.Object
	// CallKey identifies an HTTP call or a Job across retries and restarts.
	CallKey string
}

// Notice is the content of a Kubernetes Event.
type Notice struct {
	Type, Reason, Message string
}

// Request is an HTTP call whose secrets are not filled in.
type Request struct {
	Method   string
	URL      expr.Text
	Headers  map[string]expr.Text
	Body     []byte
	Timeout  time.Duration
	OKStatus []int
}

// Input is what one visit works from.
type Input struct {
	Key kube.Key
	// Object is nil when it is gone; such a visit only keeps keep and haltAbove current.
	Object kube.Object
	Now    time.Time
	// Memory belongs to this key and is handed to each of its visits. The zero value will do.
	Memory *Memory
	// Cache answers ordinary look-ups. Live confirms deletes and answers a
	// cleanup's look-ups; nil says that Cache is never behind.
	Cache, Live Reader
	// Census reads other objects for keep and haltAbove. It is Cache, less any
	// note of what this key depends on.
	Census Reader
	Writer Writer
	// Admit, if set, is asked before each use of Live or Writer. With ErrPending it puts the visit off.
	Admit func(rule string) error
	// ClockDoubt, if set, holds deletes and releases that rest on the time.
	ClockDoubt error
	// Explain asks for Verdict.Trace.
	Explain bool
}

// Outcome is what a visit found, besides the changes that it handed to the Writer.
type Outcome struct {
	// Wake is when to visit again if nothing changes; zero for never. It covers retries.
	Wake time.Time
	// WakeRule is the rule whose deadline that is; empty for a retry.
	WakeRule string
	// Conflict is set when the visit stopped on a stale read and must be repeated.
	Conflict bool
	// Others are objects to visit because their standing under keep or haltAbove changed.
	Others []kube.Key
	// Problems are all that stand now, whether or not an earlier visit reported them.
	Problems []Problem
	// Verdicts has the rules that match the object or clean up after it; with Explain, all rules of its type.
	Verdicts []Verdict
}

// Problem is an error or a warning about the object visited.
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
	// Trace says, a line for each clause and entry, what decided and with which values.
	Trace []string
}
