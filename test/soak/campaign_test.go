// Package soak is the seeded fault campaign: two replicas of tend, a workload, a rival
// controller and ordinary neighbours under every ordinary fault, judged by the checker package.
package soak

import (
	"context"
	"flag"
	"math/rand/v2"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubetend/tend/test/soak/checker"
	"github.com/kubetend/tend/test/testenv"
)

var (
	duration = flag.Duration("duration", time.Minute, "how long faults go on")
	seed     = flag.Uint64("seed", 1, "chooses the workload and the order of faults; even seeds use streaming lists")
	only     = flag.String("faults", "", "inject only the faults whose names match this regular expression, and ask for no coverage")
)

// overtime is how much longer a campaign may run, on a slow machine, to exercise all that it must.
const overtime = 4 * time.Minute

type campaign struct {
	*writer
	t       *testing.T
	ctx     context.Context
	cluster *testenv.Cluster
	hooks   *hooks
	// hookAddress is the host and port of hooks.
	hookAddress string
	tend        *testenv.User
	grants      []grant
	// archiveBinding grants archiveRight.
	archiveBinding testenv.Ref
	// neighbour runs kubectl, Helm and tend's commands.
	neighbour *testenv.User
	tenancy   tenancy
	network
	replicas
	// Each of these belongs to the lane that edits it.
	desks, accounts ruleSet

	mu             sync.Mutex
	fired          map[string]int
	stalls, pauses []checker.Interval
	halts          []checker.Halt
}

func TestCampaign(t *testing.T) {
	c := newCampaign(t)
	t.Logf("seed %d, %s of faults", *seed, *duration)
	load := &workload{writer: c.writer, random: source(1), removed: map[string]string{}}
	other := &rival{writer: c.writer, random: source(2)}
	usage := usage{}
	reports, teams := source(3), source(4)
	disks, limits := source(99), source(40)
	stopLoad := []func(){
		c.every(120*time.Millisecond, func() { load.step(c.ctx) }),
		c.every(400*time.Millisecond, func() { other.step(c.ctx) }),
		c.every(3*time.Second, func() { usage.sample(t, c.steady) }),
		c.every(time.Second, func() { c.fileReport(reports) }),
		c.every(3*time.Second, func() { c.stirStorage(disks) }),
		c.every(time.Second, func() { c.stirTeam(teams) }),
		c.every(2*time.Second, c.stirPreviews),
		c.every(time.Second, func() { c.stirTenants(limits) }),
		c.discardPreviews,
		func() { c.insist(func() error { return c.setTeam(busyTeam, "reader", "a", "b") }) },
	}
	c.every(300*time.Millisecond, func() { other.release(c.ctx) })
	c.every(time.Second, c.revive)
	c.every(time.Second, c.restoreNamespaces)

	c.runFaults(time.Now().Add(*duration))
	if *only == "" {
		c.awaitCoverage()
	}
	for _, stop := range stopLoad {
		stop()
	}
	c.settle(true)
	t.Log(c.checkTenants())
	c.setRules(lastingRules(), emptiedTunnelRule) // Its finalizers must go for good.
	c.settle(false)
	t.Log(strings.Join(append(c.summary(c.check()), usage.check(t)...), "\n"))
}

func newCampaign(t *testing.T) *campaign {
	testenv.Binary(t)
	cluster := testenv.New(t, testenv.Options{
		Audit: true, Controllers: []string{"namespace", "deployment", "garbagecollector", "pvc-protection", "pv-protection", "persistentvolume-binder"},
		StreamingEtcd: *seed%2 == 0,
		// At its usual 20 requests a second, the binder falls minutes behind the volumes of a long campaign.
		ControllerFlags: []string{"--kube-api-qps=200", "--kube-api-burst=400"},
	})
	history, err := watchHistory(t.Context(), cluster.EtcdURL())
	testenv.Must(t, err)
	hooks, handler := newHooks()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)

	c := &campaign{
		writer: &writer{client: cluster.Dynamic, history: history},
		t:      t, ctx: t.Context(), cluster: cluster, hooks: hooks, hookAddress: server.Listener.Addr().String(),
		fired: map[string]int{},
		desks: ruleSet{rule: "desks", text: deskRule, grace: pruneGrace}, accounts: ruleSet{rule: "accounts", text: accountRule},
	}
	c.install()
	c.installTenants()
	c.connect()
	c.startReplicas()
	return c
}

// source gives each actor random numbers of its own, so that timing does not change what they draw.
func source(actor uint64) *rand.Rand { return rand.New(rand.NewPCG(*seed, actor)) }

// every calls f, with a pause between calls, until stop is called or the test ends.
func (c *campaign) every(pause time.Duration, f func()) (stop func()) {
	ctx, cancel := context.WithCancel(c.ctx)
	var loop sync.WaitGroup
	loop.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
				f()
			}
		}
	})
	stop = func() {
		cancel()
		loop.Wait()
	}
	c.t.Cleanup(stop)
	return stop
}

// within reports whether holds became true before the time was up.
func within(patience time.Duration, holds func() bool) bool {
	for end := time.Now().Add(patience); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(end) {
			return false
		}
	}
	return true
}
