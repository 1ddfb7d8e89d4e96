// Package openapi finds the schemas of types: in client-go, in a CRD, or on the server.
package openapi

import (
	"context"
	"errors"
	"net/http"
	"time"

	"k8s.io/apiserver/pkg/cel/openapi/resolver"
	"k8s.io/client-go/rest"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/typecheck"
)

// Fetch returns the schema that the server publishes for a type. It reads the whole group's, so keep the result.
func Fetch(ctx context.Context, config *rest.Config, t *kube.Type) (*spec.Schema, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	client, err := discoveryClient(ctx, config)
	if err != nil {
		return nil, err
	}
	schema, err := (&resolver.ClientDiscoveryResolver{Discovery: client}).ResolveSchema(t.GroupVersion().WithKind(t.Kind))
	if errors.Is(err, resolver.ErrSchemaNotFound) {
		return nil, typecheck.ErrNoSchema
	}
	return schema, err
}

// cancellable ends the resolver's requests with ctx, since it takes no context itself.
type cancellable struct {
	ctx  context.Context
	next http.RoundTripper
}

func (c cancellable) RoundTrip(request *http.Request) (*http.Response, error) {
	return c.next.RoundTrip(request.WithContext(c.ctx))
}

// child is the schema below a key, and whether the server would store that key. A nil schema allows anything.
func child(schema *spec.Schema, key string) (below *spec.Schema, stored bool) {
	if schema == nil {
		return nil, true
	}
	if property, declared := schema.Properties[key]; declared {
		below, stored = &property, true
	} else if values := schema.AdditionalProperties; values != nil && values.Allows {
		below, stored = values.Schema, true
	} else {
		stored, _ = schema.Extensions.GetBool("x-kubernetes-preserve-unknown-fields")
	}
	// The paths that rules read pass through lists.
	for below != nil && below.Items != nil {
		below = below.Items.Schema
	}
	return below, stored
}

// Stores reports whether the server would keep a field at that path.
func Stores(schema *spec.Schema, path ...string) bool {
	for _, key := range path {
		var stored bool
		if schema, stored = child(schema, key); !stored {
			return false
		}
	}
	return true
}
