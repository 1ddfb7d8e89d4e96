package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/cache"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/discovery"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/live"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/status"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/typecheck"
)

// binding is rules bound to types and caches. It never changes once it is published.
type binding struct {
	set     *rules.Set
	drain   []state.Finalizer
	program *bind.Program
	// session is the one whose state the program was bound with; nil on a standby.
	session  *session
	caches   cache.View
	live     *live.Reader
	phases   *status.Phases
	interest discovery.Interest
}

// rebind publishes a new binding, or leaves the old one if the new one's state cannot be stored.
func (c *Controller) rebind(ctx context.Context, s *session, drain []state.Finalizer) {
	o, old := c.options, cmp.Or(c.inForce.binding.Load(), &binding{})
	next := &binding{set: c.inForce.accepted.Load(), drain: drain, session: s}
	next.program = bind.Bind(next.set, c.discovery.Catalog(), bind.Config{
		Instance: o.Instance, StateNamespace: o.StateNamespace, Namespaces: o.Namespaces,
		DryRun: o.DryRun, Live: o.Live, State: c.store.State(), Drain: drain, Now: c.now(), Holds: &c.inForce.holds,
		DryTimers: c.store.DryTimers(), RulesSelector: o.RulesSelector, Unaccounted: c.sets.Unaccounted(),
		CheckFields: func(of *kube.Type, selector string) error { return c.discovery.CheckFields(ctx, of, selector) },
		Schema:      func(of *kube.Type) (*typecheck.Schema, error) { return c.discovery.Schema(ctx, of) },
	})
	if s != nil {
		err := c.store.Adopt(ctx, s.configMaps, next.program.State())
		if c.log.Warn(stateBlocks, err); err != nil {
			c.retryAt = time.Now().Add(time.Second)
			return
		}
	}
	next.caches = cache.View{Informers: map[*kube.Type]*cache.Informer{}, Health: cache.Health{}}
	for of, fields := range next.program.Needs() {
		source := cluster.Source{Type: of, Namespaces: o.Namespaces, Fields: fields, Narrowing: next.program.Narrowing(of), Packed: next.program.ReadsSingly(of)}
		informer := c.caches.Acquire(next, source, cache.Handler{
			Changed: func(before, after kube.Object) {
				if s := c.session.Load(); s != nil {
					s.changed(of, before, after)
				}
			},
			Health: c.signal,
		})
		next.caches.Informers[of], next.caches.Health[of] = informer, informer.Err()
	}
	next.live = live.NewReader(c.clients.Reader, next.program.Needs())
	next.interest = discovery.InterestOf(next.program, next.set, next.caches.Health)
	stale := next.inherit(old, c.redefined)

	c.logFindings(old.program, next.program)
	c.inForce.binding.Store(next)
	c.retyped, c.redefined = false, nil
	c.caches.Release(old)
	c.metrics.SetRules(next.phases.List())
	if !slices.Equal(old.drain, drain) {
		o.Logger.Info("finalizers to take off ahead of an upgrade", "count", len(drain))
	}
	if s != nil {
		s.useArchive(next.set)
		s.requeueConcerned(next, stale, next.program.Concerns)
	}
}

// inherit takes over what still holds of old, and returns the types whose objects must be reconciled again.
func (b *binding) inherit(old *binding, redefined []*kube.Type) []*kube.Type {
	// No ranking outlasts a session, because nobody has kept it current.
	newSession := old.session != b.session
	b.phases = status.NewPhases(b.program, b.caches.Health)
	return b.program.Inherit(old.program, func(of *kube.Type) bool {
		return newSession || b.caches.Differs(old.caches, of) || slices.Contains(redefined, of)
	})
}

// cached returns an object that is reconciled, or nil if no working cache has it.
func (b *binding) cached(key kube.Key) kube.Object {
	if !b.program.Reconciles(key.Type) || b.caches.Health[key.Type] != nil {
		return nil
	}
	return b.caches.Informers[key.Type].Store().Get(key.Namespace, key.Name)
}

// Find answers from the caches.
func (b *binding) Find(_ context.Context, query index.Query) ([]kube.Object, error) {
	switch err := b.caches.Health[query.Type]; {
	case errors.Is(err, cache.ErrUnsynced):
		return nil, fmt.Errorf("%s: %w", query.Type, change.ErrPending)
	case err != nil:
		return nil, fmt.Errorf("cannot watch %s: %w", query.Type, err)
	}
	return b.caches.Informers[query.Type].Store().Find(query), nil
}
