package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

func (p *pass) annotationKey(obj kube.Object) string {
	return state.AnnotationKey(p.config.Instance, p.rule.Name, obj.UID())
}

// stored reads the rule's annotation. A corrupt one counts as none, which can
// only restart a timer or repeat a call.
func (p *pass) stored(obj kube.Object) (state.Progress, error) {
	if !p.rule.stateful || len(obj.Map("metadata", "annotations")) == 0 {
		return state.Progress{}, nil
	}
	key := p.annotationKey(obj)
	progress, err := state.Decode[state.Progress](obj.Text("metadata", "annotations", key))
	if errors.Is(err, state.ErrNewer) {
		return progress, fmt.Errorf("the annotation %s %w", key, err)
	}
	if progress.Condition != p.rule.ConditionHash || progress.Since.Before(p.rule.activeSince) {
		progress.Condition = ""
	}
	return progress, nil
}

// progress is the rule's state on the object, as a copy. The timer is void unless Condition is set.
func (p *pass) progress() (state.Progress, error) {
	progress, known := p.Memory.dry[p.rule.Name]
	if !known || !p.rule.dry {
		return p.stored(p.obj)
	}
	if progress.Condition != p.rule.ConditionHash {
		progress.Condition = ""
	}
	progress.Started, progress.Done = maps.Clone(progress.Started), slices.Clone(progress.Done)
	return progress, nil
}

func (p *pass) save(progress state.Progress, reason string) error {
	if p.rule.dry {
		put(&p.Memory.dry, p.rule.Name, progress)
		p.survey()
		return nil
	}
	var value any
	if progress.Version = state.Version; !progress.Empty() {
		value = state.Encode(progress)
	}
	_, err := p.write(entryID{p.rule.Name, "progress"}, &Change{
		Action: Bookkeeping, Reason: reason, Key: p.Key, Object: p.obj,
		Patch: kube.Nest(value, "metadata", "annotations", p.annotationKey(p.obj)),
	}, nil)
	if err == nil && p.stopped {
		return heldError("the object is gone")
	}
	return err
}

// timerElapsed starts the `for` timer if need be, and counts from no earlier than notBefore.
func (p *pass) timerElapsed(notBefore time.Time) (bool, error) {
	if p.rule.For == 0 {
		return true, nil
	}
	progress, err := p.progress()
	if err != nil {
		return false, err
	}
	if progress.Condition == "" || p.Memory.broken[p.rule.Name] {
		// Rounding up keeps it from ending early, and lets timers that start together trip haltAbove together.
		progress.Since = later(p.Now.Add(time.Second-1).Truncate(time.Second), p.rule.activeSince).UTC()
		progress.Condition = p.rule.ConditionHash
		if err := p.save(progress, "timer started"); err != nil {
			return false, err
		}
		delete(p.Memory.broken, p.rule.Name)
	}
	p.timerEnd = later(progress.Since, notBefore).Add(p.rule.For)
	p.wakeAt(p.timerEnd)
	p.trace("for: needs %s from %s, so acts from %s", expr.FormatDuration(p.rule.For), stamp(p.timerEnd.Add(-p.rule.For)), stamp(p.timerEnd))
	return !p.Now.Before(p.timerEnd), nil
}

func (p *pass) stopTimer() error {
	progress, err := p.progress()
	if err != nil || progress.Since.IsZero() {
		return err
	}
	// The break counts even if this write is lost and the object then qualifies again.
	put(&p.Memory.broken, p.rule.Name, true)
	progress.Since, progress.Condition = time.Time{}, ""
	return p.save(progress, "timer stopped")
}

// lapse forgets entries that no longer apply, so that they act again when they next do.
func (p *pass) lapse(actions ...*rules.Action) error {
	if p.cleaning {
		return nil
	}
	for _, action := range actions {
		delete(p.Memory.attempts, p.entryID(action))
	}
	progress, err := p.progress()
	if err != nil || progress.Empty() {
		return err
	}
	// Calls that have been edited out of the rule go too.
	lapsed := func(id string) bool {
		has := func(action *rules.Action) bool { return action.ID == id }
		return slices.ContainsFunc(actions, has) || !p.obj.Deleting() && !slices.ContainsFunc(p.rule.actions, has)
	}
	before := len(progress.Done) + len(progress.Started)
	progress.Done = slices.DeleteFunc(progress.Done, lapsed)
	maps.DeleteFunc(progress.Started, func(id, _ string) bool { return lapsed(id) })
	if len(progress.Done)+len(progress.Started) == before {
		return nil
	}
	return p.save(progress, "no longer applies")
}

// once runs a step unless the object says that it has succeeded, and records when it has.
// The step gets a key that stays the same until then.
func (e entry) once(prepare func() (func(key string) error, error)) error {
	progress, err := e.progress()
	if err != nil || slices.Contains(progress.Done, e.action.ID) {
		return err
	}
	step, err := prepare()
	if err != nil {
		return err
	}
	// An object is deleted once, but an ordinary entry can start to apply many times.
	if !e.cleaning && progress.Started[e.action.ID] == "" {
		put(&progress.Started, e.action.ID, e.pass.obj.ResourceVersion()+"@"+stamp(e.Now))
		if err := e.save(progress, "call started"); err != nil {
			return err
		}
	}
	if err := step(state.Hash(e.config.Instance, e.rule.Name, e.pass.obj.UID(), e.action.ID, progress.Started[e.action.ID])); err != nil {
		return err
	}
	delete(progress.Started, e.action.ID)
	progress.Done = append(progress.Done, e.action.ID)
	return e.save(progress, "step done")
}

// dropStaleAnnotations removes the state of rules that are gone. An object being
// deleted keeps it, in case the rule returns to finish its cleanup.
func (v *visit) dropStaleAnnotations() {
	if v.stopped || v.obj.Deleting() {
		return
	}
	var stale map[string]any
	for key := range v.obj.Map("metadata", "annotations") {
		if name, ours := state.AnnotationRule(v.config.Instance, key, v.obj.UID()); ours {
			if rule := v.ruleNamed(name); rule == nil || !rule.mayAnnotate(typeOf(v.Key.Type)) {
				put(&stale, key, nil)
			}
		}
	}
	if stale != nil {
		_, err := v.submit(entryID{entry: "stale annotations"}, &Change{
			Action: Bookkeeping, Reason: "its rule is gone", Key: v.Key, Object: v.obj,
			Patch: kube.Nest(stale, "metadata", "annotations"),
		}, nil)
		v.fail("", err, "")
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
