package expr

import (
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
)

// clause is a part of a condition, compiled by itself so that its value can be shown.
type clause struct {
	// text is the source, on one line.
	text string
	// expr is nil if the part does not compile by itself.
	expr *Expr
	// operator is a logical operator or a comparison, with parts as its operands; or empty.
	operator string
	parts    []*clause
	// variable is set when the clause is nothing but that variable.
	variable *Expr
}

// splitClauses cuts the source at its operators, so that an explanation quotes what the author wrote.
func splitClauses(code string, scope Scope, where string) *clause {
	code = strings.TrimSpace(code)
	for strings.HasPrefix(code, "(") && closing(code, 0, ')') == len(code)-1 {
		code = strings.TrimSpace(code[1 : len(code)-1])
	}
	c := &clause{text: oneLine(code)}
	tree, err := parse(code)
	if err != nil {
		return c
	}
	if c.expr, err = compile(code, scope, Any, where); err != nil {
		return c
	}
	resolveNames(tree)
	var operands []string
	switch function := functionOf(tree.root()); {
	case function == operators.LogicalNot:
		c.operator, operands = function, []string{code[1:]}
	case function == operators.LogicalAnd || function == operators.LogicalOr || negated[function] != "":
		at := tree.offsetOf(tree.root())
		if symbol := symbolOf(function); strings.HasPrefix(code[at:], symbol) {
			c.operator, operands = function, []string{code[:at], code[at+len(symbol):]}
		}
	case tree.root().Kind() == ast.IdentKind:
		if name, ok := strings.CutPrefix(tree.root().AsIdent(), variablePrefix); ok {
			c.variable = scope.Variables[name]
		}
	}
	for _, operand := range operands {
		part := splitClauses(operand, scope, where)
		if part.expr == nil {
			// The parser drops a double negation, and the cut then falls inside its parentheses.
			return &clause{text: c.text, expr: c.expr}
		}
		c.parts = append(c.parts, part)
	}
	return c
}

// negated maps each comparison to the symbol of its opposite.
var negated = map[string]string{
	operators.Less: ">=", operators.LessEquals: ">", operators.Greater: "<=", operators.GreaterEquals: "<",
	operators.Equals: "!=", operators.NotEquals: "==", operators.In: "not in",
}

func symbolOf(operator string) string {
	symbol, _ := operators.FindReverse(operator)
	return symbol
}

func oneLine(code string) string {
	lines := strings.Split(strings.TrimSpace(code), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	return strings.Join(lines, " ")
}
