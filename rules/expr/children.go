package expr

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"

	"github.com/kubetend/tend/rules/suggest"
	"github.com/kubetend/tend/rules/typecheck"
)

// Child is what children.ID stands for in a scope. It is read as the look-up that ChildLookup names.
type Child struct {
	// List is set for an entry with forEach.
	List bool
	// Barred says why it cannot be read here, if it cannot.
	Barred string
	// Manifest says where the child has secrets. It is nil for variables, which are compiled first.
	// They go by Generates, which is set if the manifest may call random().
	Manifest  *Template
	Generates bool
}

func (c Child) flow() *flow {
	if c.Manifest != nil || !c.Generates {
		return c.Manifest.flow()
	}
	generated := carrying(taint{always: Secret})
	return flow{fields: map[string]*flow{
		"spec": generated, "data": generated, "binaryData": generated,
		"metadata": flow{fields: map[string]*flow{"labels": generated, "annotations": generated}}.summed(),
	}}.summed()
}

// flow is where the template puts secrets.
func (t *Template) flow() *flow {
	switch {
	case t == nil:
		return nil
	case len(t.parts) == 1 && t.parts[0].expr != nil:
		return t.parts[0].expr.flow
	case t.kind == textTemplate:
		return carrying(t.taint)
	}
	built := flow{fields: map[string]*flow{}}
	for _, element := range t.elements {
		built.elements = either(built.elements, element.flow())
	}
	for _, entry := range t.entries {
		if key, literal := entry.Key.literal.(string); literal {
			built.fields[key] = entry.Value.flow()
		} else {
			built.whole, built.values = built.whole.with(entry.Key.taint), either(built.values, entry.Value.flow())
		}
	}
	return built.summed()
}

// ChildLookup is the name of children.ID in Reads.Related and for Inputs.Related. No look-up can have it.
func ChildLookup(id string) string { return typecheck.Children + id }

// NotYetError says that an expression needs a child, or a field of a child's status, that is not there yet. It is no failure.
type NotYetError struct{ What string }

func (e NotYetError) Error() string { return "until " + e.What + " is there" }

// IsNotYet reports whether err wraps a NotYetError.
func IsNotYet(err error) bool {
	_, is := errors.AsType[NotYetError](err)
	return is
}

// resolveChildren checks the children that an expression reads, through its variables too, and takes a single one out of its list.
func (n names) resolveChildren(scope Scope, tree *syntax) {
	for _, use := range n.children {
		child, known := scope.Children[use.name]
		switch {
		case !known:
			tree.fail(use.at, "no apply or create of the rule has the id %q%s", use.name, suggest.DidYouMean(use.name, slices.Sorted(maps.Keys(scope.Children))))
		case child.Barred != "":
			tree.fail(use.at, "children.%s cannot be read here: %s", use.name, child.Barred)
		case !child.List:
			tree.wrap(use.whole, operators.Index)
			tree.replace(use.whole, operators.Index, children(use.whole)[0], factory.NewLiteral(tree.newID(), types.IntZero))
		}
	}
	for _, use := range n.variables {
		variable := scope.Variables[use.name]
		for _, id := range slices.Sorted(maps.Keys(scope.Children)) {
			if barred := scope.Children[id].Barred; variable != nil && barred != "" && variable.reads.Related[ChildLookup(id)] != nil {
				tree.fail(use.at, "variables.%s reads children.%s, which cannot be read here: %s", use.name, id, barred)
			}
		}
	}
}

// awaitedField turns "no such key" into a NotYetError if the key is in a child's status. Otherwise it returns nil.
func (e *Expr) awaitedField(err error) error {
	key, missing := strings.CutPrefix(err.Error(), "no such key: ")
	for _, use := range e.uses {
		if !missing || use.Field == nil || use.Key() != key || use.Guarded {
			continue
		}
		if path := use.Field.Path(); inChildStatus(path) {
			return &evalError{error: NotYetError{path}}
		}
	}
	return nil
}

func inChildStatus(path string) bool {
	below, ofChild := strings.CutPrefix(path, typecheck.Children)
	return ofChild && strings.Split(below+".", ".")[1] == "status"
}

func isFickle(e *Expr, tree *syntax, scope Scope) (fickle bool) {
	for _, variable := range scope.Variables {
		fickle = fickle || variable.fickle
	}
	for _, use := range e.uses {
		fickle = fickle || use.Guarded && use.Field != nil && inChildStatus(use.Field.Path())
	}
	for id := range scope.Children {
		if read := e.trace.reads.Related[ChildLookup(id)]; read != nil && read.Covers(readinessFields) {
			ast.PostOrderVisit(tree.root(), ast.NewExprVisitor(func(call ast.Expr) { fickle = fickle || functionOf(call) == "ready" }))
		}
	}
	return fickle
}

// Fickle reports whether the result can change, with no wait, while a child is not ready or has no status. A nil *Expr is not.
func (e *Expr) Fickle() bool { return e != nil && e.fickle }

// Fickle is Expr.Fickle for any expression of the template.
func (t *Template) Fickle() bool { return slices.ContainsFunc(t.exprs(), (*Expr).Fickle) }
