package expr

import (
	"time"

	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
)

// NeverTrueOf reports whether a condition that reads some of the known fields cannot be true, at any time,
// of an object that agrees with this one in them. Where that depends on more, it reports false.
func (e *Expr) NeverTrueOf(object map[string]any, known *Fields) bool {
	if !readsAny(e.reads.Object, known) {
		return false
	}
	p := &probe{object: object, known: known, seen: map[probed]bool{}}
	return p.neverGives(e.clauses(), true)
}

func readsAny(read, of *Fields) bool {
	if read == nil || of.All {
		return read != nil
	}
	for key, below := range of.Children {
		if readsAny(read.Children[key], below) {
			return true
		}
	}
	return false
}

type probe struct {
	object map[string]any
	known  *Fields
	// seen keeps variables that use each other twice from doubling the work.
	seen map[probed]bool
}

type probed struct {
	variable *Expr
	result   bool
}

func (p *probe) neverGives(c *clause, result bool) bool {
	switch {
	case c.expr == nil:
		return false
	case c.variable != nil:
		key := probed{c.variable, result}
		if _, known := p.seen[key]; !known {
			p.seen[key] = p.neverGives(c.variable.clauses(), result)
		}
		return p.seen[key]
	case c.operator == operators.LogicalNot:
		return p.neverGives(c.parts[0], !result)
	case c.operator == operators.LogicalAnd && result, c.operator == operators.LogicalOr && !result:
		return p.neverGives(c.parts[0], result) || p.neverGives(c.parts[1], result)
	case c.operator == operators.LogicalAnd, c.operator == operators.LogicalOr:
		return p.neverGives(c.parts[0], result) && p.neverGives(c.parts[1], result)
	}
	reads := c.expr.reads
	if !readsAny(reads.Object, p.known) || !p.known.Covers(reads.Object) || reads.Namespace != nil || len(reads.Related) > 0 || c.expr.bound {
		return false
	}
	ev := NewEval(Inputs{Object: p.object, Now: time.Unix(0, 0)})
	value, _ := ev.decide(c.expr, nil) // An error is neither true nor false.
	return value != types.Bool(result) && ev.NextChange().IsZero()
}
