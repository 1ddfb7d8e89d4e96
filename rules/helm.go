package rules

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/yamldoc"
)

// helmHeader starts the rules that the chart wrote out from a list among its values.
// Helm has by then turned no into false, and 1.10 into 1.1.
const helmHeader = "# Written by Helm from its values.\n"

// spelling looks for text that may have been a different text before a tool read it as a boolean or a number.
type spelling struct {
	*yamldoc.Report
	// ofTeam is set for a RuleSet, in which all that selects must be text.
	fromHelm, ofTeam bool
}

func (s spelling) checkRule(written writtenRule) {
	rule := written.node
	match := child(rule, "match")
	if written.use != nil {
		match = written.use.match
	}
	for key, n := range entries(match) {
		switch key.Value {
		case "excludeNamespaces":
			s.check(n, true)
			// No namespace has such a name, whatever wrote the file.
			for _, name := range n.Content {
				if name.Tag == "!!bool" {
					s.refuse(name)
				}
			}
		case "labelSelector", "namespaceSelector":
			s.checkSelector(n)
		default:
			s.check(n, false)
		}
	}
	// A look-up that finds less can make a rule delete more.
	for _, lookup := range entries(child(rule, "related")) {
		for _, key := range []string{"namespace", "name", "labelSelector"} {
			if n := child(lookup, key); n != nil && (s.fromHelm || s.ofTeam) {
				s.check(n, true)
			}
		}
	}
	walk(child(rule, "actions"), func(n *yaml.Node) {
		for key, value := range entries(n) {
			if slices.Contains([]string{"labels", "annotations", "matchLabels", "nodeSelector", "data", "stringData"}, key.Value) {
				spelling{Report: s.Report, fromHelm: s.fromHelm}.check(value, false)
			}
		}
	})
}

func (s spelling) checkSelector(selector *yaml.Node) {
	terms := child(selector, "matchExpressions")
	for key, n := range entries(selector) {
		if n != terms {
			s.check(key, false)
			s.check(n, false)
		}
	}
	if terms != nil {
		for _, term := range terms.Content {
			s.check(term, slices.Contains([]string{"NotIn", "DoesNotExist"}, child(term, "operator").Value))
		}
	}
}

// check tests the scalars within root. widens says that the wrong text there selects more objects.
func (s spelling) check(root *yaml.Node, widens bool) {
	walk(root, func(n *yaml.Node) {
		switch {
		case !isConverted(n):
		case s.ofTeam, s.fromHelm && widens:
			s.refuse(n)
		case s.fromHelm, widens && n.Tag != "!!int":
			s.Warnf(n, "%s is taken as text, and %s: quote it", n.Value, s.misreading(n))
		}
	})
}

func (s spelling) refuse(n *yaml.Node) {
	s.Errorf(n, "%s may select more than is meant, since %s: quote it", n.Value, s.misreading(n))
}

func (s spelling) misreading(n *yaml.Node) string {
	tool := "Helm"
	if s.ofTeam {
		tool = "kubectl"
	}
	if n.Tag == "!!bool" {
		return tool + " turns an unquoted yes, no, on or off into true or false"
	}
	return tool + " turns an unquoted 1.10 into 1.1, and 1.0 into 1"
}
