package typecheck

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// reflected has the schema of each Go type that was asked for, and of its parts.
var reflected = struct {
	sync.Mutex
	schemas map[reflect.Type]*Schema
}{schemas: map[reflect.Type]*Schema{
	reflect.TypeFor[[]byte]():             text,
	reflect.TypeFor[metav1.Time]():        text,
	reflect.TypeFor[metav1.MicroTime]():   text,
	reflect.TypeFor[metav1.Duration]():    text,
	reflect.TypeFor[intstr.IntOrString](): {Type: String | Number},
	reflect.TypeFor[resource.Quantity]():  {Type: String | Number},
}}

// OfGoType is the schema of the JSON that a Kubernetes API type is written as.
func OfGoType(t reflect.Type) *Schema {
	reflected.Lock()
	defer reflected.Unlock()
	return ofGoType(t)
}

func ofGoType(t reflect.Type) *Schema {
	if t.Kind() == reflect.Pointer {
		return ofGoType(t.Elem())
	}
	if s, known := reflected.schemas[t]; known {
		return s
	}
	s := &Schema{}
	reflected.schemas[t] = s // First, since a type may hold itself.
	if reflect.PointerTo(t).Implements(reflect.TypeFor[json.Marshaler]()) {
		return s
	}
	switch t.Kind() {
	case reflect.String:
		s.Type = String
	case reflect.Bool:
		s.Type = Bool
	case reflect.Int, reflect.Int32, reflect.Int64, reflect.Float64:
		s.Type = Number
	case reflect.Slice:
		s.Type, s.Elements = List, ofGoType(t.Elem())
	case reflect.Map:
		s.Type, s.Open, s.Elements = Map, true, ofGoType(t.Elem())
	case reflect.Struct:
		s.Type, s.Fields = Map, map[string]*Schema{}
		for i := range t.NumField() {
			switch name, _, _ := strings.Cut(t.Field(i).Tag.Get("json"), ","); {
			case name == "" && t.Field(i).Anonymous:
				maps.Copy(s.Fields, ofGoType(t.Field(i).Type).Fields)
			case name != "" && name != "-":
				s.Fields[name] = ofGoType(t.Field(i).Type)
			}
		}
	}
	return s
}

// anyObject has the fields that objects of every type have.
var anyObject = sync.OnceValue(func() *Schema { return OfGoType(reflect.TypeFor[metav1.PartialObjectMetadata]()) })
