package main

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/yaml"

	"github.com/kubetend/tend/test/testenv"
)

// writes is work of one request for each object, which a bare loop can do too.
type writes struct {
	work     string
	count    int
	resource schema.GroupVersionResource
	create   func(namespace string, count int)
	rules    string
	baseline string
	deletes  bool
	// archives adds the lists and the writes of the copies.
	archives bool
	// watched adds two runs: the bare loop with a watch open, and the rule under "*".
	watched bool
}

const (
	expiredRules  = `rules: [{name: expired, resource: configmaps, actions: [{deleteExpired: {at: object.metadata.creationTimestamp}}]}]`
	archivedRules = `rules: [{name: expired, resource: configmaps, actions: [{deleteExpired: {at: object.metadata.creationTimestamp, archive: 14d}}]}]`
	wildcardRules = `rules: [{name: expired, resource: "*", match: {labelSelector: team}, actions: [{deleteExpired: {at: object.metadata.creationTimestamp}}]}]`
)

func deleteRow(b *bench, count int, watched bool) {
	c := b.startCluster(testenv.Options{})
	c.compare(writes{
		work: "expired ConfigMaps", count: b.scaled(count), resource: configMaps, create: c.createConfigMaps, baseline: "delete", deletes: true,
		rules: expiredRules, watched: watched,
	})
}

func archiveRow(b *bench) {
	c := b.startCluster(testenv.Options{})
	c.compare(writes{
		work: "expired ConfigMaps, archived", count: b.scaled(20_000), resource: configMaps, create: c.createConfigMaps, baseline: "delete", deletes: true, archives: true,
		rules: archivedRules,
	})
}

func finalizerRow(b *bench) {
	c := b.startCluster(testenv.Options{})
	c.compare(writes{
		work: "ConfigMaps get a finalizer", count: b.scaled(2_000), resource: configMaps, create: c.createConfigMaps, baseline: "finalizer",
		rules: `rules: [{name: hold, resource: configmaps, actions: [{addFinalizer: bench.test/hold}, {cleanup: {steps: []}}]}]`,
	})
}

func conditionRow(b *bench) {
	c := b.startCluster(testenv.Options{})
	c.install(widgetDefinition, widgets)
	c.compare(writes{
		work: "custom objects get a condition", count: b.scaled(2_000), resource: widgets, create: c.createWidgets, baseline: "condition",
		rules: `rules: [{name: check, resource: widgets.bench.test,
  actions: [{setCondition: {type: Checked, status: true, reason: Benchmark, message: checked}}]}]`,
	})
}

type writeFigures struct{ rate, total, requests, cpu, serverCPU sample }

func (c *cluster) compare(w writes) {
	run := func(figures *writeFigures, start func(namespace string) (p *process, stop func())) {
		namespace := c.newNamespace()
		w.create(namespace, w.count)
		o := c.observe(w.resource, namespace)
		defer o.stop()
		done := o.changed
		if w.deletes {
			done = o.gone
		}
		before, serverCPU := c.requests(w.resource.Resource), c.serverCPUSeconds()
		p, stop := start(namespace)
		seen := o.await(p, done, w.count)
		figures.serverCPU.add(c.serverCPUSeconds() - serverCPU)
		p.settle()
		figures.rate.add(seen.rate())
		figures.total.add(seen.last().Sub(p.began).Seconds())
		figures.requests.add((c.requests(w.resource.Resource) - before) / float64(w.count))
		figures.cpu.add(p.cpuSeconds())
		stop()
	}
	runBare := func(figures *writeFigures, baseline string) func() {
		return func() {
			run(figures, func(namespace string) (*process, func()) {
				p := c.baseline(c.Admin, nil, baseline, namespace)
				return p, p.Kill
			})
		}
	}
	runTend := func(figures *writeFigures, rules string) func() {
		return func() {
			run(figures, func(namespace string) (*process, func()) {
				p := c.startTend(c.Admin, namespace, rules)
				return p.process, p.stop
			})
		}
	}
	var tend, bare, watching, wildcard writeFigures
	// A new server is slow at first, which would count against whoever goes first.
	count := w.count
	w.count = min(count, 2_000)
	runBare(&writeFigures{}, w.baseline)()
	w.count = count
	runs := []func(){runBare(&bare, w.baseline), runTend(&tend, w.rules)}
	if w.watched {
		runs = append(runs, runBare(&watching, "watching"), runTend(&wildcard, wildcardRules))
	}
	c.alternate(runs...)
	t := table{fmt.Sprint(w.count, " ", w.work), "bare loop"}
	rate, requests := ratioAtLeast(0.9), alwaysAtMost(1.01)
	if w.archives {
		rate, requests = ratioAtLeast(0.75), alwaysAtMost(1.2)
	}
	if w.watched {
		rate = target{}
		starred := t.work + " under `\"*\"`"
		table{starred, "watching loop"}.line("objects a second", wildcard.rate, watching.rate, ratioAtLeast(0.95))
		table{starred, t.baseline}.line("objects a second", wildcard.rate, bare.rate, rate)
		table{t.work, "watching loop"}.line("objects a second", tend.rate, watching.rate, ratioAtLeast(0.95))
		table{t.work, "watching loop"}.line("API server's CPU seconds", tend.serverCPU, watching.serverCPU, target{})
	}
	t.line("objects a second", tend.rate, bare.rate, rate)
	t.line("requests an object", tend.requests, bare.requests, requests)
	t.line("seconds, start-up included", tend.total, bare.total, target{})
	t.line("CPU seconds", tend.cpu, bare.cpu, target{})
	t.line("API server's CPU seconds", tend.serverCPU, bare.serverCPU, target{})
}

const widgetDefinition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.bench.test}
spec:
  group: bench.test
  scope: Namespaced
  names: {plural: widgets, kind: Widget}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}`

func (c *cluster) install(manifest string, resource schema.GroupVersionResource) {
	definition := &unstructured.Unstructured{}
	check(yaml.Unmarshal([]byte(manifest), definition))
	definitions := definition.GroupVersionKind().GroupVersion().WithResource("customresourcedefinitions")
	must(c.Dynamic.Resource(definitions).Create(ctx, definition, metav1.CreateOptions{}))
	check(wait.ExponentialBackoff(wait.Backoff{Duration: 100 * time.Millisecond, Steps: 600}, func() (bool, error) {
		_, err := c.Dynamic.Resource(resource).List(ctx, metav1.ListOptions{})
		return err == nil, nil
	}))
}

func (c *cluster) createWidgets(namespace string, count int) {
	inParallel(count, func(i int) error {
		widget := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"size": int64(i)}}}
		widget.SetGroupVersionKind(widgets.GroupVersion().WithKind("Widget"))
		widget.SetName(nameOf(i))
		_, err := c.Dynamic.Resource(widgets).Namespace(namespace).Create(ctx, widget, metav1.CreateOptions{})
		return err
	})
}
