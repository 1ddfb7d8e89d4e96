package expr

import (
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"

	"github.com/kubetend/tend/rules/suggest"
)

// names are the uses of what a Scope provides.
type names struct {
	variables, related, items []nameUse
	children                  []childUse
	// scoped are the uses of response, saved, deletesAt, pruned and random().
	scoped []nameUse
}

type nameUse struct {
	name string
	at   ast.Expr
}

// childUse also has the whole selection.
type childUse struct {
	nameUse
	whole ast.Expr
}

type resolver struct {
	*syntax
	names
}

// resolveNames gives each global its internal name, so that later passes need
// not think about shadowing or a leading dot, and marks each optional selection.
func resolveNames(tree *syntax) names {
	r := resolver{syntax: tree}
	r.visit(tree.root(), nil)
	return r.names
}

func (r *resolver) visit(e ast.Expr, bound *locals[bool]) {
	// The checker would type x[?k] as dyn, and then let it be compared with a plain value.
	if r.visitSelection(e, bound) {
		r.wrap(e, optionalCall)
	}
}

// visitSelection reports whether e is a chain of selections with an optional one among them.
func (r *resolver) visitSelection(e ast.Expr, bound *locals[bool]) (optional bool) {
	function, operands := functionOf(e), children(e)
	switch {
	case e.Kind() == ast.IdentKind:
		r.visitIdent(e, bound)
	case e.Kind() == ast.ComprehensionKind:
		loop := e.AsComprehension()
		r.visit(loop.IterRange(), bound)
		r.visit(loop.AccuInit(), bound)
		bound = bound.with(loop.AccuVar(), true)
		r.visit(loop.Result(), bound)
		bound = bound.with(loop.IterVar(), true).with(loop.IterVar2(), true)
		r.visit(loop.LoopCondition(), bound)
		r.visit(loop.LoopStep(), bound)
	case e.Kind() == ast.SelectKind || function == operators.Index || function == operators.OptIndex || function == operators.OptSelect:
		if group := globalName(operands[0], bound); group == "variables" || group == "related" || group == "children" {
			r.visitMember(e, group)
			return false
		}
		optional = r.visitSelection(operands[0], bound) || function == operators.OptIndex || function == operators.OptSelect
		if len(operands) > 1 {
			r.visit(operands[1], bound)
		}
		return optional && !e.AsSelect().IsTestOnly()
	case function == "secret":
		r.fail(e, "secret() must be a whole ${secret('NAME')} with a literal name, in the url or headers of http")
	default:
		if function == randomCall {
			r.scoped = append(r.scoped, nameUse{function, e})
		}
		for i, operand := range operands {
			r.visit(operand, bound)
			// Maps keyed by maps would double the size of their type with each level.
			if e.Kind() == ast.MapKind && i%2 == 0 && operand.Kind() != ast.LiteralKind {
				r.wrap(operand, overloads.TypeConvertDyn)
			}
		}
	}
	return false
}

// globalName is empty unless e is a name that no comprehension has bound.
func globalName(e ast.Expr, bound *locals[bool]) string {
	if _, shadowed := bound.find(e.AsIdent()); shadowed {
		return ""
	}
	return strings.TrimPrefix(e.AsIdent(), ".")
}

func (r *resolver) visitIdent(e ast.Expr, bound *locals[bool]) {
	switch name := globalName(e, bound); name {
	case "variables", "related", "children":
		r.fail(e, "write %s.NAME", name)
	case "response", "saved", "deletesAt", "pruned":
		r.scoped = append(r.scoped, nameUse{name, e})
		e.SetKindCase(factory.NewIdent(e.ID(), "@"+name))
	case "item", "object", "namespaceObject", "now":
		if name == "item" {
			r.items = append(r.items, nameUse{name, e})
		}
		e.SetKindCase(factory.NewIdent(e.ID(), "@"+name))
	}
}

// visitMember resolves variables.NAME, related.NAME or children.NAME.
func (r *resolver) visitMember(e ast.Expr, group string) {
	operands := children(e)
	name, literal := e.AsSelect().FieldName(), true
	if len(operands) > 1 {
		name, literal = stringLiteral(operands[1])
	}
	function := functionOf(e)
	switch {
	case !literal:
		r.fail(operands[0], "write %s.NAME: the name cannot be computed", group)
	case e.AsSelect().IsTestOnly() || function == operators.OptIndex || function == operators.OptSelect:
		advice := "use it as it is"
		switch group {
		case "related":
			advice = "test size(related." + name + ") > 0"
		case "children":
			advice = "what reads it waits for it; a look-up can tell whether an object exists"
		}
		r.fail(operands[0], "%s.%s is always present: %s", group, name, advice)
	case group == "variables":
		r.variables = append(r.variables, nameUse{name, operands[0]})
		e.SetKindCase(factory.NewIdent(e.ID(), variablePrefix+name))
	case group == "children":
		r.children = append(r.children, childUse{nameUse{name, operands[0]}, e})
		r.replace(e, relatedCall, factory.NewLiteral(r.newID(), types.String(ChildLookup(name))))
	default:
		r.related = append(r.related, nameUse{name, operands[0]})
		r.replace(e, relatedCall, factory.NewLiteral(r.newID(), types.String(name)))
	}
}

// narrow checks the uses against scope, and returns a copy of the part that they use.
func (n names) narrow(scope Scope, tree *syntax) (Scope, *CompileError) {
	used := scope
	used.Variables, used.Related = map[string]*Expr{}, nil
	n.resolveChildren(scope, tree)
	for _, use := range n.variables {
		used.Variables[use.name] = scope.Variables[use.name]
		if used.Variables[use.name] == nil {
			tree.fail(use.at, "unknown variable %q%s", use.name, suggest.DidYouMean(use.name, slices.Sorted(maps.Keys(scope.Variables))))
		}
	}
	for _, use := range n.related {
		if !slices.Contains(scope.Related, use.name) {
			tree.fail(use.at, "unknown look-up %q%s", use.name, suggest.DidYouMean(use.name, scope.Related))
		}
		used.Related = append(used.Related, use.name)
	}
	switch {
	case len(n.items) == 0 || scope.Item != "":
	case scope.Each == nil:
		tree.fail(n.items[0].at, "item exists only in a look-up's where, and in an action with a target or a forEach")
	default:
		renameItem(tree)
	}
	for _, use := range n.scoped {
		switch {
		case use.name == "response" && !scope.Response:
			tree.fail(use.at, "response exists only in the expect and save of http")
		case use.name == "saved" && !scope.Saved:
			tree.fail(use.at, "saved exists only in the actions of a rule that has an http.save")
		case use.name == randomCall && !scope.Random:
			tree.fail(use.at, "random() exists only in the object of a create, which is written once; other entries read that as children.ID")
		case use.name == "deletesAt" && !scope.DeletesAt:
			tree.fail(use.at, "deletesAt exists only in the steps of a notice")
		case use.name == "pruned" && !scope.Pruned:
			tree.fail(use.at, "pruned exists only in the steps of a prune's notice")
		}
	}
	return used, tree.err
}

// renameItem makes item the element of a list, which need not be an object.
func renameItem(tree *syntax) {
	ast.PostOrderVisit(tree.root(), ast.NewExprVisitor(func(e ast.Expr) {
		if e.AsIdent() == itemName {
			e.SetKindCase(factory.NewIdent(e.ID(), elementName))
		}
	}))
}
