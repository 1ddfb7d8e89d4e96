package ruletest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
	"github.com/kubetend/tend/rules/suggest"
	"github.com/kubetend/tend/rules/yamldoc"
)

// Failure is a fault in a test file, or an expectation that did not hold.
type Failure struct {
	Position rules.Position
	Message  string
	// Expected and Actual have a line for each thing; both are nil where there is nothing to compare.
	Expected, Actual []string
}

func (f *Failure) Error() string { return f.Position.String() + ": " + f.Message }

// node is a value of a test file. The zero node is an absent value.
type node struct {
	*yaml.Node
	file *File
}

type field struct{ key, value node }

func (n node) position() rules.Position {
	return rules.Position{File: n.file.Path, Line: n.Line, Column: n.Column}
}

func (n node) errorf(format string, args ...any) error {
	return &Failure{Position: n.position(), Message: fmt.Sprintf(format, args...)}
}

func (n node) absent() bool { return n.Node == nil || n.ShortTag() == "!!null" }

// list returns the elements of a sequence, or else the value itself.
func (n node) list() []node {
	if n.absent() {
		return nil
	}
	var elements []node
	for _, element := range yamldoc.Elements(n.Node) {
		elements = append(elements, node{element, n.file})
	}
	return elements
}

// fields returns the entries of a map in order, those from << last.
func (n node) fields(what string) ([]field, error) {
	if n.Kind != yaml.MappingNode {
		return nil, n.errorf("%s must be a map", what)
	}
	var fields []field
	for key, value := range yamldoc.Entries(n.Node) {
		fields = append(fields, field{node{key, n.file}, node{value, n.file}})
	}
	return fields, nil
}

// record returns a map that may have only the known keys.
func (n node) record(what string, known ...string) (map[string]node, error) {
	fields, err := n.fields(what)
	values := map[string]node{}
	for _, f := range fields {
		if !slices.Contains(known, f.key.Value) {
			return nil, f.key.errorf("%s has no field %q; %s", what, f.key.Value, advice(f.key.Value, known))
		}
		values[f.key.Value] = f.value
	}
	return values, err
}

func advice(word string, known []string) string {
	if near := suggest.Nearest(word, known); near != "" {
		return "did you mean " + near + "?"
	}
	return "use one of " + strings.Join(known, ", ")
}

func (n node) text(what string) (string, error) {
	if n.Kind != yaml.ScalarNode || n.absent() || n.Value == "" {
		return "", n.errorf("expected %s", what)
	}
	// YAML reads "! x" as x, which would turn an assertion into its opposite.
	if n.Line <= len(n.file.lines) {
		if line := []rune(n.file.lines[n.Line-1]); n.Column <= len(line) && line[n.Column-1] == '!' {
			return "", n.errorf("YAML takes the ! for a tag: quote it")
		}
	}
	return n.Value, nil
}

func (n node) time() (time.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if parsed, err := time.Parse(layout, n.Value); err == nil {
			return parsed.UTC(), nil
		}
	}
	return time.Time{}, n.errorf("expected an RFC 3339 time, such as 2026-01-31T09:00:00Z")
}

func (n node) duration() (time.Duration, error) {
	parsed, err := expr.ParseDuration(n.Value)
	if err != nil || parsed < 0 {
		return 0, n.errorf("expected a duration, such as 90s, 1h or 7d")
	}
	return parsed, nil
}

// name is "Kind namespace/name" as a test file spells it.
type name struct {
	at                    node
	kind, namespace, name string
}

func (n node) name() (name, error) { return n.nameIn(n.Value) }

func (n node) nameIn(text string) (name, error) {
	words := strings.Fields(text)
	if len(words) == 2 {
		switch parts := strings.Split(words[1], "/"); {
		case len(parts) == 1:
			return name{n, words[0], "", parts[0]}, nil
		case len(parts) == 2 && parts[0] != "" && parts[1] != "":
			return name{n, words[0], parts[0], parts[1]}, nil
		}
	}
	return name{}, n.errorf("expected `Kind namespace/name` or `Kind name`, not %q", text)
}

func (n node) names() ([]name, error) { return each(n, node.name) }

// each parses a value, or every element of a list.
func each[T any](n node, parse func(node) (T, error)) ([]T, error) {
	var parsed []T
	for _, element := range n.list() {
		value, err := parse(element)
		if err != nil {
			return nil, err
		}
		parsed = append(parsed, value)
	}
	return parsed, nil
}
