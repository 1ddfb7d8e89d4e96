package rules

import (
	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/expr"
)

// SetCondition writes one entry of status.conditions. Reason and Message may be nil.
type SetCondition struct {
	Type, Status, Reason, Message *expr.Template
	IfMissing                     bool
}

// Name is "setCondition".
func (*SetCondition) Name() string { return "setCondition" }

func (v *SetCondition) syntax(a *Action) value {
	return mapping(func(f *form) {
		a.target(f)
		f.required("type", "The condition's type.", nonEmptyTemplate(&v.Type))
		f.required("status", "True, False, Unknown or a boolean.", conditionStatus(&v.Status))
		f.optional("reason", "Why, in one CamelCase word.", template(&v.Reason))
		f.optional("message", "Why, for people.", template(&v.Message))
		f.optional("ifMissing", "Write only a default, which yields to any other entry.", boolean(&v.IfMissing))
	}).then(func(p *parser, n *yaml.Node) {
		p.touchConditions(n, a)
		p.rule.readsOf(a.Target).Add("metadata", "generation")
	})
}

func (*SetCondition) effects(*Action) Effects { return Effects{requests: []Request{patchStatus}} }

func conditionStatus(into **expr.Template) value {
	words := templateOneOf(into, "True", "False", "Unknown")
	return value{
		schema: func() jsonSchema {
			return jsonSchema{"anyOf": []jsonSchema{words.schema(), {"enum": []any{true, false, "true", "false"}}}}
		},
		read: func(p *parser, n *yaml.Node) {
			switch celSource(n) {
			case "true":
				*into = expr.Literal("True")
			case "false":
				*into = expr.Literal("False")
			default:
				words.read(p, n)
			}
		},
	}
}

// touchConditions notes that an action reads and writes status.conditions.
func (p *parser) touchConditions(n *yaml.Node, a *Action) {
	p.rule.readsOf(a.Target).Add("status", "conditions")
	for _, b := range p.rule.changedBuiltins(a) {
		if !b.Conditions {
			p.Warnf(n, "%s cannot store conditions, so %s has no effect on them; patch a label or annotation instead", b.groupResource(), p.field)
		}
	}
}
