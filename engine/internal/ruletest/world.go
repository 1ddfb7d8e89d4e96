package ruletest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/plan"
)

// World is what surrounds the rules in a test: endpoints, faults, and the
// record of what they did. It is safe for concurrent use.
type World struct {
	mu       sync.Mutex
	now      time.Time
	answers  []answer
	refused  []kube.Key
	actions  []Action
	problems map[kube.Key][]problem
}

type problem struct {
	text    string
	warning bool
}

// Action is one change that the rules made.
type Action struct {
	At     time.Time
	Rule   string
	Action change.Kind
	Key    kube.Key
	Detail string
	// whole is the Detail with nothing hidden, for a test to match.
	whole string
}

// String is "ACTION NAME", as a test spells it.
func (a Action) String() string { return string(a.Action) + " " + a.Key.String() }

// Refuses reports whether the server refuses the rules' writes to an object now.
func (w *World) Refuses(group, resource, namespace, name string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.ContainsFunc(w.refused, func(key kube.Key) bool {
		return key.Type.Group == group && key.Type.Resource == resource && key.Namespace == namespace && key.Name == name
	})
}

// Changed records a change that succeeded.
func (w *World) Changed(c *change.Change) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if c.Kind != change.KindBookkeeping {
		w.actions = append(w.actions, Action{w.now, c.Rule, c.Kind, c.Key, detail(c), detail(unhidden(c))})
	}
}

// Reconciled records the problems of the latest reconcile of an object that existed.
func (w *World) Reconciled(key kube.Key, outcome plan.Outcome) {
	var problems []problem
	for _, p := range outcome.Problems {
		text := fmt.Sprintf("%s: rule %s: %s", key, p.Rule, p.Message)
		if p.EventReason != "" {
			text += " (Warning Event " + p.EventReason + ")"
		}
		problems = append(problems, problem{text, p.Warning})
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.problems[key] = problems
	if problems == nil {
		delete(w.problems, key)
	}
}

func (w *World) update(edit func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	edit()
}

func (w *World) record() ([]Action, map[kube.Key][]problem) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clip(w.actions), maps.Clone(w.problems)
}

func detail(c *change.Change) string {
	switch op := c.Op.(type) {
	case change.Delete:
		text := "propagation=" + cmp.Or(string(op.Propagation), "Background")
		if op.GracePeriodSeconds != nil {
			text += fmt.Sprintf(" gracePeriodSeconds=%d", *op.GracePeriodSeconds)
		}
		return text
	case change.Evict:
		if op.GracePeriodSeconds == nil {
			return ""
		}
		return fmt.Sprintf("gracePeriodSeconds=%d", *op.GracePeriodSeconds)
	case change.Event:
		return strings.TrimSpace(op.Type + " " + op.Reason + " " + op.Message)
	case change.HTTP:
		return strings.TrimSpace(c.Reason + " " + string(op.VisibleBody()))
	}
	switch c.Kind {
	case change.KindAddFinalizer:
		return missingFrom(c.Object.Finalizers(), c.Content().Finalizers())
	case change.KindRemoveFinalizer:
		return missingFrom(c.Content().Finalizers(), c.Object.Finalizers())
	case change.KindSetCondition:
		return strings.Join(changedConditions(c.Object, c.Content()), "; ")
	case change.KindRemoveCondition:
		return missingFrom(conditionTypes(c.Content()), conditionTypes(c.Object))
	}
	return compact(c.ShownContent())
}

// unhidden is a change as it is sent, for what a test expects of it.
func unhidden(c *change.Change) *change.Change {
	whole := *c
	whole.Mask = nil
	if op, calls := c.Op.(change.HTTP); calls {
		op.ShownBody = nil
		address, _ := op.Unhidden().Address(nil) // The planner has put it together once already.
		whole.Op, whole.Reason = op, op.Method+" "+address
	}
	return &whole
}

// missingFrom lists the values of all that some lacks.
func missingFrom(some, all []any) string {
	var missing []string
	for _, value := range all {
		if !slices.Contains(some, value) {
			missing = append(missing, fmt.Sprint(value))
		}
	}
	return strings.Join(missing, " ")
}

func conditionTypes(obj kube.Object) (types []any) {
	for _, condition := range obj.Objects("status", "conditions") {
		types = append(types, condition.Text("type"))
	}
	return types
}

func changedConditions(obj, patch kube.Object) (changed []string) {
	before := obj.Objects("status", "conditions")
	for _, c := range patch.Objects("status", "conditions") {
		if !slices.ContainsFunc(before, func(old kube.Object) bool { return compact(old) == compact(c) }) {
			changed = append(changed, strings.TrimSpace(c.Text("type")+"="+c.Text("status")+" "+c.Text("reason")+" "+c.Text("message")))
		}
	}
	return changed
}

func compact(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Objects are plain JSON.
	return strings.TrimSpace(text.String())
}
