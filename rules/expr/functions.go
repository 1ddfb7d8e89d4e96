package expr

import (
	"slices"
	"time"

	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// ownOperation is nil unless this package adds the function, or changes the library's.
func ownOperation(function string, library operation) operation {
	if f, is := objectFunctions[function]; is {
		return f.operation(function)
	}
	switch function {
	case relatedCall:
		return func(ev *Eval, args operands) ref.Val { return ev.related(string(args[0].(types.String))) }
	case optionalCall:
		return nullAsAbsent
	case "age":
		return age
	case "condition":
		return condition
	case "expiry":
		return expiry
	case "hash":
		return hash
	case "sha256":
		return sha256Of
	case randomCall:
		return random
	case "ready":
		return ready
	case "merge":
		return merge
	case "toYaml":
		return toYAML
	case "reveal":
		return metered
	case "toJson":
		return toJSON
	case "fromJson":
		return fromJSON
	case "fromYaml":
		return fromYAML
	case overloads.TypeConvertDuration:
		return parsing(library, func(text string) (ref.Val, error) {
			d, err := ParseDuration(text)
			return types.Duration{Duration: d}, err
		})
	case overloads.TypeConvertTimestamp:
		return parsing(library, func(text string) (ref.Val, error) {
			t, err := parseTimestamp(text)
			return types.Timestamp{Time: t}, err
		})
	case operators.Equals:
		return func(ev *Eval, args operands) ref.Val { return equal(ev, args[0], args[1]) }
	case operators.NotEquals:
		return func(ev *Eval, args operands) ref.Val { return not(equal(ev, args[0], args[1])) }
	case operators.In:
		return in
	}
	return listComparison(function, library)
}

func parsing(library operation, parse func(string) (ref.Val, error)) operation {
	return func(ev *Eval, args operands) ref.Val {
		text, ok := args[0].(types.String)
		if !ok {
			return library(ev, args)
		}
		ev.meter.spendOn(text)
		value, err := parse(string(text))
		if err != nil {
			return types.WrapErr(err)
		}
		return value
	}
}

// nullAsAbsent makes orValue's default apply to a field that is null, which Kubernetes treats as unset.
func nullAsAbsent(_ *Eval, args operands) ref.Val {
	if optional, ok := args[0].(*types.Optional); ok && optional.HasValue() && optional.GetValue() == types.NullValue {
		return types.OptionalNone
	}
	return args[0]
}

func age(ev *Eval, args operands) ref.Val {
	var since time.Time
	switch arg := args[0].(type) {
	case types.Timestamp:
		since = arg.Time
	case types.String:
		var err error
		if since, err = parseTimestamp(string(arg)); err != nil {
			return types.WrapErr(err)
		}
	default:
		return wrongTypes("age", args)
	}
	// Sub saturates, which would make every comparison with the result a guess.
	d := ev.in.Now.Sub(since)
	if !since.Add(d).Equal(ev.in.Now) {
		return types.NewErr("age(): the time is more than 292 years from now")
	}
	return types.Duration{Duration: d}
}

func condition(ev *Eval, args operands) ref.Val {
	object, isMap := asObject(ev, args[0])
	wanted, isString := args[1].(types.String)
	if !isMap || !isString {
		return wrongTypes("condition", args)
	}
	status, isMap := object["status"].(map[string]any)
	conditions, isList := status["conditions"].([]any)
	if !isMap && object["status"] != nil || !isList && status["conditions"] != nil {
		return types.NewErr("condition(): status.conditions is not a list")
	}
	ev.meter.spend(len(conditions))
	for _, entry := range conditions {
		if entry, ok := entry.(map[string]any); ok && entry["type"] == string(wanted) {
			return types.DefaultTypeAdapter.NativeToValue(entry)
		}
	}
	return types.DefaultTypeAdapter.NativeToValue(map[string]any{"type": string(wanted), "status": "Unknown", "reason": "", "message": ""})
}

// asObject unwraps an input, or converts a map that the expression built.
func asObject(ev *Eval, value ref.Val) (map[string]any, bool) {
	if _, ok := value.(traits.Mapper); !ok {
		return nil, false
	}
	if object, ok := value.Value().(map[string]any); ok {
		return object, true
	}
	ev.meter.weigh(value, maxWeight)
	plain, err := toPlain(value, asJSON)
	object, ok := plain.(map[string]any)
	return object, ok && err == nil
}

func listRange(_ *Eval, args operands) ref.Val {
	if _, ok := args[0].(traits.Mapper); ok {
		return types.NewErr("the loop selects fields of its variable, but runs over the keys of a map: use two variables, (key, value)")
	}
	return args[0]
}

// sortedRange fixes the order of a loop over a map, or a patch built by one would differ at each evaluation.
func sortedRange(ev *Eval, args operands) ref.Val {
	mapper, ok := args[0].(traits.Mapper)
	if !ok {
		return args[0]
	}
	keys := sortedKeys(mapper)
	ev.meter.spend(len(keys))
	return sortedMap{mapper, keys}
}

func sortedKeys(mapper traits.Mapper) []ref.Val {
	var keys []ref.Val
	for it := mapper.Iterator(); it.HasNext() == types.True; {
		keys = append(keys, it.Next())
	}
	slices.SortFunc(keys, func(a, b ref.Val) int {
		if a.Type() != b.Type() {
			a, b = types.String(a.Type().TypeName()), types.String(b.Type().TypeName())
		}
		var order types.Int
		if comparer, ok := a.(traits.Comparer); ok {
			order, _ = comparer.Compare(b).(types.Int)
		}
		return int(order)
	})
	return keys
}

type sortedMap struct {
	traits.Mapper
	keys []ref.Val
}

func (m sortedMap) Iterator() traits.Iterator {
	return types.NewRefValList(types.DefaultTypeAdapter, m.keys).Iterator()
}

func (m sortedMap) Fold(folder traits.Folder) {
	for _, key := range m.keys {
		if !folder.FoldEntry(key, m.Get(key)) {
			return
		}
	}
}
