package rules

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/expr"
)

const (
	maxSetBytes        = 4 << 20
	maxRules           = 2000
	maxDepth           = 100
	maxExpressionBytes = 16 << 10
	// maxDefinitions bounds the variables, and the look-ups, of a rule: each is declared to every expression.
	maxDefinitions = 1000
	// maxValues bounds the parser's memory, which 4 MiB of "[0,0,0" would take past 300 MiB.
	maxValues = 500_000
	// maxExpandedBytes bounds the text of a rule set once aliases are written out.
	maxExpandedBytes = 2 * maxSetBytes
	maxDiagnostics   = 500
)

const (
	tooManyBytes   = "the rules exceed the limit of 4 MiB"
	tooManyRules   = "the rules exceed the limit of 2,000 rules"
	tooDeep        = "nesting exceeds the limit of 100 levels"
	tooLong        = "the expression exceeds the limit of 16 KiB"
	tooManyNames   = " exceeds the limit of 1,000 names"
	tooManyValues  = "the rules exceed the limit of 500,000 YAML keys and values"
	runawayAliases = "runaway YAML aliases: written out, the rules exceed the limit of 500,000 keys and values or 8 MiB"
)

// estimateValues counts the punctuation that can start a YAML node, which is
// never much less than the number of nodes, without building any.
func estimateValues(text string) int {
	count, paired := 0, false
	for i := range len(text) {
		blankFollows := i+1 == len(text) || text[i+1] <= ' ' || text[i+1] >= 0x80
		switch c := text[i]; {
		case c == ',' && !paired:
			count += 2 // In a map, a key alone gets a null.
		case c == ',':
			count, paired = count+1, false
		case c == '[', c == '{':
			count++
		case c == '#' && (i == 0 || text[i-1] != '#'):
			count++
		case c == '-' && blankFollows:
			count++
		case c == '?', c == ':':
			count, paired = count+2, true
		}
	}
	return count
}

var (
	expressionKeys = []string{"when", "where", "wait", "at", "since", "per", "by"}
	// dataKeys hold maps whose keys are the user's own.
	dataKeys = []string{"merge", "object", "body", "headers", "spec", "labelSelector"}
)

// checkSizes applies the limits on the parts of a rule, without compiling any.
func (p *parser) checkSizes(rule *yaml.Node) {
	p.rule = &Rule{}
	if name := childText(rule, "name"); ruleName.MatchString(name) {
		p.rule.Name = name
	}
	for key, value := range entries(rule) {
		switch {
		case key.Value == "description":
		case (key.Value == "variables" || key.Value == "related") && len(value.Content)/2 > maxDefinitions:
			p.exceed(key, key.Value+tooManyNames)
		default:
			p.checkLengths(value, key.Value == "when" || key.Value == "variables", false)
		}
	}
}

func (p *parser) checkLengths(n *yaml.Node, isExpression, isData bool) {
	if len(n.Value) > maxExpressionBytes && (isExpression || expr.LongestExpression(n.Value) > maxExpressionBytes) {
		p.exceed(n, tooLong)
	}
	for i, below := range n.Content {
		key := ""
		if n.Kind == yaml.MappingNode && i%2 == 1 {
			key = n.Content[i-1].Value
		}
		p.checkLengths(below, isExpression || !isData && slices.Contains(expressionKeys, key), isData || slices.Contains(dataKeys, key))
	}
}
