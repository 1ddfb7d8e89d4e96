package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"

	"github.com/kubetend/tend/rules/typecheck"
)

// HiddenText stands in for a value that is not shown.
const HiddenText = "(hidden)"

// Secrecy says how a value must be kept. It goes by where the value comes from, and never by what it is.
type Secrecy uint8

const (
	// Public values may be shown.
	Public Secrecy = iota
	// Hidden values are not shown, but may name something. They are digests of secrets, and answers to calls that carry one.
	Hidden
	// Secret values are computed from the data of a Secret.
	Secret
)

// secretFunctions are those whose result is a secret in itself.
var secretFunctions = map[string]Secrecy{randomCall: Secret}

// CopiesOfData are the annotations in which deploy tools keep a copy of a Secret's data.
var CopiesOfData = []string{
	"kubectl.kubernetes.io/last-applied-configuration", "kapp.k14s.io/original", "kapp.k14s.io/original-diff",
	"objectset.rio.cattle.io/applied", "banzaicloud.com/last-applied", "openshift.io/token-secret.value",
}

// source is something that may turn out to be secret.
type source int

const (
	always source = iota
	// ofObject is secret if the object is a Secret.
	ofObject
	// ofResponse and ofSaved are secret if the call that they come from carries a secret.
	ofResponse
	ofSaved
	sources
)

// taint has, for each source, the secrecy that a value has if that source is secret.
type taint [sources]Secrecy

func (t taint) with(other taint) taint {
	for i := range t {
		t[i] = max(t[i], other[i])
	}
	return t
}

func (t taint) atMost(limit Secrecy) taint {
	for i := range t {
		t[i] = min(t[i], limit)
	}
	return t
}

// Exposure says which of an evaluation's inputs are secret. Those of look-ups are known from the Scope.
type Exposure struct{ Object, Response, Saved bool }

func (x Exposure) of(t taint) (level Secrecy) {
	for from, secret := range [sources]bool{always: true, ofObject: x.Object, ofResponse: x.Response, ofSaved: x.Saved} {
		if secret {
			level = max(level, t[from])
		}
	}
	return level
}

// secretFlow is an object that is a Secret if the source is secret. The keys of its data are no secret.
func secretFlow(from source) *flow {
	var t taint
	t[from] = Secret
	data, copies := flow{values: carrying(t)}.summed(), map[string]*flow{}
	for _, key := range CopiesOfData {
		copies[key] = carrying(t)
	}
	metadata := flow{fields: map[string]*flow{"annotations": flow{fields: copies}.summed()}}.summed()
	return flow{fields: map[string]*flow{"data": data, "stringData": data, "metadata": metadata}}.summed()
}

func (s Scope) itemFlow(lookup string) *flow {
	var made *flow
	if id, isChild := strings.CutPrefix(lookup, typecheck.Children); isChild {
		made = s.Children[id].flow()
	}
	if slices.Contains(s.SecretLookups, lookup) {
		return either(made, secretFlow(always))
	}
	return made
}

// Secrecy is that of the most secret part of the result.
func (e *Expr) Secrecy(x Exposure) Secrecy { return x.of(taintOf(e.flow)) }

// Secrecy is that of the most secret part of the result.
func (t *Template) Secrecy(x Exposure) Secrecy {
	if t == nil {
		return Public
	}
	return x.of(t.taint)
}

// Exposure says which of the inputs are secret. An object of no known kind may be a Secret.
func (ev *Eval) Exposure() Exposure {
	kind, _ := ev.in.Object["kind"].(string)
	echoes, _ := ev.bound.find(echoesName)
	return Exposure{Object: kind == "Secret" || kind == "", Response: echoes == types.True, Saved: ev.in.SavedEchoes}
}

// Hide returns a result of the expression, as plain JSON, with HiddenText for each part that is not public.
func (e *Expr) Hide(result any, x Exposure) any { return x.hide(result, e.flow) }

func (x Exposure) hide(value any, f *flow) any {
	switch {
	case value == nil || x.of(taintOf(f)) == Public:
		return value
	case x.of(f.whole) != Public:
		return HiddenText
	}
	switch value := value.(type) {
	case []any:
		shown := make([]any, len(value))
		for i, element := range value {
			shown[i] = x.hide(element, f.elements)
		}
		return shown
	case map[string]any:
		shown := make(map[string]any, len(value))
		for key, part := range value {
			shown[key] = x.hide(part, f.field(key))
		}
		return shown
	}
	return HiddenText
}

// Shown is Render with HiddenText for each ${}, or part of one, that is not public. A map with such a key is hidden whole.
func (ev *Eval) Shown(t *Template, item map[string]any) (any, error) {
	ev.begin(item)
	x := ev.Exposure()
	return renderer{
		evaluate: func(e *Expr) (any, error) {
			value, err := ev.renderExpr(e)
			return e.Hide(value, x), err
		},
		hidesKey: func(key *Template) bool { return key.Secrecy(x) != Public },
	}.json(t)
}

// RefuseSecret is the error for a name, or the like, that comes from the data of a Secret. Names cannot be hidden: the cluster shows them.
func RefuseSecret(what string) error {
	return fmt.Errorf("%s comes from the data of a Secret, and would be shown; if that part is no secret, wrap it in reveal()", what)
}

var errWithheld = errors.New("the reason is withheld because it may quote a secret")

// Withhold words an error about a value, so that it quotes nothing of one that is not public.
func (s Secrecy) Withhold(err error) error {
	if s == Public || err == nil {
		return err
	}
	return fmt.Errorf("the value is not valid; %w", errWithheld)
}

// quotesNoValue recognises the errors that have only types, or a key that the expression spells out.
func quotesNoValue(e *Expr, err error) bool {
	if key, ok := strings.CutPrefix(err.Error(), "no such key: "); ok {
		return slices.ContainsFunc(e.uses, func(use *typecheck.Use) bool { return use.Field != nil && use.Key() == key })
	}
	_, namesOnlyTypes := errors.AsType[wrongTypesError](err)
	return namesOnlyTypes || err.Error() == "no such overload"
}

// SecretShape is the part of Shape that may come from the data of a Secret; nil for none.
func (t *Template) SecretShape(x Exposure) *Fields {
	if t.Secrecy(x) != Secret {
		return nil
	}
	shape := &Fields{All: t.kind != mapTemplate}
	for _, entry := range t.entries {
		key, literal := entry.Key.literal.(string)
		if !literal {
			shape.All = true
		} else if below := entry.Value.SecretShape(x); below != nil {
			shape.At(key).Merge(below)
		}
	}
	return shape
}
