// Package typecheck tests what expressions do with their inputs against the schemas of those inputs.
// It finds comparisons that can never be equal, and fields that do not exist. Where it is unsure, it finds nothing.
package typecheck

import (
	"errors"
	"strings"
)

// ErrNoSchema says that there is no schema to be had, as opposed to a failure that may pass.
var ErrNoSchema = errors.New("the server publishes no schema for them")

// Type is a set of the types that a value may have. The zero value is any type.
type Type uint8

// All kinds of number are one Type. Opaque is what JSON lacks, such as a timestamp or a quantity.
const (
	String Type = 1 << iota
	Number
	Bool
	List
	Map
	Opaque
)

func (t Type) String() string {
	var names []string
	for i, name := range []string{"a string", "a number", "a boolean", "a list", "a map", "a value that JSON lacks"} {
		if t&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, " or ")
}

// Schema describes a JSON value. A nil *Schema allows anything.
type Schema struct {
	Type Type
	// Fields are the declared keys of a map. Open allows other keys too.
	Fields map[string]*Schema
	Open   bool
	// Elements describes the elements of a list, or the values under the other keys of an open map.
	Elements *Schema
	// Served, if set on the schema of a whole type, asks a server for its own, which may be newer. It returns nil if there is none.
	Served func() *Schema
}

var text = &Schema{Type: String}

// Field is the schema below a key, and whether there can be such a key.
func (s *Schema) Field(name string) (*Schema, bool) {
	if s == nil || s.Type == 0 {
		return nil, true
	}
	if field, declared := s.Fields[name]; declared {
		return field, true
	}
	return s.Elements, s.Open
}
