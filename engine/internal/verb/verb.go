// Package verb has one file for each verb. A verb only decides: it says which
// change would bring its result about, and the planner guards and sends that.
package verb

import (
	"fmt"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

// Env evaluates expressions on the rule's object.
type Env interface {
	Eval() *expr.Eval
	// Test evaluates a condition, which `explain` then shows.
	Test(label string, condition *expr.Expr) (bool, error)
	Trace(format string, args ...any)
	Warn(message string)
}

// Reconcile is what a verb can ask of the reconcile that carries its decision out.
type Reconcile interface {
	// Get returns another object, or nil if there is none.
	Get(kube.Key) (kube.Object, error)
	// GivenUp reports whether the action that has made an object would prune it.
	GivenUp(kube.Item) (bool, error)
	// Claim reports whether this action is the first to speak for a condition of an object.
	Claim(of kube.Key, conditionType string) bool
}

// Input is one action on one item.
type Input struct {
	Env
	// Reconcile is nil where only removals, waits and manifests are asked for.
	Reconcile
	Now time.Time
	// Subject is the rule's object. Item is what the action acts on: the Subject, or an item of its target.
	Subject, Item kube.Item
	// Element is the value of `item` in expressions, or nil.
	Element map[string]any
	// CallKey is set for a verb that records its success. It stays the same until then.
	CallKey string
	// Settled is what Decision.Check last returned for this item.
	Settled string
}

// Decision is what a verb wants. The zero value says that its result already holds.
type Decision struct {
	Change *change.Change
	// Check, if set, is given the object as the server stored it. Where that differs from what
	// was sent, it returns a digest by which the next decision knows not to send the same again.
	Check func(stored kube.Object) (settled string, err error)
	// Wait says what the action waits for, and holds back the later actions.
	Wait string
	// Later is when the verb will want its change. Until then the later actions run.
	Later time.Time
}

// Verb is an action's verb, bound to a cluster's types.
type Verb interface {
	Decide(Input) (Decision, error)
}

// Comparer is a verb that reads these fields of its item before it writes.
type Comparer interface{ Compares() *expr.Fields }

// Maker is a verb that creates or applies an object.
type Maker interface {
	// Makes is the type of that object, which it also looks up. Reads are the fields that it needs of it.
	Makes() (*kube.Type, error)
	Reads() *expr.Fields
	// Names evaluates only the name and the namespace of the object.
	Names(Input) (kube.Key, error)
	// Namespace evaluates only the namespace. It is empty if that fails, or if the type has none.
	Namespace(Input) string
	// Barren says why it makes nothing for a parent, if that would have no end.
	Barren(parent kube.Item) string
}

// Binding is what verbs need to know of the instance and the cluster.
type Binding struct {
	Instance, StateNamespace, Rule string
	// Owner is the state namespace as marks name it. It is empty where that is not known.
	Owner         string
	ResolveKind   func(apiVersion, kind string) (*kube.Type, error)
	Conditionless *Conditionless
	// MakesChildren reports whether some rule creates or applies objects for those of a type. It works once all rules are bound.
	MakesChildren func(*kube.Type) bool
	// KnownAs has the rule's name and ActionIDs the action's ID, each followed by the former ones.
	KnownAs, ActionIDs []string
	// Siblings are all actions of the rule.
	Siblings []*rules.Action
}

// Bind returns the decision of a verb. It is nil for apply, which package children has, and for the phases addFinalizer and cleanup.
func Bind(v rules.Verb, b Binding) Verb {
	switch v := v.(type) {
	case *rules.Delete:
		return deleteNow{v}
	case *rules.DeleteExpired:
		return deleteExpired{v}
	case *rules.Evict:
		return evict{v}
	case *rules.SetCondition:
		return setCondition{v, b.Conditionless}
	case *rules.RemoveCondition:
		return removeCondition{v}
	case *rules.Patch:
		return patch{v}
	case *rules.Create:
		return NewCreate(v, b)
	case *rules.Event:
		return event{v}
	case *rules.HTTP:
		return call{v}
	case *rules.Job:
		return job{v, b}
	case *rules.Wait:
		return wait{v}
	}
	return nil
}

// change is the decision to change the item.
func (in Input) change(kind change.Kind, reason string, op change.Op) Decision {
	return Decision{Change: &change.Change{Kind: kind, Reason: reason, Key: in.Item.Key, Object: in.Item.Object, Op: op}}
}

// texts renders what Events and conditions say, which everyone can read. So it hides what comes from a secret.
func (in Input) texts(templates ...*expr.Template) ([]string, error) {
	texts, ev := make([]string, len(templates)), in.Eval()
	for i, template := range templates {
		var err error
		if texts[i], err = ev.String(template, in.Element); err != nil {
			return nil, err
		}
		if in.hides(template) {
			texts[i] = fmt.Sprint(in.shown(template))
		}
	}
	return texts, nil
}

// choice renders one of a few words, which word finds in the text. Which one it is, is a decision and no secret.
func (in Input) choice(what string, template *expr.Template, word func(string) string, choices string) (string, error) {
	text, err := in.Eval().String(template, in.Element)
	if err != nil || word(text) != "" {
		return word(text), err
	}
	if in.hides(template) {
		text = expr.HiddenText
	}
	return "", fmt.Errorf("the %s is %q, not %s", what, kube.Truncate(text, 100), choices)
}

func (in Input) hides(template *expr.Template) bool {
	return template.Secrecy(in.Eval().Exposure()) != expr.Public
}

// shown is a template that has just been rendered, as it may be shown.
func (in Input) shown(template *expr.Template) any {
	value, err := in.Eval().Shown(template, in.Element)
	if err != nil {
		return expr.HiddenText
	}
	return value
}

// mask is that of what renderMap has given for a template.
func (in Input) mask(template *expr.Template, rendered kube.Object) change.Mask {
	if !in.hides(template) {
		return nil
	}
	return change.NewMask(rendered, in.shown(template))
}

// required renders text that must not come out empty, nor from a secret.
func (in Input) required(what string, template *expr.Template) (string, error) {
	return in.Eval().Name("the "+what, template, in.Element)
}

func (in Input) renderMap(what string, template *expr.Template) (kube.Object, error) {
	value, err := in.Eval().Render(template, in.Element)
	if err != nil {
		return nil, err
	}
	rendered, ok := value.(map[string]any)
	if !ok {
		return nil, fmt.Errorf("%s must come out as a map", what)
	}
	return rendered, nil
}
