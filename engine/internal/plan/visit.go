package plan

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/expr"
)

// visit is one run of all rules over one object.
type visit struct {
	*Program
	Input
	ctx context.Context
	out Outcome
	// obj is the object after this visit's writes so far.
	obj    kube.Object
	writes []write
	// stopped is set once the object is deleted or turns out to be stale.
	stopped bool
	// decided has the conditions that an earlier entry has spoken for.
	decided []conditionKey
	// held has the finalizers that some cleanup still needs.
	held []string
}

// write is an object before and after a change. Either may be nil.
type write struct {
	key           kube.Key
	before, after kube.Object
}

// sparePasses saves most of what a visit would allocate. Nothing that outlives a visit may point to a pass.
var sparePasses = sync.Pool{New: func() any { return new([]pass) }}

// Visit runs every rule of the object's type on it, in file order.
func (p *Program) Visit(ctx context.Context, in Input) Outcome {
	bound := p.types[in.Key.Type]
	if bound == nil {
		return Outcome{}
	}
	v := &visit{Program: p, Input: in, ctx: ctx, obj: in.Object}
	spare := sparePasses.Get().(*[]pass)
	passes := slices.Grow(*spare, len(bound.rules))[:len(bound.rules)]
	defer func() {
		clear(passes)
		*spare = passes[:0]
		sparePasses.Put(spare)
	}()
	for i, rule := range bound.rules {
		passes[i] = pass{visit: v, rule: rule}
		passes[i].survey()
	}
	if in.Object == nil {
		return v.out
	}
	in.Memory.belongTo(in.Object.UID())

	each := func(phase func(*pass)) {
		for i := 0; i < len(passes) && !v.stopped; i++ {
			passes[i].isolated(phase)
		}
	}
	v.releaseRecorded(bound)
	each((*pass).keepFinalizers)
	if !slices.ContainsFunc(passes, func(p pass) bool { return p.owesFinalizer }) {
		each((*pass).act)
		each((*pass).finish)
		v.reportUnattended(bound)
		v.dropStaleAnnotations()
	}
	for i := range passes {
		passes[i].conclude()
	}
	return v.out
}

func (v *visit) wakeAt(at time.Time) { v.wakeFor("", at) }

func (p *pass) wakeAt(at time.Time) { p.wakeFor(p.rule.Name, at) }

func (v *visit) wakeFor(rule string, at time.Time) {
	if at.After(v.Now) && (v.out.Wake.IsZero() || at.Before(v.out.Wake)) {
		v.out.Wake, v.out.WakeRule = at, rule
	}
}

func (v *visit) report(problem Problem) {
	if !slices.Contains(v.out.Problems, problem) {
		v.out.Problems = append(v.out.Problems, problem)
	}
}

// errHeld holds back the entries that follow, and is no failure.
var errHeld = errors.New("waiting")

// heldError is errHeld with its cause in words.
type heldError string

func (e heldError) Error() string      { return string(e) }
func (heldError) Is(target error) bool { return target == errHeld }

// generalError marks an error that is the same for every object.
type generalError struct{ error }

func (e generalError) Unwrap() error { return e.error }

// failed tells a failure from a reason to wait.
func failed(err error) bool {
	return err != nil && !errors.Is(err, errHeld) && !errors.Is(err, ErrPending) && !errors.Is(err, ErrConflict)
}

// fail reports err if it is a failure.
func (v *visit) fail(rule string, err error, eventReason string) {
	if !failed(err) {
		return
	}
	_, general := errors.AsType[generalError](err)
	v.report(Problem{Rule: rule, Message: err.Error(), General: general, EventReason: eventReason})
	// Other evaluation errors last until something changes; this one may be a busy machine.
	if errors.Is(err, expr.ErrDeadline) && v.Live != nil {
		v.Memory.overruns++
		v.wakeAt(v.Now.Add(backoff(v.Memory.overruns, 5*time.Second, time.Hour)))
	}
}

// backoff doubles first with each try after the first, up to limit.
func backoff(tries int, first, limit time.Duration) time.Duration {
	return min(first<<min(tries-1, 20), limit)
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
