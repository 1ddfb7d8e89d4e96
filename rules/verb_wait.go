package rules

import (
	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/expr"
)

// Wait holds back what follows until Until is true. Message may be nil.
type Wait struct {
	Until   *expr.Expr
	Message *expr.Template
}

// Name is "wait".
func (*Wait) Name() string { return "wait" }

func (v *Wait) syntax(*Action) value {
	return either(yaml.MappingNode, mapping(func(f *form) {
		f.required("until", "CEL: what to wait for.", expression(&v.Until, expr.Bool))
		f.optional("message", "What reportTo says meanwhile, in place of the expression.", nonEmptyTemplate(&v.Message))
	}), expression(&v.Until, expr.Bool))
}

func (*Wait) effects(*Action) Effects { return Effects{Waits: true} }
