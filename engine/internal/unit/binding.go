package unit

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
	"github.com/kubetend/tend/engine/internal/plan"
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
	contents plan.Contents
	phases   *status.Phases
	interest discovery.Interest
	// needs identifies the permissions that set needs.
	needs string
	// home has the Namespace of a team's unit.
	home *cache.Informer
}

// rebind publishes a new binding, or leaves the old one if the new one's state cannot be stored.
func (u *Unit) rebind(ctx context.Context, s *session, drain []state.Finalizer) {
	o, old := u.options, cmp.Or(u.inForce.binding.Load(), &binding{})
	next := &binding{set: u.inForce.accepted.Load(), drain: drain, session: s}
	next.program = bind.Bind(next.set, u.discovery.Catalog(), bind.Config{
		Instance: o.Instance, StateNamespace: o.StateNamespace, Namespaces: o.Namespaces,
		DryRun: o.DryRun, Live: o.Live, State: u.store.State(), Drain: drain, Now: u.now(), Holds: u.store.Holds(),
		DryTimers: u.store.DryTimers(), RulesSelector: o.Rules.Selector, Unaccounted: u.sets.Unaccounted(), Created: u.sets.Created,
		CheckFields: func(of *kube.Type, selector string) error { return u.discovery.CheckFields(ctx, of, selector) },
		Schema:      func(of *kube.Type) (*typecheck.Schema, error) { return u.schemas.Get(ctx, of) },
	})
	if s != nil {
		err := u.store.Adopt(ctx, next.program.State())
		u.log.Warn(stateBlocks, err)
		if err != nil {
			u.retryAt = time.Now().Add(againTime)
			u.next.by(u.retryAt)
			return
		}
	}
	next.caches = cache.View{Informers: map[*kube.Type]*cache.Informer{}, Health: cache.Health{}}
	for of, fields := range next.program.Needs() {
		source := cluster.Source{Type: of, Namespaces: o.Namespaces, Fields: fields, Narrowing: next.program.Narrowing(of), Packed: next.program.ReadsSingly(of)}
		informer := u.caches.Acquire(next, source, cache.Handler{
			Changed: func(before, after kube.Object) {
				if s := u.session.Load(); s != nil {
					s.changed(of, before, after)
				}
			},
			Health: u.alarm.signal,
		})
		next.caches.Informers[of], next.caches.Health[of] = informer, informer.Err()
	}
	u.watchHome(next)
	next.needs = u.needsOf(next.set)
	next.live = live.NewReader(u.clients.Reader, next.program.Needs())
	next.contents = contents(u.clients.Reader)
	next.interest = discovery.InterestOf(next.program, next.set, next.caches.Health)
	stale := next.inherit(old, u.redefined)

	u.logFindings(old.program, next.program)
	if s != nil {
		s.useArchive(next.set)
	}
	u.inForce.binding.Store(next)
	u.retyped, u.redefined = false, nil
	u.caches.Release(old)
	u.alarm.signal() // For discovery to learn the new interest, and in case a cache has filled meanwhile.
	u.Metrics.SetRules(next.phases.List())
	if !slices.Equal(old.drain, drain) {
		o.Logger.Info("finalizers to take off ahead of an upgrade", "count", len(drain))
	}
	if s != nil {
		s.requeueConcerned(next, stale, next.program.Concerns)
	}
	if s != nil && old.session != s {
		s.inheritJobs(next.set)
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

// logFindings logs what schemas say against the next program's rules, and did not say against those of old, which may be nil.
func (u *Unit) logFindings(old, next *bind.Program) {
	var known bind.Findings
	if old != nil {
		known = old.Findings()
	}
	for _, d := range next.Findings().Errors {
		if !slices.Contains(known.Errors, d) {
			u.options.Logger.Error("impossible comparison", "rule", d.Rule, "position", d.Position.String(), "error", d.Message)
		}
	}
	for _, d := range next.Findings().Warnings {
		if !slices.Contains(known.Warnings, d) {
			u.options.Logger.Warn("warning", "rule", d.Rule, "position", d.Position.String(), "error", d.Message)
		}
	}
}
