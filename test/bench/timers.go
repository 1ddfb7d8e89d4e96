package main

import (
	"fmt"
	"time"

	"github.com/kubetend/tend/test/testenv"
)

const streaming = "KUBE_FEATURE_WatchListClient=true"

// bytesEach is the growth of peak memory for each further object.
func bytesEach(largeMiB, smallMiB float64, further int) float64 {
	return (largeMiB - smallMiB) * (1 << 20) / float64(further)
}

func aboveBaselineAtMost(limit float64) target {
	return target{"≤ baseline + " + figure(limit), func(tend, baseline sample) bool { return tend.median() <= baseline.median()+limit }}
}

// millionRow gives each of a million replayed objects a timer.
func millionRow(b *bench) {
	c := b.startCluster(testenv.Options{})
	counts, seconds := []int{b.scaled(10_000), b.scaled(1_000_000)}, b.scaledSeconds(10)
	var memory, syncCPU, restCPU [2]sample
	var slope sample
	b.alternate(func() {
		var both []*controller
		for _, count := range counts {
			r := c.replay(count)
			both = append(both, b.startTend(c.Admin, r.namespace, restRules, r.env, streaming))
		}
		var cpu, peak [2]float64
		for i, p := range both {
			p.awaitVisits(counts[i])
		}
		for i, p := range both {
			cpu[i] = p.cpuSeconds()
		}
		time.Sleep(time.Duration(seconds) * time.Second)
		for i, p := range both {
			peak[i] = p.peakMiB()
			memory[i].add(peak[i])
			syncCPU[i].add(cpu[i])
			restCPU[i].add(p.cpuSeconds() - cpu[i])
			p.stop()
		}
		slope.add(bytesEach(peak[1], peak[0], counts[1]-counts[0]))
	})
	t := table{fmt.Sprint(counts[1], " replayed objects with a timer each"), fmt.Sprint("with ", counts[0])}
	t.line("peak RSS, MiB", memory[1], memory[0], alwaysAtMost(1024))
	t.line("bytes for each further object", slope, nil, target{})
	t.line("CPU seconds to sync", syncCPU[1], syncCPU[0], target{})
	t.line(fmt.Sprintf("CPU seconds in %d s at rest", seconds), restCPU[1], restCPU[0], aboveBaselineAtMost(0.05))
}

// slopeRow checks on a real server what millionRow finds.
func slopeRow(b *bench) {
	c := b.startCluster(testenv.Options{StreamingEtcd: true})
	large, small, count := c.newNamespace(), c.newNamespace(), b.scaled(100_000)
	few := count / 100
	c.createConfigMaps(large, count)
	c.createConfigMaps(small, few)
	for _, path := range []struct{ name, env string }{{"streaming", streaming}, {"LIST", "KUBE_FEATURE_WatchListClient=false"}} {
		var memory, base, slope sample
		b.alternate(func() {
			p, q := b.startTend(c.Admin, large, restRules, path.env), b.startTend(c.Admin, small, restRules, path.env)
			q.awaitVisits(few)
			p.awaitVisits(count)
			memory.add(p.peakMiB())
			base.add(q.peakMiB())
			slope.add(bytesEach(p.peakMiB(), q.peakMiB(), count-few))
			p.stop()
			q.stop()
		})
		t, want := table{fmt.Sprintf("%d ConfigMaps with a timer each, %s", count, path.name), fmt.Sprint("with ", few)}, target{}
		if path.env == streaming {
			want = alwaysAtMost(1024)
		}
		t.line("peak RSS, MiB", memory, base, target{})
		t.line("bytes for each further object", slope, nil, want)
	}
}
