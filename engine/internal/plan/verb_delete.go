package plan

import (
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
)

func (e entry) delete(verb *rules.Delete) error {
	reason := "matches"
	switch {
	case e.cleaning:
		reason = "cleanup of " + e.Key.String()
	case e.action.Target != "":
		reason = "related." + e.action.Target + " of " + e.Key.String()
	case e.rule.For > 0:
		reason = "has matched since " + stamp(e.timerEnd.Add(-e.rule.For))
	case e.rule.Keep != nil:
		reason = "not among the newest"
	}
	return e.remove(verb, reason, e.timerEnd)
}

func (e entry) deleteExpired(verb *rules.DeleteExpired) error {
	expiry, expires, err := e.view.expiry(verb)
	switch {
	case err != nil:
		return err
	case !expires:
		e.trace("deleteExpired: does not expire")
		return nil
	case e.Now.Before(expiry):
		if e.Explain {
			e.trace("deleteExpired: deletes at %s", stamp(expiry))
		}
		e.wakeAt(expiry)
		if e.verdict.Expiry.IsZero() || expiry.Before(e.verdict.Expiry) {
			e.verdict.Expiry = expiry
		}
		return nil
	}
	return e.remove(&verb.Delete, "expired "+stamp(expiry), later(expiry, e.timerEnd))
}

func (w *view) expiry(verb *rules.DeleteExpired) (time.Time, bool, error) {
	source := verb.At
	if source == nil {
		source = verb.Since
	}
	base, expires := w.obj.Time("metadata", "creationTimestamp"), true
	if source != nil {
		var err error
		if base, expires, err = w.eval().Time(source); err != nil {
			return base, false, err
		}
	}
	if expires && base.IsZero() {
		// This is how Go programs write a time that is not set.
		return base, false, errors.New("the time is 0001-01-01T00:00:00Z, which is taken for a mistake")
	}
	return base.Add(verb.After), expires, nil
}

// remove deletes the entry's item, once every safeguard has agreed.
func (e entry) remove(verb *rules.Delete, reason string, due time.Time) error {
	if e.item.obj.Deleting() && !forces(verb, e.item.obj) {
		return nil
	}
	if _, expiring := e.action.Verb.(*rules.DeleteExpired); e.ClockDoubt != nil && (expiring || e.rule.timed()) {
		return generalError{e.ClockDoubt}
	}
	if err := e.checkHalt(); err != nil {
		return err
	}
	if err := e.awaitFinalizers(e.item); err != nil {
		return err
	}
	change := e.change(Delete, reason)
	change.Delete, change.Due, change.Confirmed = verb, due, e.restsOnOthers()
	var undo []func()
	_, err := e.write(e.id(), change, func() error {
		giveBack, err := e.takeTurn()
		if err != nil {
			return err
		}
		undo = append(undo, giveBack)
		keepers, err := e.confirm()
		if err != nil {
			return err
		}
		spare, err := e.doom(keepers)
		undo = append(undo, spare)
		return err
	})
	// After a timeout or a server error the object may be deleted all the same.
	if _, sent := errors.AsType[writeError](err); err != nil && (!sent || apierrors.IsForbidden(err) || apierrors.IsInvalid(err)) {
		for _, step := range undo {
			step()
		}
	}
	return err
}

// timed reports whether the rule's choices rest on the clock.
func (r *boundRule) timed() bool { return r.Reads.Now || r.For > 0 || r.Window != nil }

func deletionOf(action *rules.Action) *rules.Delete {
	switch verb := action.Verb.(type) {
	case *rules.Delete:
		return verb
	case *rules.DeleteExpired:
		return &verb.Delete
	}
	return nil
}

// forces reports whether a delete would cut short the grace period of an object being deleted.
func forces(verb *rules.Delete, obj kube.Object) bool {
	remaining, _ := obj.Field("metadata", "deletionGracePeriodSeconds").(int64)
	return verb != nil && verb.GracePeriodSeconds != nil && *verb.GracePeriodSeconds == 0 && remaining > 0
}

// forcedDeletes returns what still runs on an object being deleted, with the waits that guard it.
func forcedDeletes(actions []*rules.Action, obj kube.Object) []*rules.Action {
	var kept []*rules.Action
	end := 0
	for _, action := range actions {
		if _, isWait := action.Verb.(*rules.Wait); isWait {
			kept = append(kept, action)
		} else if action.Target == "" && forces(deletionOf(action), obj) {
			kept = append(kept, action)
			end = len(kept)
		}
	}
	return kept[:end]
}

func deletesAtOnce(actions []*rules.Action) bool {
	return slices.ContainsFunc(actions, func(action *rules.Action) bool {
		_, isDelete := action.Verb.(*rules.Delete)
		return isDelete && action.Target == "" && action.When == nil
	})
}
