// Package discovery keeps the catalog of types current, and says when it has changed.
package discovery

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/cache"
	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/openapi"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

const (
	// quickPoll is for a type that a rule waits for or a look-up of "*", where no watch can tell of new types.
	quickPoll = 3 * time.Second
	// slowPoll is for a wildcard without such a watch, and for a type that discovery may only have overlooked.
	slowPoll = 30 * time.Second
)

// Discovery trails a change to a CRD, so it is asked again after each of these delays.
var echoes = []time.Duration{100 * time.Millisecond, time.Second, 3 * time.Second, 10 * time.Second}

var typeRegistries = []rules.Resource{
	{Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions"},
	{Group: "apiregistration.k8s.io", Resource: "apiservices"},
}

// Config is what a Discovery needs.
type Config struct {
	Client *cluster.Client
	Caches *cache.Manager
	// Schemas is kept current along with the types.
	Schemas    *openapi.Cache
	Namespaces []string
	Logger     *slog.Logger
	// Warn is told of a failure, and of nil under the same topic once it has passed.
	Warn func(topic string, err error)
}

// Discovery belongs to one goroutine.
type Discovery struct {
	Config
	catalog *cluster.Catalog
	askedAt time.Time
	failing bool
	// registries watch CRDs and APIServices. denied keeps them closed after a refusal.
	registries []*cache.Informer
	denied     denial
	selectors  map[selectorOn]error

	// mu guards what the informers of the registries write.
	mu      sync.Mutex
	pending []time.Time
	// due fires when Poll has something to do.
	due *time.Timer
	// redefined has the names of the CRDs that have changed.
	redefined []string
}

// denial is a refusal that lapses, since an API server that has just started refuses even what RBAC allows.
// Each lasts twice as long as the last, so an instance that does lack the right seldom asks.
type denial struct {
	at    time.Time
	lasts time.Duration
}

func (d denial) renewed(now time.Time) denial {
	return denial{now, min(max(2*d.lasts, slowPoll), time.Hour)}
}

func (d denial) holds(now time.Time) bool { return now.Before(d.at.Add(d.lasts)) }

type selectorOn struct {
	of       *kube.Type
	selector string
}

// Open asks the server for its types.
func Open(ctx context.Context, config Config) (*Discovery, error) {
	d := &Discovery{Config: config, due: time.NewTimer(0)}
	_, err := d.refresh(ctx)
	return d, err
}

// Catalog returns the types as last discovered.
func (d *Discovery) Catalog() kube.Catalog { return d.catalog }

// Due fires when it is time to Poll.
func (d *Discovery) Due() <-chan time.Time { return d.due.C }

// Recheck forgets what the server has said of field selectors, and has the next Poll ask for the types.
func (d *Discovery) Recheck() {
	d.selectors = nil
	d.schedule(0)
}

func (d *Discovery) refresh(ctx context.Context) (changed bool, err error) {
	catalog, err := d.Client.Discover(ctx)
	// Counted from the end, so that a discovery that hangs leaves the caller time for its other work.
	d.askedAt, d.failing = time.Now(), err != nil
	if err != nil {
		return false, err
	}
	changed = !catalog.Equal(d.catalog)
	if changed {
		d.selectors = nil
	}
	d.catalog = catalog
	for checked, before := range maps.Clone(d.selectors) {
		if before != nil {
			delete(d.selectors, checked)
			after := d.CheckFields(ctx, checked.of, checked.selector)
			changed = changed || after == nil || after.Error() != before.Error()
		}
	}
	return d.Schemas.Refresh(ctx) || changed, nil
}

// schedule asks after each delay, the longest last, in place of the times in between.
func (d *Discovery) schedule(delays ...time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	// A stream of changes must not put off the first answer for ever.
	if len(d.pending) > 1 {
		later := slices.DeleteFunc(d.pending[1:], now.Add(delays[len(delays)-1]).After)
		d.pending = d.pending[:1+len(later)]
	}
	for _, delay := range delays {
		d.pending = append(d.pending, now.Add(delay))
	}
	slices.SortFunc(d.pending, time.Time.Compare)
	d.due.Reset(0)
}

// arm has Due fire at the next scheduled time, or at the earliest of those given.
func (d *Discovery) arm(times []time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.due.Stop()
	if times = append(times, d.pending...); len(times) > 0 {
		d.due.Reset(time.Until(slices.MinFunc(times, time.Time.Compare)))
	}
}

// Poll asks the server if it is time to. It reports whether types or field selectors now resolve
// otherwise, and the types whose CRD has changed: their schema may now keep what it dropped before.
func (d *Discovery) Poll(ctx context.Context, wants Interest) (changed bool, redefined []*kube.Type) {
	d.mu.Lock()
	scheduled := len(d.pending)
	d.pending = slices.DeleteFunc(d.pending, func(at time.Time) bool { return time.Until(at) <= 0 })
	ask, names := len(d.pending) < scheduled, d.redefined
	d.redefined = nil
	d.mu.Unlock()

	for of := range wants.health {
		if slices.Contains(names, of.String()) {
			redefined = append(redefined, of)
		}
	}
	watches := len(d.Namespaces) == 0 && (wants.missing || wants.uninstalled || wants.wildcard || wants.everyType || wants.custom)
	d.watchRegistries(watches)
	if every := d.interval(wants); ask || every > 0 && time.Since(d.askedAt) >= every {
		var err error
		changed, err = d.refresh(ctx)
		d.Warn("discovery failed", err)
	}
	var times []time.Time
	if every := d.interval(wants); every > 0 {
		times = append(times, d.askedAt.Add(every))
	}
	if watches && d.denied.holds(time.Now()) {
		times = append(times, d.denied.at.Add(d.denied.lasts))
	}
	d.arm(times)
	var unanswered error
	if wants.wildcard && d.catalog.Partial() {
		unanswered = fmt.Errorf("no answer from %s", strings.Join(d.catalog.Unanswered(), ", "))
	}
	d.Warn("wildcard rules miss some types", unanswered)
	return changed, redefined
}

// interval is how often the server must be asked, or zero if watches tell of all that matters.
func (d *Discovery) interval(wants Interest) time.Duration {
	blind := d.catalog.Partial() || len(d.registries) == 0 ||
		slices.ContainsFunc(d.registries, func(informer *cache.Informer) bool { return informer.Err() != nil })
	switch {
	case d.failing || (wants.missing || wants.everyType) && blind || wants.health.Any(apierrors.IsNotFound) || d.unchecked():
		return quickPoll
	case wants.missing || wants.uninstalled || wants.wildcard && blind:
		return slowPoll
	}
	return 0
}

// Interest is how a binding depends on types coming and going.
type Interest struct {
	health cache.Health
	// missing is for a type that it waits for, and uninstalled for one that is gone with a finalizer still recorded.
	missing, uninstalled, wildcard, custom bool
	// everyType is for a look-up of "*", which a type that tend does not know of leaves incomplete.
	everyType bool
}

// InterestOf takes a program with the rules and caches that it was bound to.
func InterestOf(program *bind.Program, set *rules.Set, health cache.Health) Interest {
	wants := Interest{health: health}
	awaited := func(err error) bool { return err != nil && !errors.Is(err, kube.ErrOutOfScope) }
	for _, standing := range program.Standings() {
		wants.missing = wants.missing || slices.ContainsFunc(standing.Missing, awaited)
	}
	for _, leftover := range program.Leftovers() {
		if errors.Is(leftover.Err, kube.ErrNotInstalled) {
			wants.uninstalled = true
		} else if awaited(leftover.Err) {
			wants.missing = true
		}
	}
	for of := range health {
		_, builtin := rules.FindBuiltin(of.Group, of.Resource)
		wants.custom = wants.custom || !builtin
	}
	wants.wildcard = slices.ContainsFunc(set.Rules, func(rule *rules.Rule) bool { return rule.Wildcard })
	for _, rule := range set.Rules {
		for _, lookup := range rule.Related {
			wants.everyType = wants.everyType || lookup.Wildcard()
		}
	}
	return wants
}

func (d *Discovery) watchRegistries(wanted bool) {
	if slices.ContainsFunc(d.registries, func(informer *cache.Informer) bool { return apierrors.IsForbidden(informer.Err()) }) {
		if d.denied.at.IsZero() {
			d.Logger.Info("may not watch CRDs and APIServices, so discovery is polled while a rule waits for its type")
		}
		d.denied = d.denied.renewed(time.Now())
	}
	if !wanted || d.denied.holds(time.Now()) {
		d.Caches.Release(d)
		d.registries = nil
		return
	}
	if d.registries != nil {
		return
	}
	for _, resource := range typeRegistries {
		if of, err := d.catalog.Resolve(resource); err == nil {
			d.registries = append(d.registries, d.Caches.Acquire(d, cluster.Source{Type: of, Fields: &expr.Fields{}}, cache.Handler{
				Changed: d.registryChanged,
				Health:  func() { d.schedule(echoes[:2]...) },
			}))
		}
	}
}

func (d *Discovery) registryChanged(_, after kube.Object) {
	d.mu.Lock()
	d.redefined = append(d.redefined, after.Name())
	d.mu.Unlock()
	d.schedule(echoes...)
}

// CheckFields says whether the server knows the fields of a selector.
func (d *Discovery) CheckFields(ctx context.Context, of *kube.Type, selector string) error {
	err, known := d.selectors[selectorOn{of, selector}]
	if known {
		return err
	}
	if d.selectors == nil {
		d.selectors = map[selectorOn]error{}
	}
	err = d.Client.CheckFieldSelector(ctx, of, d.Namespaces, selector)
	d.selectors[selectorOn{of, selector}] = err
	return err
}

// unchecked reports whether the server has yet to give its word on a field selector or a schema.
func (d *Discovery) unchecked() bool {
	for _, err := range d.selectors {
		if err != nil && !apierrors.IsBadRequest(err) {
			return true
		}
	}
	return d.Schemas.Failing()
}
