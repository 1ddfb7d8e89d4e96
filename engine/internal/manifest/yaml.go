package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/engine/internal/kube"
)

func parseYAML(source *file) ([]*Item, error) {
	documents, err := Documents(source.name, source.text)
	if err != nil {
		return nil, err
	}
	if len(documents) == 0 {
		return nil, fmt.Errorf("%s: %w", source.name, errEmpty)
	}
	var items []*Item
	for _, document := range documents {
		found, err := FromNode(source.name, document)
		if err != nil {
			return nil, err
		}
		items = append(items, found...)
	}
	return items, checkTypes(items)
}

var yamlErrorLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// Documents parses UTF-8 YAML and returns the documents that are not empty.
func Documents(name string, text []byte) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			message := err.Error()
			if found := yamlErrorLine.FindStringSubmatch(message); found != nil {
				name, message = strings.TrimSuffix(name+":"+found[1], ":"), message[len(found[0]):]
			}
			return nil, fmt.Errorf("%s: not valid YAML: %s%s", name, message, syntaxHint(text))
		}
		if root := document.Content[0]; root.ShortTag() != "!!null" {
			documents = append(documents, root)
		}
	}
}

func syntaxHint(text []byte) string {
	switch {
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

// collect uses node, where value came from, for line numbers only.
func collect(items []*Item, name string, value any, node *yaml.Node) ([]*Item, error) {
	switch value := value.(type) {
	case nil:
		return items, nil
	case []any:
		for i, element := range value {
			at := node
			if node.Kind == yaml.SequenceNode {
				at = node.Content[i]
			}
			var err error
			if items, err = collect(items, name, element, at); err != nil {
				return nil, err
			}
		}
		return items, nil
	case map[string]any:
		obj := kube.Object(value)
		head := header{apiVersion: obj.Text("apiVersion"), kind: obj.Text("kind"), named: obj.Name() != ""}
		_, head.hasItems = obj["items"]
		_, head.hasRules = obj["rules"]
		if head.isList() {
			members, err := collect(nil, name, obj["items"], childOrSelf(node, "items"))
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

func childOrSelf(node *yaml.Node, key string) *yaml.Node {
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if node.Content[i].Value == key {
			return node.Content[i+1]
		}
	}
	return node
}
