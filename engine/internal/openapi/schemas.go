package openapi

import (
	"encoding/json"

	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/typecheck"
)

// Builtin is the schema of a type that client-go has a Go type for, or nil.
func Builtin(t *kube.Type) *typecheck.Schema {
	if goType := scheme.Scheme.KnownTypes(t.GroupVersion())[t.Kind]; goType != nil {
		return typecheck.OfGoType(goType)
	}
	return nil
}

// Offline returns schemas without a cluster: those of built-in types, and of types that crd has a definition for.
func Offline(crd func(*kube.Type) kube.Object) func(*kube.Type) (*typecheck.Schema, error) {
	return func(t *kube.Type) (*typecheck.Schema, error) {
		for _, entry := range crd(t).List("spec", "versions") {
			version, _ := entry.(map[string]any)
			if written := kube.Object(version).Field("schema", "openAPIV3Schema"); version["name"] == t.Version && written != nil {
				return decode(written)
			}
		}
		return Builtin(t), nil
	}
}

func decode(written any) (*typecheck.Schema, error) {
	var schema spec.Schema
	text, err := json.Marshal(written)
	if err == nil {
		err = json.Unmarshal(text, &schema)
	}
	return condense(&schema), err
}

var jsonTypes = map[string]typecheck.Type{
	"string": typecheck.String, "integer": typecheck.Number, "number": typecheck.Number,
	"boolean": typecheck.Bool, "array": typecheck.List, "object": typecheck.Map,
}

// condense keeps only names and types: most of a schema is its descriptions.
func condense(schema *spec.Schema) *typecheck.Schema {
	if schema == nil {
		return nil
	}
	has := func(extension string) bool {
		set, _ := schema.Extensions.GetBool("x-kubernetes-" + extension)
		return set
	}
	if has("int-or-string") || schema.Format == "int-or-string" {
		return &typecheck.Schema{Type: typecheck.String | typecheck.Number}
	}
	if len(schema.Type) != 1 {
		return nil
	}
	s := &typecheck.Schema{Type: jsonTypes[schema.Type[0]], Open: has("preserve-unknown-fields")}
	if values := schema.AdditionalProperties; values != nil && values.Allows {
		s.Open, s.Elements = true, condense(values.Schema)
	}
	if schema.Items != nil {
		s.Elements = condense(schema.Items.Schema)
		// A list passes this on to its elements.
		if s.Elements != nil && s.Elements.Type == typecheck.Map {
			s.Elements.Open = s.Elements.Open || s.Open
		}
	}
	if has("embedded-resource") {
		s.Fields = map[string]*typecheck.Schema{"apiVersion": nil, "kind": nil, "metadata": nil}
	} else if len(schema.Properties) > 0 {
		s.Fields = make(map[string]*typecheck.Schema, len(schema.Properties))
	}
	for name, property := range schema.Properties {
		s.Fields[name] = condense(&property)
	}
	return s
}
