package view

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/expr"
)

// View is one object as one rule sees it at one point of a reconcile.
type View struct {
	kube.Item
	Rule *bind.Rule
	Now  time.Time
	Mode Mode

	source *Source
	reader index.Reader
	// seen counts the reconcile's writes that the view shows; later ones it undoes.
	seen int
	// aside views leave no trace.
	aside bool
	// earlier is the source's view before this one, and confirms the view that this one repeats on live reads.
	earlier, confirms *View

	evaluation *expr.Eval
	lookups    map[string][]kube.Item
	// searched is set once a look-up has asked for other objects.
	searched  bool
	selection struct {
		made, selected bool
		err            error
	}
	// last has what is known of the action that was last asked about.
	last actionFacts
}

// derive returns a view of the same point that has evaluated nothing yet, and leaves no trace.
func (v *View) derive() *View {
	return &View{Item: v.Item, Rule: v.Rule, Now: v.Now, Mode: v.Mode, source: v.source, reader: v.reader, seen: v.seen, aside: true}
}

// Confirming returns the view again, but reading from the API server.
func (v *View) Confirming() *View {
	live := v.derive()
	live.Mode.Live, live.confirms = true, v
	return live
}

// At returns the view at another time.
func (v *View) At(now time.Time) *View {
	then := v.derive()
	then.Now = now
	return then
}

// AsFirstCreated returns the view of a restored object with its original's creation time, and of any other as it is.
func (v *View) AsFirstCreated() *View {
	first := v.Object.FirstCreated(v.Key.Type.Kind)
	if first.Equal(v.Object.Time("metadata", "creationTimestamp")) {
		return v
	}
	original := v.derive()
	original.Object = v.Object.Merged(kube.Nest(kube.Timestamp(first), "metadata", "creationTimestamp"))
	return original
}

// ForCleanup returns the view as the object's cleanups have it, but from the same reader.
func (v *View) ForCleanup() *View {
	cleanup := v.derive()
	cleanup.Mode.Cleanup = true
	return cleanup
}

// Program is the one that the rule is of.
func (v *View) Program() *bind.Program { return v.source.Program }

// Source has made the view.
func (v *View) Source() *Source { return v.source }

// Eval evaluates the rule's expressions on the object.
func (v *View) Eval() *expr.Eval {
	if v.evaluation == nil {
		in := expr.Inputs{
			Object: v.Object, Now: v.Now, Namespace: v.namespace, Related: v.related, NearFields: v.Rule.NearFields, Costly: v.costly,
			MaxBuilt: v.Rule.MaxBuilt(), Spent: v.source.Spent,
			Saved: v.saved, SavedEchoes: v.Rule.SavedEchoes,
		}
		if v.Rule.Children != nil && !v.aside {
			in.Judge = v.source.Family.judge
		}
		v.evaluation = expr.NewEval(in)
		if !v.Mode.DeletesAt.IsZero() {
			v.evaluation = v.evaluation.WithDeletesAt(v.Mode.DeletesAt)
		}
		if v.Mode.Pruned != nil {
			v.evaluation = v.evaluation.WithPruned(*v.Mode.Pruned)
		}
	}
	return v.evaluation
}

func (v *View) costly() {
	if v.source.Costly != nil {
		v.source.Costly(v.Rule.Name)
	}
}

// NextChange is when time alone may change what has been evaluated; zero for never.
func (v *View) NextChange() time.Time {
	if v.evaluation == nil {
		return time.Time{}
	}
	return v.evaluation.NextChange()
}

// Conclude tells the journal of that time, and of the warnings of expressions.
func (v *View) Conclude() {
	if v.evaluation == nil {
		return
	}
	v.source.Journal.WakeAt(v.NextChange())
	for _, warning := range v.evaluation.Warnings() {
		v.source.Journal.Warn(warning)
	}
}

func (v *View) explaining() bool { return v.source.Explain && !v.aside }

// Test evaluates a condition, which is true when absent.
func (v *View) Test(label string, condition *expr.Expr) (bool, error) {
	if condition == nil {
		return true, nil
	}
	isTrue, err := v.Eval().Bool(condition, nil)
	if err == nil && v.explaining() {
		v.source.Journal.Trace("%s: %t: %s", label, isTrue, v.Eval().Explain(condition))
		for _, fallback := range v.Eval().Defaults(condition) {
			v.source.Journal.Trace("%s: %s", label, fallback)
		}
	}
	return isTrue, err
}

// Window reports whether the rule's window is open for the object at a time, and when that next changes.
func (v *View) Window(at time.Time) (open bool, next time.Time, err error) {
	if v.Rule.Window == nil {
		return true, next, nil
	}
	window, err := v.Rule.Window.For(v.Eval())
	if err != nil {
		return false, next, err
	}
	open, next = window.At(at)
	return open, next, nil
}

// uncalledError stands for a saved value in a plan or a dry run, which make no call. It is waiting, not a failure.
type uncalledError struct{ name string }

func (e uncalledError) Error() string {
	return "saved." + e.name + " is unknown, since no call is made here"
}

func (uncalledError) Unwrap() error { return change.ErrPending }

// IsUncalled reports whether an error says only that a call was not made.
func IsUncalled(err error) bool {
	_, is := errors.AsType[uncalledError](err)
	return is
}

// saved is `saved` in expressions.
func (v *View) saved() (map[string]any, error) {
	stored, err := v.Rule.Annotation.Saved(v.Object)
	if err != nil {
		return nil, err
	}
	raw, answers := map[string]json.RawMessage{}, v.Rule.Answers.Of(v.Item)
	maps.Copy(raw, stored)
	for _, round := range answers.Rounds {
		// A cache may not show the write of these yet.
		maps.Copy(raw, round.Saved)
	}
	for _, name := range answers.Uncalled {
		if raw[name] == nil {
			return nil, uncalledError{name}
		}
	}
	values := map[string]any{}
	for name, text := range raw {
		// Nothing keeps a value current once its action is gone. A cleanup may still need it.
		if !v.Mode.Cleanup && !slices.ContainsFunc(v.Rule.All(), func(a *bind.Action) bool { return slices.Contains(a.Saves(), name) }) {
			continue
		}
		var value any
		if err := kjson.Unmarshal(text, &value); err != nil {
			return nil, err
		}
		values[name] = value
	}
	return values, nil
}
