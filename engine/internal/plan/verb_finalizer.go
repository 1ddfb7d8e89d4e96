package plan

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
)

const ignoredReason = "annotated " + kube.IgnoreAnnotation

// keepFinalizers adds and removes the rule's finalizers, ahead of all other actions.
func (p *pass) keepFinalizers() {
	for _, action := range p.rule.finalizers {
		if p.stopped {
			return
		}
		verb := action.Verb.(*rules.AddFinalizer)
		if err := p.keepFinalizer(action, verb); err != nil {
			p.trace("addFinalizer: %v", err)
			p.fail(p.rule.Name, err, "")
		}
	}
}

func (p *pass) keepFinalizer(action *rules.Action, verb *rules.AddFinalizer) error {
	has := p.obj.HasFinalizer(verb.Finalizer)
	remove := func(reason string) error {
		if !has {
			return nil
		}
		// Our own removal is no fight, and must not delay the next add.
		p.pacer.forget(paceKey{p.entryID(action), p.Key})
		_, err := p.write(entryID{p.rule.Name, "remove " + verb.Finalizer}, p.removal(verb.Finalizer, reason), nil)
		return err
	}
	switch {
	case p.obj.Ignored():
		return remove(ignoredReason)
	case p.obj.Deleting():
		return nil
	case p.draining(p.Key.Type, verb.Finalizer):
		return remove("its rule is about to be removed")
	}
	wanted, err := p.view().wants(action)
	switch {
	case err != nil:
		p.blocked = p.blocked || !action.ContinueOnError
		p.owesFinalizer = p.owesFinalizer || !has && !p.rule.dry && errors.Is(err, ErrPending)
		return err
	case !wanted && !verb.KeepOnUnmatch:
		return remove("no longer matches")
	case !wanted || has:
		return nil
	}
	_, err = p.write(p.entryID(action), &Change{
		Action: AddFinalizer, Reason: verb.Finalizer, Key: p.Key, Object: p.obj,
		Patch: kube.Nest(append(slices.Clone(p.obj.Finalizers()), verb.Finalizer), "metadata", "finalizers"),
	}, nil)
	if err != nil {
		p.verdict.Matched = true
		p.owesFinalizer = p.owesFinalizer || !p.rule.dry && (!action.ContinueOnError || !failed(err))
		return fmt.Errorf("addFinalizer: %w", err)
	}
	return nil
}

func (w *view) wants(addFinalizer *rules.Action) (bool, error) {
	selected, err := w.selects()
	if !selected {
		return false, err
	}
	return w.holds("addFinalizer when", addFinalizer.When)
}

func (v *visit) removal(finalizer, reason string) *Change {
	return &Change{
		Action: RemoveFinalizer, Reason: finalizer + ": " + reason, Key: v.Key, Object: v.obj,
		Patch: kube.Nest(v.obj.FinalizersWithout(finalizer), "metadata", "finalizers"),
	}
}

// releaseRecorded removes finalizers that this instance added and that no rule at work would remove.
func (v *visit) releaseRecorded(bound *boundType) {
	for _, recorded := range bound.recorded {
		var reason string
		switch {
		case v.stopped || recorded.tended || !v.obj.HasFinalizer(recorded.Name):
			continue
		case v.obj.Ignored():
			reason = ignoredReason
		case !v.obj.Deleting() && (!recorded.named || v.draining(v.Key.Type, recorded.Name)):
			reason = "its rule is gone"
		default:
			continue
		}
		_, err := v.submit(entryID{recorded.Rule, "remove " + recorded.Name}, v.removal(recorded.Name, reason), nil)
		v.fail(recorded.Rule, err, "")
	}
}

// reportUnattended reports a deletion blocked by a finalizer of ours that no rule is seeing to.
func (v *visit) reportUnattended(bound *boundType) {
	if v.stopped || !v.obj.Deleting() {
		return
	}
	for _, recorded := range bound.recorded {
		if recorded.added || !v.obj.HasFinalizer(recorded.Name) || slices.Contains(v.held, recorded.Name) || v.obj.Ignored() {
			continue
		}
		step := fmt.Sprintf("no rule cleans up for %s: bring back the rule, annotate the object %s=true, or run `tend release`",
			recorded.Name, kube.IgnoreAnnotation)
		v.report(Problem{Rule: recorded.Rule, Message: "stuck: " + step, EventReason: "CleanupStuck"})
		v.out.Verdicts = append(v.out.Verdicts, Verdict{Rule: recorded.Rule, Step: step, Stuck: true, Trace: []string{step}})
	}
}

// awaitFinalizers holds a delete until the object carries every finalizer that rules
// want on it. Its own visit sees to that, but may come after this one, or before the write that made it match.
func (p *pass) awaitFinalizers(target item) error {
	if p.rule.dry || target.obj.Deleting() {
		return nil
	}
	for _, t := range p.subjects {
		key := kube.Key{Type: t, Namespace: target.key.Namespace, Name: target.key.Name}
		if key == p.Key && len(p.writes) == 0 || typeOf(t) != typeOf(target.key.Type) {
			continue
		}
		for _, rule := range p.types[t].rules {
			if err := (&pass{visit: p.visit, rule: rule}).awaitOwn(key, target); err != nil {
				p.wakeAt(p.Now.Add(time.Minute))
				return err
			}
		}
	}
	return nil
}

func (p *pass) awaitOwn(key kube.Key, target item) error {
	obj := target.obj
	for _, action := range p.rule.finalizers {
		finalizer := action.Verb.(*rules.AddFinalizer).Finalizer
		if p.rule.dry || action.ContinueOnError || obj.HasFinalizer(finalizer) || p.draining(key.Type, finalizer) {
			continue
		}
		waiting := heldError(fmt.Sprintf("until %s carries %s", key, finalizer))
		w := p.other(key, obj, p.Cache)
		w.seen = len(p.writes)
		if key != target.key { // The rule sees the object at another version than the delete does.
			found, err := p.Cache.Find(p.ctx, index.ByKey(key))
			if err != nil || len(found) == 0 || found[0].ResourceVersion() != obj.ResourceVersion() && !p.wrote(obj) {
				p.wakeAt(p.Now.Add(time.Second))
				return waiting
			}
			w.obj = found[0]
		}
		if wanted, err := w.wants(action); wanted || errors.Is(err, ErrPending) {
			return waiting
		}
	}
	return nil
}

// wrote reports whether obj is the result of this visit's own change, which no cache can have yet.
func (v *visit) wrote(obj kube.Object) bool {
	return slices.ContainsFunc(v.writes, func(w write) bool {
		return w.after.UID() == obj.UID() && w.after.ResourceVersion() == obj.ResourceVersion()
	})
}
