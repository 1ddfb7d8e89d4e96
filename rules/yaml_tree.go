package rules

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/yamldoc"
)

var standardTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq", "!!merge", "!!timestamp"}

// admit counts a node against the limits, and names the one that it exceeds.
func (p *parser) admit(n *yaml.Node, size yamldoc.Size) string {
	p.expanded.Values += size.Values
	p.expanded.Bytes += size.Bytes
	isAlias := n.Kind == yaml.AliasNode
	switch {
	case size.Depth > maxDepth:
		return tooDeep
	case p.expanded.Bytes > maxExpandedBytes, p.expanded.Values > maxValues && isAlias:
		return runawayAliases
	case p.expanded.Values > maxValues:
		return tooManyValues
	case !isAlias:
		p.checkTag(n)
	}
	return ""
}

// checkTag catches a negation that YAML took for a tag. The parser drops a
// lone "!" without a trace, so only the source shows it.
func (p *parser) checkTag(n *yaml.Node) {
	if n.Style&yaml.TaggedStyle != 0 && slices.Contains(standardTags, n.Tag) {
		return
	}
	// A block mapping starts where its first key does, and the tag is then the key's.
	if n.Kind == yaml.MappingNode && len(n.Content) > 0 && n.Content[0].Line == n.Line && n.Content[0].Column == n.Column {
		return
	}
	if n.Style&yaml.TaggedStyle != 0 || strings.HasPrefix(p.file.written(n), "!") {
		p.flaw(n, `YAML takes a leading "!" for a tag and drops it: `+quoteIt)
	}
}

// dropFlawedKeys takes out of a mapping the keys that are repeated or not text.
func (p *parser) dropFlawedKeys(n *yaml.Node) {
	seen := make(map[string]*yaml.Node, len(n.Content)/2)
	kept := n.Content[:0]
	for key, value := range entries(n) {
		switch first := seen[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			p.flaw(key, "a key must be text; if this is a Helm template, render it first, and if it is an expression, "+quoteIt)
		case first != nil:
			p.flaw(key, fmt.Sprintf("duplicate key %s, first at %s", quoted(key.Value), p.position(first)))
		default:
			seen[key.Value], kept = key, append(kept, key, value)
			continue
		}
		p.dropped[n] = append(p.dropped[n], key)
	}
	n.Content = kept
}

func entries(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] { return yamldoc.Entries(n) }

func child(n *yaml.Node, name string) *yaml.Node { return yamldoc.Child(n, name) }

// childText is the text of a mapping's key, or "".
func childText(n *yaml.Node, name string) string {
	if value := child(n, name); value != nil && !isNull(value) {
		return value.Value
	}
	return ""
}

func keysOf(n *yaml.Node) []string {
	var names []string
	for key := range entries(n) {
		names = append(names, key.Value)
	}
	return names
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

// walk visits n and all below it.
func walk(n *yaml.Node, visit func(*yaml.Node)) {
	visit(n)
	for _, below := range n.Content {
		walk(below, visit)
	}
}
