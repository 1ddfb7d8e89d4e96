package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/yamldoc"
)

func parseYAML(source *file) ([]*Item, error) {
	if len(source.text) > pieceSize {
		// A piece can fail for want of another, such as one with its anchor. Then the whole file decides.
		if items, err := parsePieces(source); err == nil && len(items) > 0 {
			return items, checkTypes(items)
		} else if err != nil && len(source.text) > maxWhole {
			return nil, err
		}
	}
	items, documents, err := parsePiece(source.name, piece{text: source.text})
	if err != nil {
		return nil, err
	}
	if documents == 0 {
		return nil, fmt.Errorf("%s: %w", source.name, errEmpty)
	}
	return items, checkTypes(items)
}

// parsePiece returns the objects, and counts the documents that are not empty.
func parsePiece(name string, p piece) (items []*Item, count int, err error) {
	documents, err := documentsAt(name, p)
	if err != nil {
		return nil, 0, err
	}
	for _, document := range documents {
		found, err := FromNode(name, document)
		if err != nil {
			return nil, 0, err
		}
		items = append(items, found...)
	}
	return items, len(documents), nil
}

const (
	maxDepth = 200
	// maxAliased bounds the values that aliases may expand to in one document.
	maxAliased = 500_000
)

// Documents parses UTF-8 YAML and returns the documents that are not empty, without aliases and merge keys.
func Documents(name string, text []byte) ([]*yaml.Node, error) {
	return documentsAt(name, piece{text: text})
}

func documentsAt(name string, p piece) (documents []*yaml.Node, flaw error) {
	roots, err := yamldoc.Parse(bytes.NewReader(p.text))
	if err != nil {
		line, message := yamldoc.SplitError(err)
		if line > 0 {
			name = fmt.Sprintf("%s:%d", name, p.skipped+line)
		}
		return nil, fmt.Errorf("%s: not valid YAML: %s%s", name, message, syntaxHint(p.text, message))
	}
	aliased, aliasedBytes := 0, 0
	flattener := yamldoc.Flattener{
		Flaw: func(n *yaml.Node, message string) { flaw = cmp.Or(flaw, converter{name}.errorf(n, "%s", message)) },
		Admit: func(n *yaml.Node, size yamldoc.Size) string {
			n.Line += p.skipped
			if n.Kind == yaml.AliasNode {
				aliased, aliasedBytes = aliased+size.Values, aliasedBytes+size.Bytes
				keepPosition(n)
			}
			switch {
			case aliased > maxAliased:
				return fmt.Sprintf("YAML aliases expand to more than %d values", maxAliased)
			case aliasedBytes > maxWhole:
				return fmt.Sprintf("YAML aliases expand to more than %d MiB", maxWhole>>20)
			case size.Depth > maxDepth:
				return fmt.Sprintf("more than %d levels of nesting", maxDepth)
			}
			return ""
		},
	}
	for _, root := range roots {
		aliased, aliasedBytes = 0, 0
		document, refusal := flattener.Flatten(root)
		if refusal != nil {
			return nil, converter{name}.errorf(refusal.At, "%s", refusal.Message)
		}
		if document.ShortTag() != "!!null" {
			documents = append(documents, document)
		}
	}
	return documents, flaw
}

// keepPosition leaves a map where its alias is written: an object's generated name comes from its line.
func keepPosition(alias *yaml.Node) {
	if named := *alias.Alias; named.Kind == yaml.MappingNode {
		named.Line, named.Column = alias.Line, alias.Column
		alias.Alias = &named
	}
}

func syntaxHint(text []byte, message string) string {
	switch {
	case strings.HasPrefix(message, "unknown anchor"):
		return fmt.Sprintf(" (an anchor must come first, and in a file of more than %d MiB be in the same object)", maxWhole>>20)
	case bytes.Contains(text, []byte("\n\t")):
		return " (YAML is indented with spaces, not tabs)"
	case bytes.Contains(text, []byte("{{")):
		return " (if this is a chart's template, render it with `helm template` first)"
	}
	return ""
}

// FromNode finds the objects in a YAML value: an object, a List or a sequence.
func FromNode(name string, node *yaml.Node) ([]*Item, error) {
	value, err := Value(name, node)
	if err != nil {
		return nil, err
	}
	return collect(nil, name, value, node)
}

func headerOf(obj kube.Object) header {
	head := header{apiVersion: obj.Text("apiVersion"), kind: obj.Text("kind"), named: obj.Name() != ""}
	_, head.hasItems = obj["items"]
	_, head.hasRules = obj["rules"]
	return head
}

// collect uses node, where value came from, for line numbers only.
func collect(items []*Item, name string, value any, node *yaml.Node) ([]*Item, error) {
	switch value := value.(type) {
	case nil:
		return items, nil
	case []any:
		for i, element := range value {
			var err error
			if items, err = collect(items, name, element, node.Content[i]); err != nil {
				return nil, err
			}
		}
		return items, nil
	case map[string]any:
		obj := kube.Object(value)
		head := headerOf(obj)
		if head.isList() {
			members, err := collect(nil, name, obj["items"], yamldoc.Child(node, "items"))
			head.adopt(members)
			return append(items, members...), err
		}
		item := NewItem(obj, name, node.Line)
		if err := head.refusal(); err != nil {
			return nil, item.errorf("%w", err)
		}
		return append(items, item), nil
	}
	return nil, fmt.Errorf("%s:%d: expected a Kubernetes object, found the text %.40q; kubectl prints objects with -o yaml or -o json",
		name, node.Line, fmt.Sprint(value))
}
