package ruletest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/plan"
)

// RefusalMessage is what the server says to a write that a fail step refuses.
const RefusalMessage = "the test refuses this write"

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

type answer struct {
	url    string
	status int
}

type problem struct {
	text    string
	warning bool
}

// Action is one change that the rules made.
type Action struct {
	At     time.Time
	Rule   string
	Action plan.Action
	Key    kube.Key
	Detail string
}

// String is "ACTION NAME", as a test spells it.
func (a Action) String() string { return string(a.Action) + " " + a.Key.String() }

// Answer is the status with which an endpoint answers now.
func (w *World) Answer(url string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, answer := range slices.Backward(w.answers) {
		if strings.Contains(url, answer.url) {
			return answer.status
		}
	}
	return http.StatusOK
}

// Refuses reports whether the server refuses the rules' writes to an object now.
func (w *World) Refuses(group, resource, namespace, name string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.ContainsFunc(w.refused, func(key kube.Key) bool {
		return key.Type.Group == group && key.Type.Resource == resource && key.Namespace == namespace && key.Name == name
	})
}

// Changed records a change that succeeded.
func (w *World) Changed(change *plan.Change) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if change.Action != plan.Bookkeeping {
		w.actions = append(w.actions, Action{w.now, change.Rule, change.Action, change.Key, detail(change)})
	}
}

// Visited records the problems of the latest visit of an object that existed.
func (w *World) Visited(key kube.Key, outcome plan.Outcome) {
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
	if w.problems[key] = problems; problems == nil {
		delete(w.problems, key)
	}
}

func (w *World) update(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

func (w *World) record() ([]Action, map[kube.Key][]problem) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clip(w.actions), maps.Clone(w.problems)
}

func detail(change *plan.Change) string {
	switch change.Action {
	case plan.AddFinalizer:
		return missingFrom(change.Object.Finalizers(), change.Patch.Finalizers())
	case plan.RemoveFinalizer:
		return missingFrom(change.Patch.Finalizers(), change.Object.Finalizers())
	case plan.SetCondition:
		return strings.Join(changedConditions(change), "; ")
	case plan.RemoveCondition:
		return missingFrom(conditionTypes(change.Patch), conditionTypes(change.Object))
	case plan.Delete:
		text := "propagation=" + cmp.Or(string(change.Delete.Propagation), "Background")
		if grace := change.Delete.GracePeriodSeconds; grace != nil {
			text += fmt.Sprintf(" gracePeriodSeconds=%d", *grace)
		}
		return text
	case plan.Event:
		return strings.TrimSpace(change.Event.Type + " " + change.Event.Reason + " " + change.Event.Message)
	case plan.HTTP:
		return strings.TrimSpace(change.Reason + " " + string(change.HTTP.Body))
	case plan.Create:
		return compact(change.Create)
	case plan.Job:
		return compact(change.Job)
	}
	return compact(change.Patch)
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

func conditions(obj kube.Object) (entries []kube.Object) {
	for _, entry := range obj.List("status", "conditions") {
		condition, _ := entry.(map[string]any)
		entries = append(entries, condition)
	}
	return entries
}

func conditionTypes(obj kube.Object) (types []any) {
	for _, condition := range conditions(obj) {
		types = append(types, condition.Text("type"))
	}
	return types
}

func changedConditions(change *plan.Change) (changed []string) {
	before := conditions(change.Object)
	for _, c := range conditions(change.Patch) {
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
