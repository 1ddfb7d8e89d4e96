package controller

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/plan"
	"github.com/kubetend/tend/engine/internal/watch"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

// Where no watch can tell of new types, discovery is asked this often.
const (
	pollForMissingType = 3 * time.Second
	pollForWildcard    = 30 * time.Second
)

// Discovery trails a change to a CRD, so it is asked again after each of these delays.
var echoes = []time.Duration{100 * time.Millisecond, time.Second, 3 * time.Second, 10 * time.Second}

var typeRegistries = []rules.Resource{
	{Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions"},
	{Group: "apiregistration.k8s.io", Resource: "apiservices"},
}

// discovery keeps the catalog of types current.
type discovery struct {
	*Controller
	catalog *watch.Catalog
	askedAt time.Time
	// registries watch CRDs and APIServices. denied is set if the instance may not.
	registries []*watch.Informer
	denied     bool
	selectors  map[selectorOn]error

	mu      sync.Mutex
	pending []time.Time
	// redefined has the names of the CRDs that have changed.
	redefined []string
}

type selectorOn struct {
	of       *kube.Type
	selector string
}

func (d *discovery) refresh(ctx context.Context) error {
	d.askedAt = time.Now()
	catalog, err := d.reader.Discover(ctx)
	if err != nil {
		return err
	}
	if d.catalog == nil || !catalog.Equal(d.catalog) {
		d.catalog, d.dirty = catalog, true
	}
	for checked, err := range d.selectors {
		if err != nil {
			delete(d.selectors, checked)
			d.dirty = true
		}
	}
	return nil
}

// schedule replaces the times at which to ask.
func (d *discovery) schedule(delays ...time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	// A stream of changes must not put off the first answer for ever.
	d.pending = d.pending[:min(len(d.pending), 1)]
	for _, delay := range delays {
		d.pending = append(d.pending, time.Now().Add(delay))
	}
	slices.SortFunc(d.pending, time.Time.Compare)
}

func (d *discovery) step(ctx, background context.Context) {
	d.mu.Lock()
	scheduled := len(d.pending)
	d.pending = slices.DeleteFunc(d.pending, time.Now().After)
	ask, redefined := len(d.pending) < scheduled, d.redefined
	d.redefined = nil
	d.mu.Unlock()

	g := d.generation.Load()
	if g == nil {
		return
	}
	for of := range g.informers {
		// The schema may now keep what it dropped before.
		d.dirty = d.dirty || slices.Contains(redefined, of.String())
	}
	missing, wildcard, custom := wants(g)
	d.watchRegistries(background, len(d.Namespaces) == 0 && (missing || wildcard || custom))
	blind := d.catalog.Partial() || len(d.registries) == 0
	_, failing := d.warnings["discovery failed"]
	if waited := time.Since(d.askedAt); ask ||
		waited > pollForMissingType && (failing || missing && blind || g.anyCache(apierrors.IsNotFound) || d.unchecked()) ||
		waited > pollForWildcard && wildcard && blind {
		d.warn("discovery failed", d.refresh(ctx))
	}
}

// wants says how far a generation depends on types coming and going.
func wants(g *generation) (missing, wildcard, custom bool) {
	for _, standing := range g.program.Standings() {
		missing = missing || slices.ContainsFunc(standing.Missing, func(err error) bool { return !errors.Is(err, plan.ErrOutOfScope) })
	}
	for _, leftover := range g.program.Leftovers() {
		missing = missing || leftover.Err != nil && !errors.Is(leftover.Err, kube.ErrNotInstalled) && !errors.Is(leftover.Err, plan.ErrOutOfScope)
	}
	for of := range g.informers {
		_, builtin := rules.FindBuiltin(of.Group, of.Resource)
		custom = custom || !builtin
	}
	return missing, slices.ContainsFunc(g.set.Rules, func(rule *rules.Rule) bool { return rule.Wildcard }), custom
}

func (d *discovery) watchRegistries(ctx context.Context, wanted bool) {
	if slices.ContainsFunc(d.registries, func(informer *watch.Informer) bool { return apierrors.IsForbidden(informer.Err()) }) {
		d.denied = true
		d.Logger.Info("may not watch CRDs and APIServices, so discovery is polled while a rule waits for its type")
	}
	if !wanted || d.denied {
		d.close()
		return
	}
	if d.registries != nil {
		return
	}
	for _, resource := range typeRegistries {
		if of, err := d.catalog.Resolve(resource); err == nil {
			d.registries = append(d.registries, d.reader.Start(ctx, watch.Source{Type: of, Fields: &expr.Fields{}}, watch.Handler{
				Changed: d.registryChanged,
				Health:  func() { d.schedule(echoes[:2]...) },
			}))
		}
	}
}

func (d *discovery) registryChanged(_, after kube.Object) {
	d.schedule(echoes...)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.redefined = append(d.redefined, after.Name())
}

func (d *discovery) close() {
	for _, informer := range d.registries {
		informer.Stop()
	}
	d.registries = nil
}

func (d *discovery) checkFields(ctx context.Context, of *kube.Type, selector string) error {
	err, known := d.selectors[selectorOn{of, selector}]
	if known {
		return err
	}
	var namespace string
	if len(d.Namespaces) > 0 {
		namespace = d.Namespaces[0]
	}
	if d.selectors == nil {
		d.selectors = map[selectorOn]error{}
	}
	err = d.reader.CheckFieldSelector(ctx, of, namespace, selector)
	d.selectors[selectorOn{of, selector}] = err
	return err
}

// unchecked reports whether the server has yet to give its word on a field selector.
func (d *discovery) unchecked() bool {
	for _, err := range d.selectors {
		if err != nil && !apierrors.IsBadRequest(err) {
			return true
		}
	}
	return false
}

func ignoreUnsynced(err error) error {
	if errors.Is(err, watch.ErrUnsynced) {
		return nil
	}
	return err
}
