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

// stepTime bounds the requests of one step of the loop.
const stepTime = 30 * time.Second

// shared is the part of a Unit that its session uses too, on any goroutine.
type shared struct {
	Host
	options Options
	inForce inForce
	web     *execute.Web
	log     *status.Log
	hosted  hosted
	alarm   alarm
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

	next deadline
	// retryAt is when to try again what has failed for want of the state.
	retryAt, writtenAt, storeRulesAt, storeHoldsAt time.Time
	storeRulesAfter                                time.Duration
	// retyped is set if types have changed since the binding was made, and redefined has those with a new schema.
	retyped   bool
	redefined []*kube.Type

	session    atomic.Pointer[session]
	rulesError atomic.Pointer[string]
	// ready is set once all caches have filled or failed.
	ready atomic.Bool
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
		shared:  shared{Host: host, options: options, web: web, alarm: alarm{signals: make(chan struct{}, 1)}},
		clients: clients, caches: cache.NewManager(clients.Reader), schemas: openapi.NewCache(clients),
	}
	u.log = status.NewLog(options.Logger, u.alarm.stir)
	if err := u.read(ctx); err != nil {
		u.Close()
		return nil, err
	}
	web.RememberIn(u.store.Holds())
	return u, nil
}

// read reads the rules, the types and the state for the first time.
func (u *Unit) read(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	o := u.options
	u.sets, err = source.Open(ctx, source.Config{Cluster: o.Cluster, Origin: o.Rules, Clients: u.clients, Caches: u.caches, Logger: o.Logger, Wake: u.alarm.signal, Now: u.now})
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
		Changed: u.alarm.signal, Requested: u.requested, Now: u.now,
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

// Run leads under a fence, or with nil stands by, until stop is closed. It has then ceased to write.
// It fails on a state that it must not work with, and rides out the rest.
func (u *Unit) Run(ctx context.Context, fence *lease.Fence, stop <-chan struct{}) error {
	defer u.endSession()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if fence != nil {
		defer context.AfterFunc(fence, cancel)()
	}
	for {
		doubt := u.Skew.DoubtChanged()
		step, cancel := context.WithTimeout(ctx, stepTime)
		err := u.step(step, fence)
		cancel()
		if err != nil || !u.await(ctx, stop, doubt) {
			return err
		}
	}
}

// await returns once there is something for a step to do, or false once stop is closed.
func (u *Unit) await(ctx context.Context, stop, doubt <-chan struct{}) bool {
	for due := u.next.take(); ; {
		select {
		case <-stop:
			return false
		case <-u.alarm.signals:
		case <-doubt:
		case <-due:
		case <-u.discovery.Due():
			if !u.discover(ctx) {
				continue
			}
			u.alarm.settled.Store(false)
		}
		return true
	}
}

// discover reports whether the types have changed.
func (u *Unit) discover(ctx context.Context) bool {
	b := u.inForce.binding.Load()
	if b == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, stepTime)
	defer cancel()
	changed, redefined := u.discovery.Poll(ctx, b.interest)
	changed = changed || len(redefined) > 0
	u.retyped, u.redefined = u.retyped || changed, append(u.redefined, redefined...)
	return changed
}

// step brings the binding, the session and the stored state in line with what has changed.
func (u *Unit) step(ctx context.Context, fence *lease.Fence) error {
	u.reload()
	defer u.reportToSupervisor(ctx)
	_ = u.CheckUpgrade(ctx) // It warns by itself.
	if len(u.upgrade.worked) > 0 {
		u.next.by(u.upgrade.checkAt)
	}
	u.discover(ctx)
	if fence != nil && u.session.Load() == nil && u.next.reached(u.retryAt) {
		if err := u.beginSession(ctx, fence); err != nil {
			return err
		}
	}
	s := u.session.Load()
	u.reportRefusals(ctx, s)
	u.storeLastGood(ctx, s)
	u.log.Warn("cannot watch the state ConfigMap", u.store.Follow(s == nil))
	drain := u.store.Drain(u.inForce.accepted.Load().Digest, u.now())
	if u.outdated(s, drain) && u.next.reached(u.retryAt) {
		u.rebind(ctx, s, drain)
	}
	b := u.inForce.binding.Load()
	if b == nil {
		return nil
	}
	if b.lapses(drain) {
		u.next.again()
	}
	answered := b.caches.Health.Answered()
	if s != nil {
		doubt := s.checkClock(b)
		u.log.Warn(clockSkew, doubt)
		if doubt != nil {
			u.next.again() // The clock may be set back with no reply to show it.
		}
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
	u.alarm.settled.Store(answered && s != nil && !u.outdated(s, drain) && len(u.alarm.signals) == 0)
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
		u.retryAt = time.Now().Add(againTime)
		u.next.by(u.retryAt)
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
