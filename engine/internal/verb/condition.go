package verb

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

// The limits of the standard condition schema.
const (
	maxReason  = 1024
	maxMessage = 32768
)

// Conditionless has the custom types that turned out to drop status.conditions. The zero value is ready.
type Conditionless struct{ types sync.Map }

// Inherit takes over what is known of the types whose schema cannot have changed.
func (c *Conditionless) Inherit(previous *Conditionless, changed func(*kube.Type) bool) {
	for t := range previous.types.Range {
		if !changed(t.(*kube.Type)) {
			c.types.Store(t, true)
		}
	}
}

func (c *Conditionless) check(t *kube.Type) error {
	builtin, known := rules.FindBuiltin(t.Group, t.Resource)
	if _, drops := c.types.Load(t); drops || known && !builtin.Conditions {
		return change.General(fmt.Errorf("%s cannot store conditions: the type has no status.conditions", t))
	}
	return nil
}

func conditionFields() *expr.Fields {
	fields := &expr.Fields{}
	fields.Add("status", "conditions")
	fields.Add("metadata", "generation")
	return fields
}

// condition is what a setCondition wants of one item.
type condition struct {
	name, status, reason, message string
	// generation is nil where it is not tracked.
	generation *int64
}

var statuses = map[string]string{"true": "True", "false": "False", "unknown": "Unknown"}

// demandReason has the built-in types that refuse a condition without a reason.
var demandReason = []string{"poddisruptionbudgets.policy", "validatingadmissionpolicies.admissionregistration.k8s.io"}

type setCondition struct {
	*rules.SetCondition
	conditionless *Conditionless
}

func (setCondition) Compares() *expr.Fields { return conditionFields() }

func (v setCondition) Decide(in Input) (Decision, error) {
	name, err := in.required("type", v.Type)
	if err != nil {
		return Decision{}, err
	}
	status, err := in.choice("status", v.Status, func(text string) string { return statuses[strings.ToLower(text)] }, "True, False or Unknown")
	if err != nil {
		return Decision{}, err
	}
	texts, err := in.texts(v.Reason, v.Message)
	if err != nil {
		return Decision{}, err
	}
	if in.hides(v.Reason) {
		texts[0] = "Hidden" // A reason must be one word.
	}
	wanted := condition{name: name, status: status, reason: kube.Truncate(texts[0], maxReason), message: kube.Truncate(texts[1], maxMessage)}
	if stored, _ := in.Item.Object.Condition(wanted.name); !in.Claim(in.Item.Key, wanted.name) || v.IfMissing && stored != nil {
		in.Trace("setCondition: %s is left to another entry or writer", wanted.name)
		return Decision{}, nil
	}
	return wanted.decide(in, v.conditionless)
}

func (c condition) decide(in Input, conditionless *Conditionless) (Decision, error) {
	of := in.Item.Key.Type
	if c.reason == "" && slices.Contains(demandReason, of.String()) {
		c.reason = "Unspecified"
	}
	// Without a status subresource each write moves the generation, so it could never be caught up with.
	if generation, counted := in.Item.Object.Field("metadata", "generation").(int64); counted && of.HasStatus {
		c.generation = &generation
	}
	stored, at := in.Item.Object.Condition(c.name)
	if c.holds(stored) || in.Settled != "" && in.Settled == c.outcome(stored) {
		in.Trace("setCondition: %s is already %s", c.name, c.status)
		return Decision{}, nil
	}
	if err := conditionless.check(of); err != nil {
		return Decision{}, err
	}

	conditions := slices.Clone(in.Item.Object.List("status", "conditions"))
	if at < 0 {
		conditions, at = append(conditions, nil), len(conditions)
	}
	conditions[at] = c.over(stored, kube.Timestamp(in.Now))
	summary := strings.TrimSpace(fmt.Sprintf("%s=%s %s", c.name, c.status, c.reason))
	if c.message != "" {
		summary += ": " + kube.Truncate(c.message, 200)
	}
	decision := writeConditions(in, change.KindSetCondition, summary, conditions)
	decision.Check = func(obj kube.Object) (string, error) {
		switch stored, _ := obj.Condition(c.name); {
		case stored == nil:
			conditionless.types.Store(of, true)
			return "", conditionless.check(of)
		case !c.holds(stored): // A schema may prune the reason or the message.
			return c.outcome(stored), nil
		}
		return "", nil
	}
	return decision, nil
}

func (c condition) holds(stored kube.Object) bool {
	observed, kept := stored["observedGeneration"].(int64)
	return stored.Text("status") == c.status && stored.Text("reason") == c.reason && stored.Text("message") == c.message &&
		(c.generation == nil || !kept || observed == *c.generation)
}

func (c condition) outcome(stored kube.Object) string {
	return state.HashJSON(c.status, c.reason, c.message, stored)
}

// over returns the stored condition with the wanted values in it.
func (c condition) over(stored kube.Object, now string) map[string]any {
	desired := map[string]any{}
	maps.Copy(desired, stored)
	maps.Copy(desired, map[string]any{"type": c.name, "status": c.status, "reason": c.reason, "message": c.message})
	if stored.Text("status") != c.status || stored.Text("lastTransitionTime") == "" {
		desired["lastTransitionTime"] = now
	}
	delete(desired, "observedGeneration")
	if c.generation != nil {
		desired["observedGeneration"] = *c.generation
	}
	if c.reason == "" {
		delete(desired, "reason")
	}
	return desired
}

type removeCondition struct{ *rules.RemoveCondition }

func (removeCondition) Compares() *expr.Fields { return conditionFields() }

func (v removeCondition) Decide(in Input) (Decision, error) {
	if v.Type.Secrecy(in.Eval().Exposure()) == expr.Secret {
		return Decision{}, expr.RefuseSecret("the type")
	}
	name, err := in.Eval().String(v.Type, in.Element)
	_, at := in.Item.Object.Condition(name)
	if err != nil || !in.Claim(in.Item.Key, name) || at < 0 {
		return Decision{}, err
	}
	return writeConditions(in, change.KindRemoveCondition, name, slices.Delete(slices.Clone(in.Item.Object.List("status", "conditions")), at, at+1)), nil
}

// writeConditions sends the whole list, which the resourceVersion makes safe.
func writeConditions(in Input, kind change.Kind, reason string, conditions []any) Decision {
	op := change.MergePatch{Patch: kube.Nest(conditions, "status", "conditions")}
	if in.Item.Key.Type.HasStatus {
		op.Subresource = "status"
	}
	return in.change(kind, reason, op)
}
