package engine

import (
	"context"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"

	"github.com/kubetend/tend/engine/internal/kube"
)

// schemaSource fetches the OpenAPI v3 document of each group and version once.
type schemaSource struct {
	client    *discovery.DiscoveryClient
	documents map[string]*openAPIDocument
}

type openAPIDocument struct {
	Paths      map[string]struct{} `json:"paths"`
	Components struct {
		Schemas map[string]*openAPISchema `json:"schemas"`
	} `json:"components"`
}

type openAPISchema struct {
	Ref        string                    `json:"$ref"`
	Type       string                    `json:"type"`
	AllOf      []*openAPISchema          `json:"allOf"`
	Items      *openAPISchema            `json:"items"`
	Properties map[string]*openAPISchema `json:"properties"`
	// Additional is a schema or a boolean.
	Additional   json.RawMessage           `json:"additionalProperties"`
	KeepsUnknown bool                      `json:"x-kubernetes-preserve-unknown-fields"`
	Kinds        []metav1.GroupVersionKind `json:"x-kubernetes-group-version-kind"`
}

func (s *schemaSource) root(ctx context.Context, t *kube.Type) (fieldSchema, error) {
	address := path.Join("/openapi/v3/apis", t.APIVersion())
	if t.Group == "" {
		address = path.Join("/openapi/v3/api", t.Version)
	}
	document := s.documents[address]
	if document == nil {
		data, err := s.client.RESTClient().Get().AbsPath(address).SetHeader("Accept", "application/json").DoRaw(ctx)
		if err != nil {
			return fieldSchema{}, err
		}
		document = &openAPIDocument{}
		if err := json.Unmarshal(data, document); err != nil {
			return fieldSchema{}, err
		}
		if s.documents == nil {
			s.documents = map[string]*openAPIDocument{}
		}
		s.documents[address] = document
	}
	for _, schema := range document.Components.Schemas {
		if schema != nil && slices.Contains(schema.Kinds, metav1.GroupVersionKind{Group: t.Group, Version: t.Version, Kind: t.Kind}) {
			return document.field(schema), nil
		}
	}
	return fieldSchema{}, errors.New("the server publishes no schema for them")
}

func (d *openAPIDocument) serves(t *kube.Type, subresource string) bool {
	for served := range d.Paths {
		if strings.HasSuffix(served, "/"+t.Resource+"/{name}/"+subresource) {
			return true
		}
	}
	return false
}

// field follows references, and goes into lists, which the paths that rules read pass through.
func (d *openAPIDocument) field(schema *openAPISchema) fieldSchema {
	const maxHops = 20
	for hops := 0; schema != nil && hops < maxHops; hops++ {
		switch {
		case schema.Ref != "":
			schema = d.Components.Schemas[path.Base(schema.Ref)]
		case len(schema.AllOf) == 1 && schema.AllOf[0] != nil && schema.AllOf[0].Ref != "":
			schema = schema.AllOf[0]
		case schema.Items != nil:
			schema = schema.Items
		default:
			return fieldSchema{d, schema}
		}
	}
	return fieldSchema{d, &openAPISchema{KeepsUnknown: true}}
}

// fieldSchema is the schema of one field, or of a whole object.
type fieldSchema struct {
	document *openAPIDocument
	*openAPISchema
}

// child is the schema below a key, if the server would store that key.
func (f fieldSchema) child(key string) (fieldSchema, bool) {
	if schema, declared := f.Properties[key]; declared {
		return f.document.field(schema), true
	}
	var values openAPISchema
	if json.Unmarshal(f.Additional, &values) == nil {
		return f.document.field(&values), true
	}
	return f.document.field(nil), f.KeepsUnknown || string(f.Additional) == "true"
}

func (f fieldSchema) stores(path ...string) bool {
	for _, key := range path {
		var stored bool
		if f, stored = f.child(key); !stored {
			return false
		}
	}
	return true
}
