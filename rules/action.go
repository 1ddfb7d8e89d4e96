package rules

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/rules/expr"
)

// Action is one entry of a rule's actions, or one step of a cleanup.
type Action struct {
	// ID is a short hash of the entry's own text, whatever its formatting, and
	// is unique within the rule. It is stored on objects, so it never changes
	// between releases.
	ID       string
	Position Position
	// When is nil when the entry has none.
	When            *expr.Expr
	ContinueOnError bool
	// Target names the look-up whose items the verb changes; empty for the object itself.
	Target string
	Verb   Verb
}

// Verb is a pointer to one of the verb types of this package.
type Verb interface {
	// Name is the verb as a rules file spells it.
	Name() string
}

// AddFinalizer keeps a finalizer on live, matching objects.
type AddFinalizer struct {
	Finalizer     string
	KeepOnUnmatch bool
}

// Cleanup runs steps on an object being deleted, then removes its finalizer.
type Cleanup struct {
	Finalizer string
	// Adopted is set when the rule does not add Finalizer itself.
	Adopted          bool
	Steps            []*Action
	Timeout          time.Duration
	ReleaseOnTimeout bool
}

// Delete deletes now.
type Delete struct {
	Propagation        metav1.DeletionPropagation
	GracePeriodSeconds *int64
}

// DeleteExpired deletes at At or, when that is nil, After from Since. A nil Since is creation.
type DeleteExpired struct {
	Delete
	At, Since *expr.Expr
	After     time.Duration
}

// SetCondition writes one entry of status.conditions. Reason and Message may be nil.
type SetCondition struct {
	Type, Status, Reason, Message *expr.Template
	IfMissing                     bool
}

// RemoveCondition removes one entry of status.conditions.
type RemoveCondition struct {
	Type *expr.Template
}

// Patch sends a JSON merge patch. Subresource is empty, "status" or "scale".
type Patch struct {
	Merge       *expr.Template
	Subresource string
}

// Create creates an object whenever it is absent. APIVersion and Kind are literal in the file.
type Create struct {
	APIVersion, Kind string
	Object           *expr.Template
	Owned            bool
}

// Event raises a Kubernetes Event. Message may be nil.
type Event struct {
	Type, Reason, Message *expr.Template
}

// HTTP calls an endpoint. Body may be nil; an empty OKStatus means any 2xx.
type HTTP struct {
	URL, Method, Body *expr.Template
	Headers           []Header
	Timeout           time.Duration
	OKStatus          []int
}

// Header is one request header.
type Header struct {
	Name, Value *expr.Template
}

// Job runs a Job once. A nil Namespace is the state namespace.
type Job struct {
	Namespace, Spec *expr.Template
}

// Wait holds back what follows until Until is true.
type Wait struct {
	Until *expr.Expr
}
