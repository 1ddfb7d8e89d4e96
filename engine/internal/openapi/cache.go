package openapi

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/typecheck"
)

const (
	// publishingLag is how long to wait for the schema of a new CRD, which the server publishes up to a second after it serves the type.
	publishingLag = 2 * time.Second
	indexTimeout  = 10 * time.Second
)

// Cache has the schemas of the types that were asked for. It belongs to one goroutine.
type Cache struct {
	clients *cluster.Clients
	entries map[*kube.Type]entry
	// waitedAt is when the last wait for a schema ended in vain.
	waitedAt time.Time
}

type entry struct {
	schema *typecheck.Schema
	err    error
	// address holds a hash of the document that the schema came from.
	address string
}

// NewCache returns a Cache that has asked for nothing yet.
func NewCache(clients *cluster.Clients) *Cache {
	return &Cache{clients: clients, entries: map[*kube.Type]entry{}}
}

// Get returns the schema of a type. For one that is built in, the server is asked only through Schema.Served.
// Its error wraps typecheck.ErrNoSchema if asking again is unlikely to help.
func (c *Cache) Get(ctx context.Context, t *kube.Type) (*typecheck.Schema, error) {
	if builtin := Builtin(t); builtin != nil {
		withServer := *builtin
		withServer.Served = func() *typecheck.Schema {
			served, _ := c.served(ctx, t) // The built-in one then decides, until Refresh has better luck.
			return served
		}
		return &withServer, nil
	}
	return c.served(ctx, t)
}

func (c *Cache) served(ctx context.Context, t *kube.Type) (*typecheck.Schema, error) {
	if known, is := c.entries[t]; is {
		return known.schema, known.err
	}
	deadline := time.Now().Add(publishingLag)
	for {
		addresses, err := c.addresses(ctx)
		e := c.entryOf(ctx, t, addresses, err)
		c.entries[t] = e
		// Under "*", one wait is enough for all the types that have no schema.
		if err != nil || !errors.Is(e.err, typecheck.ErrNoSchema) || time.Since(c.waitedAt) < publishingLag {
			return e.schema, e.err
		}
		if time.Now().After(deadline) {
			c.waitedAt = time.Now()
			return nil, e.err
		}
		time.Sleep(publishingLag / 20)
	}
}

// Refresh fetches again what the server has changed or failed to give, and reports whether Get now answers otherwise.
func (c *Cache) Refresh(ctx context.Context) (changed bool) {
	if len(c.entries) == 0 {
		return false
	}
	addresses, err := c.addresses(ctx)
	for t, old := range c.entries {
		if !old.failed() && (err != nil || old.address == addresses[documentOf(t)]) {
			continue
		}
		// A schema that was known stays in force until there is a better one.
		if e := c.entryOf(ctx, t, addresses, err); e.err == nil || old.failed() && !e.failed() {
			c.entries[t], changed = e, true
		}
	}
	return changed
}

// Failing reports whether the server has yet to give its word on some schema.
func (c *Cache) Failing() bool {
	for _, e := range c.entries {
		if e.failed() {
			return true
		}
	}
	return false
}

func (e entry) failed() bool { return e.err != nil && !errors.Is(e.err, typecheck.ErrNoSchema) }

func documentOf(t *kube.Type) string {
	if t.Group == "" {
		return "api/" + t.Version
	}
	return "apis/" + t.APIVersion()
}

// entryOf fetches a schema, unless the index of addresses has failed with err.
func (c *Cache) entryOf(ctx context.Context, t *kube.Type, addresses map[string]string, err error) entry {
	e := entry{address: addresses[documentOf(t)], err: err}
	if err == nil {
		e.schema, e.err = c.Fetch(ctx, t)
	}
	if apierrors.IsForbidden(e.err) || apierrors.IsNotFound(e.err) {
		e.err = fmt.Errorf("%w: %w", typecheck.ErrNoSchema, e.err)
	}
	return e
}

func (c *Cache) addresses(ctx context.Context) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, indexTimeout)
	defer cancel()
	documents, err := c.clients.Discovery.OpenAPIV3WithContext(ctx).PathsWithContext(ctx)
	addresses := make(map[string]string, len(documents))
	for name, document := range documents {
		addresses[name] = document.ServerRelativeURL()
	}
	return addresses, err
}
