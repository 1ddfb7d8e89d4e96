// Package teams runs the RuleSets of each namespace as a unit of their own, which acts as that namespace's ServiceAccount.
// With tend's own identity it only reads RuleSets, writes their status, and records which namespaces have had any.
package teams

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/kubetend/tend/engine/internal/cache"
	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/lease"
	"github.com/kubetend/tend/engine/internal/metrics"
	"github.com/kubetend/tend/engine/internal/unit"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

// concurrentStarts keeps the lists and watches of many teams from crowding out the Lease's requests.
const concurrentStarts = 4

var ruleSetType = kube.Intern(kube.Type{
	GroupVersionResource: schema.FromAPIVersionAndKind(rules.RuleSetAPIVersion, rules.RuleSetKind).GroupVersion().WithResource("rulesets"),
	Kind:                 rules.RuleSetKind, Namespaced: true, HasStatus: true,
})

// Config is what the process lends to its teams.
type Config struct {
	// Platform and Process are those of the instance's own unit. Clients have its identity.
	Platform unit.Options
	Process  unit.Host
	Clients  *cluster.Clients
	// Memory bounds, in bytes, what all teams hold together.
	Memory int64
	// Paused reports whether all rules of the instance are paused.
	Paused func() bool
	// Warn is told of a failure, and of nil under the same topic once it has passed.
	Warn    func(topic string, err error)
	Metrics metrics.Teams
}

// Host runs the teams while the process leads.
type Host struct {
	config Config
	// workers are shared by the teams alone, so that the platform's rules never wait for one.
	workers chan struct{}
	// starts and reads have a token for each unit that is starting, and each team that is fetching its RuleSets.
	starts, reads chan struct{}
	memory        *memory
	signals       chan struct{}

	mu sync.Mutex
	// changed has the namespaces with news, and "" for all.
	changed map[string]bool
}

// NewHost returns a Host that does nothing until Lead.
func NewHost(config Config) *Host {
	return &Host{
		config: config, workers: make(chan struct{}, cap(config.Process.Workers)), starts: make(chan struct{}, concurrentStarts),
		reads: make(chan struct{}, concurrentStarts), memory: newMemory(config.Memory), signals: make(chan struct{}, 1), changed: map[string]bool{},
	}
}

// Reconsider has every team look at the platform's pause again. It never blocks.
func (h *Host) Reconsider() { h.note("") }

func (h *Host) note(namespace string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.changed[namespace] = true
	notify(h.signals)
}

// protects reports whether no RuleSet may run in a namespace.
func (h *Host) protects(namespace string) bool {
	platform := h.config.Platform
	holdsRules := slices.ContainsFunc(platform.Rules.ConfigMaps, func(name types.NamespacedName) bool { return name.Namespace == namespace })
	return namespace == platform.StateNamespace || holdsRules || guard.SystemNamespace(namespace)
}

func notify(signals chan<- struct{}) {
	select {
	case signals <- struct{}{}:
	default:
	}
}

func (h *Host) takeChanged() (changed map[string]bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	changed, h.changed = h.changed, map[string]bool{}
	return changed
}

// term is one spell as leader.
type term struct {
	*Host
	fence *lease.Fence
	// ruleSets has tend's own identity.
	ruleSets dynamic.NamespaceableResourceInterface
	// watch keeps no rules, so that RuleSets past a budget take next to no memory.
	watch *cache.Informer
}

// Lead runs the teams until stop is closed. They have then ceased to write. Nothing that a team does makes it fail.
func (h *Host) Lead(ctx context.Context, fence *lease.Fence, stop <-chan struct{}) error {
	fenced, err := h.config.Clients.With(fence.Enclose)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	t := &term{Host: h, fence: fence, ruleSets: fenced.Dynamic.Resource(ruleSetType.GroupVersionResource), watch: h.watchRuleSets(ctx)}
	var running sync.WaitGroup
	defer t.watch.Stop()
	defer t.part()
	defer running.Wait()
	defer cancel()
	sweeper := newSweeper(t, fenced)
	if !h.config.Platform.DryRun {
		running.Go(func() { sweeper.run(ctx) })
	}
	teams := map[string]*team{}
	for {
		select {
		case <-stop:
			return nil
		case <-h.signals:
		}
		h.config.Warn("cannot watch RuleSets, so they are paused", cache.Failure(t.watch.Err()))
		notify(sweeper.signals)
		for namespace := range t.concerned(teams) {
			if known := teams[namespace]; known != nil && !known.ended.Load() {
				known.reconsider()
				continue
			}
			delete(teams, namespace)
			if len(t.listed(namespace)) > 0 {
				next := newTeam(t, namespace)
				teams[namespace] = next
				running.Go(func() {
					next.run(ctx)
					next.ended.Store(true)
					h.note(namespace)
				})
			}
		}
	}
}

func watchedFields() *expr.Fields {
	fields := &expr.Fields{Summary: nulls{}}
	for _, key := range []string{"generation", "creationTimestamp", "deletionTimestamp"} {
		fields.Add("metadata", key)
	}
	fields.Add("spec", "suspend")
	fields.At("status", "conditions").Add("reason")
	return fields
}

func (h *Host) watchRuleSets(ctx context.Context) *cache.Informer {
	return cache.Start(ctx, h.config.Clients.Reader, cluster.Source{Type: ruleSetType, Namespaces: h.config.Platform.Namespaces, Fields: watchedFields()}, cache.Handler{
		Health: h.Reconsider,
		Changed: func(before, after kube.Object) {
			if before == nil || after == nil || !sameText(before, after) || saysStopped(before) != saysStopped(after) {
				h.note(cmp.Or(before.Namespace(), after.Namespace()))
			}
		},
	})
}

func (t *term) concerned(teams map[string]*team) map[string]bool {
	namespaces := t.takeChanged()
	if namespaces[""] {
		delete(namespaces, "")
		for namespace := range teams {
			namespaces[namespace] = true
		}
		for _, obj := range t.watch.Store().All() {
			namespaces[obj.Namespace()] = true
		}
	}
	return namespaces
}

// listed has the RuleSets of a namespace, oldest first.
func (t *term) listed(namespace string) []kube.Object {
	found := slices.DeleteFunc(slices.Clone(t.watch.Store().Find(index.Query{Type: ruleSetType, Namespace: namespace})), kube.Object.Deleting)
	slices.SortFunc(found, func(a, b kube.Object) int {
		return cmp.Or(cmp.Compare(a.Text("metadata", "creationTimestamp"), b.Text("metadata", "creationTimestamp")), cmp.Compare(a.Name(), b.Name()))
	})
	return found
}

func generation(obj kube.Object) int64 {
	count, _ := obj.Field("metadata", "generation").(int64)
	return count
}

func suspended(obj kube.Object) bool { return obj.Field("spec", "suspend") == true }
