package main

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubetend/tend/test/testenv"
)

// residentMiB is the resident set size now.
func (p *process) residentMiB() float64 { return statusMiB(p.proc("status"), "VmRSS:") }

// everySecond calls do with 0 to count-1.
func everySecond(count int, do func(i int)) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for i := range count {
		do(i)
		<-ticker.C
	}
}

type confirmFigures struct{ cpu, serverCPU, rest, peak sample }

// confirmRow deletes one unused ConfigMap a second, each after a live read of many Pods.
func confirmRow(b *bench) {
	c := b.startCluster(testenv.Options{StreamingEtcd: true})
	namespace, count, deletes := c.newNamespace(), b.scaled(10_000), b.scaledSeconds(12)
	c.createPods(namespace, count, fullPod)
	c.createConfigMaps(namespace, 1)
	var tend, loop confirmFigures
	measure := func(figures *confirmFigures, p *process) {
		o := c.observe(configMaps, namespace)
		defer o.stop()
		figures.rest.add(p.residentMiB())
		cpu, serverCPU := p.cpuSeconds(), c.serverCPUSeconds()
		everySecond(deletes, func(i int) {
			must(c.fast.CoreV1().ConfigMaps(namespace).Create(ctx, configMap(count+i), metav1.CreateOptions{}))
			o.await(p, o.gone, i+1)
		})
		figures.cpu.add((p.cpuSeconds() - cpu) / float64(deletes))
		figures.serverCPU.add((c.serverCPUSeconds() - serverCPU) / float64(deletes))
		figures.peak.add(p.peakMiB())
	}
	b.alternate(func() {
		from := must(c.fast.CoreV1().ConfigMaps(namespace).List(ctx, metav1.ListOptions{})).ResourceVersion
		p := b.baseline(c.Admin, nil, "confirm", namespace, from)
		measure(&loop, p)
		p.Kill()
	}, func() {
		p := b.startTend(c.Admin, namespace, usesRules)
		p.awaitVisits(1)
		measure(&tend, p.process)
		p.stop()
	})
	work := fmt.Sprintf("One confirmed delete a second beside %d Pods", count)
	t := table{work, "loop that lists"}
	t.line("CPU seconds a delete", tend.cpu, loop.cpu, ratioAtMost(0.2))
	t.line("API server's CPU seconds a delete", tend.serverCPU, loop.serverCPU, ratioAtMost(0.5))
	t.line("peak RSS, MiB", tend.peak, loop.peak, target{})
	table{work, "at rest"}.line("peak RSS, MiB", tend.peak, tend.rest, ratioAtMost(1.3))
}

// confirmingLoop takes a namespace and a resourceVersion. For each ConfigMap created since, it lists the Pods and then deletes it.
func confirmingLoop(args []string) {
	client := dynamicClient()
	unused := client.Resource(configMaps).Namespace(args[0])
	for event := range must(unused.Watch(ctx, metav1.ListOptions{ResourceVersion: args[1]})).ResultChan() {
		if event.Type == watch.Added {
			must(client.Resource(corev1.SchemeGroupVersion.WithResource("pods")).Namespace(args[0]).List(ctx, metav1.ListOptions{}))
			check(bareDelete(unused, event.Object.(*unstructured.Unstructured)))
		}
	}
}

const waitRules = `
rules:
  - name: wait
    resource: configmaps
    related:
      pods: {resource: pods, uses: true}
    actions:
      - addFinalizer: bench.test/wait
      - cleanup:
          steps:
            - wait: related.pods.all(pod, pod.metadata.labels.team == 'done')
`

// waitRow has a cleanup wait on one Pod of many, which changes every second.
func waitRow(b *bench) {
	c := b.startCluster(testenv.Options{StreamingEtcd: true})
	namespace, count, seconds := c.newNamespace(), b.scaled(10_000), b.scaledSeconds(12)
	c.createPods(namespace, count, fullPod)
	label := func(team string) {
		patch := fmt.Appendf(nil, `{"metadata": {"labels": {"team": %q}}}`, team)
		must(c.fast.CoreV1().Pods(namespace).Patch(ctx, nameOf(0), types.MergePatchType, patch, metav1.PatchOptions{}))
	}
	listsWhileItChanges := func(first func()) float64 {
		before := c.requests("pods", `verb="LIST"`)
		first()
		everySecond(seconds, func(i int) { label(fmt.Sprint("team-", i)) })
		return c.requests("pods", `verb="LIST"`) - before
	}
	var waiting, idle sample
	b.alternate(func() {
		label("waiting")
		c.createConfigMaps(namespace, 1)
		o := c.observe(configMaps, namespace)
		defer o.stop()
		p := b.startTend(c.Admin, namespace, waitRules)
		o.await(p.process, o.changed, 1)
		p.awaitVisits(1)
		idle.add(listsWhileItChanges(func() {}))
		waiting.add(listsWhileItChanges(func() { check(c.fast.CoreV1().ConfigMaps(namespace).Delete(ctx, nameOf(0), metav1.DeleteOptions{})) }))
		must(c.fast.CoreV1().ConfigMaps(namespace).Get(ctx, nameOf(0), metav1.GetOptions{})) // It has not been released early.
		label("done")
		o.await(p.process, o.gone, 1)
		p.stop()
	})
	table{fmt.Sprintf("A cleanup waits %d s on 1 Pod of %d", seconds, count), "with no cleanup"}.
		line("list requests", waiting, idle, alwaysAtMost(0))
}
