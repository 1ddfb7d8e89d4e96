package main

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubetend/tend/test/testenv"
)

const siblingRules = `
rules:
  - name: siblings
    resource: configmaps
    match: {names: [%s]}
    actions:
      - forEach: lists.range(%d)
        apply:
          prune: true
          object: {apiVersion: v1, kind: Secret, metadata: {name: "child-${item}"}, data: {token: AAAA}}
`

// driftRow edits children of one parent, one at a time, and waits until each is as it was.
func driftRow(b *bench) {
	const few, edits = 100, 50
	c := b.startCluster(testenv.Options{})
	measure := func(count int) (latency, cpu sample) {
		namespace := c.newNamespace()
		c.createConfigMaps(namespace, 1)
		o := c.observe(secrets, namespace)
		p := c.startTend(c.Admin, namespace, fmt.Sprintf(siblingRules, nameOf(0), count))
		defer p.stop()
		o.await(p.process, o.added, count)
		o.stop()
		p.settle()
		children, before := c.Dynamic.Resource(secrets).Namespace(namespace), p.cpuSeconds()
		for i := range min(edits, count) {
			edited := must(children.Patch(ctx, fmt.Sprint("child-", i), types.MergePatchType, []byte(`{"data": {"token": "BBBB"}}`), metav1.PatchOptions{}))
			began := time.Now()
			events := must(children.Watch(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + edited.GetName(), ResourceVersion: edited.GetResourceVersion()}))
			select {
			case <-events.ResultChan():
			case <-time.After(time.Minute):
				p.failf("the drift of %s was not undone", edited.GetName())
			}
			latency.add(time.Since(began).Seconds() * 1000)
			events.Stop()
			time.Sleep(100 * time.Millisecond) // The event of tend's own write belongs to this edit.
		}
		cpu.add((p.cpuSeconds() - before) * 1000 / float64(len(latency)))
		return latency, cpu
	}
	count := b.scaled(10_000)
	fewLatency, fewCPU := measure(few)
	latency, cpu := measure(count)
	t := table{fmt.Sprint("One child drifts among ", count), fmt.Sprint("among ", few)}
	t.line("ms until it is undone", latency, fewLatency, ratioAtMost(3))
	t.line("CPU ms", cpu, fewCPU, target{})
}
