package rules

import (
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/expr"
)

// minEvery bounds the calls that one action makes for one object.
const minEvery = 10 * time.Second

// SavedValue is one value that is taken from a response.
type SavedValue struct {
	Name  string
	Value *expr.Expr
}

// answerOptions declares the keys that read the response.
func (v *HTTP) answerOptions(a *Action, f *form) {
	f.optional("expect", "CEL on response: false makes the attempt a failure.", expression(&v.Expect, expr.Bool).within(withResponse))
	f.optional("save", "Names to CEL on response. Later entries and the cleanup read them as saved.NAME.", nonEmpty(definitions("saved", nonEmptyScalar, v.readSave)).then(func(p *parser, n *yaml.Node) {
		if a.ForEach != nil {
			p.Errorf(n, "save cannot be used with forEach: the elements would overwrite each other's values")
		}
	}))
	f.optional("every", "Repeats the call this often; at least 10s.", duration(&v.Every).then(func(p *parser, n *yaml.Node) {
		switch {
		case v.Every < minEvery:
			p.Errorf(n, "every must be at least %s", expr.FormatDuration(minEvery))
		case a.isStep:
			p.Errorf(n, "a step cannot have every: it is tried until it succeeds, so say with expect what it waits for")
		case a.ContinueOnError:
			p.Errorf(n, "every cannot be used with onError: continue, since the later entries would act on an old answer")
		}
	}))
}

func withResponse(s *expr.Scope) { s.Response = true }

func (v *HTTP) readSave(p *parser, _, key, written *yaml.Node) {
	p.field = "save." + key.Value
	saved := SavedValue{Name: key.Value}
	expression(&saved.Value, expr.Any).within(withResponse).read(p, written)
	if saved.Value != nil && saved.Value.Secrecy(p.rule.exposure()) == expr.Secret {
		p.Errorf(written, "%v", expr.RefuseSecret(p.field+", which is stored in an annotation,"))
	}
	v.Save = append(v.Save, saved)
}

// withSaved lets an action read saved, and notes whether it does.
func withSaved(a *Action, v value) value {
	return value{v.schema, func(p *parser, n *yaml.Node) {
		inScope, read := p.scope.Saved, p.rule.Reads.Saved
		p.scope.Saved, p.rule.Reads.Saved = true, false
		v.read(p, n)
		a.readsSaved = p.rule.Reads.Saved
		p.scope.Saved, p.rule.Reads.Saved = inScope, read || a.readsSaved
	}}
}

// checkSaved sees to it that each saved value has one source, and that no delete can rest on an old answer.
func (r review) checkSaved(n *yaml.Node) {
	var names []string
	for _, a := range r.rule.AllActions() {
		if call, is := a.Verb.(*HTTP); is {
			for _, saved := range call.Save {
				if slices.Contains(names, saved.Name) {
					r.Errorf(r.nodes[a], "another entry of the rule saves %s already", quoted(saved.Name))
				}
				names = append(names, saved.Name)
			}
		}
	}
	if len(names) == 0 && r.rule.Reads.Saved {
		r.Warnf(n, "the rule reads saved, and no entry has save")
	}

	read := false
	var early *Action
	for _, a := range r.rule.Actions {
		effects := a.Effects()
		read = read || a.readsSaved && !effects.finalizes
		if read && effects.Removes() {
			early = a
		}
		if call, is := a.Verb.(*HTTP); is && call.Every > 0 && len(call.Save) > 0 && early != nil {
			r.Errorf(r.nodes[early], "this entry could rest on an old answer: move it below the http entry that has every")
			early = nil
		}
	}
}
