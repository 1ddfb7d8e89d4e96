package teams

import (
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/yaml"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/lease"
	"github.com/kubetend/tend/engine/internal/metrics"
	"github.com/kubetend/tend/engine/internal/skew"
	"github.com/kubetend/tend/engine/internal/unit"
)

const (
	day       = 24 * time.Hour
	sweep     = `{name: sweep, resource: configmaps, match: {labelSelector: done}, actions: [{delete: {}}]}`
	archive3d = `{name: sweep, resource: configmaps, match: {labelSelector: done}, actions: [{delete: {archive: 3d}}]}`
)

func TestMain(m *testing.M) {
	// One of these waits for the real clock's last error to be a millisecond old, which on the virtual clock takes decades.
	utilruntime.ErrorHandlers = nil
	m.Run()
}

// world is a Host that leads, on a virtual clock.
type world struct {
	*testing.T
	*server
	clients *cluster.Clients
	host    *Host
	stop    func()
	paused  atomic.Bool
}

func inWorld(t *testing.T, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, server: &server{objects: map[address]kube.Object{}, news: make(chan struct{}), denied: map[string]bool{}, requests: map[string]int{}}}
		w.put(address{"configmaps", "tend", "tend-state"}, kube.Object{})
		w.start(DefaultMemory)
		defer func() {
			w.stop()
			time.Sleep(time.Minute) // For what client-go has yet to end.
		}()
		test(w)
	})
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) start(memory int64) {
	config := &rest.Config{Host: "http://cluster.invalid", Transport: w.server}
	var err error
	w.clients, err = cluster.NewClients(config)
	w.must(err)
	process := unit.Host{Identity: "leader", Workers: make(chan struct{}, 16), Metrics: metrics.New(metrics.Sources{}), Skew: skew.New()}
	w.host = NewHost(Config{
		Platform: unit.Options{
			Cluster: cluster.Cluster{Config: config, Instance: "tend", StateNamespace: "tend"}, Logger: slog.New(slog.DiscardHandler), Clock: clock.RealClock{},
		},
		Process: process, Clients: w.clients, Memory: memory, Paused: w.paused.Load, Warn: func(string, error) {}, Metrics: process.Metrics.WatchTeams(),
	})
	stopping := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		if err := w.host.Lead(w.Context(), <-lease.Uncontested().Won, stopping); err != nil {
			w.Error(err)
		}
	})
	w.stop = func() {
		close(stopping)
		running.Wait()
	}
}

func (w *world) restart(memory int64) {
	w.stop()
	w.start(memory)
}

func (w *world) held() int64 {
	w.host.memory.mu.Lock()
	defer w.host.memory.mu.Unlock()
	return w.host.memory.total
}

func manifest(namespace, name, spec string) string {
	return fmt.Sprintf("{apiVersion: kubetend.io/v1alpha1, kind: RuleSet, metadata: {name: %s, namespace: %s}, spec: {%s}}", name, namespace, spec)
}

// apply creates or edits a RuleSet.
func (w *world) apply(namespace, name, spec string) address {
	at := address{"rulesets", namespace, name}
	var written kube.Object
	w.must(yaml.Unmarshal([]byte(manifest(namespace, name, spec)), &written))
	if home := (address{"namespaces", "", namespace}); w.get(home) == nil {
		w.put(home, kube.Object{})
		w.put(address{"serviceaccounts", namespace, "tend-ruleset"}, kube.Object{})
	}
	old := w.get(at)
	w.put(at, old.Merged(written).Merged(kube.Nest(generation(old)+1, "metadata", "generation")))
	return at
}

func (w *world) ruleSet(namespace, name string, rules ...string) address {
	return w.apply(namespace, name, "rules: ["+strings.Join(rules, ", ")+"]")
}

// configMap has one label, and one value.
func (w *world) configMap(namespace, name, label, value string) address {
	at := address{"configmaps", namespace, name}
	w.put(at, kube.Nest("true", "metadata", "labels", label).Merged(kube.Nest(value, "data", "key")))
	return at
}

// ready is the reason and the message of a RuleSet's first condition.
func (w *world) ready(set address) (reason, string) {
	conditions := w.get(set).List("status", "conditions")
	if len(conditions) == 0 {
		return "", ""
	}
	first := kube.Object(conditions[0].(map[string]any))
	return reason(first.Text("reason")), first.Text("message")
}

func (w *world) within(limit time.Duration, holds func() bool) bool {
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(250 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func (w *world) shows(set address, want reason, text string) {
	w.Helper()
	w.showsWithin(20*time.Second, set, want, text)
}

func (w *world) showsWithin(limit time.Duration, set address, want reason, text string) {
	w.Helper()
	if !w.within(limit, func() bool {
		why, message := w.ready(set)
		return why == want && strings.Contains(message, text)
	}) {
		w.Fatalf("%v is not %s with %q: %v", set, want, text, w.get(set).Field("status", "conditions"))
	}
}

func (w *world) goes(at address) {
	w.Helper()
	if !w.within(5*time.Second, func() bool { return w.get(at) == nil }) {
		w.Fatalf("%v is still there: %s", at, w.get(address{"configmaps", at.namespace, "rulesets-state"}).Text("data", "status.json"))
	}
}

func (w *world) stays(at address) {
	w.Helper()
	if w.within(10*time.Second, func() bool { return w.get(at) == nil }) {
		w.Fatalf("%v has gone", at)
	}
}
