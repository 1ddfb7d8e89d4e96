package rules

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/expr"
)

const (
	maxRules           = 2000
	maxExpressionBytes = 16 << 10
	// maxDefinitions bounds the variables, and the look-ups, of a rule: each is declared to every expression.
	maxDefinitions = 1000

	tooManyRules = "the rules exceed the limit of 2,000 rules"
	tooLong      = "the expression exceeds the limit of 16 KiB"
	tooManyNames = " exceeds the limit of 1,000 names"
)

var (
	expressionKeys = []string{"when", "where", "wait", "at", "since", "per", "by"}
	// dataKeys have maps whose keys are the user's own.
	dataKeys = []string{"merge", "object", "body", "headers", "spec", "labelSelector"}
)

// checkSizes applies the limits on the parts of a rule, without compiling any.
func (d *finder) checkSizes(rule *yaml.Node) {
	d.Rule = ""
	if name := childText(rule, "name"); ruleName.MatchString(name) {
		d.Rule = name
	}
	for key, value := range entries(rule) {
		switch {
		case key.Value == "description":
		case (key.Value == "variables" || key.Value == "related") && len(value.Content)/2 > maxDefinitions:
			d.Exceed(key, key.Value+tooManyNames)
		default:
			d.checkLengths(value, key.Value == "when" || key.Value == "variables", false)
		}
	}
}

func (d *finder) checkLengths(n *yaml.Node, isExpression, isData bool) {
	if len(n.Value) > maxExpressionBytes && (isExpression || expr.LongestExpression(n.Value) > maxExpressionBytes) {
		d.Exceed(n, tooLong)
	}
	for i, below := range n.Content {
		key := ""
		if n.Kind == yaml.MappingNode && i%2 == 1 {
			key = n.Content[i-1].Value
		}
		d.checkLengths(below, isExpression || !isData && slices.Contains(expressionKeys, key), isData || slices.Contains(dataKeys, key))
	}
}
