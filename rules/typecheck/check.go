package typecheck

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubetend/tend/rules/suggest"
)

const (
	// maxOptions bounds the work: a value that may come from more places may be anything.
	maxOptions = 1024
	maxDepth   = 32
)

// Source is a type that an input may have.
type Source struct {
	Name string
	// Schema is called only for a field that not every object has. It returns nil if there is none.
	Schema func() *Schema
}

// Checker tests uses against one choice of types for the inputs.
type Checker struct {
	inputs   map[string][]Source
	resolved map[*Value][]option
}

// NewChecker takes the types that each input may have. An input with none may be any object.
func NewChecker(inputs map[string][]Source) *Checker {
	return &Checker{inputs: inputs, resolved: map[*Value][]option{}}
}

// option is one of the things that a Value may be.
type option struct {
	typ Type
	// schema describes a part of an input, and source a whole one.
	schema *Schema
	source *Source
	// input is the name of the input that it comes from.
	input   string
	literal any
	// built is the list that the expression builds.
	built       *Value
	isCondition bool
}

func (o option) below(s *Schema) option {
	if s == nil || s.Type == 0 {
		return option{}
	}
	return option{typ: s.Type, schema: s, input: o.input}
}

func (o option) field(name string) (option, bool) {
	switch {
	case o.isCondition && slices.Contains([]string{"type", "status", "reason", "message", "lastTransitionTime"}, name):
		return option{typ: String, schema: text, input: o.input}, true
	case o.source != nil && anyObject().Fields[name] != nil:
		return o.below(anyObject().Fields[name]), true
	case o.typ != 0 && o.typ != Map:
		return option{}, false
	}
	schema := o.described()
	field, exists := schema.Field(name)
	// Raw JSON is published as an object with no fields.
	return o.below(field), exists || len(schema.Fields) == 0
}

func (o option) described() *Schema {
	if o.source != nil && o.source.Schema != nil {
		return o.source.Schema()
	}
	return o.schema
}

func (c *Checker) resolve(values ...*Value) (all []option) {
	for _, v := range values {
		options, known := c.resolved[v]
		if !known {
			options = distinct(c.compute(v))
			c.resolved[v] = options
		}
		all = append(all, options...)
	}
	return all
}

func distinct(options []option) []option {
	seen := map[option]bool{}
	options = slices.DeleteFunc(options, func(o option) bool {
		repeated := seen[o]
		seen[o] = true
		return repeated
	})
	if len(options) > maxOptions {
		return []option{{}}
	}
	return options
}

func (c *Checker) compute(v *Value) (options []option) {
	if v == nil {
		return []option{{}}
	}
	switch v.op {
	case fixedOp:
		return []option{{typ: v.typ, literal: v.literal}}
	case listOp:
		return []option{{typ: List, built: v}}
	case inputOp:
		sources := c.inputs[v.name]
		if len(sources) == 0 {
			sources = []Source{{}}
		}
		for i := range sources {
			options = append(options, option{typ: Map, source: &sources[i], input: v.name})
		}
		return options
	}
	for _, o := range c.resolve(v.of...) {
		switch v.op {
		case fieldOp:
			if field, exists := o.field(v.name); exists {
				options = append(options, field)
			}
		case elementOp, memberOp:
			options = append(options, c.inside(o, v.op == memberOp)...)
		case conditionOp:
			options = append(options, option{typ: Map, schema: o.schema, input: o.input, isCondition: true})
		case sumOp:
			o.literal = nil
			options = append(options, o)
		default:
			options = append(options, o)
		}
	}
	if v.op == conditionOp && len(options) == 0 {
		return []option{{typ: Map, isCondition: true}}
	}
	return options
}

// inside is the elements of a list, and the keys or values of a map.
func (c *Checker) inside(o option, keys bool) []option {
	switch {
	case o.built != nil:
		return c.resolve(o.built.of...)
	case o.typ == Map && keys && o.input != "":
		return []option{o.below(text)}
	case o.schema != nil && len(o.schema.Fields) == 0:
		return []option{o.below(o.schema.Elements)}
	}
	return []option{{}}
}

// Mismatch says why a comparison can never find its sides equal, or is "".
func (c *Checker) Mismatch(u *Use) string {
	if u.Field != nil {
		return ""
	}
	return c.mismatch([]*Value{u.Left}, []*Value{u.Right}, 0)
}

// mismatch passes over two literals that differ. So the default in x.orValue(false) != true does not excuse a string x.
func (c *Checker) mismatch(left, right []*Value, depth int) (message string) {
	as, bs := c.resolve(left...), c.resolve(right...)
	if len(as)*len(bs) > 16*maxOptions || depth > 2 {
		return ""
	}
	for _, a := range as {
		for _, b := range bs {
			var found string
			switch {
			case a.literal != nil && b.literal != nil && a.literal != b.literal,
				a.built != nil && b.built != nil && (len(a.built.of) == 0) != (len(b.built.of) == 0):
				continue
			case a.typ == 0 || b.typ == 0:
			case a.typ&b.typ == 0 && a.schema != nil:
				found = describe(left[0], a, b)
			case a.typ&b.typ == 0 && b.schema != nil:
				found = describe(right[0], b, a)
			case a.typ == List && b.typ == List && (a.built != nil || b.built != nil) && len(as)*len(bs) <= 16:
				found = c.mismatch(elementsOf(left, a), elementsOf(right, b), depth+1)
			case a.typ&b.typ == 0:
				continue
			}
			if found == "" {
				return ""
			}
			message = cmp.Or(message, found)
		}
	}
	return message
}

func elementsOf(lists []*Value, o option) []*Value {
	if o.built != nil {
		return o.built.of
	}
	return []*Value{Either(lists...).Element()}
}

func describe(v *Value, field, other option) string {
	name, advice := cmp.Or(v.Path(), "the value"), ""
	if v.isInside() {
		name = "each entry of " + name
	}
	truth, isBool := other.literal.(bool)
	switch {
	case field.typ == String && isBool && strings.HasSuffix(name, ".conditions.status"):
		advice = map[bool]string{true: ": write 'True'", false: ": write 'False'"}[truth]
	case field.typ == String && other.literal != nil:
		advice = fmt.Sprintf(": write '%v'", other.literal)
	case field.typ&String != 0 && other.typ == Opaque:
		return name + " is " + field.typ.String() + ": convert it first, as with timestamp(), duration() or quantity()"
	case field.typ&(Number|Bool) != 0 && other.typ == String && other.literal != nil:
		advice = ": leave out the quotes"
	}
	return fmt.Sprintf("%s is %s, and can never equal %s%s", name, field.typ, other.typ, advice)
}

func (v *Value) isInside() bool { return v != nil && (v.op == elementOp || v.op == memberOp) }

// Unknown says that a field is in none of the types that its holder may have, or is "". near is the field that may be meant.
func (c *Checker) Unknown(u *Use) (message, near string) {
	if u.Field == nil || u.MayNotExist {
		return "", ""
	}
	var declared, names []string
	for _, o := range c.resolve(u.Field.of...) {
		if _, exists := o.field(u.Key()); exists || u.AsKey && o.typ != Map {
			return "", ""
		}
		if schema := o.described(); schema != nil {
			declared = slices.AppendSeq(declared, maps.Keys(schema.Fields))
		}
		for _, source := range c.inputs[o.input] {
			if !slices.Contains(names, source.Name) {
				names = append(names, source.Name)
			}
		}
	}
	path := u.Field.Path()
	if path == "" || !slices.ContainsFunc(c.resolve(u.Field.of...), func(o option) bool { return o.input != "" }) {
		return "", ""
	}
	slices.Sort(declared)
	advice := suggest.DidYouMean(u.Key(), declared)
	for _, section := range []string{".labels.", ".annotations."} {
		if strings.Contains(u.Holder(), section) {
			advice = "; a key with dots goes in brackets, as in " + strings.Trim(section, ".") + "['example.com/key']"
		}
	}
	return fmt.Sprintf("%s is not a field of %s%s", path, cmp.Or(strings.Join(names, " or "), "any type"), advice), suggest.Nearest(u.Key(), declared)
}
