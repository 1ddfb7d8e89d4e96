package controller

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"

	"github.com/kubetend/tend/engine/internal/apply"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
)

// shutdownGrace is how long visits under way get to finish.
const shutdownGrace = time.Second

// term is one spell as leader. Nothing of it is handed to the next.
type term struct {
	*Controller
	mandate *mandate
	began   time.Time
	// api and configMaps refuse to write once the mandate has lapsed.
	api        *apply.API
	configMaps corev1.ConfigMapInterface

	queue         *queue
	gate          *gate
	alarms        *alarms
	conflicts     workqueue.TypedRateLimiter[kube.Key]
	records       records
	subscriptions index.Subscriptions
	calls         apply.Calls

	ctx      context.Context
	cancel   context.CancelFunc
	stopping atomic.Bool
	workers  sync.WaitGroup
	// using has the generation that each worker is visiting with.
	using []atomic.Pointer[generation]
	// doubted is set once a visit has run with the clock in doubt.
	doubted atomic.Bool
}

// beginTerm fails only on what trying again cannot mend.
func (c *Controller) beginTerm(ctx context.Context, mandate *mandate) error {
	var err error
	if !c.DryRun { // A dry run has only just read it.
		err = c.store.load(ctx)
	}
	if _, fatal := errors.AsType[fatalError](err); fatal {
		return err
	}
	if c.warn(stateUnread, err); err != nil {
		c.retryAt = time.Now().Add(time.Second)
		return nil
	}
	t := &term{
		Controller: c, mandate: mandate, began: c.now(), using: make([]atomic.Pointer[generation], c.Workers),
		conflicts: workqueue.NewTypedItemExponentialFailureRateLimiter[kube.Key](50*time.Millisecond, time.Minute),
	}
	fenced := rest.CopyConfig(c.Config)
	fenced.Wrap(func(next http.RoundTripper) http.RoundTripper { return fencedTransport{next, mandate} })
	if t.api, err = apply.NewAPI(fenced, c.Instance, len(c.Namespaces) > 0); err != nil {
		return err
	}
	core, err := corev1.NewForConfig(fenced)
	if err != nil {
		return err
	}
	t.configMaps = core.ConfigMaps(c.StateNamespace)
	t.ctx, t.cancel = context.WithCancel(mandate)
	t.queue = newQueue(c.metrics.queue)
	// Some workers stay free of requests, to sort the rest of the queue by rule.
	t.gate = newGate(max(1, c.Workers-max(1, c.Workers/8)), func(key kube.Key) { t.queue.add(key, admitted) })
	t.alarms = newAlarms(c.Clock, c.now, func(rule string, key kube.Key) { t.queue.addFor(rule, key, due) })
	t.workers.Go(func() { t.alarms.run(t.ctx) })
	for i := range t.using {
		t.workers.Go(func() { t.work(&t.using[i]) })
	}
	c.term.Store(t)
	c.dirty = true
	c.Logger.Info("leading", "identity", c.identity, "dryRun", c.DryRun)
	return nil
}

func (c *Controller) endTerm() {
	for _, topic := range []string{stateUnread, stateUnstored, stateBlocks, clockSkew} {
		c.warn(topic, nil)
	}
	t := c.term.Swap(nil)
	if t == nil {
		return
	}
	t.stopping.Store(true)
	t.queue.shutDown()
	for deadline := time.Now().Add(shutdownGrace); (t.queue.busy() || t.calls.Running() > 0) && time.Now().Before(deadline) && t.ctx.Err() == nil; {
		time.Sleep(10 * time.Millisecond)
	}
	t.cancel()
	t.workers.Wait()
	t.calls.Wait()
	clear(c.phases)
}

// visitAll queues every object, and every object that was there before.
func (t *term) visitAll(g *generation) {
	for _, key := range t.records.keys() {
		t.queue.add(key, routine)
	}
	for _, of := range g.program.Subjects() {
		if g.health[of] == nil {
			// In the order in which it stores them, the API server takes writes faster.
			keys := g.informers[of].Store().Keys(of)
			slices.SortFunc(keys, kube.Key.Compare)
			for _, key := range keys {
				t.queue.add(key, routine)
			}
		}
	}
}

// watchClock reports skew, and lets go of what was held once it has passed.
func (t *term) watchClock() {
	doubt := t.skew.doubt()
	t.warn(clockSkew, doubt)
	if doubt == nil && t.doubted.Swap(false) {
		t.dirty = true
	}
}

// onlyUses reports whether no visit under earlier rules is still under way.
func (t *term) onlyUses(g *generation) bool {
	for i := range t.using {
		if used := t.using[i].Load(); used != nil && !used.sameRules(g) {
			return false
		}
	}
	return true
}
