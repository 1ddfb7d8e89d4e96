package expr

import (
	"errors"
	"fmt"
	"time"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
)

// Inputs are what expressions see.
type Inputs struct {
	Object map[string]any
	Now    time.Time
	// Namespace is called on first use. A nil map, for a cluster-scoped object, is null.
	Namespace func() (map[string]any, error)
	// Related is called on the first use of each look-up, and may evaluate on the same Eval.
	Related func(name string) ([]map[string]any, error)
	// Saved is called on each use of saved. Without it, nothing is saved.
	Saved func() (map[string]any, error)
	// SavedEchoes is set if those come from calls that carry the data of a Secret.
	SavedEchoes bool
	// Judge, if set, has the last word on what ready() finds of an object.
	Judge func(object map[string]any, found Readiness) Readiness
	// NearFields has, for the path of a field that the type lacks, the name that may be meant.
	NearFields map[string]string
	// Costly, if set, is called about once for each millisecond of work.
	Costly func()
	// Spent, if set, is told of the work of all but the shortest evaluations as they go on, and may hold them up.
	Spent func(time.Duration)
	// MaxBuilt, if set, bounds the bytes that all evaluations build together.
	MaxBuilt int
}

// Eval evaluates expressions on one object at one instant, and remembers
// variables and look-ups. It is for one goroutine.
//
// An error of a callback fails the whole expression, even where || or && could
// decide without it, and stays visible to errors.Is.
type Eval struct {
	in    Inputs
	item  map[string]any
	meter meter
	memo  *memo
	bound *bindings
	// next points to own or, in an Eval that a With method made, to that of the first.
	next *nextChange
	own  nextChange
}

// NewEval returns an Eval that has evaluated nothing yet.
func NewEval(in Inputs) *Eval {
	// UTC also drops the monotonic reading, which timestamps from objects lack.
	in.Now = in.Now.UTC()
	ev := &Eval{in: in, meter: meter{costly: in.Costly, spent: in.Spent}}
	if in.MaxBuilt > 0 {
		ev.meter.room = new(in.MaxBuilt)
	}
	ev.next = &ev.own
	return ev
}

// Bool evaluates a condition. Item is nil where there is none.
func (ev *Eval) Bool(e *Expr, item map[string]any) (bool, error) {
	value, err := ev.decide(e, item)
	if err != nil {
		return false, err
	}
	result, ok := value.(types.Bool)
	if !ok {
		return false, e.errorf("gives %s, not true or false", typeName(value))
	}
	return bool(result), nil
}

// Value evaluates to plain JSON, except that a timestamp is a time.Time and a
// duration a time.Duration. An empty optional is nil.
func (ev *Eval) Value(e *Expr) (any, error) {
	value, err := ev.decide(e, nil)
	if err != nil {
		return nil, err
	}
	return e.plain(value, keepTimes)
}

// Time evaluates to an instant; ok is false for null or an empty optional.
func (ev *Eval) Time(e *Expr) (t time.Time, ok bool, err error) {
	value, err := ev.decide(e, nil)
	if err != nil {
		return time.Time{}, false, err
	}
	switch value := unwrapOptional(value).(type) {
	case nil, types.Null:
		return time.Time{}, false, nil
	case types.Timestamp:
		return value.UTC(), true, nil
	case types.String:
		if t, err = parseTimestamp(string(value)); err != nil {
			return time.Time{}, false, ev.report(e, err)
		}
		return t.UTC(), true, nil
	default:
		return time.Time{}, false, e.errorf("gives %s, not a timestamp", typeName(value))
	}
}

// decide evaluates an expression whose result decides something, and so must not go stale.
func (ev *Eval) decide(e *Expr, item map[string]any) (ref.Val, error) {
	if e.drift.moves() {
		ev.next.noteMinuteAfter(ev.in.Now)
	}
	ev.begin(item)
	return ev.run(e)
}

func (ev *Eval) begin(item map[string]any) {
	ev.item, ev.meter.usage = item, usage{}
	ev.meter.spend(stepsToBegin)
}

func (ev *Eval) run(e *Expr) (ref.Val, error) {
	value, _, err := e.program.Eval((*activation)(ev))
	if cause := ev.meter.aborted; cause != nil {
		ev.meter.aborted = nil
		return nil, &evalError{e.locate(cause), true}
	}
	if err != nil {
		return nil, ev.report(e, err)
	}
	return value, nil
}

// evalError is an error that already says where it arose.
type evalError struct {
	error
	aborts bool
}

func (e *evalError) Unwrap() error { return e.error }

// IsEvaluationError reports whether an error is that of an expression.
func IsEvaluationError(err error) bool {
	_, is := errors.AsType[*evalError](err)
	return is
}

func (e *Expr) errorf(format string, args ...any) error {
	return &evalError{error: e.locate(fmt.Errorf(format, args...))}
}

func (e *Expr) locate(err error) error {
	if inner := (*evalError)(nil); e.where == "" || errors.As(err, &inner) {
		return err
	}
	return fmt.Errorf("%s: %w", e.where, err)
}

// report words an error of evaluation, which may quote any value that the expression read.
func (ev *Eval) report(e *Expr, err error) error {
	if inner := (*evalError)(nil); errors.As(err, &inner) {
		return inner
	}
	if awaited := e.awaitedField(err); awaited != nil {
		return awaited
	}
	if ev.Exposure().of(e.seen) != Public && !quotesNoValue(e, err) {
		return e.errorf("evaluation failed; %w", errWithheld)
	}
	if worded := e.missingKey(err.Error(), ev.in.NearFields); worded != nil {
		return worded
	}
	return e.errorf("%s", shorten(err.Error(), 400))
}

// activation is how cel-go asks an Eval for its inputs.
type activation Eval

func (*activation) Parent() interpreter.Activation { return nil }

func (a *activation) ResolveName(name string) (any, bool) {
	ev := (*Eval)(a)
	switch name {
	case evalName:
		return ev, true
	case objectName:
		return ev.in.Object, true
	case itemName:
		if ev.item == nil {
			return types.NewErr("there is no item here"), true
		}
		return ev.item, true
	case elementName, responseName, savedName, deletesAtName, prunedName:
		return ev.binding(name), true
	case namespaceName:
		return ev.namespace(), true
	case nowName:
		return types.Timestamp{Time: ev.in.Now}, true
	}
	return nil, false
}
