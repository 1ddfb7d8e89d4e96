// Package unit runs one set of rules, with its own scope, clients, caches, call policy, state and ledger.
//
// A unit's loop follows rules, types and caches, and publishes a binding whenever one of them changes.
// While the process leads, the unit has a session, which reconciles objects with the binding that is current.
package unit

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/kubetend/tend/engine/internal/cache"
	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/discovery"
	"github.com/kubetend/tend/engine/internal/execute"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/lease"
	"github.com/kubetend/tend/engine/internal/openapi"
	"github.com/kubetend/tend/engine/internal/source"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/statestore"
	"github.com/kubetend/tend/engine/internal/status"
)

// shared is the part of a Unit that its session uses too, on any goroutine.
type shared struct {
	Host
	options Options
	inForce inForce
	web     *execute.Web
	log     *status.Log
	hosted  hosted
}

// Unit is one set of rules at work. Its fields belong to the goroutine in Run, but for the shared and atomic ones.
type Unit struct {
	shared
	clients   *cluster.Clients
	caches    *cache.Manager
	schemas   *openapi.Cache
	sets      *source.Sets
	discovery *discovery.Discovery
	store     *statestore.Store
	upgrade   upgrade

	// signals wakes the loop ahead of its tick.
	signals chan struct{}
	// retryAt is when to try again what has failed for want of the state.
	retryAt, writtenAt, storeRulesAt, storeHoldsAt time.Time
	// retyped is set if types have changed since the binding was made, and redefined has those with a new schema.
	retyped   bool
	redefined []*kube.Type

	session    atomic.Pointer[session]
	rulesError atomic.Pointer[string]
	// ready is set once all caches have filled or failed; settled while the loop also has nothing to do.
	ready, settled atomic.Bool
}

// Open checks, before any write, all that would make running pointless or unsafe. Every request of the unit goes through clients.
func Open(ctx context.Context, options Options, clients *cluster.Clients, host Host) (*Unit, error) {
	web, err := execute.NewWeb(options.AllowHosts, options.SecretsDir, options.Config.UserAgent)
	if err != nil {
		return nil, err
	}
	if options.Probe != nil {
		web.SendThrough(options.Probe)
	}
	u := &Unit{
		shared:  shared{Host: host, options: options, web: web, log: status.NewLog(options.Logger)},
		clients: clients, caches: cache.NewManager(clients.Reader), schemas: openapi.NewCache(clients), signals: make(chan struct{}, 1),
	}
	u.hosted.wake = u.signal
	if err := u.read(ctx); err != nil {
		u.Close()
		return nil, err
	}
	return u, nil
}

// read reads the rules, the types and the state for the first time.
func (u *Unit) read(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	o := u.options
	u.sets, err = source.Open(ctx, source.Config{Cluster: o.Cluster, Origin: o.Rules, Clients: u.clients, Caches: u.caches, Logger: o.Logger, Wake: u.signal, Now: u.now})
	if err != nil {
		return err
	}
	u.inForce.accepted.Store(u.sets.InForce())
	u.publishVerdicts()
	u.discovery, err = discovery.Open(ctx, discovery.Config{
		Client: u.clients.Reader, Caches: u.caches, Schemas: u.schemas, Namespaces: o.Namespaces, Logger: o.Logger, Warn: u.log.Warn,
	})
	if err != nil {
		return fmt.Errorf("cannot use the API server at %s: %w", o.Config.Host, err)
	}
	u.store, err = statestore.Open(ctx, statestore.Config{
		Cluster: o.Cluster, DryRun: o.DryRun, Clients: u.clients, Caches: u.caches, Logger: o.Logger,
		Changed: u.signal, Requested: u.requested, Now: u.now,
	})
	if err == nil && o.Supervisor != nil {
		u.store.Holds().Imposed = u.imposedPause
	} else if err == nil && !o.DryRun {
		u.upgrade = upgradeFrom(u.store.Reported(), u.needsOf(u.sets.InForce()))
	}
	return err
}

// Close stops the unit's watches.
func (u *Unit) Close() {
	u.sets.Close()
	u.caches.Close()
	u.web.Close()
}

// signal wakes the loop. It never blocks.
func (u *Unit) signal() {
	u.settled.Store(false)
	select {
	case u.signals <- struct{}{}:
	default:
	}
}

// Run leads under a fence, or with nil stands by, until stop is closed. It has then ceased to write.
// It fails on a state that it must not work with, and rides out the rest.
func (u *Unit) Run(ctx context.Context, fence *lease.Fence, stop <-chan struct{}) error {
	defer u.endSession()
	for {
		if err := u.step(ctx, fence); err != nil {
			return err
		}
		select {
		case <-stop:
			return nil
		case <-u.signals:
			u.hosted.quiet = 0
		case <-time.After(u.untilTick()):
			u.hosted.quiet++
			u.hosted.stirred.Store(false)
		}
	}
}

// step brings the binding, the session and the stored state in line with what has changed.
func (u *Unit) step(ctx context.Context, fence *lease.Fence) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	if fence != nil {
		defer context.AfterFunc(fence, cancel)()
	}
	u.reload()
	defer u.reportToSupervisor(ctx)
	_ = u.CheckUpgrade(ctx) // It warns by itself.
	if b := u.inForce.binding.Load(); b != nil {
		changed, redefined := u.discovery.Poll(ctx, b.interest)
		u.retyped, u.redefined = u.retyped || changed || len(redefined) > 0, append(u.redefined, redefined...)
	}
	if fence != nil && u.session.Load() == nil && !time.Now().Before(u.retryAt) {
		if err := u.beginSession(ctx, fence); err != nil {
			return err
		}
	}
	s := u.session.Load()
	u.reportRefusals(ctx, s)
	u.storeLastGood(ctx, s)
	u.log.Warn("cannot watch the state ConfigMap", u.store.Follow(s == nil))
	drain := u.store.Drain(u.inForce.accepted.Load().Digest, u.now())
	if u.outdated(s, drain) && !time.Now().Before(u.retryAt) {
		u.rebind(ctx, s, drain)
	}
	b := u.inForce.binding.Load()
	if b == nil {
		return nil
	}
	answered := b.caches.Health.Answered()
	if s != nil {
		u.log.Warn(clockSkew, s.checkClock(b))
		u.keepHolds(ctx, s, b)
		if answered {
			u.log.Phases(b.phases.List())
		}
		u.writeBack(ctx, s, drain)
	}
	if s == nil || s.onlyUses(b) {
		u.Metrics.DropOldRules()
	}
	if answered {
		u.ready.Store(true)
	}
	u.settled.Store(answered && s != nil && !u.outdated(s, drain) && len(u.signals) == 0)
	return nil
}

// outdated reports whether anything that the binding was made from has changed.
func (u *Unit) outdated(s *session, drain []state.Finalizer) bool {
	b := u.inForce.binding.Load()
	return b == nil || b.session != s || b.set != u.inForce.accepted.Load() || !slices.Equal(b.drain, drain) ||
		u.retyped || b.caches.Outdated() || s != nil && !reflect.DeepEqual(b.program.State(), u.store.State())
}

// beginSession fails only on what trying again cannot fix.
func (u *Unit) beginSession(ctx context.Context, fence *lease.Fence) error {
	fenced, err := u.clients.With(fence.Enclose)
	if err != nil {
		return err
	}
	err = u.store.Lead(ctx, fenced)
	if _, fatal := errors.AsType[statestore.FatalError](err); fatal {
		return err
	}
	u.log.Warn(stateUnread, err)
	if err != nil {
		u.retryAt = time.Now().Add(time.Second)
		return nil
	}
	s := &session{reconciler: reconciler{shared: &u.shared, fence: fence, fenced: fenced}}
	if err := s.start(); err != nil {
		return err
	}
	u.session.Store(s)
	if u.options.Supervisor == nil {
		u.options.Logger.Info("leading", "identity", u.Identity, "dryRun", u.options.DryRun)
	}
	return nil
}

func (u *Unit) endSession() {
	for _, topic := range []string{stateUnread, stateUnstored, stateBlocks, rulesUnstored, holdsUnstored, clockSkew} {
		u.log.Warn(topic, nil)
	}
	if s := u.session.Swap(nil); s != nil {
		s.stop()
		u.leaveHolds(s)
		u.log.Phases(nil)
	}
}

// now is the rules' time: the clock's, held back by as much as it is known to be ahead of the server's.
func (s *shared) now() time.Time { return s.options.Clock.Now().Round(0).Add(-s.Skew.Ahead()) }
