package rules

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// extent is the size of a tree with its aliases written out.
type extent struct{ values, bytes, depth int }

// flattener rewrites trees so that the loader meets no alias and no merge key,
// and notes what YAML would let pass in silence.
type flattener struct {
	*parser
	anchored map[*yaml.Node]extent
}

var standardTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq", "!!merge", "!!timestamp"}

// flatten returns what n stands for and how deep that is. After a limit is hit, the result is of no use.
func (f *flattener) flatten(n *yaml.Node, level int) (*yaml.Node, int) {
	if n.Kind == yaml.AliasNode {
		size, complete := f.anchored[n.Alias]
		if !complete {
			f.exceed(n, "runaway YAML aliases: *"+n.Value+" contains itself")
		}
		f.charge(n, size, level, runawayAliases)
		return n.Alias, size.depth
	}
	before := f.expanded
	f.charge(n, extent{values: 1, bytes: len(n.Value)}, level, tooManyValues)
	f.checkTag(n)
	depth := 0
	for i, child := range n.Content {
		if f.overLimit {
			return n, depth
		}
		flat, below := f.flatten(child, level+1)
		n.Content[i], depth = flat, max(depth, below+1)
	}
	if n.Kind == yaml.MappingNode && !f.overLimit {
		f.mergeKeys(n)
	}
	if n.Anchor != "" {
		f.anchored[n] = extent{f.expanded.values - before.values, f.expanded.bytes - before.bytes, depth}
	}
	return n, depth
}

func (f *flattener) charge(n *yaml.Node, size extent, level int, message string) {
	f.expanded.values += size.values
	f.expanded.bytes += size.bytes
	switch {
	case level+size.depth > maxDepth:
		f.exceed(n, tooDeep)
	case f.expanded.bytes > maxExpandedBytes:
		f.exceed(n, runawayAliases)
	case f.expanded.values > maxValues:
		f.exceed(n, message)
	}
}

// checkTag catches a negation that YAML took for a tag. The parser drops a
// lone "!" without a trace, so only the source shows it.
func (f *flattener) checkTag(n *yaml.Node) {
	if n.Style&yaml.TaggedStyle != 0 && slices.Contains(standardTags, n.Tag) {
		return
	}
	// A block mapping starts where its first key does, and the tag is then the key's.
	if n.Kind == yaml.MappingNode && len(n.Content) > 0 && n.Content[0].Line == n.Line && n.Content[0].Column == n.Column {
		return
	}
	if n.Style&yaml.TaggedStyle != 0 || strings.HasPrefix(f.file.written(n), "!") {
		f.flaw(n, `YAML takes a leading "!" for a tag and drops it: `+quoteIt)
	}
}

// mergeKeys replaces "<<" with the entries it brings, and drops keys that are repeated or not text.
func (f *flattener) mergeKeys(n *yaml.Node) {
	seen := make(map[string]*yaml.Node, len(n.Content)/2)
	own, merged := n.Content[:0], []*yaml.Node(nil)
	for key, value := range entries(n) {
		first := seen[key.Value]
		switch {
		case key.Kind != yaml.ScalarNode:
			f.flaw(key, "a key must be text; if this is a Helm template, render it first, and if it is an expression, "+quoteIt)
			f.dropped[n] = append(f.dropped[n], key)
		case first != nil:
			f.flaw(key, fmt.Sprintf("duplicate key %s, first at %s", quoted(key.Value), f.position(first)))
			f.dropped[n] = append(f.dropped[n], key)
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			seen[key.Value], merged = key, value.Content
		case key.Tag == "!!merge":
			seen[key.Value], merged = key, []*yaml.Node{value}
		default:
			seen[key.Value], own = key, append(own, key, value)
		}
	}
	for _, from := range merged {
		if from.Kind != yaml.MappingNode {
			f.flaw(seen["<<"], "<< takes a map or a list of maps")
			continue
		}
		for key, value := range entries(from) {
			if seen[key.Value] == nil {
				seen[key.Value], own = key, append(own, key, value)
			}
		}
	}
	n.Content = own
}

// entries yields the keys and values of a mapping, and nothing for any other node.
func entries(n *yaml.Node) func(yield func(key, value *yaml.Node) bool) {
	return func(yield func(key, value *yaml.Node) bool) {
		if n == nil || n.Kind != yaml.MappingNode {
			return
		}
		for i := 0; i+1 < len(n.Content); i += 2 {
			if !yield(n.Content[i], n.Content[i+1]) {
				return
			}
		}
	}
}

// child is the value of a mapping's key, or nil.
func child(n *yaml.Node, name string) *yaml.Node {
	for key, value := range entries(n) {
		if key.Value == name {
			return value
		}
	}
	return nil
}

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
