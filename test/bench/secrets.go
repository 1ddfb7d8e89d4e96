package main

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubetend/tend/test/testenv"
)

const excludingRules = `
rules:
  - name: blank
    resource: secrets
    match: {labelSelector: bench.test/chosen}
    when: object.data.all(key, object.data[key] == '')
    actions: [{delete: {}}]
`

// excludedRow has a rule read the data of Secrets, and select none of them.
func excludedRow(b *bench) {
	c := b.startCluster(testenv.Options{StreamingEtcd: true})
	full, empty, count := c.newNamespace(), c.newNamespace(), b.scaled(500)
	inParallel(count, func(i int) error {
		secret := &corev1.Secret{ObjectMeta: meta(i), Data: map[string][]byte{"release": bytes.Repeat(fmt.Appendf(nil, "%07d", i), 100_000)}}
		_, err := c.fast.CoreV1().Secrets(full).Create(ctx, secret, metav1.CreateOptions{})
		return err
	})
	var tend, base sample
	measure := func(memory *sample, namespace string, count int) func() {
		return func() {
			p := b.startTend(c.Admin, namespace, excludingRules)
			p.awaitVisits(count)
			memory.add(p.peakMiB())
			p.stop()
		}
	}
	b.alternate(measure(&base, empty, 0), measure(&tend, full, count))
	table{fmt.Sprint(count, " Secrets of 700 KB that the selector excludes"), "with none"}.line("peak RSS, MiB", tend, base, aboveBaselineAtMost(20))
}

// copyRules takes the name of the source, which is that of each copy too.
const copyRules = `
rules:
  - name: copy
    resource: namespaces
    match: {labelSelector: team}
    related:
      source: {resource: secrets, namespace: default, name: %[1]s}
    actions:
      - wait: size(related.source) == 1
      - apply:
          object: {apiVersion: v1, kind: Secret, metadata: {name: %[1]s}, type: Opaque, data: "${related.source[0].data}"}
`

// bareApply takes a name and a value, and applies that Secret to each labelled Namespace, which owns it.
func bareApply(args []string) {
	client := dynamicClient()
	all := must(client.Resource(corev1.SchemeGroupVersion.WithResource("namespaces")).List(ctx, metav1.ListOptions{LabelSelector: "team"})).Items
	inParallel(len(all), func(i int) error {
		secret := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Secret", "type": "Opaque", "data": map[string]any{"token": args[1]}}}
		secret.SetName(args[0])
		secret.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "v1", Kind: "Namespace", Name: all[i].GetName(), UID: all[i].GetUID()}})
		_, err := client.Resource(secrets).Namespace(all[i].GetName()).Apply(ctx, args[0], secret, metav1.ApplyOptions{FieldManager: "bare", Force: true})
		return err
	})
	idle()
}

// applyRow copies one Secret to many Namespaces, changes it, and restarts tend.
func applyRow(b *bench) {
	c := b.startCluster(testenv.Options{})
	count := b.scaled(10_000)
	inParallel(count, func(i int) error {
		_, err := c.fast.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: meta(i)}, metav1.CreateOptions{})
		return err
	})
	values := []string{strings.Repeat("AAAA", 64), strings.Repeat("BBBB", 64)}
	var tend, bare [2]sample
	var rewrites, memory sample
	// timed calls start, and returns the rate at which the copies are created, or in the second round changed.
	timed := func(round int, start func() *process) float64 {
		o := c.observe(secrets, "")
		defer o.stop()
		return o.await(start(), []moments{o.added, o.changed}[round], count).rate()
	}
	b.alternate(func() {
		name, source := testenv.UniqueName("copy"), c.Dynamic.Resource(secrets).Namespace("default")
		set := func(value string) {
			patch := fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": %q}, "data": {"token": %q}}`, name, value)
			must(source.Patch(ctx, name, types.ApplyPatchType, patch, metav1.PatchOptions{FieldManager: "bench"}))
		}
		set(values[0])
		var p *controller
		tend[0].add(timed(0, func() *process {
			p = b.startTend(c.Admin, "", fmt.Sprintf(copyRules, name))
			return p.process
		}))
		p.settle()
		tend[1].add(timed(1, func() *process {
			set(values[1])
			return p.process
		}))
		p.settle()
		// Later runs also cache the Secrets that earlier ones left.
		if len(memory) == 0 {
			memory.add(p.peakMiB())
		}
		writes := func() float64 {
			return c.requests("secrets") - c.requests("secrets", `verb="LIST"`) - c.requests("secrets", `verb="GET"`)
		}
		before := writes()
		p = b.restart(p)
		p.awaitVisits(count)
		time.Sleep(time.Second)
		rewrites.add(writes() - before)
		p.stop()
	}, func() {
		name := testenv.UniqueName("copy")
		for round, value := range values {
			var p *process
			bare[round].add(timed(round, func() *process {
				p = b.baseline(c.Admin, nil, "apply", name, value)
				return p
			}))
			p.Kill()
		}
	})
	t := table{fmt.Sprintf("One Secret applied to %d Namespaces", count), "bare loop"}
	t.line("created a second", tend[0], bare[0], ratioAtLeast(0.85))
	t.line("changed a second", tend[1], bare[1], ratioAtLeast(0.85))
	t.line("writes after a restart", rewrites, nil, alwaysAtMost(0))
	t.line("peak RSS of the first run, MiB", memory, nil, target{})
}
