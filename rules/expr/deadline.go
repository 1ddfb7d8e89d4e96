package expr

import (
	"errors"
	"fmt"
	"time"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
)

// ErrDeadline is wrapped by the error of an evaluation that ran out of time or of memory.
var ErrDeadline = errors.New("the expression missed its deadline")

const (
	deadline = time.Second
	// stepsPerCheck keeps ordinary expressions from ever reading the stopwatch.
	stepsPerCheck = 256
	// costlySteps take a millisecond or so.
	costlySteps = 10_000
	// stepsToBegin makes many short evaluations, such as those of a where, add up.
	stepsToBegin = 8
	bytesPerStep = 64
)

// stopwatchStart is the one reading of a clock in the rules packages. It measures effort, and never enters a result.
var stopwatchStart = time.Now()

// meter bounds the time and the memory of an evaluation.
type meter struct {
	usage
	// stepsLeft, if set, ends the evaluation sooner than the deadline.
	stepsLeft int
	// costly is Inputs.Costly. effort counts the steps of all evaluations since it was last called.
	costly func()
	effort int
	// spent is Inputs.Spent.
	spent func(time.Duration)
	// room is what is left of Inputs.MaxBuilt, if that is set.
	room *int
	// aborted carries an error that no operator may absorb out through cel-go.
	aborted error
}

// usage is what one evaluation has taken so far.
type usage struct {
	// steps are those since the last check.
	steps int
	// started is the stopwatch at the first check; zero before that.
	started   time.Duration
	allocated int
}

// abort ends the evaluation under way. It does not return.
func (m *meter) abort(cause error) {
	m.aborted = cause
	panic(interpreter.EvalCancelledError{Message: "aborted", Cause: interpreter.ContextCancelled})
}

func (m *meter) spend(steps int) {
	m.effort += steps
	if m.effort >= costlySteps && m.costly != nil {
		m.effort = 0
		m.costly()
	}
	m.steps += steps
	if m.steps < stepsPerCheck {
		return
	}
	if m.stepsLeft > 0 {
		if m.steps >= m.stepsLeft {
			m.abort(ErrDeadline)
		}
		m.stepsLeft -= m.steps
	}
	if m.spent != nil {
		m.spent(time.Duration(m.steps) * time.Millisecond / costlySteps)
	}
	m.steps = 0
	if elapsed := time.Since(stopwatchStart); m.started == 0 {
		m.started = elapsed
	} else if elapsed-m.started > deadline {
		m.abort(fmt.Errorf("%w of %s", ErrDeadline, deadline))
	}
}

// spendOn accounts for one pass over a scalar.
func (m *meter) spendOn(value ref.Val) {
	m.spend(1 + byteLength(value)/bytesPerStep)
}

func byteLength(value ref.Val) int {
	switch value := value.(type) {
	case types.String:
		return len(value)
	case types.Bytes:
		return len(value)
	}
	return 0
}

func metered(ev *Eval, args operands) ref.Val {
	ev.meter.spendOn(args[0])
	return args[0]
}

// offTheClock runs a callback, which may itself evaluate.
func (ev *Eval) offTheClock(callback func()) {
	saved, item := ev.meter.usage, ev.item
	var before time.Duration
	if saved.started != 0 {
		before = time.Since(stopwatchStart)
	}
	callback()
	if saved.started != 0 {
		saved.started += time.Since(stopwatchStart) - before
	}
	ev.meter.usage, ev.item = saved, item
}
