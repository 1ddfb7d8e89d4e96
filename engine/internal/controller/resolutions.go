package controller

import (
	"fmt"
	"slices"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
)

// resolutions is a catalog that remembers its answers. A new generation visits
// every object, which a type that no rule names is not worth.
type resolutions struct {
	catalog kube.Catalog
	// agrees has, for each answer, a test of whether another catalog gives the same.
	agrees []func(kube.Catalog) bool
}

func (r *resolutions) Resolve(resource rules.Resource) (*kube.Type, error) {
	return r.ask(func(c kube.Catalog) (*kube.Type, error) { return c.Resolve(resource) })
}

func (r *resolutions) ResolveKind(apiVersion, kind string) (*kube.Type, error) {
	return r.ask(func(c kube.Catalog) (*kube.Type, error) { return c.ResolveKind(apiVersion, kind) })
}

func (r *resolutions) Wildcard() []*kube.Type {
	types := r.catalog.Wildcard()
	r.agrees = append(r.agrees, func(c kube.Catalog) bool { return slices.Equal(c.Wildcard(), types) })
	return types
}

func (r *resolutions) ask(question func(kube.Catalog) (*kube.Type, error)) (*kube.Type, error) {
	of, err := question(r.catalog)
	r.agrees = append(r.agrees, func(c kube.Catalog) bool {
		other, otherErr := question(c)
		return other == of && fmt.Sprint(otherErr) == fmt.Sprint(err)
	})
	return of, err
}

// holdIn reports whether another catalog would have given the same answers.
func (r *resolutions) holdIn(other kube.Catalog) bool {
	return !slices.ContainsFunc(r.agrees, func(agrees func(kube.Catalog) bool) bool { return !agrees(other) })
}
