// Package plan decides what rules do to an object. It uses no client and reads no clock: run, plan,
// explain and test differ only in the readers, the writer and the time that they hand it.
//
// A reconcile has these phases. Each is run for all rules of the type before the next begins.
//
//  1. Rank: bring keep and haltAbove up to date.
//  2. Finalizers: add and remove them. While one is missing, no later phase changes anything.
//  3. Act: run cleanups, then actions in order, then give and withdraw notices.
//  4. Finish: write default conditions, and release the finalizers of finished cleanups. Bring deletes-at up to date.
//  5. Conclude: say when to come back, and which calls go on.
package plan

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/kube"
)

// reconcile is one run of all rules over one object.
type reconcile struct {
	Input
	ctx     context.Context
	program *bind.Program
	subject *bind.Subject
	draft   draft
	report  report
	runs    []ruleRun
}

// spareReconciles saves most of what a reconcile would allocate. Nothing that outlives one may point into it.
var spareReconciles = sync.Pool{New: func() any { return new(reconcile) }}

// Reconcile runs every rule of the object's type on it, in file order.
func Reconcile(ctx context.Context, program *bind.Program, in Input) Outcome {
	subject := program.Subject(in.Key.Type)
	if subject == nil {
		return Outcome{}
	}
	c := spareReconciles.Get().(*reconcile)
	defer func() {
		clear(c.runs)
		*c = reconcile{runs: c.runs[:0]}
		spareReconciles.Put(c)
	}()
	c.Input, c.ctx, c.program, c.subject, c.report.now = in, ctx, program, subject, in.Now
	c.draft.Item = kube.Item{Key: in.Key, Object: in.Object}
	if in.Object != nil {
		in.Memory.belongTo(in.Object.UID())
		in.Memory.begin()
	}
	c.runs = slices.Grow(c.runs, len(subject.Rules))[:len(subject.Rules)]
	for i, rule := range subject.Rules {
		c.runs[i].begin(c, rule)
		c.runs[i].rank()
	}
	if in.Object == nil {
		for i := range c.runs {
			c.runs[i].forget()
		}
	} else {
		c.run()
	}
	return c.report.Outcome
}

func (c *reconcile) run() {
	left := leftovers{c.program, c.subject, &c.draft, &c.report, c.sender(&c.draft)}
	left.releaseFinalizers()
	c.each((*ruleRun).keepFinalizers)
	owed := false
	for i := range c.runs {
		owed = owed || c.runs[i].finalizers.owed
	}
	if owed {
		c.each((*ruleRun).noteBreak)
	} else {
		c.each((*ruleRun).act)
		c.each((*ruleRun).finish)
		left.reportUnattended()
		left.dropAnnotations(c.sign())
		left.showDeletesAt(c.sign(), c.announces())
	}
	for i := range c.runs {
		c.runs[i].conclude()
	}
	c.Memory.expire(c.Now)
	// Other evaluation errors last until something changes; this one may be a busy machine.
	if c.report.overran && c.Live != nil {
		c.Memory.overruns++
		c.report.wakeFor("", c.Now.Add(guard.Backoff(c.Memory.overruns, 5*time.Second, time.Hour)))
	}
}

// each runs a phase for every rule. A dry rule among live ones works on a fork of the draft, which no other rule sees.
func (c *reconcile) each(phase func(*ruleRun)) {
	for i := 0; i < len(c.runs) && !c.draft.stopped; i++ {
		r := &c.runs[i]
		if r.draft == &c.draft {
			phase(r)
			continue
		}
		*r.draft = c.draft.fork()
		r.views.Refresh()
		phase(r)
		r.finish()
	}
}

func (c *reconcile) sender(d *draft) sender {
	return sender{ctx: c.ctx, in: &c.Input, guards: c.program.Guards, draft: d, report: &c.report, dry: c.program.DryRun}
}
