package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

// pass is one rule's part of a visit.
type pass struct {
	*visit
	rule    *boundRule
	verdict Verdict
	current *view
	// selected is the view on which the rule chose the object, and gates are those passed since.
	selected *view
	gates    []gate
	// readOthers is set once a decision has drawn on another object.
	readOthers bool
	// cleaning is set while look-ups must come from the API server.
	cleaning bool
	// owesFinalizer holds back every rule; blocked holds back this one.
	owesFinalizer, blocked bool
	surveyErr              error
	// timerEnd is when the `for` timer ran out.
	timerEnd time.Time
	// defaults and releases wait until all other entries have had their say.
	defaults []*rules.Action
	releases []release
}

// gate is what let the pass go on: a wait that was true on a view, or an entry's when that was false.
type gate struct {
	view      *view
	condition *expr.Expr
	was       bool
}

// isolated runs a phase so that a dry rule among live ones leaves no trace on them.
func (p *pass) isolated(phase func(*pass)) {
	if !p.rule.dry || p.config.DryRun {
		phase(p)
		return
	}
	obj, writes, decided, held := p.obj, len(p.writes), len(p.decided), len(p.held)
	phase(p)
	if !p.stopped {
		p.finish()
	}
	if len(p.writes) > writes {
		p.retire(p.current)
		p.current = nil
	}
	p.obj, p.writes, p.decided, p.held, p.stopped = obj, p.writes[:writes], p.decided[:decided], p.held[:held], false
}

// view returns the rule's view of the object after all writes so far.
func (p *pass) view() *view {
	if p.current == nil || p.current.seen != len(p.writes) || p.current.live != p.cleaning {
		p.retire(p.current)
		p.current = &view{pass: p, key: p.Key, obj: p.obj, seen: len(p.writes), reader: p.Cache, live: p.cleaning}
	}
	return p.current
}

// retire takes from a view when its results may change, and its warnings.
func (p *pass) retire(w *view) {
	if w == nil || w.evaluation == nil {
		return
	}
	p.wakeAt(w.evaluation.NextChange())
	for _, warning := range w.evaluation.Warnings() {
		p.warn(warning)
	}
}

func (p *pass) conclude() {
	p.retire(p.current)
	if p.verdict.Matched || p.verdict.Step != "" || p.Explain {
		p.verdict.Rule = p.rule.Name
		p.out.Verdicts = append(p.out.Verdicts, p.verdict)
	}
}

func (p *pass) warn(message string) {
	p.report(Problem{Rule: p.rule.Name, Message: message, Warning: true})
}

func (p *pass) trace(format string, args ...any) {
	if !p.Explain {
		return
	}
	if line := fmt.Sprintf(format, args...); !slices.Contains(p.verdict.Trace, line) {
		p.verdict.Trace = append(p.verdict.Trace, line)
	}
}

// act runs the rule's cleanups and its ordinary entries.
func (p *pass) act() {
	actions := p.rule.actions
	if p.obj.Deleting() {
		p.cleanUp()
		if actions = forcedDeletes(actions, p.obj); len(actions) == 0 || p.stopped {
			if p.verdict.Step == "" {
				p.trace("being deleted: only cleanups and forced deletes apply")
			}
			return
		}
	}
	if p.blocked {
		p.reserveConditions(actions)
		return
	}
	active, err := p.active(len(actions) > 0)
	switch {
	case err != nil:
		p.trace("undecided: %v", err)
		p.fail(p.rule.Name, err, "")
		p.reserveConditions(actions)
	case active:
		_, _ = p.runAll(actions) // It reports its own failures.
	case !p.obj.Deleting():
		p.fail(p.rule.Name, p.lapse(actions...), "")
	}
}

// active reports whether the rule's entries apply to the object now.
func (p *pass) active(hasEntries bool) (bool, error) {
	qualifies, err := p.qualifies()
	if err != nil || !qualifies || !hasEntries {
		return false, err
	}
	if elapsed, err := p.timerElapsed(time.Time{}); err != nil || !elapsed {
		if err == nil && deletesAtOnce(p.rule.actions) {
			p.verdict.Expiry = p.timerEnd
		}
		return false, err
	}
	if p.rule.Window == nil {
		return true, nil
	}
	open, next := p.rule.Window.At(p.Now)
	p.wakeAt(next)
	if open {
		p.trace("window: open until %s", stamp(next))
	} else {
		p.trace("window: closed until %s", stamp(next))
	}
	return open, nil
}

// qualifies applies match, when and keep, and stops the timer of an object that fails them.
func (p *pass) qualifies() (bool, error) {
	p.selected = p.view()
	qualifies, err := p.selected.selects()
	if qualifies && p.rule.Keep != nil && !p.obj.Deleting() {
		qualifies, err = p.surplus()
	}
	if err != nil {
		return false, err
	}
	if !qualifies {
		return false, p.stopTimer()
	}
	p.verdict.Matched = true
	return true, nil
}

// runAll runs entries in order. It returns the one that holds back the rest, and why.
func (p *pass) runAll(actions []*rules.Action) (int, error) {
	for i, action := range actions {
		if p.stopped {
			return i, heldError("the object has changed")
		}
		err := p.run(action)
		if err == nil {
			continue
		}
		if !p.cleaning { // A cleanup names its own step.
			p.trace("%s: %v", action.Verb.Name(), err)
		}
		if failed(err) {
			p.fail(p.rule.Name, fmt.Errorf("%s: %w", action.Verb.Name(), err), p.eventReason(action, err))
			p.reserveConditions(actions[i : i+1])
			if action.ContinueOnError {
				continue
			}
		} else if errors.Is(err, ErrPending) || errors.Is(err, ErrConflict) {
			// In a moment these entries will speak, so no later one may get in first.
			p.reserveConditions(actions[i:])
		}
		return i, err
	}
	return len(actions), nil
}

func (p *pass) eventReason(action *rules.Action, err error) string {
	_, refused := errors.AsType[writeError](err)
	switch {
	case p.rule.dry:
		return ""
	case p.cleaning:
		return "CleanupFailed"
	case refused && deletionOf(action) != nil:
		return "DeleteFailed"
	}
	return ""
}

// item is an object and its name.
type item struct {
	key kube.Key
	obj kube.Object
}

// run carries out one entry, on the object or on each item of its target.
func (p *pass) run(action *rules.Action) error {
	w := p.view()
	perItem := action.When != nil && action.When.UsesItem()
	if !perItem {
		applies, err := w.holds(action.Verb.Name()+" when", action.When)
		if err != nil {
			return err
		}
		if !applies {
			if _, isEvent := action.Verb.(*rules.Event); p.readOthers && !isEvent {
				p.gates = append(p.gates, gate{w, action.When, false})
			}
			return p.lapse(action)
		}
	}
	if verb, ok := action.Verb.(*rules.SetCondition); ok && verb.IfMissing && !p.cleaning && !slices.Contains(p.defaults, action) {
		p.defaults = append(p.defaults, action)
		return nil
	}
	if action.Target == "" {
		return p.perform(entry{pass: p, action: action, view: w, item: item{p.Key, p.obj}})
	}
	targets, err := w.targets(action, perItem)
	if err != nil {
		return err
	}
	p.trace("%s: applies to %d of related.%s", action.Verb.Name(), len(targets), action.Target)
	p.Memory.keepOnly(p.entryID(action), targets)
	var failure, hold error
	// All items are confirmed on one reading of the API server.
	confirmation := &confirmation{}
	for _, target := range targets {
		err := p.perform(entry{pass: p, action: action, view: w, item: target, confirmation: confirmation})
		switch {
		case failed(err) && failure == nil:
			failure = fmt.Errorf("%s: %w", target.key, err)
		case err != nil && !failed(err):
			hold = err
		}
	}
	// Items that are only waiting still hold back what follows, even under onError: continue.
	if hold != nil && failure != nil {
		p.fail(p.rule.Name, fmt.Errorf("%s: %w", action.Verb.Name(), failure), p.eventReason(action, failure))
	}
	return cmp.Or(hold, failure)
}

// finish runs what had to wait for all other rules.
func (p *pass) finish() {
	if len(p.defaults) > 0 {
		_, _ = p.runAll(p.defaults) // It reports its own failures.
		p.defaults = nil
	}
	for _, release := range p.releases {
		p.release(release)
	}
	p.releases = nil
}
