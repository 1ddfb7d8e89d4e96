package expr

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"reflect"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"sigs.k8s.io/yaml"
)

// errOmitted is what omit() becomes in plain JSON. The map or list that holds it leaves it out.
var errOmitted = errors.New("gives omit(), which can only be the whole value of a field or of an element")

// omitted is the result of omit().
type omitted struct{}

var omittedType = types.NewOpaqueType("omit")

func (omitted) ConvertToNative(reflect.Type) (any, error) { return nil, errOmitted }
func (omitted) ConvertToType(ref.Type) ref.Val            { return types.WrapErr(errOmitted) }
func (o omitted) Equal(other ref.Val) ref.Val             { return types.Bool(other.Type() == o.Type()) }
func (omitted) Type() ref.Type                            { return omittedType }
func (o omitted) Value() any                              { return o }

// leftOut reports whether an error of the template says only that it is ${omit()}.
func (t *Template) leftOut(err error) bool { return len(t.parts) == 1 && errors.Is(err, errOmitted) }

func merge(ev *Eval, args operands) ref.Val {
	a, isMap := args[0].(traits.Mapper)
	b, bothMaps := args[1].(traits.Mapper)
	if !isMap || !bothMaps {
		return wrongTypes("merge", args)
	}
	ev.meter.weigh(a, maxWeight)
	ev.meter.weigh(b, maxWeight)
	result := merged(a, b)
	if !ev.meter.allocate(result) {
		ev.meter.abort(tooLargeError{})
	}
	return result
}

func merged(a, b traits.Mapper) ref.Val {
	entries := map[ref.Val]ref.Val{}
	for _, key := range sortedKeys(a) {
		entries[key] = a.Get(key)
	}
	for _, key := range sortedKeys(b) {
		value := b.Get(key)
		under, isMap := entries[key].(traits.Mapper)
		if over, bothMaps := value.(traits.Mapper); isMap && bothMaps {
			value = merged(under, over)
		}
		entries[key] = value
	}
	return types.NewRefValMap(types.DefaultTypeAdapter, entries)
}

func toYAML(ev *Eval, args operands) ref.Val {
	// Deep indentation can multiply the size, and the encoder cannot be interrupted.
	ev.meter.weigh(args[0], maxJSONBytes)
	plain, err := toPlain(args[0], asJSON)
	var text []byte
	if err == nil {
		text, err = yaml.Marshal(plain)
	}
	if err != nil {
		return types.NewErr("the operand of toYaml() %v", err)
	}
	result := types.String(text)
	ev.meter.account(result)
	return result
}

func sha256Of(ev *Eval, args operands) ref.Val {
	data, isBytes := args[0].(types.Bytes)
	if text, isText := args[0].(types.String); isText {
		data = []byte(text)
	} else if !isBytes {
		return wrongTypes("sha256", args)
	}
	ev.meter.spendOn(args[0])
	sum := sha256.Sum256(data)
	return types.String(hex.EncodeToString(sum[:]))
}
