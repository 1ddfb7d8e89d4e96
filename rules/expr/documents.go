package expr

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	yamlv3 "go.yaml.in/yaml/v3"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/kubetend/tend/rules/yamldoc"
)

// A parser cannot be interrupted, so its input is bounded.
const (
	maxJSONBytes = 1 << 20
	maxYAMLBytes = 256 << 10
)

func toJSON(ev *Eval, args operands) ref.Val {
	ev.meter.weigh(args[0], maxStringBytes)
	plain, err := toPlain(args[0], asJSON)
	var text strings.Builder
	if err == nil {
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		err = encoder.Encode(plain)
	}
	if err != nil {
		return types.NewErr("the operand of toJson() %v", err)
	}
	result := types.String(strings.TrimSuffix(text.String(), "\n"))
	ev.meter.account(result)
	return result
}

// decoding is an operation that parses a string or bytes, once asJSON has made JSON of them.
func decoding(function string, limit int, asJSON func([]byte) ([]byte, error)) operation {
	return func(ev *Eval, args operands) ref.Val {
		var text []byte
		switch arg := args[0].(type) {
		case types.String:
			text = []byte(arg)
		case types.Bytes:
			text = arg
		default:
			return wrongTypes(function, args)
		}
		if len(text) > limit {
			return types.NewErr("%s(): the text is longer than the limit of %d KiB", function, limit>>10)
		}
		ev.meter.spend(len(text))
		var plain any
		text, err := asJSON(text)
		if err == nil {
			err = kjson.Unmarshal(text, &plain)
		}
		if err != nil {
			return types.NewErr("%s(): %v", function, err)
		}
		value := types.DefaultTypeAdapter.NativeToValue(plain)
		if !ev.meter.allocate(value) {
			ev.meter.abort(tooLargeError{})
		}
		return value
	}
}

var (
	fromJSON = decoding("fromJson", maxJSONBytes, func(text []byte) ([]byte, error) { return text, nil })
	fromYAML = decoding("fromYaml", maxYAMLBytes, yamlAsJSON)
)

// yamlAsJSON reads YAML as kubectl does, but refuses what that would drop or blow up.
func yamlAsJSON(text []byte) ([]byte, error) {
	roots, err := yamldoc.Parse(bytes.NewReader(text))
	switch {
	case err != nil:
		return nil, err
	case len(roots) > 1:
		return nil, errors.New("the text has more than one document")
	case len(roots) == 1 && expandedSize(roots[0], maxJSONBytes) > maxJSONBytes:
		return nil, fmt.Errorf("its aliases stand for more than %d KiB", maxJSONBytes>>10)
	}
	return yaml.YAMLToJSONStrict(text)
}

// expandedSize counts an alias as what it stands for, and stops past limit. That also ends a cycle.
func expandedSize(n *yamlv3.Node, limit int) int {
	size := 1 + len(n.Value)
	if n.Alias != nil {
		size += nodeWeight
		if size <= limit {
			size += expandedSize(n.Alias, limit-size)
		}
	}
	for i := 0; i < len(n.Content) && size <= limit; i++ {
		size += expandedSize(n.Content[i], limit-size)
	}
	return size
}
