package expr

import (
	"maps"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
)

// maxFlowParts bounds the work on values that are built from each other. Past it, all parts count as one.
const maxFlowParts = 256

// flow says which parts of a value may come from a secret. It is never changed. A nil *flow says that none does.
type flow struct {
	// whole is carried by the value itself, and so by its keys and all its parts.
	whole taint
	// fields are below these keys of a map, values below any key, and elements in a list.
	fields           map[string]*flow
	values, elements *flow
	// all sums up the parts, and parts counts them.
	all   taint
	parts int
}

func (f flow) summed() *flow {
	f.all, f.parts = f.whole, 1
	add := func(part *flow) {
		if part != nil {
			f.all, f.parts = f.all.with(part.all), f.parts+part.parts
		}
	}
	add(f.values)
	add(f.elements)
	for _, part := range f.fields {
		add(part)
	}
	if f.all == (taint{}) || f.parts > maxFlowParts {
		return carrying(f.all)
	}
	return &f
}

func carrying(t taint) *flow {
	if t == (taint{}) {
		return nil
	}
	return &flow{whole: t, all: t, parts: 1}
}

// taintOf is all that some values carry.
func taintOf(flows ...*flow) (t taint) {
	for _, f := range flows {
		if f != nil {
			t = t.with(f.all)
		}
	}
	return t
}

// either is a value that may be any of these.
func either(flows ...*flow) (sum *flow) {
	for _, f := range flows {
		if sum == nil {
			sum = f
		} else if f != nil {
			fields := map[string]*flow{}
			maps.Copy(fields, sum.fields)
			for key, part := range f.fields {
				fields[key] = either(fields[key], part)
			}
			sum = flow{whole: sum.whole.with(f.whole), fields: fields, values: either(sum.values, f.values), elements: either(sum.elements, f.elements)}.summed()
		}
	}
	return sum
}

func (f *flow) field(path ...string) *flow {
	for _, key := range path {
		if f != nil {
			f = either(carrying(f.whole), f.values, f.fields[key])
		}
	}
	return f
}

// member is an element of a list, or a key of a map.
func (f *flow) member() *flow {
	if f == nil {
		return nil
	}
	return either(carrying(f.whole), f.elements)
}

// anyPart is an element of a list, or a value of a map.
func (f *flow) anyPart() *flow {
	if f == nil {
		return nil
	}
	part := either(f.member(), f.values)
	for _, field := range f.fields {
		part = either(part, field)
	}
	return part
}

// flowFinder follows secrets through a checked tree. It follows data, and not decisions:
// whether a condition is true shows anyway, in what the rule does.
type flowFinder struct {
	scope Scope
	// seen is all that the expression has in hand on the way, which an error may quote.
	seen taint
}

type boundFlows = locals[*flow]

func (f *flowFinder) visit(e ast.Expr, bound *boundFlows) (result *flow) {
	switch e.Kind() {
	case ast.IdentKind:
		result = f.visitIdent(e.AsIdent(), bound)
	case ast.ComprehensionKind:
		result = f.visitLoop(e.AsComprehension(), bound)
	default:
		result = f.visitOperands(e, bound)
	}
	if result != nil {
		f.seen = f.seen.with(result.whole)
	}
	return result
}

func (f *flowFinder) visitIdent(name string, bound *boundFlows) *flow {
	switch name {
	case objectName:
		return secretFlow(ofObject)
	case itemName:
		return f.scope.itemFlow(f.scope.Item)
	case elementName:
		return f.scope.Each.flow.member()
	case savedName:
		return flow{values: carrying(taint{ofSaved: Hidden})}.summed()
	case responseName:
		echo := carrying(taint{ofResponse: Hidden})
		return flow{fields: map[string]*flow{"headers": echo, "body": echo}}.summed()
	}
	if name, ok := strings.CutPrefix(name, variablePrefix); ok {
		f.seen = f.seen.with(f.scope.Variables[name].seen)
		return f.scope.Variables[name].flow
	}
	local, _ := bound.find(name)
	return local
}

func (f *flowFinder) visitLoop(loop ast.ComprehensionExpr, bound *boundFlows) *flow {
	accumulated := f.visit(loop.AccuInit(), bound)
	if !isBinding(loop) {
		over := f.visit(loop.IterRange(), bound)
		inner := bound.with(loop.AccuVar(), accumulated).with(loop.IterVar(), over.member())
		if loop.HasIterVar2() && over != nil {
			inner = inner.with(loop.IterVar(), carrying(over.whole))
		}
		accumulated = either(accumulated, f.visit(loop.LoopStep(), inner.with(loop.IterVar2(), over.anyPart())))
	}
	return f.visit(loop.Result(), bound.with(loop.AccuVar(), accumulated))
}

func (f *flowFinder) visitOperands(e ast.Expr, bound *boundFlows) *flow {
	nodes := children(e)
	operands := make([]*flow, len(nodes))
	for i, node := range nodes {
		operands[i] = f.visit(node, bound)
	}
	switch {
	case e.Kind() == ast.SelectKind && e.AsSelect().IsTestOnly():
		return nil
	case e.Kind() == ast.SelectKind:
		return operands[0].field(e.AsSelect().FieldName())
	case e.Kind() == ast.ListKind:
		return flow{elements: either(operands...)}.summed()
	case e.Kind() == ast.MapKind:
		built := flow{fields: map[string]*flow{}}
		for i := 0; i < len(nodes); i += 2 {
			if key, literal := stringLiteral(nodes[i]); literal {
				built.fields[key] = either(built.fields[key], operands[i+1])
			} else {
				built.whole, built.values = built.whole.with(taintOf(operands[i])), either(built.values, operands[i+1])
			}
		}
		return built.summed()
	}
	return f.visitCall(functionOf(e), nodes, operands)
}

// visitCall takes the result of a function that it does not know to carry all that the operands do.
func (f *flowFinder) visitCall(function string, nodes []ast.Expr, operands []*flow) *flow {
	switch function {
	case relatedCall:
		name, _ := stringLiteral(nodes[0])
		return flow{elements: f.scope.itemFlow(name)}.summed()
	case operators.Index, operators.OptIndex, operators.OptSelect:
		if key, literal := stringLiteral(nodes[1]); literal {
			return operands[0].field(key)
		}
		return either(operands[0].anyPart(), carrying(taintOf(operands[1])))
	case operators.Conditional:
		return either(operands[1:]...)
	case operators.Add, optionalCall, overloads.TypeConvertDyn, "optional.of", "optional.ofNonZeroValue", "optional.unwrap", "unwrapOpt",
		"value", "or", "orValue", "slice", "reverse", "distinct", "merge":
		return either(operands...)
	case sortByCall:
		return operands[0]
	case "first", "last":
		return operands[0].member()
	case "condition":
		return either(operands[0].field("status", "conditions").member(), operands[1])
	case "expiry":
		read := taintOf(operands[1], operands[0].field("metadata", "creationTimestamp"))
		for _, marker := range markers {
			for _, key := range marker.keys() {
				read = read.with(taintOf(operands[0].field("metadata", marker.section, key)))
			}
		}
		return carrying(read)
	case "reveal", overloads.Size, "hasValue", operators.Equals, operators.NotEquals, operators.In:
		return nil
	}
	carried := taintOf(operands...)
	f.seen = f.seen.with(carried)
	switch function {
	case operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals,
		overloads.Contains, overloads.StartsWith, overloads.EndsWith, overloads.Matches, "ready":
		return nil
	case "hash", "sha256":
		return carrying(carried.atMost(Hidden))
	}
	return carrying(carried.with(taint{always: secretFunctions[function]}))
}
