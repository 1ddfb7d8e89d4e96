package manifest

import (
	"fmt"
	"math"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/yamldoc"
)

// Value converts a part of one of Documents to plain JSON as kubectl would, except that
// dates, and whatever Kubernetes only allows to be a string, stay as they are written.
func Value(name string, node *yaml.Node) (any, error) {
	return converter{name}.value(node, place{})
}

// place is where in an object a value is: under key, which is under parent. Lists do not count.
type place struct{ grandparent, parent, key string }

func (p place) wantsText() bool {
	switch p.parent {
	case "labels", "annotations", "matchLabels", "nodeSelector":
		return true
	case "data", "stringData":
		return p.grandparent == "" || p.grandparent == "items"
	case "metadata", "ownerReferences":
		return p.key == "name" || p.key == "namespace" || p.key == "uid" || p.key == "resourceVersion"
	case "conditions":
		return p.key == "status" || p.key == "reason" || p.key == "message"
	}
	return false
}

type converter struct{ name string }

func (c converter) errorf(node *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", c.name, node.Line, fmt.Sprintf(format, args...))
}

func (c converter) value(node *yaml.Node, at place) (any, error) {
	switch node.Kind {
	case yaml.MappingNode:
		return c.mapping(node, at)
	case yaml.SequenceNode:
		elements := make([]any, len(node.Content))
		for i, element := range node.Content {
			var err error
			if elements[i], err = c.value(element, at); err != nil {
				return nil, err
			}
		}
		return elements, nil
	}
	return c.scalar(node, at)
}

func (c converter) mapping(node *yaml.Node, at place) (any, error) {
	entries := make(map[string]any, len(node.Content)/2)
	for key, child := range yamldoc.Entries(node) {
		if key.Kind != yaml.ScalarNode {
			return nil, c.errorf(key, "a key must be text; if this is a chart's template, render it with `helm template` first")
		}
		value, err := c.value(child, place{grandparent: at.parent, parent: at.key, key: key.Value})
		if err != nil {
			return nil, err
		}
		// Charts often repeat a label, which is harmless while the values agree.
		if earlier, twice := entries[key.Value]; twice && !reflect.DeepEqual(earlier, value) {
			if at == (place{}) {
				return nil, c.errorf(key, "the key %q is given twice; is a --- missing between two objects?", key.Value)
			}
			return nil, c.errorf(key, "the key %q is given twice, with different values", key.Value)
		}
		entries[key.Value] = value
	}
	return entries, nil
}

func (c converter) scalar(node *yaml.Node, at place) (any, error) {
	tag := node.ShortTag()
	switch {
	case tag == "!!null":
		return nil, nil
	case !strings.HasPrefix(tag, "!!"):
		return nil, c.errorf(node, "YAML takes %s for a tag: quote it", tag)
	case at.parent == "conditions" && at.key == "status" && tag == "!!bool":
		return strings.ToUpper(node.Value[:1]) + strings.ToLower(node.Value[1:]), nil
	case at.wantsText():
		return node.Value, nil
	case tag == "!!str" && node.Style == 0:
		if truth, isBool := oldBooleans[node.Value]; isBool {
			return truth, nil
		}
		return node.Value, nil
	case tag != "!!bool" && tag != "!!int" && tag != "!!float":
		return node.Value, nil
	}
	var value any
	if err := node.Decode(&value); err != nil {
		return nil, c.errorf(node, "%v", err)
	}
	switch number := value.(type) {
	case int:
		return int64(number), nil
	case uint64:
		return float64(number), nil
	case float64:
		if math.IsNaN(number) || math.IsInf(number, 0) {
			return nil, c.errorf(node, "%s is not a number that JSON can hold: quote it", node.Value)
		}
		if number == math.Trunc(number) && math.Abs(number) < 1<<53 {
			return int64(number), nil
		}
	}
	return value, nil
}

// oldBooleans are the YAML 1.1 spellings that kubectl reads as booleans.
var oldBooleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}
