package yamldoc

import "go.yaml.in/yaml/v3"

// derived is the style of a node whose value is not what the file has at its position.
const derived yaml.Style = 1 << 16

// Copy returns a tree that shares no node with n.
func Copy(n *yaml.Node) *yaml.Node {
	copied := *n
	copied.Content = make([]*yaml.Node, len(n.Content))
	for i, below := range n.Content {
		copied.Content[i] = Copy(below)
	}
	return &copied
}

// CopyTo is Copy for a tree from elsewhere. What is wrong in it is reported at another node.
func CopyTo(n, at *yaml.Node) *yaml.Node {
	copied := Copy(n)
	Walk(copied, func(each *yaml.Node) { each.Line, each.Column, each.Style = at.Line, at.Column, each.Style|derived })
	return copied
}

// Text is a scalar that no file has. What is wrong with it is reported at another node.
func Text(value string, at *yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value, Style: derived, Line: at.Line, Column: at.Column}
}

// Put sets a key of a mapping.
func Put(mapping *yaml.Node, key string, value *yaml.Node) {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			mapping.Content[i+1] = value
			return
		}
	}
	mapping.Content = append(mapping.Content, Text(key, value), value)
}

// Section returns the mapping under a key, which it adds if there is none.
func Section(mapping *yaml.Node, key string) *yaml.Node {
	if Child(mapping, key) == nil {
		Put(mapping, key, &yaml.Node{Kind: yaml.MappingNode, Line: mapping.Line, Column: mapping.Column})
	}
	return Child(mapping, key)
}

// Grow counts one more copy of a tree against the limits, and reports whether they allow it.
func (r *Reader) Grow(by, at *yaml.Node) bool {
	if r.OverLimit {
		return false
	}
	Walk(by, func(n *yaml.Node) {
		r.expanded.Values++
		r.expanded.Bytes += len(n.Value)
	})
	if r.expanded.Values > maxValues || r.expanded.Bytes > maxExpandedBytes {
		r.Exceed(at, "with parameters, variables and recipes written out, the rules exceed the limit of 500,000 keys and values or 8 MiB")
	}
	return !r.OverLimit
}
