package main

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/test/testenv"
)

// requestsRow counts all that tend asks of the API server from the first delete of a drain until its last Event.
func requestsRow(b *bench) {
	c, count := b.startCluster(auditing(`get, list, watch, create, update, patch, delete, deletecollection`)), b.scaled(20_000)
	for _, spread := range []int{1, b.scaled(2_000)} {
		namespaces := make([]string, spread)
		for i := range namespaces {
			namespaces[i] = c.newNamespace()
		}
		var requests, events sample
		b.alternate(func() {
			inParallel(count, func(i int) error {
				_, err := c.fast.CoreV1().ConfigMaps(namespaces[i%spread]).Create(ctx, configMap(i), metav1.CreateOptions{})
				return err
			})
			sent := c.drainAudited(count)
			requests.add(float64(len(sent)) / float64(count))
			events.add(float64(len(slices.DeleteFunc(sent, func(e testenv.AuditEvent) bool { return e.ObjectRef.Resource != "events" }))))
		})
		t := table{fmt.Sprintf("%d expired ConfigMaps in %d namespaces", count, spread), ""}
		if spread == 1 {
			t.work = fmt.Sprintf("%d expired ConfigMaps in one namespace", count)
		}
		t.line("requests a delete, of any type", requests, nil, alwaysAtMost(1.02))
		t.line("Events", events, nil, target{})
	}
}

// drainAudited has tend delete the benchmark's ConfigMaps, and returns its requests from the first delete on.
func (c *cluster) drainAudited(count int) []testenv.AuditEvent {
	// lull is longer than tend waits for a drain to go on before it sends the Events that count it.
	const lull = 4 * time.Second
	user, o := c.newUser(), c.observe(configMaps, "")
	defer o.stop()
	p := c.startTend(user, "", `rules: [{name: expired, resource: configmaps, match: {labelSelector: team},
  actions: [{deleteExpired: {at: object.metadata.creationTimestamp}}]}]`)
	o.await(p.process, o.gone, count)
	p.await("the Events have ended", func() bool {
		before := c.requests("events")
		time.Sleep(lull)
		return c.requests("events") == before
	})
	p.stop()
	sent := c.audited(user)
	return sent[slices.IndexFunc(sent, func(e testenv.AuditEvent) bool { return e.Verb == "delete" }):]
}
