package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubetend/tend/test/testenv"
)

const (
	deadlineAnnotation = "bench.test/deadline"
	deadlineRule       = `{name: deadline, resource: %q, match: {labelSelector: team},
  actions: [{deleteExpired: {at: "timestamp(object.metadata.annotations['` + deadlineAnnotation + `'])"}}]}`
)

// sleepingLoop lists a namespace, and for each ConfigMap sleeps until its deadline and deletes it.
func sleepingLoop(args []string) {
	client := dynamicClient().Resource(configMaps).Namespace(args[0])
	for _, obj := range must(client.List(ctx, metav1.ListOptions{})).Items {
		deadline := must(time.Parse(time.RFC3339, obj.GetAnnotations()[deadlineAnnotation]))
		time.AfterFunc(time.Until(deadline), func() { check(bareDelete(client, &obj)) })
	}
	idle()
}

// createDeadlines creates ConfigMaps that expire in one batch a second. One more has expired, to warm the deleter up.
func (c *cluster) createDeadlines(namespace string, count, seconds int, start time.Time) moments {
	deadline := func(i int) time.Time {
		if i == count {
			return start.Add(-time.Hour)
		}
		return start.Add(time.Duration(i*seconds/count) * time.Second)
	}
	inParallel(count+1, func(i int) error {
		obj := configMap(i)
		obj.Annotations[deadlineAnnotation] = deadline(i).UTC().Format(time.RFC3339Nano)
		_, err := c.fast.CoreV1().ConfigMaps(namespace).Create(ctx, obj, metav1.CreateOptions{})
		return err
	})
	due := moments{}
	for i := range count {
		due[nameOf(i)] = deadline(i)
	}
	return due
}

// punctualRow runs its three deleters side by side, each in its own third of every second.
func punctualRow(b *bench) {
	c := b.startCluster(testenv.Options{})
	count, seconds := b.scaled(200), b.scaledSeconds(30)
	resources := []string{"", "configmaps", "*"} // The first is the bare loop's place.
	runs := make([]expiries, len(resources))
	b.alternate(func() {
		type deleter struct {
			*process
			stop     func()
			observer *observer
			due      moments
		}
		var deleters []deleter
		var namespaces []string
		// tend starts first, since it takes a while to watch every type.
		for _, resource := range resources {
			namespace := c.newNamespace()
			d := deleter{observer: c.observe(configMaps, namespace)}
			if resource != "" {
				p := b.startTend(c.Admin, namespace, "rules: ["+fmt.Sprintf(deadlineRule, resource)+"]")
				p.awaitVisits(0)
				d.process, d.stop = p.process, p.stop
			}
			deleters, namespaces = append(deleters, d), append(namespaces, namespace)
		}
		start := time.Now().Add(4 * time.Second).Truncate(time.Second)
		for i := range deleters {
			d := &deleters[i]
			d.due = c.createDeadlines(namespaces[i], count, seconds, start.Add(time.Duration(i)*333*time.Millisecond))
			if d.process == nil {
				d.process = b.baseline(c.Admin, nil, "sleep", namespaces[i])
				d.stop = d.Kill
			}
		}
		for _, d := range deleters {
			d.observer.await(d.process, d.observer.gone, 1)
		}
		if late := time.Since(start); late > 0 {
			failf("setting up ended %v after the first expiry: the machine is too busy", late)
		}
		for i, d := range deleters {
			gone := d.observer.await(d.process, d.observer.gone, count+1)
			var run expiry
			for name, at := range d.due {
				run.gone.add(gone[name].Sub(at).Seconds() * 1000)
			}
			run.marked = run.gone
			runs[i] = append(runs[i], run)
		}
		for _, d := range deleters {
			d.observer.stop()
			d.stop()
		}
	})
	median := func(e expiry) float64 { return e.gone.median() }
	for i := 1; i < len(resources); i++ {
		t := table{fmt.Sprintf("%d expiries over %d s under `%s`", count, seconds, strconv.Quote(resources[i])), "sleeping loop"}
		t.line("deleted early", runs[i].each(early), runs[0].each(early), alwaysAtMost(0))
		t.line("p99 ms until gone", runs[i].each(p99Gone), runs[0].each(p99Gone), ratioAtMost(1.5))
		t.line("median ms until gone", runs[i].each(median), runs[0].each(median), target{})
	}
}

// greedyRule compares every pair of ConfigMaps for each ConfigMap, and never finds what it looks for.
const greedyRule = `  - name: greedy
    resource: configmaps
    related:
      all: {resource: configmaps}
    when: related.all.exists(a, related.all.exists(b, a.metadata.name + b.metadata.labels.team == object.metadata.name))
    actions: [{delete: {}}]
`

// greedyRow times one rule while another always has work: each change makes it evaluate all its objects again.
func greedyRow(b *bench) {
	c := b.startCluster(testenv.Options{})
	count, seconds := b.scaled(200), b.scaledSeconds(30)
	var runs expiries
	var cores sample
	b.alternate(func() {
		namespace := c.newNamespace()
		o := c.observe(jobs, namespace)
		defer o.stop()
		p := b.startTend(c.Admin, namespace, jobRules+greedyRule)
		c.finishJobs(namespace, 1, 1, time.Now())
		o.await(p.process, o.gone, 1)
		o.stop()
		o = c.observe(jobs, namespace)
		defer o.stop()
		due := c.finishJobs(namespace, count, seconds, time.Time{})
		c.createConfigMaps(namespace, 200)
		began, cpu := time.Now(), p.cpuSeconds()
		everySecond(int(time.Until(due.last()).Seconds())+1, func(i int) {
			patch := fmt.Appendf(nil, `{"metadata": {"labels": {"team": "changed-%d"}}}`, i)
			must(c.fast.CoreV1().ConfigMaps(namespace).Patch(ctx, nameOf(0), types.MergePatchType, patch, metav1.PatchOptions{}))
		})
		cores.add((p.cpuSeconds() - cpu) / time.Since(began).Seconds())
		runs = append(runs, o.lateness(p.process, due))
		p.stopExpecting(func(line string) bool {
			return strings.Contains(line, "rule=greedy") && strings.Contains(line, "missed its deadline")
		})
	})
	t := table{work: fmt.Sprintf("%d expiries beside a rule that uses all the CPU it can get", count)}
	t.line("deleted early", runs.each(early), nil, alwaysAtMost(0))
	t.line("p99 ms until gone", runs.each(p99Gone), nil, alwaysAtMost(100))
	t.line("cores that tend used", cores, nil, target{})
}
