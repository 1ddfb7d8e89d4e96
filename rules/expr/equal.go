package expr

import (
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	apiservercel "k8s.io/apiserver/pkg/cel"
)

// equal is CEL's equality, but for two things. It watches the deadline; and
// where CEL would call two values different only because one of them was not
// unwrapped or converted, it gives an error.
func equal(ev *Eval, a, b ref.Val) ref.Val {
	ev.meter.spendOn(a)
	if needsConversion(a, b) || needsConversion(b, a) {
		return wrongTypes(operators.Equals, operands{a, b})
	}
	switch a := a.(type) {
	case types.String:
		return types.Bool(a == b)
	case *types.Optional:
		if b := b.(*types.Optional); a.HasValue() && b.HasValue() {
			return equal(ev, a.GetValue(), b.GetValue())
		}
	case traits.Lister:
		b, ok := b.(traits.Lister)
		if !ok || a.Size() != b.Size() {
			return types.False
		}
		return every(a.Size().(types.Int), func(i types.Int) ref.Val { return equal(ev, a.Get(i), b.Get(i)) })
	case traits.Mapper:
		b, ok := b.(traits.Mapper)
		if !ok || a.Size() != b.Size() {
			return types.False
		}
		keys := sortedKeys(a)
		return every(types.Int(len(keys)), func(i types.Int) ref.Val {
			other, found := b.Find(keys[i])
			if !found {
				return types.False
			}
			return equal(ev, a.Get(keys[i]), other)
		})
	}
	return types.Equal(a, b)
}

func needsConversion(a, b ref.Val) bool {
	switch a.(type) {
	case *types.Optional:
		_, both := b.(*types.Optional)
		return !both
	case types.String:
		switch b.(type) {
		case types.Timestamp, types.Duration, types.Bytes, apiservercel.IP, apiservercel.CIDR:
			return true
		}
		return b.Type().TypeName() == apiservercel.QuantityType.TypeName()
	}
	return false
}

// every returns the first result that is not true.
func every(n types.Int, test func(types.Int) ref.Val) ref.Val {
	for i := range n {
		if result := test(i); result != types.True {
			return result
		}
	}
	return types.True
}

func not(value ref.Val) ref.Val {
	if b, ok := value.(types.Bool); ok {
		return !b
	}
	return value
}

func contains(ev *Eval, list traits.Lister, value ref.Val) ref.Val {
	return not(every(list.Size().(types.Int), func(i types.Int) ref.Val { return not(equal(ev, value, list.Get(i))) }))
}

func containsAll(ev *Eval, list, values traits.Lister) ref.Val {
	return every(values.Size().(types.Int), func(i types.Int) ref.Val { return contains(ev, list, values.Get(i)) })
}

func in(ev *Eval, args operands) ref.Val {
	switch container := args[1].(type) {
	case traits.Lister:
		return contains(ev, container, args[0])
	case traits.Mapper:
		if _, optional := args[0].(*types.Optional); !optional {
			return container.Contains(args[0])
		}
	}
	return wrongTypes(operators.In, args)
}

// listComparison is nil unless the function compares the elements of lists. The
// libraries' versions take quadratic time that no deadline could interrupt.
func listComparison(function string, library operation) operation {
	sets := func(compare func(ev *Eval, a, b traits.Lister) ref.Val) operation {
		return func(ev *Eval, args operands) ref.Val {
			a, aIsList := args[0].(traits.Lister)
			b, bIsList := args[1].(traits.Lister)
			if !aIsList || !bIsList {
				return wrongTypes(function, args)
			}
			return compare(ev, a, b)
		}
	}
	switch function {
	case "sets.contains":
		return sets(containsAll)
	case "sets.equivalent":
		return sets(func(ev *Eval, a, b traits.Lister) ref.Val {
			if result := containsAll(ev, a, b); result != types.True {
				return result
			}
			return containsAll(ev, b, a)
		})
	case "sets.intersects":
		return sets(func(ev *Eval, a, b traits.Lister) ref.Val {
			return not(every(a.Size().(types.Int), func(i types.Int) ref.Val { return not(contains(ev, b, a.Get(i))) }))
		})
	case "distinct":
		return distinct
	case "indexOf", "lastIndexOf", "includes":
		search := bounded(function, library)
		return func(ev *Eval, args operands) ref.Val {
			list, ok := args[0].(traits.Lister)
			if !ok {
				list = types.NewRefValList(types.DefaultTypeAdapter, []ref.Val{args[0]})
			}
			if found := contains(ev, list, args[1]); types.IsError(found) {
				return found
			}
			return search(ev, args)
		}
	}
	return nil
}

func distinct(ev *Eval, args operands) ref.Val {
	list, ok := args[0].(traits.Lister)
	if !ok {
		return wrongTypes("distinct", args)
	}
	var unique []ref.Val
	for i := range list.Size().(types.Int) {
		value := list.Get(i)
		isNew := every(types.Int(len(unique)), func(j types.Int) ref.Val { return not(equal(ev, value, unique[j])) })
		if types.IsError(isNew) {
			return isNew
		}
		if isNew == types.True {
			unique = append(unique, value)
		}
	}
	return types.NewRefValList(types.DefaultTypeAdapter, unique)
}
