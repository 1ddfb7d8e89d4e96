package expr

import (
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"

	"github.com/kubetend/tend/rules/typecheck"
)

// Uses are the field selections and comparisons in the expression's own text, for the loader to place and the planner to check.
func (e *Expr) Uses() []*typecheck.Use { return e.uses }

// Uses is Expr.Uses for all the expressions of a template.
func (t *Template) Uses() (uses []*typecheck.Use) {
	for _, e := range t.exprs() {
		uses = append(uses, e.uses...)
	}
	return uses
}

func (e *Expr) shiftUses(by int) {
	for _, use := range e.uses {
		use.Offset += by
	}
}

// useFinder follows values through a checked tree. Unlike the tracer, it tells a list from its elements.
type useFinder struct {
	*syntax
	scope Scope
	uses  []*typecheck.Use
	// defaulted has the path that each call of orValue stands in for, by the call's ID.
	defaulted map[int64]string
}

type boundValues = locals[*typecheck.Value]

func (f *useFinder) visit(e ast.Expr, bound *boundValues) *typecheck.Value {
	switch e.Kind() {
	case ast.IdentKind:
		return f.visitIdent(e, bound)
	case ast.ComprehensionKind:
		return f.visitLoop(e.AsComprehension(), bound)
	case ast.LiteralKind:
		return literalValue(e)
	}
	nodes := children(e)
	operands := make([]*typecheck.Value, len(nodes))
	for i, node := range nodes {
		operands[i] = f.visit(node, bound)
	}
	switch {
	case e.Kind() == ast.SelectKind && e.AsSelect().IsTestOnly():
		f.selects(e, operands[0], e.AsSelect().FieldName()).Guarded = true
		return typecheck.Of(typecheck.Bool)
	case e.Kind() == ast.SelectKind:
		return f.selects(e, operands[0], e.AsSelect().FieldName()).Field
	case e.Kind() == ast.ListKind:
		return typecheck.ListOf(operands...)
	case e.Kind() == ast.MapKind && len(nodes) == 0:
		return typecheck.Either() // As a default, it must not hide the schema of what it stands in for.
	case e.Kind() == ast.CallKind:
		return f.visitCall(e, nodes, operands)
	}
	return checkedValue(f.typeOf(e))
}

func (f *useFinder) selects(at ast.Expr, holder *typecheck.Value, name string) *typecheck.Use {
	offset := f.offsetOf(at)
	// A selection starts at its dot, and has() at its bracket.
	if skip := strings.Index(f.code[offset:], "."+name); skip >= 0 && at.Kind() == ast.SelectKind {
		offset += skip + 1
	}
	use := &typecheck.Use{Offset: offset, Field: holder.Field(name)}
	f.uses = append(f.uses, use)
	return use
}

func (f *useFinder) visitIdent(e ast.Expr, bound *boundValues) *typecheck.Value {
	switch e.AsIdent() {
	case objectName:
		return typecheck.Input(typecheck.Object)
	case namespaceName:
		return typecheck.Input(typecheck.Namespace)
	case itemName:
		return typecheck.Input(typecheck.Lookup(f.scope.Item))
	case elementName:
		return f.scope.Each.value.Element()
	}
	if name, ok := strings.CutPrefix(e.AsIdent(), variablePrefix); ok {
		return f.scope.Variables[name].value
	}
	if value, ok := bound.find(e.AsIdent()); ok {
		return value
	}
	return checkedValue(f.typeOf(e))
}

func (f *useFinder) visitLoop(loop ast.ComprehensionExpr, bound *boundValues) *typecheck.Value {
	accumulated := f.visit(loop.AccuInit(), bound)
	if !isBinding(loop) {
		over := f.visit(loop.IterRange(), bound)
		inner := bound.with(loop.AccuVar(), accumulated).with(loop.IterVar(), over.Member())
		if loop.HasIterVar2() {
			inner = inner.with(loop.IterVar(), nil).with(loop.IterVar2(), over.Element())
		}
		accumulated = typecheck.Either(accumulated, f.visit(loop.LoopStep(), inner))
	}
	return f.visit(loop.Result(), bound.with(loop.AccuVar(), accumulated))
}

func (f *useFinder) visitCall(e ast.Expr, nodes []ast.Expr, operands []*typecheck.Value) *typecheck.Value {
	switch functionOf(e) {
	case relatedCall:
		name, _ := stringLiteral(nodes[0])
		return typecheck.ListOf(typecheck.Input(typecheck.Lookup(name)))
	case operators.Index, operators.OptIndex, operators.OptSelect:
		if key, ok := stringLiteral(nodes[1]); ok {
			use := f.selects(nodes[1], operands[0], key)
			use.Guarded, use.MayNotExist = functionOf(e) != operators.Index, functionOf(e) == operators.OptIndex
			return use.Field
		}
		return operands[0].Element()
	case operators.Equals, operators.NotEquals:
		f.uses = append(f.uses, &typecheck.Use{Offset: f.offsetOf(e), Left: operands[0], Right: operands[1]})
	case operators.In:
		f.uses = append(f.uses, &typecheck.Use{Offset: f.offsetOf(e), Left: operands[0], Right: operands[1].Member()})
		if key, ok := stringLiteral(nodes[0]); ok {
			use := f.selects(nodes[0], operands[1], key)
			use.AsKey, use.Guarded = true, true
		}
	case "condition":
		status := f.selects(e, operands[0], "status")
		conditions := f.selects(e, status.Field, "conditions")
		status.Guarded, conditions.Guarded = true, true
		return conditions.Field.Condition()
	case operators.Conditional:
		return typecheck.Either(operands[2], operands[1])
	case operators.Add:
		if strings.HasPrefix(nodes[0].AsIdent(), "@result") {
			return typecheck.Sum(operands[1], operands[0]) // A path is named after the first.
		}
		return typecheck.Sum(operands[0], operands[1])
	case "orValue":
		f.defaulted[e.ID()] = operands[0].Path()
		return typecheck.Either(operands...)
	case optionalCall, overloads.TypeConvertDyn, "reveal", "optional.of", "optional.ofNonZeroValue", "optional.none", "value", "or":
		return typecheck.Either(operands...)
	case "slice", "reverse", "sort", "distinct", sortByCall, "optional.unwrap", "unwrapOpt":
		return operands[0]
	case "first", "last", "min", "max":
		return operands[0].Element()
	case "flatten", "sum", "cel.@mapInsert", operators.Subtract:
		return nil // The checker only guesses their types.
	}
	return checkedValue(f.typeOf(e))
}

func literalValue(e ast.Expr) *typecheck.Value {
	switch value := e.AsLiteral().(type) {
	case types.Null:
		return typecheck.Either()
	case types.String:
		return typecheck.Literal(typecheck.String, string(value))
	case types.Bool:
		return typecheck.Literal(typecheck.Bool, bool(value))
	case types.Int, types.Uint, types.Double:
		return typecheck.Literal(typecheck.Number, value.ConvertToType(types.DoubleType).Value())
	}
	return typecheck.Of(typecheck.Opaque)
}

func checkedValue(t *types.Type) *typecheck.Value {
	switch t.Kind() {
	case types.StringKind:
		return typecheck.Of(typecheck.String)
	case types.BoolKind:
		return typecheck.Of(typecheck.Bool)
	case types.IntKind, types.UintKind, types.DoubleKind:
		return typecheck.Of(typecheck.Number)
	case types.MapKind:
		return typecheck.Of(typecheck.Map)
	case types.ListKind:
		return typecheck.ListOf(checkedValue(t.Parameters()[0]))
	case types.TimestampKind, types.DurationKind, types.BytesKind:
		return typecheck.Of(typecheck.Opaque)
	}
	return nil
}
