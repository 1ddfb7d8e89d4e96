package main

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const usesRules = `
rules:
  - name: unused
    resource: configmaps
    related:
      pods: {resource: pods, uses: true}
    when: size(related.pods) == 0
    actions: [{delete: {}}]
`

// Groups of ten, each with one object too many.
const keepRules = `
rules:
  - name: surplus
    resource: configmaps
    variables:
      serial: int(object.metadata.annotations['bench.test/serial'])
    keep: {newest: 9, per: variables.serial %% %d, by: variables.serial}
    actions: [{delete: {}}]
`

// population is a namespace of ConfigMaps, of which the rules delete the first tenth.
type population struct {
	namespace, rules string
	count            int

	seconds, cpu, memory, lists sample
}

func (c *cluster) populate(count int, rules string) *population {
	p := &population{namespace: c.newNamespace(), rules: rules, count: count}
	c.createConfigMaps(p.namespace, count)
	return p
}

// prune runs tend until it is idle, calls then, and restores what was deleted.
func (c *cluster) prune(p *population, confirmedBy string, then func(*controller)) {
	o, user := c.observe(configMaps, p.namespace), c.newUser()
	defer o.stop()
	tend := c.startTend(user, p.namespace, p.rules)
	o.await(tend.process, o.gone, p.count/10)
	tend.awaitVisits(p.count)
	gone := o.await(tend.process, o.gone, p.count/10)
	p.seconds.add(gone.last().Sub(tend.began).Seconds())
	p.cpu.add(tend.cpuSeconds())
	p.memory.add(tend.peakMiB())
	lists := 0.0
	for _, event := range c.audited(user) {
		if event.ObjectRef.Namespace == p.namespace && event.ObjectRef.Resource == confirmedBy && !strings.Contains(event.RequestURI, "continue=") {
			lists++
		}
	}
	p.lists.add(lists)
	then(tend)
	tend.stop()
	c.createConfigMaps(p.namespace, p.count/10) // fails if tend deleted the wrong ones
}

func reportGrowth(work string, large, small *population) table {
	t := table{work, fmt.Sprint("with ", small.count)}
	t.line("seconds until the last delete", large.seconds, small.seconds, ratioAtMost(12))
	t.line("CPU seconds", large.cpu, small.cpu, ratioAtMost(12))
	t.line("peak RSS, MiB", large.memory, small.memory, ratioAtMost(12))
	t.line(fmt.Sprintf("gets and lists for %d deletes", large.count/10), large.lists, small.lists, alwaysAtMost(float64(large.count/10-1)))
	return t
}

func usesRow(b *bench) {
	c := b.startCluster(auditing("get, list"))
	populate := func(count int) *population {
		p := c.populate(count, usesRules)
		c.createPods(p.namespace, count, func(i int) *corev1.Pod { return podUsing(i, count/10+i%(count-count/10)) })
		return p
	}
	small, large := populate(b.scaled(1_000)), populate(10*b.scaled(1_000))
	addPod := func(p *population, visits *sample) func(*controller) {
		return func(tend *controller) {
			pods, before := c.fast.CoreV1().Pods(p.namespace), tend.visits()
			pod := must(pods.Create(ctx, podUsing(p.count, p.count-1), metav1.CreateOptions{}))
			tend.awaitVisits(int(before) + 1)
			visits.add(tend.visits() - before)
			check(pods.Delete(ctx, pod.Name, metav1.DeleteOptions{}))
		}
	}
	var smallVisits, largeVisits sample
	b.alternate(
		func() { c.prune(small, "pods", addPod(small, &smallVisits)) },
		func() { c.prune(large, "pods", addPod(large, &largeVisits)) })
	t := reportGrowth(fmt.Sprintf("`uses`, %[1]d ConfigMaps and %[1]d Pods", large.count), large, small)
	t.line("visits for one new Pod", largeVisits, smallVisits, alwaysAtMost(1))
}

func keepRow(b *bench) {
	c := b.startCluster(auditing("get, list"))
	populate := func(count int) *population { return c.populate(count, fmt.Sprintf(keepRules, count/10)) }
	small, large := populate(b.scaled(1_000)), populate(10*b.scaled(1_000))
	b.alternate(
		func() { c.prune(small, "configmaps", func(*controller) {}) },
		func() { c.prune(large, "configmaps", func(*controller) {}) })
	reportGrowth(fmt.Sprintf("`keep` over %d", large.count), large, small)
}
