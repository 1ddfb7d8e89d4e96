package plan

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/removal"
	"github.com/kubetend/tend/engine/internal/view"
	"github.com/kubetend/tend/rules"
)

const ignoredReason = "annotated " + kube.IgnoreAnnotation

// finalizers adds and removes those of one rule.
type finalizers struct {
	*workspace
	// owed is set if one is still to be added, which holds back every rule. undecided holds back only this one.
	owed, undecided bool
}

// keep runs ahead of all other actions.
func (f *finalizers) keep() {
	for _, a := range f.rule.Finalizers {
		if f.draft.stopped {
			return
		}
		if res := f.keepOne(a); !res.Done() {
			f.journal.Trace("addFinalizer: %v", res)
			f.journal.fail(res.Err)
		}
	}
}

func (f *finalizers) keepOne(a *bind.Action) change.Attempt {
	name, obj := a.Finalizer(), f.draft.Object
	has := obj.HasFinalizer(name)
	remove := func(reason string) change.Attempt {
		if !has {
			return change.Attempt{}
		}
		// Our own removal is no fight, and must not delay the next add.
		f.program.Guards.EndStreak(f.origin(a.ID), f.in.Key)
		return f.write("remove "+name, f.draft.removeFinalizer(name, reason))
	}
	switch {
	case obj.Ignored():
		return remove(ignoredReason)
	case obj.Deleting():
		return change.Attempt{}
	case f.program.Draining(f.in.Key.Type, name):
		return remove("its rule is about to be removed")
	case f.rule.Lingers():
		return change.Attempt{}
	}
	v := f.views.View(view.Mode{})
	switch wanted, err := wantsFinalizer(v, a); {
	case err != nil:
		f.undecided, f.draft.undecided = f.undecided || !a.ContinueOnError, true
		f.owed = f.owed || !has && !f.rule.Dry && errors.Is(err, change.ErrPending)
		return change.Failure(err)
	case !wanted && has && !a.Verb.(*rules.AddFinalizer).KeepOnUnmatch:
		if waits, res := f.awaitsRepair(v); waits {
			return res
		}
		// Without the finalizer, a deletion now would leave the children behind.
		left, err := abandoned(v)
		if err != nil || slices.ContainsFunc(left, func(x removal.Removal) bool { return x.Spared.Effect != guard.Skips }) {
			return change.Failure(err)
		}
		return remove("no longer matches")
	case !wanted || has:
		return change.Attempt{}
	}
	res := f.write(a.ID, f.draft.patch(change.KindAddFinalizer, name, kube.Nest(append(slices.Clone(obj.Finalizers()), name), "metadata", "finalizers")))
	if !res.Done() {
		f.journal.Matched = true
		f.owed = f.owed || !f.rule.Dry && (!a.ContinueOnError || res.Err == nil)
	}
	return res.In("addFinalizer")
}

func wantsFinalizer(v *view.View, addFinalizer *bind.Action) (bool, error) {
	if selected, err := v.Selects(); !selected {
		return false, err
	}
	return v.Applies(addFinalizer)
}

// release is a finalizer that a cleanup has finished with.
type release struct{ finalizer, reason string }

// release removes a finalizer unless another rule's cleanup still needs it.
func (f *finalizers) release(done release) {
	obj := f.draft.Object
	if f.draft.stopped || slices.Contains(f.draft.needed, done.finalizer) || !obj.HasFinalizer(done.finalizer) {
		return
	}
	patch := f.draft.removeFinalizer(done.finalizer, done.reason)
	stillCleaning := slices.ContainsFunc(f.rule.Cleanups, func(a *bind.Action) bool { return a.Finalizer() != done.finalizer && obj.HasFinalizer(a.Finalizer()) })
	if annotations := f.rule.Annotation.Erased(obj); !stillCleaning && len(annotations) > 0 {
		patch.Content().Map("metadata")["annotations"] = annotations
	}
	if res := f.write("remove "+done.finalizer, patch); !res.Done() {
		step := "removing " + done.finalizer
		f.draft.needed = append(f.draft.needed, done.finalizer)
		f.journal.Step = step + ": " + res.String()
		f.journal.alert(res.In(step).Err, cleanupFailed)
	}
}

// awaitFinalizers holds a removal until the object carries every finalizer that rules want on it.
// Its own reconcile sees to that, but may come after this one, or before the write that made it match.
func (w *workspace) awaitFinalizers(item kube.Item) change.Result {
	subject := w.program.SubjectAtAnyVersion(item.Key.Type)
	if subject == nil || w.rule.Dry || item.Object.Deleting() {
		return change.Result{}
	}
	for _, t := range subject.Versions {
		key := kube.Key{Type: t, Namespace: item.Key.Namespace, Name: item.Key.Name}
		if key == w.in.Key && len(w.draft.Writes) == 0 && !w.draft.undecided {
			continue
		}
		for _, rule := range w.program.Subject(t).Rules {
			for _, a := range rule.Finalizers {
				if rule.Dry || rule.Lingers() || a.ContinueOnError || item.Object.HasFinalizer(a.Finalizer()) || w.program.Draining(t, a.Finalizer()) {
					continue
				}
				if retry := w.owesFinalizer(rule, a, key, item); retry > 0 {
					return change.Hold(fmt.Sprintf("until %s carries %s", key, a.Finalizer()), w.in.Now.Add(retry))
				}
			}
		}
	}
	return change.Result{}
}

// owesFinalizer returns when to ask again if a rule, which has the item under this key, may want a finalizer on it.
func (w *workspace) owesFinalizer(rule *bind.Rule, a *bind.Action, key kube.Key, item kube.Item) (retry time.Duration) {
	obj := item.Object
	if key != item.Key { // The rule sees the object at another version than the removal does.
		found, err := w.in.Cache.Find(w.views.Context, index.ByKey(key))
		if err != nil || len(found) == 0 || found[0].ResourceVersion() != obj.ResourceVersion() && !w.draft.wrote(obj) {
			return time.Second
		}
		obj = found[0]
	}
	if wanted, err := wantsFinalizer(w.views.Aside(rule, kube.Item{Key: key, Object: obj}), a); wanted || change.Inconclusive(err) {
		return time.Minute
	}
	return 0
}
