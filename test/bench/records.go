package main

import (
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/rules/rbac"
	"github.com/kubetend/tend/test/testenv"
)

// receiptsDelay is longer than receipts collect before they are stored.
const receiptsDelay = 3 * time.Second

// receiptsRow counts the requests about the history, in a drain and after it.
func receiptsRow(b *bench) {
	c := b.startCluster(auditing("get, list, create, update, patch"))
	count, seconds := b.scaled(2_000), b.scaledSeconds(5)
	var share, atRest sample
	b.alternate(func() {
		namespace, user := c.newNamespace(), c.newUser()
		c.createConfigMaps(namespace, count)
		requests := func() (sum float64) {
			for _, event := range c.audited(user) {
				if strings.Contains(event.ObjectRef.Name, "-history") {
					sum++
				}
			}
			return sum
		}
		o := c.observe(configMaps, namespace)
		defer o.stop()
		p := b.startTend(user, namespace, expiredRules)
		o.await(p.process, o.gone, count)
		time.Sleep(receiptsDelay)
		drained := requests()
		if drained == 0 {
			p.failf("no receipt was stored")
		}
		time.Sleep(time.Duration(seconds) * time.Second)
		share.add(100 * drained / float64(count))
		atRest.add(requests() - drained)
		p.stop()
	})
	t := table{work: fmt.Sprint("Receipts of ", count, " deletes")}
	t.line("requests for 100 deletes", share, nil, alwaysAtMost(1))
	t.line(fmt.Sprintf("requests in %d s at rest", seconds), atRest, nil, alwaysAtMost(0))
}

// historyRow weighs what many archived deletes leave behind. The objects are replayed, and what tend stores is real.
func historyRow(b *bench) {
	c := b.startCluster(testenv.Options{})
	count, core := b.scaled(100_000), c.fast.CoreV1()
	var pages, historyMB, secrets, archiveMB sample
	b.alternate(func() {
		r, began := c.replay(count), metav1.NewTime(time.Now().Truncate(time.Second))
		p := b.startTend(c.Admin, r.namespace, archivedRules, r.env, streaming)
		p.await("all objects are deleted", func() bool { return r.deletes.Load() >= int64(count) })
		time.Sleep(receiptsDelay)
		p.stop()
		weigh := func(objects, megabytes *sample, sizes []int) {
			if len(sizes) == 0 {
				p.failf("the history or the archive is empty")
			}
			total := 0
			for _, size := range sizes {
				total += size
			}
			objects.add(float64(len(sizes)))
			megabytes.add(float64(total) / 1e6)
		}
		var history, archive []int
		for _, page := range must(core.ConfigMaps("default").List(ctx, metav1.ListOptions{})).Items {
			if strings.Contains(page.Name, "-history") && !page.CreationTimestamp.Before(&began) {
				history = append(history, page.Size())
			}
		}
		for _, secret := range must(core.Secrets("default").List(ctx, metav1.ListOptions{})).Items {
			if !secret.CreationTimestamp.Before(&began) {
				archive = append(archive, secret.Size())
			}
		}
		weigh(&pages, &historyMB, history)
		weigh(&secrets, &archiveMB, archive)
	})
	t, ring := table{work: fmt.Sprint(count, " archived deletes of replayed objects")}, float64(len(rbac.HistoryNames("")))
	t.line("ConfigMaps of the history", pages, nil, alwaysAtMost(ring))
	t.line("MB of the history", historyMB, nil, alwaysAtMost(ring))
	t.line("Secrets of the archive", secrets, nil, alwaysAtMost(300))
	t.line("MB of the archive", archiveMB, nil, target{})
}
