package rules

import (
	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/expr"
)

// RemoveCondition removes one entry of status.conditions.
type RemoveCondition struct {
	Type *expr.Template
}

// Name is "removeCondition".
func (*RemoveCondition) Name() string { return "removeCondition" }

func (v *RemoveCondition) syntax(a *Action) value {
	return nonEmptyTemplate(&v.Type).then(func(p *parser, n *yaml.Node) { p.touchConditions(n, a) })
}

func (*RemoveCondition) effects(*Action) Effects { return Effects{requests: []Request{patchStatus}} }
