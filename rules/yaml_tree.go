package rules

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/yamldoc"
)

// The syntax of every key uses these.
var (
	entries, child, walk = yamldoc.Entries, yamldoc.Child, yamldoc.Walk
	isNull, quoted       = yamldoc.IsNull, yamldoc.Quoted
)

// childText is the text that a path of keys leads to, or "".
func childText(n *yaml.Node, path ...string) string {
	if value := child(n, path...); value != nil && !isNull(value) {
		return value.Value
	}
	return ""
}

// without is a mapping that lacks some keys. Any other node is returned as it is.
func without(n *yaml.Node, keys ...string) *yaml.Node {
	if n.Kind != yaml.MappingNode {
		return n
	}
	rest := &yaml.Node{Kind: yaml.MappingNode}
	for key, value := range entries(n) {
		if !slices.Contains(keys, key.Value) {
			rest.Content = append(rest.Content, key, value)
		}
	}
	return rest
}

func keysOf(n *yaml.Node) []string {
	var names []string
	for key := range entries(n) {
		names = append(names, key.Value)
	}
	return names
}
