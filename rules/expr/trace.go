package expr

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
)

// maxPlaces bounds the work of tracing: a value that may come from more places keeps them whole.
const maxPlaces = 32

// place is a part of an input that a value may be, or may contain inside lists and optionals.
type place struct {
	origin origin
	path   []string
	// lists counts the lists known to surround that part. With none, the value may be a map.
	lists int
}

// trace is what an expression reads on the way to its result, and the places
// that the result comes from. How much of those is read is up to its user.
type trace struct {
	reads  Reads
	result []place
}

// whole is what is read if all of the result is.
func (t trace) whole() Reads {
	var all tracer
	all.reads.Merge(t.reads)
	all.keep(t.result)
	return all.reads
}

// tracer follows values from the inputs through an expression. Any use of a
// value that it does not know keeps the whole subtree.
type tracer struct {
	*syntax
	scope Scope
	reads Reads
}

type boundPlaces = locals[[]place]

func traceReads(tree *syntax, scope Scope) trace {
	t := tracer{syntax: tree, scope: scope}
	result := t.visit(tree.root(), nil)
	return trace{t.reads, result}
}

func (t *tracer) visit(e ast.Expr, bound *boundPlaces) []place {
	switch e.Kind() {
	case ast.IdentKind:
		return t.visitIdent(e.AsIdent(), bound)
	case ast.ComprehensionKind:
		return t.visitLoop(e.AsComprehension(), bound)
	}
	nodes := children(e)
	if lookup, is := testsForItems(functionOf(e), nodes); is {
		t.reads.of(origin{lookup, true})
		return nil
	}
	operands := make([][]place, len(nodes))
	for i, node := range nodes {
		operands[i] = t.visit(node, bound)
	}
	switch e.Kind() {
	case ast.SelectKind:
		field := t.descend(operands[0], e.AsSelect().FieldName())
		if e.AsSelect().IsTestOnly() {
			return nil
		}
		return field
	case ast.ListKind:
		return relist(t.union(operands...), func(lists int) int { return lists + 1 })
	case ast.CallKind:
		if result, known := t.visitCall(functionOf(e), nodes, operands); known {
			return result
		}
	}
	t.keep(operands...)
	return nil
}

// testsForItems recognises a comparison of size(related.NAME) with 0.
func testsForItems(function string, nodes []ast.Expr) (lookup string, is bool) {
	compares := function == operators.Equals || function == operators.NotEquals || function == operators.Greater
	if !compares || nodes[1].AsLiteral() != types.IntZero || functionOf(nodes[0]) != overloads.Size {
		return "", false
	}
	if list := children(nodes[0])[0]; functionOf(list) == relatedCall {
		return stringLiteral(children(list)[0])
	}
	return "", false
}

func (t *tracer) visitIdent(name string, bound *boundPlaces) []place {
	switch name {
	case objectName, namespaceName:
		return t.descend([]place{{origin: origin{name: name}}})
	case itemName:
		return t.descend([]place{{origin: origin{t.scope.Item, true}}})
	case elementName:
		t.reads.Merge(t.scope.Each.trace.reads)
		return elements(t.scope.Each.trace.result)
	case savedName:
		t.reads.Saved = true
	}
	if name, ok := strings.CutPrefix(name, variablePrefix); ok {
		variable := t.scope.Variables[name].trace
		t.reads.Merge(variable.reads)
		return variable.result
	}
	places, _ := bound.find(name)
	return places
}

func (t *tracer) visitCall(function string, nodes []ast.Expr, operands [][]place) (result []place, known bool) {
	if f, is := objectFunctions[function]; is {
		for _, object := range operands[0] {
			t.fields(object).Merge(f.fields())
		}
		return nil, true
	}
	switch function {
	case relatedCall:
		name, _ := stringLiteral(nodes[0])
		t.reads.needEveryItem(name)
		return t.descend([]place{{origin: origin{name, true}, lists: 1}}), true
	case operators.Index, operators.OptIndex, operators.OptSelect:
		if key, ok := stringLiteral(nodes[1]); ok {
			return t.descend(operands[0], key), true
		}
		t.keep(operands[1])
		if !isNumber(nodes[1]) {
			t.keepMaps(operands[0])
		}
		return elements(operands[0]), true
	case operators.In:
		if key, ok := stringLiteral(nodes[0]); ok {
			t.descend(operands[1], key)
			return nil, true
		}
	case operators.Equals, operators.NotEquals:
		return nil, nodes[0].AsLiteral() == types.NullValue || nodes[1].AsLiteral() == types.NullValue
	case operators.Conditional:
		t.keep(operands[0])
		return t.union(operands[1:]...), true
	case operators.Add, optionalCall, overloads.TypeConvertDyn, "reveal", "optional.of", "value", "or", "orValue":
		return t.union(operands...), true
	case "hasValue":
		return nil, true
	case overloads.Size:
		t.keepMaps(operands[0])
		return nil, true
	case "first", "last":
		return elements(operands[0]), true
	case "slice", "reverse", "flatten", sortByCall:
		t.keep(operands[1:]...)
		return relist(operands[0], func(int) int { return 1 }), true
	case "condition":
		t.keep(operands[1], t.descend(operands[0], "status", "conditions", "type"))
		return t.descend(operands[0], "status", "conditions"), true
	case "ready":
		for _, object := range operands[0] {
			t.fields(object).Merge(readinessFields)
		}
		return nil, true
	case "expiry":
		t.keep(operands[1])
		t.visitExpiry(operands[0], nodes[1])
		return nil, true
	}
	return nil, false
}

// isNumber goes by the operation: the checked type of a value out of an object can be wrong.
func isNumber(e ast.Expr) bool {
	_, literal := e.AsLiteral().(types.Int)
	return literal || slices.Contains([]string{operators.Subtract, operators.Modulo, operators.Divide, overloads.TypeConvertInt}, functionOf(e))
}

func (t *tracer) visitExpiry(objects []place, list ast.Expr) {
	var names []string
	computed := list.Kind() != ast.ListKind
	for _, element := range list.AsList().Elements() {
		name, literal := stringLiteral(element)
		if _, err := findMarker(name); literal && err != nil {
			t.fail(element, "%v", err)
		}
		names, computed = append(names, name), computed || !literal
	}
	if !computed && len(names) == 0 {
		t.fail(list, "%v", errNoMarkers)
	}
	for _, marker := range markers {
		if !computed && !slices.Contains(names, marker.name) {
			continue
		}
		for _, object := range objects {
			t.fields(object).Merge(marker.fields())
		}
	}
}

func (t *tracer) visitLoop(loop ast.ComprehensionExpr, bound *boundPlaces) []place {
	accumulated := t.visit(loop.AccuInit(), bound)
	if !isBinding(loop) {
		over := t.visit(loop.IterRange(), bound)
		if !needsList(loop) {
			t.keepMaps(over)
		}
		// The macros only ever add to the accumulator, so one pass over the step sees all that it contains.
		inner := bound.with(loop.AccuVar(), accumulated).with(loop.IterVar(), elements(over))
		if loop.HasIterVar2() {
			inner = inner.with(loop.IterVar(), nil).with(loop.IterVar2(), elements(over))
		}
		t.keep(t.visit(loop.LoopCondition(), inner))
		accumulated = t.union(accumulated, t.visit(loop.LoopStep(), inner))
	}
	return t.visit(loop.Result(), bound.with(loop.AccuVar(), accumulated))
}

// needsList reports whether a loop selects fields of its variable. Over a map
// that would be a key, which has none; evaluation refuses such a loop over a
// map, so the keys that trimming drops cannot matter.
func needsList(loop ast.ComprehensionExpr) bool {
	return !loop.HasIterVar2() && selectsFrom(loop.LoopStep(), loop.IterVar())
}

func selectsFrom(e ast.Expr, name string) bool {
	if e.Kind() == ast.ComprehensionKind {
		loop := e.AsComprehension()
		hidden := loop.AccuVar() == name
		return selectsFrom(loop.IterRange(), name) || selectsFrom(loop.AccuInit(), name) ||
			!hidden && selectsFrom(loop.Result(), name) ||
			!hidden && loop.IterVar() != name && loop.IterVar2() != name && selectsFrom(loop.LoopStep(), name)
	}
	operands := children(e)
	_, takesObject := objectFunctions[functionOf(e)]
	selects := e.Kind() == ast.SelectKind || takesObject ||
		slices.Contains([]string{operators.Index, operators.OptIndex, operators.OptSelect, "condition", "expiry", "ready"}, functionOf(e))
	return selects && operands[0].AsIdent() == name ||
		slices.ContainsFunc(operands, func(operand ast.Expr) bool { return selectsFrom(operand, name) })
}

func (t *tracer) fields(p place) *Fields { return t.reads.of(p.origin).At(p.path...) }

// descend follows map keys, and notes that their presence is read.
func (t *tracer) descend(places []place, keys ...string) []place {
	below := slices.Clone(places)
	for i := range below {
		if len(keys) > 0 {
			below[i].path, below[i].lists = slices.Concat(below[i].path, keys), 0
		}
		t.fields(below[i])
	}
	return below
}

func (t *tracer) keep(groups ...[]place) {
	for _, p := range slices.Concat(groups...) {
		t.fields(p).All = true
	}
}

// keepMaps keeps whatever may be a map, for a use that depends on all of its keys.
func (t *tracer) keepMaps(places []place) {
	for _, p := range places {
		if p.lists == 0 {
			t.fields(p).All = true
		}
	}
}

func (t *tracer) union(groups ...[]place) []place {
	var all []place
	for _, p := range slices.Concat(groups...) {
		if !slices.ContainsFunc(all, func(q place) bool {
			return p.origin == q.origin && p.lists == q.lists && slices.Equal(p.path, q.path)
		}) {
			all = append(all, p)
		}
		if len(all) > maxPlaces {
			t.keep(groups...)
			return nil
		}
	}
	return all
}

func elements(places []place) []place {
	return relist(places, func(lists int) int { return max(lists-1, 0) })
}

func relist(places []place, count func(lists int) int) []place {
	places = slices.Clone(places)
	for i := range places {
		places[i].lists = count(places[i].lists)
	}
	return places
}
