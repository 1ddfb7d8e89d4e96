package expr

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/parser"
)

// maxComparisons is how many comparisons of one condition an index can serve.
const maxComparisons = 16

// Join is a condition on item, split into two expressions: one of the item alone, and one of all else.
// Each gives a set of keys. If neither fails and the sets share no key, the condition is false.
//
// The expressions give a tree of lists, which keys.go turns into the set:
//
//	['is', N, value]     one side of comparison N, an equality
//	['in', N, values]    one side of comparison N, a test of membership
//	['all', N, trees]    && : a key for each combination of the trees' keys
//	['any', 0, trees]    || and exists() : the keys of all the trees
type Join struct {
	// leading is the operands of && up to the first comparison, if more follow. It serves the items
	// on which a later operand fails: in CEL, false && error is false.
	whole, leading *sides
	// Selective is false if the condition can be true by a test that no key stands for.
	Selective bool
}

type sides struct{ item, rest *Expr }

// unexpanded parses a macro as the call that it looks like, so that parts of it can be written out again.
var unexpanded = sync.OnceValues(func() (*cel.Env, error) { return baseEnvironment().Extend(cel.ClearMacros()) })

// itemSides has one Expr for each text, so that an index outlasts a reload of the rules.
var itemSides sync.Map

// Join splits a condition on item. It returns nil if it cannot.
func (e *Expr) Join() *Join { return e.join() }

func newJoin(code string, scope Scope) *Join {
	env, err := unexpanded()
	if err != nil {
		return nil
	}
	tree, issues := env.Parse(code)
	if issues.Err() != nil {
		return nil
	}
	positions, operands := tree.NativeRep().SourceInfo(), chained(tree.NativeRep().Expr(), operators.LogicalAnd)
	whole, selective := splitAll(operands, positions, scope)
	if whole == nil {
		return nil
	}
	join := &Join{whole: whole, Selective: selective}
	first := slices.IndexFunc(operands, func(operand ast.Expr) bool { return sideOf(operand, nil) == bothSides })
	if first >= 0 && first < len(operands)-1 {
		join.leading, _ = splitAll(operands[:first+1], positions, scope)
	}
	return join
}

// splitAll splits the conjunction of operands. It returns nil if it cannot.
func splitAll(operands []ast.Expr, positions *ast.SourceInfo, scope Scope) (split *sides, selective bool) {
	s := &splitter{positions: positions}
	halves := s.conjunction(operands, nil)
	// Each half is compiled without the other's names, so a wrong split cannot go unnoticed.
	item, itemErr := compile(halves.text[itemSide], Scope{Item: scope.Item}, Any, "")
	scope.Item = ""
	rest, restErr := compile(halves.text[restSide], scope, Any, "")
	if s.failed || itemErr != nil || restErr != nil || item.reads.Object != nil || item.reads.Namespace != nil || item.reads.Now {
		return nil, false
	}
	shared, _ := itemSides.LoadOrStore(item.source, item)
	return &sides{item: shared.(*Expr), rest: rest}, halves.selective
}

// side is what a part of a condition depends on. A constant has none.
type side int

const (
	itemSide side = 1 << iota
	restSide
	bothSides = itemSide | restSide
)

// halves is a part of a condition, as the text of its tree on each side.
type halves struct {
	text      [bothSides]string
	selective bool
}

func eachSide(selective bool, text func(side) string) halves {
	return halves{[bothSides]string{itemSide: text(itemSide), restSide: text(restSide)}, selective}
}

type splitter struct {
	positions                 *ast.SourceInfo
	comparisons, conjunctions int
	failed                    bool
}

func (s *splitter) text(e ast.Expr) string {
	text, err := parser.Unparse(e, s.positions)
	s.failed = s.failed || err != nil || negatesTwice(e)
	return "(" + text + ")"
}

// negatesTwice finds !(!x) and -(-x). They are written out as !!x and --x, which parse as x and lose their errors.
func negatesTwice(e ast.Expr) bool {
	function, operands := functionOf(e), children(e)
	return (function == operators.LogicalNot || function == operators.Negate) && functionOf(operands[0]) == function ||
		slices.ContainsFunc(operands, negatesTwice)
}

func sideOf(e ast.Expr, bound *locals[side]) (of side) {
	if local, found := bound.find(e.AsIdent()); found {
		return local
	}
	switch strings.TrimPrefix(e.AsIdent(), ".") {
	case "item":
		return itemSide
	case "object", "namespaceObject", "now", "variables", "related", "saved":
		return restSide
	}
	// The one reads the time, and the other gives warnings.
	if function := functionOf(e); function == "age" || function == "expiry" {
		of = restSide
	}
	for _, operand := range children(e) {
		of |= sideOf(operand, bound)
	}
	return of
}

// chained lists the operands of a chain of one operator.
func chained(e ast.Expr, operator string) (operands []ast.Expr) {
	if functionOf(e) != operator {
		return []ast.Expr{e}
	}
	for _, operand := range children(e) {
		operands = append(operands, chained(operand, operator)...)
	}
	return operands
}

// conjunction splits the operands of &&. An operand that needs just one side leaves that side no key while it is false.
func (s *splitter) conjunction(operands []ast.Expr, bound *locals[side]) halves {
	guards, parts := map[side][]string{}, map[side][]string{}
	selective, mixed := false, false
	for _, operand := range operands {
		switch sideOf(operand, bound) {
		case itemSide:
			guards[itemSide] = append(guards[itemSide], s.text(operand))
		case bothSides:
			mixed = true
			if part, ok := s.split(operand, bound); ok {
				selective = selective || part.selective
				parts[itemSide], parts[restSide] = append(parts[itemSide], part.text[itemSide]), append(parts[restSide], part.text[restSide])
			}
		default:
			guards[restSide] = append(guards[restSide], s.text(operand))
		}
	}
	s.conjunctions++
	return eachSide(selective || !mixed, func(on side) string {
		tree := fmt.Sprintf("['all', %d, dyn([%s])]", s.conjunctions, strings.Join(parts[on], ", "))
		if len(guards[on]) == 0 {
			return tree
		}
		return fmt.Sprintf("(%s ? %s : ['any', 0, dyn([])])", strings.Join(guards[on], " && "), tree)
	})
}

// split takes a condition that needs both sides.
func (s *splitter) split(e ast.Expr, bound *locals[side]) (halves, bool) {
	switch operands := children(e); functionOf(e) {
	case operators.Equals:
		return s.comparison(operands, bound, "['is', %d, dyn%s]", "['is', %d, dyn%s]")
	case operators.In:
		return s.comparison(operands, bound, "['in', %d, dyn([%s])]", "['in', %d, dyn%s]")
	case operators.LogicalOr:
		return s.disjunction(e, bound), true
	case operators.Exists:
		return s.exists(operands, bound)
	}
	return halves{}, false
}

func (s *splitter) comparison(operands []ast.Expr, bound *locals[side], leftForm, rightForm string) (halves, bool) {
	left, right := sideOf(operands[0], bound), sideOf(operands[1], bound)
	if left == bothSides || right == bothSides || s.comparisons == maxComparisons {
		return halves{}, false
	}
	split := halves{selective: true}
	split.text[left] = fmt.Sprintf(leftForm, s.comparisons, s.text(operands[0]))
	split.text[right] = fmt.Sprintf(rightForm, s.comparisons, s.text(operands[1]))
	s.comparisons++
	return split, true
}

func (s *splitter) disjunction(e ast.Expr, bound *locals[side]) halves {
	branches, selective := map[side][]string{}, true
	for _, operand := range chained(e, operators.LogicalOr) {
		branch := s.conjunction(chained(operand, operators.LogicalAnd), bound)
		selective = selective && branch.selective
		branches[itemSide], branches[restSide] = append(branches[itemSide], branch.text[itemSide]), append(branches[restSide], branch.text[restSide])
	}
	return eachSide(selective, func(on side) string { return fmt.Sprintf("['any', 0, dyn([%s])]", strings.Join(branches[on], ", ")) })
}

// exists takes what is looped over, one or two variables, and the condition.
func (s *splitter) exists(operands []ast.Expr, bound *locals[side]) (halves, bool) {
	over := sideOf(operands[0], bound)
	switch over {
	case bothSides:
		return halves{}, false
	case 0:
		// A loop over constants serves to pick fields of the item.
		over = itemSide
	}
	var variables []string
	for _, variable := range operands[1 : len(operands)-1] {
		variables, bound = append(variables, variable.AsIdent()), bound.with(variable.AsIdent(), over)
	}
	condition, loop := operands[len(operands)-1], "map"
	split := s.conjunction(chained(condition, operators.LogicalAnd), bound)
	if len(variables) == 2 {
		loop = "transformList"
	} else if selectsFrom(condition, variables[0]) {
		// A loop that selects from its variable fails on a map, even if the selection is no part of any key.
		split.text[over] = fmt.Sprintf("true || has(%s.a) ? %s : []", variables[0], split.text[over])
	}
	split.text[over] = fmt.Sprintf("['any', 0, dyn(%s.%s(%s, %s))]", s.text(operands[0]), loop, strings.Join(variables, ", "), split.text[over])
	return split, true
}
