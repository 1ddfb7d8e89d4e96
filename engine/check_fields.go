package engine

import (
	"context"

	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/manifest"
	"github.com/kubetend/tend/engine/internal/openapi"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/typecheck"
)

// CheckOffline is the part of Check that needs no cluster. It tests field names and comparisons
// against the built-in types, and against what the objects of every type have in common.
func CheckOffline(set *rules.Set) (warnings []rules.Diagnostic, err error) {
	catalog, err := manifest.NewCatalog(nil, set)
	if err != nil {
		return nil, err
	}
	found := bind.Bind(set, catalog, bind.Config{Schema: openapi.Offline(catalog.CRD)}).Findings()
	if len(found.Errors) > 0 {
		return found.Warnings, found.Errors
	}
	return found.Warnings, nil
}

// checkTypes finds what the controller would, by binding the rules as it does.
func (c *checker) checkTypes(ctx context.Context, set *rules.Set) {
	schemas := openapi.NewCache(c.cluster.Config)
	found := bind.Bind(set, c.catalog, bind.Config{
		Namespaces: c.cluster.Namespaces,
		Schema:     func(t *kube.Type) (*typecheck.Schema, error) { return schemas.Get(ctx, t) },
	}).Findings()
	c.errors, c.warnings = found.Errors, found.Warnings
}

// schemaOf returns nil, with a warning, for a type whose schema cannot be had.
func (c *checker) schemaOf(ctx context.Context, rule *rules.Rule, t *kube.Type) *spec.Schema {
	if c.schemas[t] == nil {
		var err error
		if c.schemas[t], err = openapi.Fetch(ctx, c.cluster.Config, t); err != nil {
			note(&c.warnings, rule, rule.Position, "the fields of %s were not checked: %v", t, err)
		}
	}
	return c.schemas[t]
}
