package expr

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

const (
	maxReasons       = 8
	maxShownElements = 5
)

// Explain says which clauses decide a condition, with their actual values:
// "age(object.status.completionTime) = 42m, needs > 1h". For a condition that
// fails to evaluate it is the error. It shows no value out of a Secret's data.
func (ev *Eval) Explain(e *Expr) string {
	result, err := ev.Bool(e, nil)
	if err != nil {
		return err.Error()
	}
	x := explainer{ev: ev, whole: result}
	x.explain(e.clauses(), result)
	if len(x.reasons) > maxReasons {
		x.reasons[maxReasons] = "..."
	}
	return strings.Join(x.reasons, "; ")
}

type explainer struct {
	ev *Eval
	// whole is the result of the whole condition.
	whole   bool
	reasons []string
	// seen are the variables already explained.
	seen []*Expr
}

// value is nil if the clause fails to evaluate.
func (x *explainer) value(c *clause) ref.Val {
	if c.expr == nil {
		return nil
	}
	x.ev.begin(nil)
	value, _ := x.ev.run(c.expr)
	return value
}

// explain adds the reasons why a clause has the given result.
func (x *explainer) explain(c *clause, result bool) {
	if len(x.reasons) > maxReasons {
		return
	}
	switch {
	case c.variable != nil:
		if !slices.Contains(x.seen, c.variable) {
			x.seen = append(x.seen, c.variable)
			x.explain(c.variable.clauses(), result)
		}
	case c.operator == operators.LogicalNot:
		x.explain(c.parts[0], !result)
	case c.operator == operators.LogicalAnd && result, c.operator == operators.LogicalOr && !result:
		x.explain(c.parts[0], result)
		x.explain(c.parts[1], result)
	case c.operator == operators.LogicalAnd, c.operator == operators.LogicalOr:
		if x.value(c.parts[0]) == types.Bool(result) {
			x.explain(c.parts[0], result)
		} else {
			x.explain(c.parts[1], result)
		}
	default:
		x.reasons = append(x.reasons, x.reason(c, result))
	}
}

func (x *explainer) reason(c *clause, result bool) string {
	plain := fmt.Sprintf("%s is %t", shorten(c.text, 200), result)
	if c.operator == "" {
		return plain
	}
	left, right := c.parts[0], c.parts[1]
	a, b := x.value(left), x.value(right)
	if a == nil || b == nil || x.hides(left) || x.hides(right) {
		return plain
	}
	operator := c.operator
	if isConstant(left) && !isConstant(right) {
		if operator == operators.In {
			if _, isList := b.(traits.Lister); isList {
				return fmt.Sprintf("%s: it is %s", plain, show(b))
			}
			return plain
		}
		left, right, a, b, operator = right, left, b, a, mirrored[operator]
	}
	other := show(b)
	if !isConstant(right) {
		other = fmt.Sprintf("%s (%s)", shorten(right.text, 200), other)
	}
	actual := fmt.Sprintf("%s = %s", shorten(left.text, 200), show(a))
	relation, opposite := symbolOf(operator), negated[operator]
	if !result {
		relation, opposite = opposite, relation
	}
	switch {
	case !x.whole:
		return fmt.Sprintf("%s, needs %s %s", actual, opposite, other)
	case relation == "==" && isConstant(right):
		return actual
	}
	return fmt.Sprintf("%s, which is %s %s", actual, relation, other)
}

func (x *explainer) hides(c *clause) bool { return c.expr.Secrecy(x.ev.Exposure()) != Public }

func isConstant(c *clause) bool {
	reads := c.expr.reads
	return reads.Object == nil && reads.Namespace == nil && len(reads.Related) == 0 && !reads.Now && !c.expr.bound
}

// show writes a value briefly, and safely for a terminal.
func show(value ref.Val) string {
	switch value := unwrapOptional(value).(type) {
	case nil:
		return "none"
	case types.Null:
		return "null"
	case types.String:
		quoted := strconv.Quote(shorten(string(value), 80))
		return "'" + strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`) + "'"
	case types.Duration:
		if value.Abs() >= time.Minute {
			return FormatDuration(value.Truncate(time.Second))
		}
		return FormatDuration(value.Truncate(time.Millisecond))
	case traits.Mapper:
		return fmt.Sprintf("a map of %d", value.Size())
	case traits.Lister:
		if weightOf(value, 400) > 400 || listLength(value) > maxShownElements {
			return fmt.Sprintf("a list of %d", value.Size())
		}
		shown := make([]string, listLength(value))
		for i := range shown {
			shown[i] = show(value.Get(types.Int(i)))
		}
		return "[" + strings.Join(shown, ", ") + "]"
	default:
		plain, _ := toPlain(value, asJSON)
		if text, ok := scalarText(plain); ok {
			return shorten(text, 80)
		}
		return "a " + typeName(value)
	}
}
