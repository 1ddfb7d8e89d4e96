// Package openapi finds the schemas of types: in client-go, in a CRD, or on the server.
package openapi

import (
	"context"
	"errors"
	"net/http"
	"time"

	"k8s.io/apiserver/pkg/cel/openapi/resolver"
	"k8s.io/client-go/rest"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/typecheck"
)

// Fetch asks the server for the schema that it publishes now, whatever the Cache has. It reads the whole group's.
func (c *Cache) Fetch(ctx context.Context, t *kube.Type) (*typecheck.Schema, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	clients, err := c.clients.With(func(config *rest.Config) {
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return cancellable{ctx, next} })
	})
	if err != nil {
		return nil, err
	}
	schema, err := (&resolver.ClientDiscoveryResolver{Discovery: clients.Discovery}).ResolveSchema(t.GroupVersion().WithKind(t.Kind))
	if errors.Is(err, resolver.ErrSchemaNotFound) {
		return nil, typecheck.ErrNoSchema
	}
	return condense(schema), err
}

// cancellable ends the resolver's requests with ctx, since it takes no context itself.
type cancellable struct {
	ctx  context.Context
	next http.RoundTripper
}

func (c cancellable) RoundTrip(request *http.Request) (*http.Response, error) {
	return c.next.RoundTrip(request.WithContext(c.ctx))
}

// Stores reports whether the server would keep a field at that path, which may pass through lists.
func Stores(schema *typecheck.Schema, path ...string) bool {
	for _, key := range path {
		for schema != nil && schema.Type == typecheck.List {
			schema = schema.Elements
		}
		var stored bool
		schema, stored = schema.Field(key)
		if !stored {
			return false
		}
	}
	return true
}
