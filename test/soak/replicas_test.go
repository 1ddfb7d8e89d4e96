package soak

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/test/testenv"
)

// replicas are the two processes. Both lead and both get frozen, but only one is ever
// killed, so that the other lives long enough to show a leak.
type replicas struct {
	steady *testenv.Controller

	mortalsMu sync.Mutex
	// mortals are the lives of the other replica; the last is the present one.
	mortals []*testenv.Controller
}

func (c *campaign) startReplicas() {
	c.steady = c.startReplica(0).WaitLeading(c.t)
	c.mortals = append(c.mortals, c.startReplica(1).WaitReady(c.t))
}

func (c *campaign) startReplica(number int) *testenv.Controller {
	return c.proxies[number].User.StartTend(c.t, "run", "--configmap="+stateNamespace+"/rules", "--state-namespace="+stateNamespace,
		"--configmap-selector="+editedLabel, "--rulesets", "--lease-duration=4s", "--allow-host="+c.hookAddress, "--archive-budget="+strconv.Itoa(archiveBudget))
}

func (c *campaign) mortal() *testenv.Controller {
	c.mortalsMu.Lock()
	defer c.mortalsMu.Unlock()
	return c.mortals[len(c.mortals)-1]
}

// processes are all that have run, the steady replica first.
func (c *campaign) processes() []*testenv.Controller {
	c.mortalsMu.Lock()
	defer c.mortalsMu.Unlock()
	return append([]*testenv.Controller{c.steady}, c.mortals...)
}

// revive stands in for the kubelet. A start may fail too, on invalid rules or an API server that is down.
func (c *campaign) revive() {
	if c.steady.Exited() {
		c.t.Fatalf("the steady replica has ended, with status %d (-1 is a signal)", c.steady.Wait(c.t).Status)
	}
	if c.mortal().Exited() {
		next := c.startReplica(1)
		c.mortalsMu.Lock()
		defer c.mortalsMu.Unlock()
		c.mortals = append(c.mortals, next)
	}
}

// leader is the running process that the Lease names, or nil.
func (c *campaign) leader() *testenv.Controller {
	lease, err := c.cluster.Client.CoordinationV1().Leases(stateNamespace).Get(c.ctx, "tend", metav1.GetOptions{})
	if err != nil || lease.Spec.HolderIdentity == nil {
		return nil
	}
	for _, replica := range []*testenv.Controller{c.steady, c.mortal()} {
		if !replica.Exited() && strings.Contains(replica.Stderr(), `"identity":"`+*lease.Spec.HolderIdentity+`"`) {
			return replica
		}
	}
	return nil
}

// awaitLeader waits for a leader other than the one given, and is nil if none comes.
func (c *campaign) awaitLeader(other *testenv.Controller) (leader *testenv.Controller) {
	if !within(20*time.Second, func() bool {
		time.Sleep(200 * time.Millisecond)
		leader = c.leader()
		return leader != nil && leader != other
	}) {
		return nil
	}
	return leader
}

// freezeLeader stops the leader until its Lease has passed to the other replica.
func (c *campaign) freezeLeader(*rand.Rand) bool {
	leader := c.awaitLeader(nil)
	if leader == nil {
		return false
	}
	defer c.stall()()
	leader.Signal(syscall.SIGSTOP)
	defer leader.Signal(syscall.SIGCONT)
	return c.awaitLeader(leader) != nil
}

// killLeader counts only if its victim was at work, and held the Lease to the end.
func (c *campaign) killLeader(random *rand.Rand) bool {
	if c.awaitLeader(nil) == c.steady && !c.freezeLeader(random) {
		return false
	}
	victim := c.mortal()
	before := len(victim.Logs(`"msg":"change"`))
	time.Sleep(time.Duration(1000+random.IntN(3000)) * time.Millisecond)
	defer victim.Kill()
	return within(10*time.Second, func() bool { return len(victim.Logs(`"msg":"change"`)) > before }) && c.leader() == victim
}
