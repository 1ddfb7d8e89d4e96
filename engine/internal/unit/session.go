package unit

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/kubetend/tend/engine/internal/archive"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/execute"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/lease"
	"github.com/kubetend/tend/engine/internal/schedule"
	"github.com/kubetend/tend/engine/internal/status"
	"github.com/kubetend/tend/engine/internal/volume"
)

// shutdownGrace is how long reconciles under way get to finish.
const shutdownGrace = time.Second

// session is one spell as leader. It starts and stops the workers, and queues what changes concern. Nothing of it is handed to the next.
type session struct {
	reconciler
	cancel   context.CancelFunc
	stopping atomic.Bool
	running  sync.WaitGroup
	// using has the binding that each worker is reconciling with.
	using []atomic.Pointer[binding]
}

// reconciler is what the reconciles of a session work with, and all that they remember.
type reconciler struct {
	*shared
	fence *lease.Fence
	// fenced and api refuse every request once the fence has ended.
	fenced *cluster.Clients
	api    *execute.API

	began         time.Time
	queue         *schedule.Queue
	conflicts     workqueue.TypedRateLimiter[kube.Key]
	records       status.Records[work]
	subscriptions index.Subscriptions
	calls         execute.Calls
	archive       *archive.Archive
	volumes       *volume.Keeper
	receipts      receipts
	news          announcer

	ctx context.Context
	// doubted is set once a reconcile has run with the clock in doubt.
	doubted atomic.Bool
	// deferred is the set of keys with a change that waits for the next binding.
	deferred sync.Map
}

func (s *session) start() error {
	o := s.options
	s.began, s.api = s.now(), execute.NewAPI(s.fenced, o.Instance, o.StateNamespace, len(o.Namespaces) > 0)
	s.queue = schedule.New(schedule.Config{Workers: s.workers(), Clock: o.Clock, Now: s.now, Metrics: s.Metrics.Queue})
	s.conflicts = workqueue.NewTypedItemExponentialFailureRateLimiter[kube.Key](50*time.Millisecond, time.Minute)
	s.using = make([]atomic.Pointer[binding], s.workers())
	if err := s.openRecords(); err != nil {
		return err
	}
	s.ctx, s.cancel = context.WithCancel(s.fence)
	s.running.Go(func() { s.archive.Run(s.ctx) })
	if len(o.Namespaces) == 0 {
		s.running.Go(func() { s.volumes.Run(s.ctx) })
	}
	s.running.Go(func() { s.receipts.Run(s.ctx) })
	s.news = newAnnouncer(o.Instance, o.StateNamespace)
	s.running.Go(s.sendNews)
	s.running.Go(func() { s.queue.RunTimers(s.ctx) })
	for i := range s.using {
		s.running.Go(func() { s.runWorker(&s.using[i]) })
	}
	return nil
}

func (s *session) stop() {
	s.stopping.Store(true)
	s.queue.ShutDown()
	for deadline := time.Now().Add(shutdownGrace); (s.queue.Busy() || s.calls.Running() > 0) && time.Now().Before(deadline) && s.ctx.Err() == nil; {
		time.Sleep(10 * time.Millisecond)
	}
	s.cancel()
	s.running.Wait()
	s.calls.Wait()
	s.flushReceipts()
	s.flushNews()
}

func (s *session) runWorker(using *atomic.Pointer[binding]) {
	for {
		item, ok := s.queue.Get()
		if !ok {
			return
		}
		if s.options.Probe != nil {
			s.options.Probe.Reconciling()
		}
		if !s.takeWorker(&item) {
			s.queue.Done(&item)
			return
		}
		r := &reconcile{reconciler: &s.reconciler, item: item}
		// The binding is announced before it is used, and used only if it is still current then.
		for r.binding == nil || r.binding != s.inForce.binding.Load() {
			r.binding = s.inForce.binding.Load()
			using.Store(r.binding)
		}
		// A session's first binding queues every object, so these need no second try.
		if !s.stopping.Load() && r.binding.session == s {
			r.run()
		}
		using.Store(nil)
		<-s.Workers
		s.queue.Done(&r.item)
		s.alarm.stir()
	}
}

// takeWorker waits for a token. It is false if the session ends first.
func (s *session) takeWorker(item *schedule.Item) bool {
	select {
	case s.Workers <- struct{}{}:
		return true
	default:
	}
	select {
	case s.Workers <- struct{}{}:
		// The caches have moved on meanwhile, and no live read may be older than they are.
		item.Asked = time.Now()
		return true
	case <-s.ctx.Done():
		return false
	}
}

// onlyUses reports whether no reconcile under earlier rules is still under way.
func (s *session) onlyUses(b *binding) bool {
	for i := range s.using {
		if used := s.using[i].Load(); used != nil && (used.set != b.set || !slices.Equal(used.drain, b.drain)) {
			return false
		}
	}
	return true
}

// requeue queues all objects of the stale types, and those that waited for b.
func (s *session) requeue(b *binding, stale []*kube.Type) {
	s.requeueConcerned(b, stale, func(kube.Key, kube.Object) bool { return true })
}

// requeueConcerned queues the concerned objects of the stale types, and those that waited for b.
func (s *session) requeueConcerned(b *binding, stale []*kube.Type, concerns func(kube.Key, kube.Object) bool) {
	for key := range s.deferred.Range {
		s.deferred.Delete(key)
		s.queue.Add(key.(kube.Key))
	}
	// An object that has gone is in no cache, but may have a record.
	for _, key := range s.records.Keys() {
		if slices.Contains(stale, key.Type) && b.cached(key) == nil {
			s.queue.Add(key)
		}
	}
	var backlog []kube.Key
	for _, of := range stale {
		if b.program.Reconciles(of) && b.caches.Health[of] == nil {
			// In the order in which it stores them, the API server takes writes faster.
			keys := b.caches.Informers[of].Store().Keys(of)
			slices.SortFunc(keys, kube.Key.Compare)
			keys = slices.DeleteFunc(keys, func(key kube.Key) bool { return !concerns(key, b.cached(key)) })
			backlog = append(backlog, keys...)
		}
	}
	s.queue.AddAll(backlog)
}

// awaitBinding queues a key as soon as b is no longer the binding.
func (s *reconciler) awaitBinding(key kube.Key, b *binding) {
	// Noted first: either requeue finds the note, or the new binding is seen here.
	s.deferred.Store(key, nil)
	if s.inForce.binding.Load() != b {
		s.queue.Add(key)
	}
}

// checkClock returns the doubt about the clock, and lets go of what was held once that has passed.
func (s *session) checkClock(b *binding) error {
	doubt := s.Skew.Doubt()
	if doubt == nil && s.doubted.Swap(false) {
		s.requeue(b, b.program.Subjects())
	}
	return doubt
}

// raise creates an Event that is no rule's change.
func (s *reconciler) raise(ctx context.Context, about kube.Key, uid string, event change.Event) {
	if s.options.DryRun {
		return
	}
	if err := s.api.Event(ctx, about, uid, event, s.now()); err != nil && ctx.Err() == nil {
		s.options.Logger.Warn("cannot raise an Event", "object", about.String(), "error", err)
	}
}
