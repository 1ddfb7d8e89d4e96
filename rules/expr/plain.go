package expr

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	apiservercel "k8s.io/apiserver/pkg/cel"
)

// form says how values that JSON lacks leave CEL.
type form int

const (
	// asJSON writes times as text and refuses an empty optional, since null in a patch removes a field.
	asJSON form = iota
	// keepTimes leaves times as Go values and makes an empty optional nil.
	keepTimes
)

func (e *Expr) plain(value ref.Val, f form) (any, error) {
	if weightOf(value, maxWeight) > maxWeight {
		return nil, e.errorf("%w", tooLargeError{})
	}
	plain, err := toPlain(value, f)
	if err != nil {
		return nil, e.errorf("%w", err)
	}
	return plain, nil
}

// unwrapOptional is nil for an empty optional.
func unwrapOptional(value ref.Val) ref.Val {
	optional, ok := value.(*types.Optional)
	switch {
	case !ok:
		return value
	case optional.HasValue():
		return unwrapOptional(optional.GetValue())
	}
	return nil
}

// toPlain copies a value into Go's JSON types. Its errors quote no value.
func toPlain(value ref.Val, f form) (any, error) {
	switch value := unwrapOptional(value).(type) {
	case nil:
		if f == asJSON {
			return nil, errors.New("gives an empty optional: add .orValue(DEFAULT)")
		}
		return nil, nil
	case types.Null:
		return nil, nil
	case omitted:
		return nil, errOmitted
	case types.Bool, types.Int, types.String:
		return value.Value(), nil
	case types.Uint:
		if value > math.MaxInt64 {
			return nil, errors.New("gives a number that is out of range")
		}
		return int64(value), nil
	case types.Double:
		return plainNumber(float64(value))
	case types.Bytes:
		return base64.StdEncoding.EncodeToString(value), nil
	case types.Timestamp:
		if f == asJSON {
			// Built-in types store whole seconds, so a fraction would never compare as written.
			return value.UTC().Format(time.RFC3339), nil
		}
		return value.UTC(), nil
	case types.Duration:
		if f == asJSON {
			return formatDuration(value.Duration, time.Hour), nil
		}
		return value.Duration, nil
	case apiservercel.Quantity:
		quantity := value.DeepCopy()
		return quantity.String(), nil
	case apiservercel.Semver:
		return value.String(), nil
	case apiservercel.URL:
		return value.String(), nil
	case apiservercel.IP:
		return value.String(), nil
	case apiservercel.CIDR:
		return value.String(), nil
	case traits.Lister:
		return plainList(value, f)
	case traits.Mapper:
		return plainMap(value, f)
	default:
		return nil, fmt.Errorf("gives %s, which JSON cannot hold", typeName(value))
	}
}

// plainNumber makes a whole number an int64, as it would be once stored and read back.
func plainNumber(number float64) (any, error) {
	switch {
	case math.IsNaN(number) || math.IsInf(number, 0):
		return nil, errors.New("gives a number that is not finite")
	case number == math.Trunc(number) && math.Abs(number) < math.MaxInt64:
		return int64(number), nil
	}
	return number, nil
}

func plainList(list traits.Lister, f form) (any, error) {
	plain := make([]any, 0, listLength(list))
	for i := range cap(plain) {
		if element, err := toPlain(list.Get(types.Int(i)), f); err == nil {
			plain = append(plain, element)
		} else if !errors.Is(err, errOmitted) {
			return nil, err
		}
	}
	return plain, nil
}

func plainMap(mapper traits.Mapper, f form) (any, error) {
	plain := map[string]any{}
	for _, key := range sortedKeys(mapper) {
		name, ok := key.(types.String)
		if !ok {
			return nil, fmt.Errorf("gives a map with a key of type %s, not string", typeName(key))
		}
		if value, err := toPlain(mapper.Get(key), f); err == nil {
			plain[string(name)] = value
		} else if !errors.Is(err, errOmitted) {
			return nil, err
		}
	}
	return plain, nil
}

func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "..."
}
