package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

// The limits of the standard condition schema.
const (
	maxReason  = 1024
	maxMessage = 32768
)

type conditionKey struct {
	of   kube.Key
	name string
}

// decide reports whether this entry is the first to speak for a condition.
func (v *visit) decide(key conditionKey) bool {
	if slices.Contains(v.decided, key) {
		return false
	}
	v.decided = append(v.decided, key)
	return true
}

// reserveConditions keeps later entries off the conditions of entries that could not be decided.
func (p *pass) reserveConditions(actions []*rules.Action) {
	for _, action := range actions {
		var name *expr.Template
		switch verb := action.Verb.(type) {
		case *rules.SetCondition:
			if !verb.IfMissing {
				name = verb.Type
			}
		case *rules.RemoveCondition:
			name = verb.Type
		}
		if name == nil {
			continue
		}
		items := []item{{p.Key, p.obj}}
		if action.Target != "" {
			items, _ = p.view().lookup(action.Target) // What cannot be found cannot be reserved.
		}
		for _, target := range items {
			if text, err := p.view().eval().String(name, target.obj); err == nil {
				p.decide(conditionKey{target.key, text})
			}
		}
	}
}

func (e entry) texts(templates ...*expr.Template) ([]string, error) {
	texts := make([]string, len(templates))
	for i, template := range templates {
		var err error
		if texts[i], err = e.view.eval().String(template, e.celItem()); err != nil {
			return nil, err
		}
	}
	return texts, nil
}

// conditionOf returns the condition of that type and its place in the list, or nil and -1.
func conditionOf(obj kube.Object, name string) (kube.Object, int) {
	for i, element := range obj.List("status", "conditions") {
		if condition, ok := element.(map[string]any); ok && condition["type"] == name {
			return condition, i
		}
	}
	return nil, -1
}

func (e entry) setCondition(verb *rules.SetCondition) error {
	texts, err := e.texts(verb.Type, verb.Status, verb.Reason, verb.Message)
	if err != nil {
		return err
	}
	name, reason, message := texts[0], Truncate(texts[2], maxReason), Truncate(texts[3], maxMessage)
	status, known := map[string]string{"true": "True", "false": "False", "unknown": "Unknown"}[strings.ToLower(texts[1])]
	switch {
	case name == "":
		return errors.New("the type comes out empty")
	case !known:
		return fmt.Errorf("the status is %q, not True, False or Unknown", Truncate(texts[1], 100))
	}
	stored, at := conditionOf(e.item.obj, name)
	if !e.decide(conditionKey{e.item.key, name}) || verb.IfMissing && stored != nil {
		e.trace("setCondition: %s is left to another entry or writer", name)
		return nil
	}
	// Without a status subresource each write moves the generation, so it could never be caught up with.
	generation, tracked := e.item.obj.Field("metadata", "generation").(int64)
	tracked = tracked && e.item.key.Type.HasStatus
	holds := func(c kube.Object) bool {
		observed, kept := c["observedGeneration"].(int64)
		return c.Text("status") == status && c.Text("reason") == reason && c.Text("message") == message &&
			(!tracked || !kept || observed == generation)
	}
	outcome := func(c kube.Object) string { return digest(status, reason, message, c) }
	if settled := e.Memory.recall(e.id(), e.item.key).settled; holds(stored) || settled != "" && settled == outcome(stored) {
		e.trace("setCondition: %s is already %s", name, status)
		return nil
	}
	if !e.storesConditions(e.item.key.Type) {
		return cannotStoreConditions(e.item.key.Type)
	}

	desired := map[string]any{}
	maps.Copy(desired, stored)
	maps.Copy(desired, map[string]any{"type": name, "status": status, "reason": reason, "message": message, "observedGeneration": generation})
	if stored.Text("status") != status || stored.Text("lastTransitionTime") == "" {
		desired["lastTransitionTime"] = stamp(e.Now)
	}
	if !tracked {
		delete(desired, "observedGeneration")
	}
	if reason == "" {
		delete(desired, "reason")
	}
	conditions := slices.Clone(e.item.obj.List("status", "conditions"))
	if at < 0 {
		conditions = append(conditions, desired)
	} else {
		conditions[at] = desired
	}
	summary := strings.TrimSpace(fmt.Sprintf("%s=%s %s", name, status, reason))
	if message != "" {
		summary += ": " + Truncate(message, 200)
	}
	after, err := e.writeConditions(SetCondition, summary, conditions)
	if after == nil {
		return err
	}
	if stored, _ = conditionOf(after, name); stored == nil {
		e.noConditions.Store(e.item.key.Type, true)
		return cannotStoreConditions(e.item.key.Type)
	}
	// A schema may prune the reason or the message.
	if !holds(stored) {
		e.Memory.remember(e.id(), e.item.key, attempt{settled: outcome(stored)})
	}
	return nil
}

func (e entry) removeCondition(verb *rules.RemoveCondition) error {
	texts, err := e.texts(verb.Type)
	if err != nil {
		return err
	}
	_, at := conditionOf(e.item.obj, texts[0])
	if !e.decide(conditionKey{e.item.key, texts[0]}) || at < 0 {
		return nil
	}
	_, err = e.writeConditions(RemoveCondition, texts[0], slices.Delete(slices.Clone(e.item.obj.List("status", "conditions")), at, at+1))
	return err
}

// writeConditions sends the whole list, which the resourceVersion makes safe.
func (e entry) writeConditions(action Action, reason string, conditions []any) (kube.Object, error) {
	change := e.change(action, reason)
	change.Patch = kube.Nest(conditions, "status", "conditions")
	if e.item.key.Type.HasStatus {
		change.Subresource = "status"
	}
	return e.write(e.id(), change, nil)
}

func (p *Program) storesConditions(t *kube.Type) bool {
	if builtin, known := rules.FindBuiltin(t.Group, t.Resource); known {
		return builtin.Conditions
	}
	_, drops := p.noConditions.Load(t)
	return !drops
}

func cannotStoreConditions(t *kube.Type) error {
	return generalError{fmt.Errorf("%s cannot store conditions: the type has no status.conditions", t)}
}

// Truncate cuts text to at most limit bytes, on a character boundary and saying so.
func Truncate(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-3], "") + "..."
}
