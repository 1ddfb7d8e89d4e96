package expr

import (
	"math"
	"slices"
	"time"

	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

const (
	// maxSlope keeps arithmetic on slopes in range; a steeper value counts as wild.
	maxSlope = 16
	// overflowHorizon is how far a value is followed to see whether it leaves or enters the range of its type.
	overflowHorizon = 100 * 365 * day
)

// drift says how a value moves with the time. The zero value stands still
// between the instants that an Eval notes, as the result of a comparison does.
type drift struct {
	// slope is how many nanoseconds a timestamp or duration gains in one.
	slope int
	// wild is any other movement.
	wild bool
}

func (d drift) moves() bool { return d.wild || d.slope != 0 }

func isWild(d drift) bool { return d.wild }

// mirrored maps each comparison to the one that is true with its sides swapped.
var mirrored = map[string]string{
	operators.Less: operators.Greater, operators.LessEquals: operators.GreaterEquals,
	operators.Greater: operators.Less, operators.GreaterEquals: operators.LessEquals,
	operators.Equals: operators.Equals, operators.NotEquals: operators.NotEquals,
}

func driftOf(function string, of []drift) drift {
	var slope int
	switch {
	case slices.ContainsFunc(of, isWild):
		return drift{wild: true}
	case mirrored[function] != "":
	case function == "age":
		slope = 1 - of[0].slope
	case function == operators.Add:
		slope = of[0].slope + of[1].slope
	case function == operators.Subtract:
		slope = of[0].slope - of[1].slope
	case function == operators.Conditional && of[1] == of[2]:
		slope = of[1].slope
	case function == "reveal", function == overloads.TypeConvertDyn, function == overloads.TypeConvertTimestamp, function == overloads.TypeConvertDuration:
		slope = of[0].slope
	default:
		return drift{wild: slices.ContainsFunc(of, drift.moves)}
	}
	if slope > maxSlope || slope < -maxSlope {
		return drift{wild: true}
	}
	return drift{slope: slope}
}

// timed makes an operation on linear values note when its result changes in kind:
// when a comparison flips, and when a sum starts or ceases to overflow.
func timed(function string, of []drift, op operation) operation {
	result := driftOf(function, of)
	switch {
	case result.wild:
	case mirrored[function] != "" && of[0] != of[1]:
		return func(ev *Eval, args operands) ref.Val {
			if wait, ok := untilFlip(function, args[0], args[1], of[0].slope-of[1].slope); ok {
				ev.next.note(ev.in.Now.Add(wait))
			}
			return op(ev, args)
		}
	case result.slope != 0 && (function == "age" || function == operators.Add || function == operators.Subtract):
		return func(ev *Eval, args operands) ref.Val {
			value := op(ev, args)
			if !farFromOverflow(value) {
				ev.next.noteOverflow(ev.in.Now, op, args, of, result.slope)
			}
			return value
		}
	}
	return op
}

// untilFlip is how long it takes for "a comparison b" to change, when a gains slope on b.
func untilFlip(comparison string, a, b ref.Val, slope int) (time.Duration, bool) {
	if slope < 0 {
		return untilFlip(mirrored[comparison], b, a, -slope)
	}
	from, ok := onTimeline(a)
	to, _ := onTimeline(b)
	if !ok || a.Type() != b.Type() {
		return 0, false
	}
	// A gap that saturates is over 292 years.
	gap, rate := to.Sub(from), time.Duration(slope)
	if gap < 0 || gap == math.MaxInt64 {
		return 0, false
	}
	reached, passed := gap/rate, gap/rate+1
	exact := gap%rate == 0
	switch comparison {
	case operators.Greater, operators.LessEquals:
		return passed, true
	case operators.GreaterEquals, operators.Less:
		if exact {
			return reached, gap > 0
		}
		return passed, true
	}
	return max(reached, 1), exact
}

func onTimeline(value ref.Val) (time.Time, bool) {
	switch value := value.(type) {
	case types.Timestamp:
		return value.Time, true
	case types.Duration:
		return time.Time{}.Add(value.Duration), true
	}
	return time.Time{}, false
}

func farFromOverflow(value ref.Val) bool {
	switch value := value.(type) {
	case types.Timestamp:
		return value.Year() > 200 && value.Year() < 9800
	case types.Duration:
		return value.Abs() < overflowHorizon
	}
	return false
}

// nextChange is the earliest instant noted at which a result may differ.
type nextChange struct{ at time.Time }

func (n *nextChange) note(t time.Time) {
	if n.at.IsZero() || t.Before(n.at) {
		n.at = t
	}
}

// noteMinuteAfter takes the whole minute, which is exact for conditions on the hour or the day.
func (n *nextChange) noteMinuteAfter(now time.Time) {
	n.note(now.Truncate(time.Minute).Add(time.Minute))
}

// noteOverflow searches for the first instant at which op turns from a value to an error, or back.
func (n *nextChange) noteOverflow(now time.Time, op operation, args operands, of []drift, slope int) {
	steepest := max(slope, -slope)
	for _, d := range of {
		steepest = max(steepest, d.slope, -d.slope)
	}
	failsAfter := func(wait time.Duration) bool {
		later := args
		for i, d := range of {
			if _, ok := onTimeline(args[i]); ok {
				later[i] = types.Duration{Duration: wait * time.Duration(d.slope)}.Add(args[i])
			}
			if types.IsError(later[i]) {
				return true
			}
		}
		return types.IsError(op(NewEval(Inputs{Now: now.Add(wait)}), later))
	}
	same, changed, fails := time.Duration(0), overflowHorizon/time.Duration(steepest), failsAfter(0)
	if failsAfter(changed) == fails {
		return
	}
	for changed-same > 1 {
		if middle := same + (changed-same)/2; failsAfter(middle) == fails {
			same = middle
		} else {
			changed = middle
		}
	}
	n.note(now.Add(changed))
}

// NextChange is the earliest instant after Now at which any result so far, or
// error, may differ; zero if none will. Text that only prints the time does not count.
func (ev *Eval) NextChange() time.Time { return ev.next.at }
