package typecheck

import "strings"

// Value says where the result of a part of an expression comes from. Optionals are transparent.
// A nil *Value may be anything.
type Value struct {
	op op
	// name is that of an input or a field.
	name string
	of   []*Value
	// typ and literal describe a value that needs no schema.
	typ     Type
	literal any
}

type op uint8

const (
	fixedOp op = iota
	inputOp
	fieldOp
	elementOp
	memberOp
	conditionOp
	listOp
	eitherOp
	sumOp
)

// The inputs that are no look-ups.
const (
	Object    = "object"
	Namespace = "namespaceObject"
)

// Children starts the name of a look-up that stands for the children of an entry.
const Children = "children."

// Lookup names the input that is an item of a look-up.
func Lookup(name string) string {
	if strings.HasPrefix(name, Children) {
		return name
	}
	return "related." + name + "[]"
}

// Input is an object that the expression is given.
func Input(name string) *Value { return &Value{op: inputOp, name: name} }

// Of is some value of a type.
func Of(t Type) *Value { return &Value{typ: t} }

// Literal is one string, number or boolean. Equal numbers must have one Go type.
func Literal(t Type, value any) *Value { return &Value{typ: t, literal: value} }

// ListOf is a list whose elements are among these.
func ListOf(elements ...*Value) *Value { return &Value{op: listOp, of: elements} }

// Either is one of some values. With none it is null, or missing.
func Either(values ...*Value) *Value { return &Value{op: eitherOp, of: values} }

// Sum is the result of +, which has the type of an operand.
func Sum(a, b *Value) *Value { return &Value{op: sumOp, of: []*Value{a, b}} }

// Field is the value under a key of a map.
func (v *Value) Field(name string) *Value { return &Value{op: fieldOp, name: name, of: []*Value{v}} }

// Element is an element of a list, or a value of a map.
func (v *Value) Element() *Value { return &Value{op: elementOp, of: []*Value{v}} }

// Member is an element of a list, or a key of a map: what a loop runs over, and what `in` looks for.
func (v *Value) Member() *Value { return &Value{op: memberOp, of: []*Value{v}} }

// Condition is what condition() finds in a list of conditions.
func (v *Value) Condition() *Value { return &Value{op: conditionOp, of: []*Value{v.Element()}} }

// Path spells the value as an expression would, such as object.spec.containers.image. It is "" if it is no part of an input.
func (v *Value) Path() string {
	for depth := 0; v != nil && depth < maxDepth; depth++ {
		switch {
		case v.op == inputOp:
			return v.name
		case v.op == fieldOp:
			if outer := v.of[0].Path(); outer != "" {
				return outer + "." + v.name
			}
			return ""
		case len(v.of) == 0:
			return ""
		case v.op == eitherOp && v.of[0] != nil && v.of[0].op == listOp && len(v.of[0].of) == 0:
			v = v.of[len(v.of)-1] // A loop starts with an empty list.
		default:
			v = v.of[0]
		}
	}
	return ""
}

// Use is one place in an expression that a schema may show to be wrong.
type Use struct {
	// Offset counts bytes from the start of the expression or template.
	Offset int
	// At is that place in a file, once the loader has found it.
	At Place
	// Field is set for the selection of a field. AsKey says that `in` looks for it, perhaps in a list.
	Field *Value
	AsKey bool
	// Guarded is set if the selection allows for a missing field.
	Guarded bool
	// MayNotExist is set for [?'name'], which also allows for a type that has no such field.
	MayNotExist bool
	// Left and Right are what a comparison compares.
	Left, Right *Value
}

// Place is a position in a file, and the line there.
type Place struct {
	File         string
	Line, Column int
	Source       string
}

// Key is the name of the field that is selected; "" for a comparison.
func (u *Use) Key() string {
	if u.Field == nil {
		return ""
	}
	return u.Field.name
}

// Holder is the path of what the field is selected from, or "".
func (u *Use) Holder() string { return u.Field.of[0].Path() }
