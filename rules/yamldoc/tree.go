// Package yamldoc reads files of YAML, within limits, into trees that keep their positions and have no aliases
// or merge keys. It also collects what is wrong in them, as diagnostics that point into the text.
package yamldoc

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// Parse returns the root of each document, up to the first syntax error.
func Parse(text io.Reader) (roots []*yaml.Node, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("yaml: %v", cause)
		}
	}()
	decoder := yaml.NewDecoder(text)
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return roots, err
		}
		roots = append(roots, document.Content...)
	}
}

var errorParts = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

// SplitError takes an error of Parse apart. The line is 0 if it names none.
func SplitError(err error) (line int, message string) {
	parts := errorParts.FindStringSubmatch(err.Error())
	line, _ = strconv.Atoi(parts[1])
	return line, parts[2]
}

// Entries yields the keys and values of a mapping, and nothing for nil or any other node.
func Entries(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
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

// Child is the value that a path of keys leads to, or nil.
func Child(n *yaml.Node, path ...string) *yaml.Node {
	if len(path) == 0 {
		return n
	}
	for key, value := range Entries(n) {
		if key.Value == path[0] {
			return Child(value, path[1:]...)
		}
	}
	return nil
}

// IsNull reports whether n is null, in any spelling.
func IsNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

// Elements are those of a sequence, or else the value itself.
func Elements(n *yaml.Node) []*yaml.Node {
	if n.Kind == yaml.SequenceNode {
		return n.Content
	}
	return []*yaml.Node{n}
}

// Walk visits n and all below it.
func Walk(n *yaml.Node, visit func(*yaml.Node)) {
	visit(n)
	for _, below := range n.Content {
		Walk(below, visit)
	}
}
