package operate

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/kubetend/tend/test/testenv"
)

const leading = `"msg":"leading"`

// holder is who the instance's Lease names.
func (s *site) holder(instance string) string {
	s.Helper()
	lease := cluster.Get(s, testenv.Ref{APIVersion: "coordination.k8s.io/v1", Kind: "Lease", Namespace: s.ns, Name: instance})
	holder, _ := testenv.Field(lease, "spec", "holderIdentity").(string)
	return holder
}

// standBy starts a replica under a user of its own, and returns its view of the site.
func (s *site) standBy(flags ...string) (*site, *testenv.Controller) {
	s.Helper()
	replica := *s
	replica.user = cluster.Superuser(s, testenv.UniqueName(s.ns))
	tend := replica.start(flags...).WaitReady(s)
	tend.WaitLog(s, "standing by")
	return &replica, tend
}

func TestStandbyTakesOverAfterACleanShutdown(t *testing.T) {
	s := newSite(t)
	s.rulesInConfigMap(sweep("old"))
	leader := s.lead()
	replica, standby := s.standBy()
	s.rulesInConfigMap(sweep("new"))
	s.metric(standby, 1, "tend_reloads_total", `result="success"`)
	s.sweeps("new")
	s.metric(leader, 1, "tend_leader")
	s.metric(standby, 0, "tend_leader")
	if writes := cluster.Writes(t, replica.user); len(writes) > 0 {
		t.Errorf("the standby wrote: %v", writes)
	}

	stopped := time.Now()
	leader.Terminate(t).OK(t)
	spared := s.prey("old")
	// The Lease outlasts the test's patience, so only its release lets the standby in.
	t.Logf("the standby led %s after SIGTERM", standby.WaitLog(t, leading).Time.Sub(stopped))
	s.sweeps("new")
	s.reports("the new leader", func(r report) bool { return r.Leader == s.holder(s.ns) })
	cluster.Get(t, spared)
	s.noProblems(standby)
	lists := slices.DeleteFunc(cluster.Audit(t, replica.user), func(e testenv.AuditEvent) bool {
		return e.Verb != "list" || e.ObjectRef.Resource != "widgets"
	})
	if len(lists) != 1 {
		t.Errorf("the standby listed widgets %d times, want once, to warm its cache", len(lists))
	}
}

func TestCleanupOfAKilledLeaderIsFinishedByTheStandby(t *testing.T) {
	s := newSite(t)
	var mu sync.Mutex
	keys := map[string][]string{}
	called, killed := make(chan struct{}), make(chan struct{})
	noteCall := sync.OnceFunc(func() { close(called) })
	endpoint := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice a caller that has gone.
		mu.Lock()
		keys[r.URL.Path] = append(keys[r.URL.Path], r.Header.Get("Idempotency-Key"))
		mu.Unlock()
		if r.URL.Path == "/during" {
			noteCall()
			select {
			case <-killed:
			case <-r.Context().Done():
			}
		}
	}))
	t.Cleanup(endpoint.Close)
	s.rules(`
- name: teardown
  resource: widgets.operate.test
  actions:
    - addFinalizer: ` + finalizer + `
    - cleanup:
        steps:
          - http: {url: "` + endpoint.URL + `/before"}
          - http: {url: "` + endpoint.URL + `/during", timeout: 5m}
          - http: {url: "` + endpoint.URL + `/after"}`)
	widget, allow := s.widget("a", ""), "--allow-host="+endpoint.Listener.Addr().String()
	leader := s.lead(allow, "--lease-duration=8s")
	_, standby := s.standBy(allow)
	s.finalizers(widget, finalizer)
	cluster.Delete(t, widget)
	s.await("the second step is called", called)

	leader.Kill()
	close(killed)
	cluster.WaitGone(t, widget)
	standby.WaitLog(t, "removeFinalizer", "cleanup done")
	mu.Lock()
	defer mu.Unlock()
	during := keys["/during"]
	if len(keys["/before"]) != 1 || len(keys["/after"]) != 1 || len(during) < 2 || during[0] == "" || len(slices.Compact(slices.Clone(during))) != 1 {
		t.Errorf("want only the call under way repeated, with its key; got %v", keys)
	}
}

func TestLeaderThatIsCutOffFromTheLeaseStopsWriting(t *testing.T) {
	s := newSite(t)
	proxy := s.proxy()
	s.rules(sweep("any"))
	tend := s.lead("--lease-duration=5s")
	s.sweeps("any")

	mend := proxy.Inject(testenv.On("", "leases"), testenv.Answer(http.StatusServiceUnavailable))
	tend.WaitLog(t, "cannot reach the Lease")
	// A renewal from before the fault may still count for two thirds of the Lease's time.
	time.Sleep(5 * time.Second * 2 / 3)
	prey := s.prey("any")
	tend.WaitLog(t, "lost the Lease")
	s.metric(tend, 0, "tend_leader")
	s.survives(prey)

	mend()
	cluster.WaitGone(t, prey)
}

func TestLeaderThatWakesFromAFreezeWritesNothing(t *testing.T) {
	s := newSite(t)
	s.rules(sweep("any"))
	frozen := s.lead("--lease-duration=4s")
	s.sweeps("any")
	frozen.Signal(syscall.SIGSTOP)

	// The successor has no rules, so whatever happens to a widget is the old leader's doing.
	replica := *s
	replica.user = cluster.Superuser(t, s.ns+"-successor")
	replica.rulesInConfigMap("[]")
	replica.lead()
	successor, prey, woken := s.holder(s.ns), s.prey("any"), time.Now()
	frozen.Signal(syscall.SIGCONT)
	frozen.WaitLog(t, "lost the Lease")
	frozen.WaitLog(t, "standing by", successor)
	s.survives(prey)

	frozen.Terminate(t).OK(t)
	if holder := s.holder(s.ns); holder != successor {
		t.Errorf("the Lease is held by %q, want %q", holder, successor)
	}
	for _, write := range cluster.Writes(t, s.user) {
		if write.Received.After(woken) && (write.ObjectRef.Resource != "leases" || write.ResponseStatus.Code != http.StatusConflict) {
			t.Errorf("the old leader sent %s", write)
		}
	}
}

func TestLeaderWhoseLeaseIsTakenStopsAtOnce(t *testing.T) {
	s := newSite(t)
	s.rules(sweep("any"))
	tend := s.lead()
	lease := s.apply("{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: $NS}, spec: {holderIdentity: another}}")
	tend.WaitLog(t, "lost the Lease")
	prey := s.prey("any")
	s.survives(prey)

	cluster.Delete(t, lease)
	cluster.WaitGone(t, prey)
}
