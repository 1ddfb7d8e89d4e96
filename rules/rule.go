// Package rules loads, checks and compiles rules files. It uses no client and
// reads no clock. What it returns is read-only and safe for concurrent use.
package rules

import (
	"time"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubetend/tend/rules/expr"
	"github.com/kubetend/tend/rules/typecheck"
)

// Set is a valid set of rules, in file order.
type Set struct {
	Rules    []*Rule
	Warnings []Diagnostic
	// Digest identifies the text that the set was loaded from.
	Digest string
	// ConfigMaps are those that the rules were read from, which no rule may then change. Load leaves it empty.
	ConfigMaps []types.NamespacedName
	// Team is nil unless the rules are those of RuleSets.
	Team *Team
}

// Rule binds resource types to conditions and actions.
type Rule struct {
	Name        string
	Description string
	Position    Position
	// Recipe is the one that a `use` took the rule from, if any.
	Recipe string
	// RuleSet names the one that has the rule, if any.
	RuleSet string
	// RenamedFrom are former names, whose records and objects the rule takes over.
	RenamedFrom []string
	// Resources is empty when Wildcard is set.
	Resources []Resource
	Wildcard  bool
	// Omitted are the types that a narrowed copy of the rule has left out. Load leaves it empty.
	Omitted []Resource
	Match   Match
	Related map[string]*Lookup
	// When is nil when the rule has none.
	When    *expr.Expr
	Keep    *Keep
	For     time.Duration
	Window  *Window
	Limit   Limit
	DryRun  bool
	Actions []*Action
	// ReportTo is the type of the condition that says whether all actions are done; empty for none.
	ReportTo string
	Status   []StatusField
	RBAC     RBAC
	// ConditionHash changes with match, related, variables, when or keep, and
	// not with their formatting. It is stored on objects, so it never changes
	// between releases.
	ConditionHash string
	// LimitHash changes with limit, resource or ConditionHash. It is stored with a halt, which ends when it changes.
	LimitHash string
	// LogicHash changes with any field but name, renamedFrom, description and dryRun. A halt for a type's new version ends when it changes.
	LogicHash string
	// Digest changes with any field of the rule, and not with its formatting
	// or its position. It is not stored on objects.
	Digest string
	// Reads is all that the rule reads: its expressions, its selectors, and the
	// fields that its actions compare before they write.
	Reads expr.Reads
	// SavedEchoes is set if the saved values may repeat the data of a Secret, and so are not shown.
	SavedEchoes bool
	// Uses are the fields that it names and the values that it compares, for a check against schemas.
	Uses []*typecheck.Use
	// LingersUntil is set on a rule that has left its set. Until then it keeps its finalizers, and runs only their cleanups.
	LingersUntil time.Time
}

// Lingers reports whether the rule has left its set, and is kept for its cleanups.
func (r *Rule) Lingers() bool { return !r.LingersUntil.IsZero() }

// Resource names a type by its plural. An empty Version is the server's preferred one.
type Resource struct {
	Group, Version, Resource string
}

// Match narrows a rule to some objects. A nil field does not narrow.
type Match struct {
	// Namespaces, ExcludeNamespaces and Names are valid path.Match patterns.
	Namespaces, ExcludeNamespaces, Names []string
	// AlsoNames are patterns of which a name must match one too.
	AlsoNames               []string
	Labels, NamespaceLabels labels.Selector
	Fields                  fields.Selector
}

// Lookup finds objects related to the one under evaluation. A nil field does not filter.
type Lookup struct {
	Resources       []Resource
	Namespace, Name *expr.Template
	Labels          *Selector
	Owned, Uses     bool
	// Mentions takes the items that have the object's name anywhere, and MayRead those that may read it through the API.
	Mentions, MayRead bool
	Where             *expr.Expr
}

// Keep spares the newest objects of each group. Per and By may be nil.
type Keep struct {
	Newest  int
	Per, By *expr.Expr
}

// Limit bounds a rule's deletes and writes. The zero value does not.
type Limit struct {
	Deletes, Writes int
	Per             time.Duration
	// HaltAbove is nil when the rule never halts.
	HaltAbove *Threshold
	// Within is how far ahead and back HaltAbove counts.
	Within time.Duration
}

// Threshold is a number of objects or, with Percent, a share of them.
type Threshold struct {
	Value   float64
	Percent bool
}
