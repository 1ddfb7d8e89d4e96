package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubetend/tend/test/testenv"
)

// scanRow scans as many Pods as ConfigMaps. Every Pod is Pending, and half of the ConfigMaps are unused.
func scanRow(b *bench) {
	c := b.startCluster(testenv.Options{})
	namespace, half := c.newNamespace(), b.scaled(20_000)/2
	inParallel(half, func(i int) error {
		plain := configMap(i)
		plain.Annotations = nil // One in a tool's own domain would spare it.
		_, err := c.fast.CoreV1().ConfigMaps(namespace).Create(ctx, plain, metav1.CreateOptions{})
		return err
	})
	c.createPods(namespace, half, func(i int) *corev1.Pod { return podUsing(i, i/2) })
	var tend, plain planFigures
	b.alternate(func() { plain.run(b.self, baselineCommand, "list", c.Admin.Kubeconfig) }, func() {
		var scan struct{ Findings []struct{ Recipe string } }
		check(json.Unmarshal(tend.run(b.tend, "scan", "--kubeconfig", c.Admin.Kubeconfig, "-o", "json"), &scan))
		if unused := slices.DeleteFunc(scan.Findings, func(f struct{ Recipe string }) bool { return f.Recipe != "unused-configmaps" }); len(unused) != half-(half+1)/2 {
			failf("the scan finds %d unused ConfigMaps of %d", len(unused), half)
		}
	})
	t := table{fmt.Sprintf("`scan`, %d objects", 2*half), "one list of each type"}
	t.line("seconds", tend.seconds, plain.seconds, ratioAtMost(2))
	t.line("CPU seconds", tend.cpu, plain.cpu, target{})
}

const unusedRules = `
rules:
  - {use: unused-configmaps, with: {namespaceSelector: "*"}}
  - {use: unused-secrets, with: {namespaceSelector: "*"}}
  - {use: unused-pvcs, with: {namespaceSelector: "*"}}
`

// unusedRow runs the unused recipes until every ConfigMap has its timer. Each has 10 KB of settings, whose values are all different names.
func unusedRow(b *bench) {
	c := b.startCluster(testenv.Options{StreamingEtcd: true})
	namespace, count := c.newNamespace(), b.scaled(10_000)
	inParallel(count, func(i int) error {
		var text strings.Builder
		for line := 0; text.Len() < 10_000; line++ {
			fmt.Fprintf(&text, "setting-%d: value-%d-%d\n", line, i, line)
		}
		_, err := c.fast.CoreV1().ConfigMaps(namespace).Create(ctx, &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: nameOf(i)}, Data: map[string]string{"settings.yaml": text.String()},
		}, metav1.CreateOptions{})
		return err
	})
	var figures syncFigures
	b.alternate(func() {
		p := b.startTend(c.Admin, "", unusedRules)
		p.awaitVisits(count)
		settleAll([]*controller{p})
		figures.add(p.process)
		p.stop()
	})
	t := table{fmt.Sprintf("the unused recipes, %d ConfigMaps of 10 KB", count), ""}
	t.line("peak RSS, MiB", figures.memory, nil, alwaysAtMost(256))
	t.line("CPU seconds", figures.cpu, nil, target{})
}

// plainList takes a kubeconfig, and lists each type once and unpaged.
func plainList(args []string) {
	config := must(clientcmd.BuildConfigFromFlags("", args[0]))
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	client := must(dynamic.NewForConfig(config))
	served := must(must(discovery.NewDiscoveryClientForConfig(config)).ServerPreferredResources())
	types := slices.Collect(maps.Keys(must(discovery.GroupVersionResources(
		discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, served)))))
	inParallel(len(types), func(i int) error {
		_, err := client.Resource(types[i]).List(ctx, metav1.ListOptions{})
		return err
	})
}
