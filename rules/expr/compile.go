package expr

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"

	"github.com/kubetend/tend/rules/typecheck"
)

const maxSourceBytes = 16 << 10

// Kind is the result that an expression must be able to give.
type Kind int

const (
	// Any accepts every result.
	Any Kind = iota
	// Bool is a condition.
	Bool
	// Time is a timestamp, an RFC 3339 string, null, or an optional of these.
	Time
	// Items is a list or an optional of one. Of its elements, only what the users of item read is kept.
	Items
)

// Scope is what an expression may name besides object, namespaceObject and now.
type Scope struct {
	// Variables are compiled earlier, in dependency order.
	Variables map[string]*Expr
	// Related are the names of the look-ups. SecretLookups are those whose items may be Secrets.
	Related, SecretLookups []string
	// Children has the rule's entries that make objects, by id.
	Children map[string]Child
	// Item is the look-up that item belongs to; empty where there is no item.
	Item string
	// Secrets allows ${secret('NAME')} in a template.
	Secrets bool
	// Random allows random().
	Random bool
	// Each is the list, compiled as Items, that item is an element of where Item is empty.
	Each *Expr
	// Response, Saved, DeletesAt and Pruned allow the names response, saved, deletesAt and pruned.
	Response, Saved, DeletesAt, Pruned bool
}

// CompileError is a fault in the text of an expression or template.
type CompileError struct {
	// Offset counts bytes from the start of that text.
	Offset  int
	Message string
}

func (e *CompileError) Error() string { return e.Message }

func (e *CompileError) shifted(by int) *CompileError {
	return &CompileError{e.Offset + by, e.Message}
}

// Expr is a compiled expression. It is safe for concurrent use.
type Expr struct {
	source  string
	where   string
	program cel.Program
	result  *types.Type
	reads   Reads
	// trace and drift are what an expression that uses this one as a variable builds on.
	trace trace
	drift drift
	// perItem is set when the result depends on item, and so cannot be remembered.
	perItem bool
	// bound is set when it depends on a name that a With method binds.
	bound bool
	// generates is set when it calls random().
	generates bool
	// fickle is set when a child that is not ready, or lacks its status, gives a result and no wait.
	fickle  bool
	clauses func() *clause
	// value is where the result comes from, and uses what a schema may show to be wrong.
	value *typecheck.Value
	uses  []*typecheck.Use
	join  func() *Join
	// flow is where the result has secrets, and seen is those that an error may quote.
	flow *flow
	seen taint
}

// Compile compiles bare CEL, or CEL wrapped in ${}. Evaluation errors start with where.
// Its error is a *CompileError.
func Compile(source string, scope Scope, want Kind, where string) (*Expr, error) {
	code, offset := unwrap(source)
	e, err := compile(code, scope, want, where)
	if err != nil {
		return nil, err.shifted(offset)
	}
	e.source = source
	e.shiftUses(offset)
	return e, nil
}

// Source is the text that was compiled.
func (e *Expr) Source() string { return e.source }

// UsesItem reports whether the result depends on item.
func (e *Expr) UsesItem() bool { return e.perItem }

// Reads is all that the expression reads, through its variables too. The caller owns the result.
func (e *Expr) Reads() Reads {
	var reads Reads
	reads.Merge(e.reads)
	return reads
}

func compile(code string, scope Scope, want Kind, where string) (*Expr, *CompileError) {
	tree, err := parse(code)
	if err != nil {
		return nil, err
	}
	used := resolveNames(tree)
	if scope, err = used.narrow(scope, tree); err != nil {
		return nil, err
	}
	if err := tree.check(scope); err != nil {
		return nil, err
	}
	e := &Expr{source: code, where: where, result: tree.typeOf(tree.root())}
	if problem := want.refuses(e.result); problem != "" {
		return nil, &CompileError{leadingSpace(code), problem}
	}
	e.perItem = len(used.items) > 0
	e.generates = slices.ContainsFunc(used.scoped, func(use nameUse) bool { return use.name == randomCall })
	e.bound = e.perItem && scope.Item == "" || len(used.scoped) > 0
	for _, variable := range scope.Variables {
		e.perItem, e.bound = e.perItem || variable.perItem, e.bound || variable.bound
	}
	e.trace = traceReads(tree, scope)
	flows := flowFinder{scope: scope}
	e.flow = flows.visit(tree.root(), nil)
	e.seen = flows.seen
	finder := useFinder{syntax: tree, scope: scope, defaulted: map[int64]string{}}
	e.value = finder.visit(tree.root(), nil)
	e.uses = finder.uses
	e.fickle = isFickle(e, tree, scope)
	lowered := lower(tree, scope, finder.defaulted)
	if tree.err != nil {
		return nil, tree.err
	}
	e.drift = lowered.drift
	e.trace.reads.Now = e.trace.reads.Now || lowered.usesNow
	e.trace.reads.Inexact = e.trace.reads.Inexact || lowered.inexact
	if want == Items {
		e.reads.Merge(e.trace.reads)
	} else {
		e.reads = e.trace.whole()
	}
	e.reads.Inexact = e.reads.Inexact || want != Any && e.drift.moves()

	program, planErr := baseEnvironment().PlanProgram(tree.native(),
		cel.CustomDecoratorV2(lowered.install), cel.EvalOptions(cel.OptOptimize))
	if planErr != nil {
		return nil, &CompileError{0, planErr.Error()}
	}
	e.program = program
	e.join = sync.OnceValue(func() *Join { return newJoin(code, scope) })
	e.clauses = sync.OnceValue(func() *clause { return splitClauses(blankComments(code), scope, where) })
	return e, nil
}

// refuses says why a result of type t cannot be of this kind, if so.
func (k Kind) refuses(t *types.Type) string {
	switch {
	case k == Bool && isOptionalType(t):
		return "gives an optional, not true or false: add .orValue(false) or .hasValue()"
	case k == Bool && t.Kind() != types.BoolKind && t.Kind() != types.DynKind:
		return fmt.Sprintf("gives %s, not true or false", cel.FormatCELType(t))
	case k == Items && !isOptionalType(t) && t.Kind() != types.ListKind && t.Kind() != types.DynKind:
		return fmt.Sprintf("gives %s, not a list", cel.FormatCELType(t))
	case (k == Time || k == Items) && isOptionalType(t):
		return k.refuses(t.Parameters()[0])
	case k == Time && !slices.Contains([]types.Kind{types.TimestampKind, types.StringKind, types.NullTypeKind, types.DynKind}, t.Kind()):
		return fmt.Sprintf("gives %s, not a timestamp", cel.FormatCELType(t))
	}
	return ""
}

func isOptionalType(t *types.Type) bool { return t.TypeName() == types.OptionalType.TypeName() }

// References lists, sorted, the variables and look-ups that an expression names, as variables.NAME and
// related.NAME. It only parses; text that does not parse names none.
func References(source string) []string {
	code, _ := unwrap(source)
	return references([]piece{{text: code, isCode: true}})
}

// TemplateReferences is References for text with ${} in it.
func TemplateReferences(text string) []string {
	pieces, _ := splitTemplate(text)
	return references(pieces)
}

func references(pieces []piece) []string {
	var variables, related []string
	for _, p := range pieces {
		if !p.isCode || !strings.Contains(p.text, "variables") && !strings.Contains(p.text, "related") {
			continue
		}
		if tree, err := parse(p.text); err == nil {
			used := resolveNames(tree)
			for _, use := range used.variables {
				variables = append(variables, "variables."+use.name)
			}
			for _, use := range used.related {
				related = append(related, "related."+use.name)
			}
		}
	}
	slices.Sort(variables)
	slices.Sort(related)
	return slices.Compact(append(variables, related...))
}
