package expr

import (
	"slices"
	"strconv"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

const (
	maxKeys = 4096
	// itemSteps bounds the work on one item, which a cache does while it keeps its readers out.
	itemSteps = 8192
)

// class is the type that the values of one comparison have. Between two classes, a comparison may be an error.
type class uint8

const (
	stringClass class = iota
	intClass
	optionalClass
	// noClass is for values that have no key, so that their comparison rules out no item.
	noClass
)

// ItemKeys gives the keys under which to index items. Equal values give equal keys.
type ItemKeys struct{ whole, leading keying }

// keying gives the keys of one item side. The zero value knows none.
type keying struct {
	item    *Expr
	classes [maxComparisons]class
}

// Probe says which items a Join's condition may be true or fail for: those that
// have one of the Values among their Keys, and those whose keys are unknown.
type Probe struct {
	Keys   ItemKeys
	Values []string
}

// Probe evaluates the part of a Join that needs no item. It returns nil if that rules out none.
func (ev *Eval) Probe(j *Join) *Probe {
	if j == nil {
		return nil
	}
	whole, values := ev.probe(j.whole)
	leading, more := ev.probe(j.leading)
	if whole.item == nil && leading.item == nil {
		return nil
	}
	return &Probe{ItemKeys{whole, leading}, slices.Concat(values, more)}
}

func (ev *Eval) probe(split *sides) (keying, []string) {
	if split == nil {
		return keying{}, nil
	}
	tree, err := ev.decide(split.rest, nil)
	if err != nil {
		return keying{}, nil
	}
	k := keying{item: split.item}
	k.classify(tree, &[maxComparisons]bool{})
	if values, known := k.ofTree(tree); known {
		return k, values
	}
	return keying{}, nil
}

// Of returns the keys of an item, unless they are unknown.
func (k ItemKeys) Of(item map[string]any) (keys []string, known bool) {
	if keys, known = k.whole.of(item); known {
		return keys, true
	}
	return k.leading.of(item)
}

func (k keying) of(item map[string]any) (keys []string, known bool) {
	if k.item == nil {
		return nil, false
	}
	ev := NewEval(Inputs{})
	ev.item, ev.meter.stepsLeft = item, itemSteps
	tree, err := ev.run(k.item)
	if err != nil {
		return nil, false
	}
	return k.ofTree(tree)
}

// openTree takes a tree apart. It fails on a membership in what is neither a list nor a map.
func openTree(tree ref.Val) (form types.String, number int, members []ref.Val, ok bool) {
	node := tree.(traits.Lister)
	form, number = node.Get(types.Int(0)).(types.String), int(node.Get(types.Int(1)).(types.Int))
	content := node.Get(types.Int(2))
	if form == "is" {
		return form, number, []ref.Val{content}, true
	}
	container, ok := content.(traits.Iterable)
	if !ok {
		return form, number, nil, false
	}
	for each := container.Iterator(); each.HasNext() == types.True; {
		members = append(members, each.Next())
	}
	return form, number, members, true
}

// classify gives each comparison the class that all its values in tree have.
func (k *keying) classify(tree ref.Val, seen *[maxComparisons]bool) {
	form, number, members, _ := openTree(tree)
	for _, member := range members {
		if form == "all" || form == "any" {
			k.classify(member, seen)
			continue
		}
		_, of := keyOf(member)
		if seen[number] && k.classes[number] != of || of == optionalClass && form == "in" {
			of = noClass
		}
		k.classes[number], seen[number] = of, true
	}
}

func keyOf(value ref.Val) (string, class) {
	switch value := value.(type) {
	case types.String:
		return string(value), stringClass
	case types.Int:
		return strconv.FormatInt(int64(value), 10), intClass
	case *types.Optional:
		if !value.HasValue() {
			return "", optionalClass
		}
		if text, ok := value.GetValue().(types.String); ok {
			return "=" + string(text), optionalClass
		}
	}
	return "", noClass
}

func (k keying) ofTree(tree ref.Val) (keys []string, known bool) {
	form, number, members, ok := openTree(tree)
	switch {
	case !ok:
		return nil, false
	case form == "is" || form == "in":
		return comparedKeys(members, k.classes[number])
	case form == "all":
		keys = []string{strconv.Itoa(number)}
	}
	for _, member := range members {
		more, known := k.ofTree(member)
		switch {
		case !known || len(keys)+len(more) > maxKeys || form == "all" && len(keys)*len(more) > maxKeys:
			return nil, false
		case form == "all":
			keys = combinations(keys, more)
		default:
			keys = append(keys, more...)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys), true
}

func comparedKeys(values []ref.Val, want class) (keys []string, known bool) {
	if want == noClass {
		return []string{""}, true
	}
	for _, value := range values {
		if key, of := keyOf(value); of == want {
			keys = append(keys, key)
		} else if value != types.NullValue || want == optionalClass {
			return nil, false
		}
	}
	return keys, true
}

func combinations(first, second []string) []string {
	combined := make([]string, 0, len(first)*len(second))
	for _, a := range first {
		for _, b := range second {
			combined = append(combined, a+"\x00"+b)
		}
	}
	return combined
}
