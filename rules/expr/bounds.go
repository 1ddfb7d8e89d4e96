package expr

import (
	"regexp"
	"strings"

	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// A call into a library cannot be interrupted, so what goes in and comes out is bounded instead.
const (
	maxStringBytes = 4 << 20
	maxListLength  = 1_000_000
	// maxWeight bounds a value that is walked whole, and all that one evaluation builds.
	maxWeight = 64 << 20
	// nodeWeight is what a value weighs besides its bytes.
	nodeWeight = 16
	// Values up to smallWeight are not added up: the deadline bounds how many there can be.
	smallWeight = 128
	// maxSearch bounds the length of a text times that of what is sought in it.
	maxSearch = 1 << 28
)

type tooLargeError struct{}

func (tooLargeError) Error() string { return "the expression builds a value that is too large" }
func (tooLargeError) Unwrap() error { return ErrDeadline }

// hugeExponent matches quantities whose arithmetic would take minutes.
var hugeExponent = regexp.MustCompile(`[eE][-+]?0*[1-9]\d{3}`)

func bounded(function string, library operation) operation {
	switch function {
	case overloads.TypeConvertDyn, overloads.TypeConvertType, "optional.of", "optional.ofNonZeroValue",
		"value", "hasValue", "first", "last", "cel.@mapInsert":
		return library
	case overloads.Size, operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals:
		return func(ev *Eval, args operands) ref.Val {
			ev.meter.spendOn(args[0])
			return library(ev, args)
		}
	}
	return func(ev *Eval, args operands) ref.Val {
		if function == "quantity" || function == "isQuantity" {
			if text, _ := args[0].(types.String); len(text) > 1000 || hugeExponent.MatchString(string(text)) {
				return types.NewErr("the quantity is out of range")
			}
		}
		// cel.bind hands out an empty list as a mutable one, which + would change for every later use.
		if list, ok := args[0].(traits.MutableLister); ok {
			args[0] = list.ToImmutableList()
		}
		ev.meter.admit(function, args)
		result := library(ev, args)
		ev.meter.account(result)
		return result
	}
}

// admit ends the evaluation if a call would take too much time or memory.
func (m *meter) admit(function string, args operands) {
	fits := true
	switch function {
	case operators.Add, "slice", "reverse", sortByCall:
		m.spendOn(args[0])
	case "flatten":
		fits = countNested(args[0], maxListLength) <= maxListLength
	case "lists.range":
		n, _ := args[0].(types.Int)
		fits = n <= maxListLength
	case "replace":
		text, _ := args[0].(types.String)
		old, _ := args[1].(types.String)
		m.spendOn(text)
		fits = strings.Count(string(text), string(old))*(byteLength(args[2])-len(old)) <= maxStringBytes
	case "join":
		m.weigh(args[0], maxWeight)
		fits = listLength(args[0])*byteLength(args[1]) <= maxStringBytes
	case "format":
		m.weigh(args[1], maxStringBytes)
	default:
		for _, arg := range args {
			if arg != nil {
				m.weigh(arg, maxWeight)
			}
		}
		switch function {
		case "indexOf", "lastIndexOf", overloads.Matches, "find", "findAll":
			fits = byteLength(args[0])*byteLength(args[1]) <= maxSearch
		}
	}
	if !fits {
		m.abort(tooLargeError{})
	}
}

// account adds a result to what the evaluation has built.
func (m *meter) account(result ref.Val) {
	bytes, length := byteLength(result), listLength(result)
	if weight := bytes + length*nodeWeight; weight > smallWeight {
		m.add(weight)
		m.spend(weight / bytesPerStep)
	}
	if bytes > maxStringBytes || length > maxListLength || !m.fits() {
		m.abort(tooLargeError{})
	}
}

// allocate counts a value as built, and reports whether all that is built still fits.
func (m *meter) allocate(value ref.Val) bool {
	m.add(weightOf(value, maxWeight))
	return m.fits()
}

func (m *meter) add(weight int) {
	m.allocated += weight
	if m.room != nil {
		*m.room -= weight
	}
}

func (m *meter) fits() bool {
	return m.allocated <= maxWeight && (m.room == nil || *m.room >= 0)
}

func listLength(value ref.Val) int {
	if list, ok := value.(traits.Lister); ok {
		return int(list.Size().(types.Int))
	}
	return 0
}

// countNested counts the elements of lists within lists, and stops past limit.
func countNested(value ref.Val, limit int) (count int) {
	for i, n := 0, listLength(value); i < n && count <= limit; i++ {
		count += 1 + countNested(value.(traits.Lister).Get(types.Int(i)), limit-count)
	}
	return count
}

// weigh accounts for one walk over a value, and ends the evaluation if it weighs more than limit.
func (m *meter) weigh(value ref.Val, limit int) {
	weight := weightOf(value, limit)
	if weight > limit {
		m.abort(tooLargeError{})
	}
	m.spend(1 + weight/bytesPerStep)
}

// weightOf stops counting past limit: a few lists that share their elements can stand for billions.
func weightOf(value ref.Val, limit int) int {
	weight := nodeWeight + byteLength(value)
	switch value := value.(type) {
	case *types.Optional:
		if value.HasValue() {
			weight += weightOf(value.GetValue(), limit-weight)
		}
	case traits.Lister:
		for i, n := 0, listLength(value); i < n && weight <= limit; i++ {
			weight += weightOf(value.Get(types.Int(i)), limit-weight)
		}
	case traits.Mapper:
		for it := value.Iterator(); weight <= limit && it.HasNext() == types.True; {
			key := it.Next()
			weight += nodeWeight + byteLength(key) + weightOf(value.Get(key), limit-weight)
		}
	}
	return weight
}
