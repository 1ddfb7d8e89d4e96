// Package controller wires the engine's parts together, and runs its two loops.
//
// The main loop follows rules, types, caches and the Lease, and publishes a binding whenever one of them changes.
// The workers of a leader session reconcile objects with the binding that is current.
package controller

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
	"github.com/kubetend/tend/engine/internal/metrics"
	"github.com/kubetend/tend/engine/internal/openapi"
	"github.com/kubetend/tend/engine/internal/skew"
	"github.com/kubetend/tend/engine/internal/source"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/statestore"
	"github.com/kubetend/tend/engine/internal/status"
)

// Controller is one running process. Its fields belong to the main loop, but for the atomic ones.
type Controller struct {
	options   Options
	identity  string
	clients   *cluster.Clients
	caches    *cache.Manager
	web       *execute.Web
	metrics   *metrics.Metrics
	skew      *skew.Estimator
	log       *status.Log
	sets      *source.Sets
	discovery *discovery.Discovery
	store     *statestore.Store

	// signals wakes the main loop ahead of its tick.
	signals chan struct{}
	// retryAt is when to try again what has failed for want of the state.
	retryAt, writtenAt, storeRulesAt time.Time
	holdTimes                        holdTimes
	// retyped is set if types have changed since the binding was made, and redefined has those with a new schema.
	retyped   bool
	redefined []*kube.Type

	inForce    inForce
	session    atomic.Pointer[session]
	rulesError atomic.Pointer[string]
	// ready is set once all caches have filled or failed; settled while the main loop also has nothing to do.
	ready, settled atomic.Bool
}

// Run works until ctx ends. It fails on what it cannot start with, and rides out the rest.
func Run(ctx context.Context, options Options) error {
	c, err := newController(options)
	if err != nil {
		return err
	}
	if options.Started != nil {
		options.Started(c)
	}
	defer c.close()
	if err := c.open(ctx); err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	stopServing, err := c.metrics.Serve(options.Listen, c.ready.Load, c.options.Logger)
	if err != nil {
		return err
	}
	defer stopServing()

	election := c.elect()
	defer election.Resign()
	// The session ends first, so that nothing is written once the Lease is given up.
	defer c.endSession()
	return c.loop(ctx, election)
}

func newController(options Options) (*Controller, error) {
	err := options.complete()
	if err != nil {
		return nil, err
	}
	c := &Controller{options: options, identity: lease.NewIdentity(), skew: skew.New(), log: status.NewLog(options.Logger), signals: make(chan struct{}, 1)}
	c.metrics = metrics.New(metrics.Sources{
		Leading:    func() bool { return c.session.Load() != nil },
		RulesValid: func() bool { return c.rulesError.Load() == nil },
		Warnings:   func() int { return len(c.log.Warnings()) },
		Skew:       c.skew.Estimate,
		Rules:      c.ruleStatuses,
	})
	c.metrics.WatchArchive(options.ArchiveBudget, c.archiveUsage)
	if !options.DryRun {
		c.inForce.holds.Changed = c.signal
	}
	options.Config.Wrap(c.skew.Wrap)
	c.metrics.WatchCalls(c.listCalls)
	options.Config.Wrap(c.metrics.Wrap)
	if c.web, err = execute.NewWeb(options.AllowHosts, options.SecretsDir, options.Config.UserAgent); err != nil {
		return nil, err
	}
	if options.Probe != nil {
		c.web.SendThrough(options.Probe)
	}
	if c.clients, err = cluster.NewClients(options.Config); err != nil {
		return nil, err
	}
	c.clients.Reader.Log, c.caches = options.Logger, cache.NewManager(c.clients.Reader)
	return c, nil
}

// open checks, before any write, all that would make running pointless or unsafe.
func (c *Controller) open(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	o := c.options
	var err error
	if c.sets, err = source.Open(ctx, source.Config{
		Paths: o.Paths, Stdin: o.Stdin, Own: kube.Own{StateNamespace: o.StateNamespace, ConfigMaps: o.ConfigMaps, Selector: o.RulesSelector},
		Instance: o.Instance, Client: c.clients.Reader, Caches: c.caches, Logger: o.Logger, Wake: c.signal,
	}); err != nil {
		return err
	}
	c.inForce.accepted.Store(c.sets.InForce())
	c.discovery, err = discovery.Open(ctx, discovery.Config{
		Client: c.clients.Reader, Caches: c.caches, Schemas: openapi.NewCache(o.Config), Namespaces: o.Namespaces, Logger: o.Logger, Warn: c.log.Warn,
	})
	if err != nil {
		return fmt.Errorf("cannot use the API server at %s: %w", o.Config.Host, err)
	}
	c.store, err = statestore.Open(ctx, statestore.Config{
		Instance: o.Instance, StateNamespace: o.StateNamespace, Namespaces: o.Namespaces, DryRun: o.DryRun,
		Client: c.clients.Reader, Caches: c.caches, Logger: o.Logger, Changed: c.signal,
		Holds: &c.inForce.holds, Requested: c.requested, Now: c.now,
	})
	return err
}

func (c *Controller) close() {
	c.sets.Close()
	c.caches.Close()
	c.web.Close()
}

func (c *Controller) elect() *lease.Election {
	o := c.options
	if !o.LeaderElect || o.DryRun {
		return lease.Uncontested()
	}
	return lease.Campaign(lease.Config{
		Clients: c.clients, Namespace: o.StateNamespace, Name: o.Instance, Identity: c.identity,
		Duration: o.LeaseDuration, Logger: o.Logger, OutlastRefusals: true,
	})
}

// signal wakes the main loop. It never blocks.
func (c *Controller) signal() {
	c.settled.Store(false)
	select {
	case c.signals <- struct{}{}:
	default:
	}
}

func (c *Controller) loop(ctx context.Context, election *lease.Election) error {
	tick := time.NewTicker(250 * time.Millisecond)
	defer tick.Stop()
	var fence *lease.Fence
	for {
		// The end of one fence is seen to before the next is taken.
		var lost <-chan struct{}
		won := election.Won
		if fence != nil {
			lost, won = fence.Done(), nil
		}
		if err := c.step(ctx, fence); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			c.options.Logger.Info("shutting down")
			return nil
		case err := <-election.Failed:
			return fmt.Errorf("cannot use the Lease %s/%s (see --state-namespace and `tend rbac`): %w", c.options.StateNamespace, c.options.Instance, err)
		case fence = <-won:
		case <-lost:
			c.endSession()
			c.options.Logger.Warn("lost the Lease; standing by")
			fence = nil
		case <-c.signals:
		case <-tick.C:
		}
	}
}

// step brings the binding, the session and the stored state in line with what has changed.
func (c *Controller) step(ctx context.Context, fence *lease.Fence) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	if fence != nil {
		defer context.AfterFunc(fence, cancel)()
	}
	c.reload()
	if b := c.inForce.binding.Load(); b != nil {
		changed, redefined := c.discovery.Poll(ctx, b.interest)
		c.retyped, c.redefined = c.retyped || changed || len(redefined) > 0, append(c.redefined, redefined...)
	}
	if fence != nil && c.session.Load() == nil && !time.Now().Before(c.retryAt) {
		if err := c.beginSession(ctx, fence); err != nil {
			return err
		}
	}
	s := c.session.Load()
	c.reportRefusals(ctx, s)
	c.storeLastGood(ctx, s)
	c.log.Warn("cannot watch the state ConfigMap", c.store.Follow(s == nil))
	drain := c.store.Drain(c.inForce.accepted.Load().Digest, c.now())
	if c.outdated(s, drain) && !time.Now().Before(c.retryAt) {
		c.rebind(ctx, s, drain)
	}
	b := c.inForce.binding.Load()
	if b == nil {
		return nil
	}
	answered := b.caches.Health.Answered()
	if s != nil {
		c.log.Warn(clockSkew, s.checkClock(b))
		c.keepHolds(ctx, s, b)
		if answered {
			c.log.Phases(b.phases.List())
		}
		c.writeBack(ctx, s, drain)
	}
	if s == nil || s.onlyUses(b) {
		c.metrics.DropOldRules()
	}
	if answered {
		c.ready.Store(true)
	}
	c.settled.Store(answered && s != nil && !c.outdated(s, drain) && len(c.signals) == 0)
	return nil
}

// outdated reports whether anything that the binding was made from has changed.
func (c *Controller) outdated(s *session, drain []state.Finalizer) bool {
	b := c.inForce.binding.Load()
	return b == nil || b.session != s || b.set != c.inForce.accepted.Load() || !slices.Equal(b.drain, drain) ||
		c.retyped || b.caches.Outdated() || s != nil && !reflect.DeepEqual(b.program.State(), c.store.State())
}

// beginSession fails only on what trying again cannot fix.
func (c *Controller) beginSession(ctx context.Context, fence *lease.Fence) error {
	var err error
	if !c.options.DryRun { // A dry run has only just read it.
		err = c.store.Load(ctx)
	}
	if _, fatal := errors.AsType[statestore.FatalError](err); fatal {
		return err
	}
	if c.log.Warn(stateUnread, err); err != nil {
		c.retryAt = time.Now().Add(time.Second)
		return nil
	}
	s := &session{options: c.options, inForce: &c.inForce, fence: fence, metrics: c.metrics, skew: c.skew, web: c.web, log: c.log, now: c.now}
	if err := s.start(c.clients); err != nil {
		return err
	}
	c.session.Store(s)
	c.options.Logger.Info("leading", "identity", c.identity, "dryRun", c.options.DryRun)
	return nil
}

func (c *Controller) endSession() {
	for _, topic := range []string{stateUnread, stateUnstored, stateBlocks, rulesUnstored, holdsUnstored, clockSkew} {
		c.log.Warn(topic, nil)
	}
	if s := c.session.Swap(nil); s != nil {
		s.stop()
		c.leaveHolds(s)
		c.log.Phases(nil)
	}
}

// now is the rules' time: the clock's, held back by as much as it is known to be ahead of the server's.
func (c *Controller) now() time.Time { return c.options.Clock.Now().Round(0).Add(-c.skew.Ahead()) }
