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

// Env is all that a verb can ask of the planner.
type Env interface {
	// Eval evaluates expressions on the rule's object, and Holds a condition, which `explain` then shows.
	Eval() *expr.Eval
	Holds(label string, condition *expr.Expr) (bool, error)
	// Get returns another object, or nil if there is none.
	Get(kube.Key) (kube.Object, error)
	// Claim reports whether this entry is the first to speak for a condition of the item.
	Claim(conditionType string) bool
	// Selection says in words why the rule has chosen the item.
	Selection() string
	Trace(format string, args ...any)
	Warn(message string)
}

// Input is one entry on one item.
type Input struct {
	Env
	Now time.Time
	// Subject is the rule's object. Item is what the entry acts on: the Subject, or an item of its target.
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
	// Wait says what the entry waits for, and holds back the later entries.
	Wait string
	// Later is when the verb will want its change. Until then the later entries run.
	Later time.Time
}

// Verb is an entry's verb, bound to a cluster's types.
type Verb struct {
	// Decide is nil for addFinalizer and cleanup, which are phases of the planner.
	Decide func(Input) (Decision, error)
	// Compares are the fields of its item that it reads before it writes.
	Compares *expr.Fields
	// Creates is the type that it looks up and creates. Unbound says why there is none.
	Creates *kube.Type
	Unbound error
	// CreatedReads are the fields that it reads of that type.
	CreatedReads *expr.Fields
	// Manifest renders the object that it creates or applies.
	Manifest func(Input) (kube.Item, error)
	// Applier is set for apply.
	Applier *Applier
	// Advisory verbs act once each time they begin to apply, and hold nothing back.
	Advisory bool
	// Timed verbs decide by the clock. Forces is set for a delete with no grace period.
	Timed, Forces bool
	// Calls is set for the verbs that run in the background. Every is how often such a call is repeated, and Saves names what it saves.
	Calls bool
	Every time.Duration
	Saves []string
	// Condition is the type of the condition that it speaks for. A Default speaks after all others.
	Condition *expr.Template
	Default   bool
}

// Binding is what verbs need to know of the instance and the cluster.
type Binding struct {
	Instance, StateNamespace, Rule string
	ResolveKind                    func(apiVersion, kind string) (*kube.Type, error)
	Conditionless                  *Conditionless
	// KnownAs has the rule's name and EntryIDs the entry's ID, each followed by the former ones.
	KnownAs, EntryIDs []string
}

// Bind returns the executor of a verb. The linter checks that every verb has one.
func Bind(v rules.Verb, b Binding) Verb {
	switch v := v.(type) {
	case *rules.Delete:
		return archiving(deleteNow(v), v.Archive, b)
	case *rules.DeleteExpired:
		return archiving(deleteExpired(v), v.Archive, b)
	case *rules.Evict:
		return evict(v)
	case *rules.SetCondition:
		return setCondition(v, b.Conditionless)
	case *rules.RemoveCondition:
		return removeCondition(v)
	case *rules.Patch:
		return patch(v)
	case *rules.Create:
		return create(v, b)
	case *rules.Apply:
		return apply(v, b)
	case *rules.Event:
		return event(v)
	case *rules.HTTP:
		return call(v)
	case *rules.Job:
		return job(v, b)
	case *rules.Wait:
		return wait(v)
	case *rules.AddFinalizer, *rules.Cleanup:
	}
	return Verb{}
}

// change is the decision to change the item.
func (in Input) change(action change.Kind, reason string, op change.Op) Decision {
	return Decision{Change: &change.Change{Kind: action, Reason: reason, Key: in.Item.Key, Object: in.Item.Object, Op: op}}
}

func (in Input) texts(templates ...*expr.Template) ([]string, error) {
	texts := make([]string, len(templates))
	for i, template := range templates {
		var err error
		if texts[i], err = in.Eval().String(template, in.Element); err != nil {
			return nil, err
		}
	}
	return texts, nil
}

// required renders text that must not come out empty.
func (in Input) required(what string, template *expr.Template) (string, error) {
	text, err := in.Eval().String(template, in.Element)
	if err == nil && text == "" {
		return "", fmt.Errorf("the %s comes out empty", what)
	}
	return text, err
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
