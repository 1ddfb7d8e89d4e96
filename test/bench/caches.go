package main

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/test/testenv"
)

// No scheduler runs, so every Pod is Pending and gets a timer.
const podRules = `
rules:
  - name: pending-pods
    resource: pods
    when: object.status.phase == 'Pending' && age(object.metadata.creationTimestamp) > duration('24h')
    actions: [{delete: {}}]
`

type syncFigures struct{ memory, cpu sample }

func (f *syncFigures) add(p *process) {
	f.memory.add(p.peakMiB())
	f.cpu.add(p.cpuSeconds())
}

func (p *process) awaitSynced(count int) {
	p.await("the informer has synced", func() bool { return strings.Contains(p.output(), fmt.Sprintf("synced %d\n", count)) })
}

func podsRow(b *bench) {
	c := b.startCluster(testenv.Options{StreamingEtcd: true})
	namespace, count := c.newNamespace(), b.scaled(20_000)
	c.createPods(namespace, count, fullPod)
	size := len(must(c.Client.CoreV1().RESTClient().Get().Namespace(namespace).Resource("pods").Name(nameOf(0)).
		SetHeader("Accept", "application/json").Param("pretty", "false").DoRaw(ctx)))

	for _, streamed := range []bool{false, true} {
		path, env := "LIST", fmt.Sprint("KUBE_FEATURE_WatchListClient=", streamed)
		if streamed {
			path = "streaming"
		}
		onPath := func(run func()) func() {
			return func() {
				before := c.requests("pods", `verb="LIST"`)
				run()
				if listed := c.requests("pods", `verb="LIST"`) > before; listed == streamed {
					failf("a run did not take the %s path", path)
				}
			}
		}
		var tend, plain syncFigures
		b.alternate(onPath(func() {
			p := b.baseline(c.Admin, []string{env}, "informer", namespace, "pods")
			p.awaitSynced(count)
			plain.add(p)
			p.Kill()
		}), onPath(func() {
			p := b.startTend(c.Admin, namespace, podRules, env)
			p.awaitVisits(count)
			tend.add(p.process)
			p.stop()
		}))
		t := table{fmt.Sprintf("%d Pods of %.1f KB, %s", count, float64(size)/1000, path), "plain informer"}
		t.line("peak RSS, MiB", tend.memory, plain.memory, ratioAtMost(0.1))
		t.line("CPU seconds to sync", tend.cpu, plain.cpu, ratioAtMost(0.5))
	}
}

const restRules = `
rules:
  - name: old
    resource: configmaps
    actions: [{deleteExpired: {after: 30d}}]
`

type restFigures struct{ other, renewals, cpu, memory sample }

// restRow runs its repeats side by side: they only wait, and each has a user of its own.
func restRow(b *bench) {
	c := b.startCluster(auditing(""))
	namespace, count, seconds := c.newNamespace(), b.scaled(10_000), b.scaledSeconds(120)
	c.createConfigMaps(namespace, count)
	type resting struct {
		*process
		user    *testenv.User
		figures *restFigures
		cpu     float64
	}
	var all []resting
	var tend, plain restFigures
	var controllers []*controller
	b.alternate(func() {
		user := c.newUser()
		p := b.startTend(user, namespace, restRules)
		p.awaitVisits(count)
		all, controllers = append(all, resting{process: p.process, user: user, figures: &tend}), append(controllers, p)
	}, func() {
		user := c.newUser()
		p := b.baseline(user, nil, "informer", namespace, "configmaps")
		p.awaitSynced(count)
		all = append(all, resting{process: p, user: user, figures: &plain})
	})
	// Time for the status to catch up with the first visits.
	time.Sleep(10 * time.Second)
	began := time.Now()
	for i := range all {
		all[i].cpu = all[i].cpuSeconds()
	}
	time.Sleep(time.Duration(seconds) * time.Second)
	for _, r := range all {
		var renewals, other float64
		for _, event := range c.audited(r.user) {
			switch {
			case event.Received.Before(began):
			case event.ObjectRef.Resource == "leases", event.Verb == "watch" && !strings.Contains(event.RequestURI, "sendInitialEvents"):
				renewals++
			default:
				other++
			}
		}
		r.figures.other.add(other)
		r.figures.renewals.add(renewals)
		r.figures.cpu.add(r.cpuSeconds() - r.cpu)
		r.figures.memory.add(r.peakMiB())
	}
	for _, p := range controllers {
		p.stop()
	}
	t := table{fmt.Sprintf("%d ConfigMaps at rest for %d s", count, seconds), "plain informer"}
	t.line("requests besides renewals", tend.other, plain.other, alwaysAtMost(0))
	t.line("watch and Lease renewals", tend.renewals, plain.renewals, target{})
	t.line("CPU seconds", tend.cpu, plain.cpu, target{})
	t.line("peak RSS, MiB", tend.memory, plain.memory, target{})
}

// rulesAtRestRow has a rule for each name, and 100 ConfigMaps. Its repeats run side by side, as in restRow.
func rulesAtRestRow(b *bench) {
	c := b.startCluster(testenv.Options{})
	namespace, count, seconds := c.newNamespace(), b.scaled(5_000), b.scaledSeconds(30)
	c.createConfigMaps(namespace, 100)
	// One set cannot hold them all.
	sets := c.newNamespace()
	for first := 0; first < count; first += 1_000 {
		var rules strings.Builder
		rules.WriteString("rules:\n")
		for i := first; i < min(count, first+1_000); i++ {
			fmt.Fprintf(&rules, "- {name: rule-%d, resource: configmaps, match: {names: [%s]}, actions: [{deleteExpired: {after: 30d}}]}\n", i, nameOf(i))
		}
		must(c.fast.CoreV1().ConfigMaps(sets).Create(ctx, &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: nameOf(first), Labels: map[string]string{"rules": "true"}}, Data: map[string]string{"rules.yaml": rules.String()},
		}, metav1.CreateOptions{}))
	}
	var resting []*controller
	b.alternate(func() {
		p := b.tendCommand(c.Admin, "rules: []")
		p.cmd.Args = append(p.cmd.Args, "-n", namespace, "--state-namespace", sets, "--configmap-selector", "rules=true")
		p.process = b.launch(p.cmd)
		p.awaitVisits(100)
		resting = append(resting, p)
	})
	time.Sleep(3 * time.Second) // For the status to catch up with the first visits.
	var before []float64
	for _, p := range resting {
		before = append(before, p.cpuSeconds())
	}
	time.Sleep(time.Duration(seconds) * time.Second)
	var cores, memory sample
	for i, p := range resting {
		cores.add((p.cpuSeconds() - before[i]) / float64(seconds))
		memory.add(p.peakMiB())
		p.stop()
	}
	t := table{work: fmt.Sprintf("%d rules at rest for %d s", count, seconds)}
	t.line("cores", cores, nil, alwaysAtMost(0.01))
	t.line("peak RSS, MiB", memory, nil, target{})
}
