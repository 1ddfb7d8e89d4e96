package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/kubetend/tend/engine/internal/access"
	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/manifest"
	"github.com/kubetend/tend/engine/internal/openapi"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/rbac"
	"github.com/kubetend/tend/rules/suggest"
	"github.com/kubetend/tend/rules/typecheck"
)

// Check tests rules against a cluster, and changes nothing in it. Fields that
// a type's schema lacks are warnings. The error is a rules.Diagnostics if a type
// is missing or cannot take what a rule writes, if a comparison can never be equal,
// or if the caller lacks a permission to run the rules; any other error says that the check failed.
func Check(ctx context.Context, target Cluster, set *rules.Set) (warnings []rules.Diagnostic, err error) {
	c := &checker{cluster: target}
	config := rest.CopyConfig(target.Config)
	config.Timeout = time.Minute
	if c.clients, err = cluster.NewClients(config); err != nil {
		return nil, err
	}
	if c.catalog, err = c.clients.Reader.Discover(ctx); err != nil {
		return nil, err
	}
	c.schemas = openapi.NewCache(c.clients)
	// Binding the rules as the controller does finds what it would.
	found := bind.Bind(set, c.catalog, bind.Config{
		Namespaces: target.Namespaces,
		Schema:     func(t *kube.Type) (*typecheck.Schema, error) { return c.schemas.Get(ctx, t) },
	}).Findings()
	c.errors, c.warnings = found.Errors, found.Warnings
	for _, rule := range set.Rules {
		c.checkRule(ctx, rule)
	}
	if err := c.checkPermissions(ctx, set); err != nil {
		return c.warnings, err
	}
	if len(c.errors) > 0 {
		return c.warnings, c.errors
	}
	return c.warnings, nil
}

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

type checker struct {
	cluster          Cluster
	clients          *cluster.Clients
	catalog          *cluster.Catalog
	schemas          *openapi.Cache
	errors, warnings rules.Diagnostics
}

func note(list *rules.Diagnostics, rule *rules.Rule, at rules.Position, format string, args ...any) {
	d := rules.Diagnostic{Position: at, Rule: rule.Name, Message: fmt.Sprintf(format, args...)}
	if !slices.Contains(*list, d) {
		*list = append(*list, d)
	}
}

func (c *checker) checkRule(ctx context.Context, rule *rules.Rule) {
	// types has the subjects under "", and each look-up's types under its name.
	types := map[string][]*kube.Type{"": c.resolve(rule, rule.Resources)}
	for _, name := range slices.Sorted(maps.Keys(rule.Related)) {
		if lookup := rule.Related[name]; !lookup.Wildcard() {
			types[name] = c.resolve(rule, lookup.Resources)
		} else if _, err := c.catalog.Stored(); err != nil {
			note(&c.errors, rule, rule.Position, "related.%s would be incomplete: %v", name, err)
		}
	}
	for _, t := range types[""] {
		c.checkFieldSelector(ctx, rule, t)
	}
	if rule.ReportTo != "" {
		c.checkConditions(ctx, rule, &rules.Action{Position: rule.Position}, types[""])
	}
	for _, action := range rule.AllActions() {
		switch verb := action.Verb.(type) {
		case *rules.SetCondition:
			c.checkConditions(ctx, rule, action, types[action.Target])
		case *rules.Patch:
			if verb.Subresource == "scale" {
				c.checkScale(ctx, rule, action, types[action.Target])
			}
		case *rules.Create:
			c.checkCreate(rule, action, verb)
		case *rules.Apply:
			c.checkCreate(rule, action, &verb.Create)
		}
	}
}

func (c *checker) resolve(rule *rules.Rule, resources []rules.Resource) []*kube.Type {
	var types []*kube.Type
	for _, resource := range resources {
		t, err := c.catalog.Resolve(resource)
		if err != nil {
			note(&c.errors, rule, rule.Position, "%v%s", err, c.similarType(resource, err))
			continue
		}
		c.checkScope(rule, rule.Position, t)
		types = append(types, t)
	}
	return types
}

func (c *checker) similarType(missing rules.Resource, err error) string {
	if !errors.Is(err, kube.ErrNotInstalled) {
		return ""
	}
	var served []string
	for _, t := range c.catalog.Wildcard() {
		served = append(served, t.String())
	}
	missing.Version = ""
	slices.Sort(served)
	return suggest.DidYouMean(missing.String(), served)
}

func (c *checker) checkScope(rule *rules.Rule, at rules.Position, t *kube.Type) {
	if len(c.cluster.Namespaces) > 0 && !t.Namespaced && !t.IsNamespace() {
		note(&c.errors, rule, at, "%s are cluster-scoped, and so out of reach with -n", t)
	}
}

func (c *checker) checkFieldSelector(ctx context.Context, rule *rules.Rule, t *kube.Type) {
	// The loader has checked those of built-in types, and tend applies them itself: the server refuses one that it documents.
	if _, builtin := rules.FindBuiltin(t.Group, t.Resource); builtin || rule.Match.Fields == nil {
		return
	}
	switch err := c.clients.Reader.CheckFieldSelector(ctx, t, c.cluster.Namespaces, rule.Match.Fields.String()); {
	case apierrors.IsForbidden(err):
		note(&c.warnings, rule, rule.Position, "fieldSelector was not checked: %v", err)
	case err != nil:
		note(&c.errors, rule, rule.Position, "%v", err)
	}
}

func (c *checker) checkConditions(ctx context.Context, rule *rules.Rule, action *rules.Action, types []*kube.Type) {
	for _, t := range types {
		if served, err := c.schemas.Get(ctx, t); err != nil {
			note(&c.warnings, rule, rule.Position, "the fields of %s were not checked: %v", t, err)
		} else if !openapi.Stores(served, "status", "conditions") {
			note(&c.errors, rule, action.Position, "%s cannot store conditions: their schema has no status.conditions", t)
		}
	}
}

func (c *checker) checkScale(ctx context.Context, rule *rules.Rule, action *rules.Action, types []*kube.Type) {
	for _, t := range types {
		served, err := c.clients.Discovery.ServerResourcesForGroupVersionWithContext(ctx, t.APIVersion())
		if err != nil {
			note(&c.warnings, rule, action.Position, "the subresources of %s were not checked: %v", t, err)
		} else if !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == t.Resource+"/scale" }) {
			note(&c.errors, rule, action.Position, "%s have no scale subresource", t)
		}
	}
}

func (c *checker) checkCreate(rule *rules.Rule, action *rules.Action, create *rules.Create) {
	t, err := c.catalog.ResolveKind(create.APIVersion, create.Kind)
	if err != nil {
		note(&c.errors, rule, action.Position, "%v", err)
		return
	}
	c.checkScope(rule, action.Position, t)
	guess := rules.GuessPlural(t.Kind)
	if _, builtin := rules.FindBuiltinKind(t.Group, t.Kind); !builtin && guess != t.Resource {
		note(&c.warnings, rule, action.Position, "`tend rbac` and the chart take the plural of %s for %s, but it is %s: grant that yourself", t.Kind, guess, t.Resource)
	}
}

func (c *checker) checkPermissions(ctx context.Context, set *rules.Set) error {
	lacking, err := access.Lacking(ctx, c.clients, c.catalog, c.cluster, set)
	for _, lack := range lacking {
		rule := &rules.Rule{}
		if i := slices.IndexFunc(set.Rules, func(r *rules.Rule) bool { return r.Name == lack.Rule }); i >= 0 {
			rule = set.Rules[i]
		}
		if slices.Contains(rbac.HistoryNames(c.cluster.Instance), lack.Name) {
			note(&c.warnings, rule, rule.Position, "no permission to store the history of deletes in the state namespace, %s; see `tend rbac`", c.cluster.StateNamespace)
		} else {
			note(&c.errors, rule, rule.Position, "%s; see `tend rbac`", lack)
		}
	}
	return err
}
