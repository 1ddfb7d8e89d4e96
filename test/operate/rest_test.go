package operate

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/kubetend/tend/test/testenv"
)

func TestNoRequestsAtRestButForTheLease(t *testing.T) {
	s := newSite(t)
	s.scope = nil
	proxy := s.proxy()
	var latest, renewals atomic.Int64
	proxy.Inject(func(r *testenv.Request) bool {
		if r.Resource != "leases" {
			latest.Store(time.Now().UnixNano())
		} else if r.Verb == "update" {
			renewals.Add(1)
		}
		return false
	}, nil)

	cluster.InstallCRD(t, testenv.CRD{Group: s.ns + ".test", Kind: "Sleeper", Status: true})
	idle := s.apply("{apiVersion: $NS.test/v1, kind: Sleeper, metadata: {name: idle}}")
	held := s.apply("{apiVersion: $NS.test/v1, kind: Sleeper, metadata: {name: held}}")
	s.rulesInConfigMap(`
- name: busy
  resource: sleepers.$NS.test
  related: {keys: {resource: secrets}}
  actions:
    - addFinalizer: ` + finalizer + `
    - setCondition: {type: Keyed, status: "${size(related.keys) > 0}", reason: Counted}
    - deleteExpired: {after: 1h}
    - cleanup: {timeout: 1h, steps: [wait: size(related.keys) > 0]}
- {name: timed, resource: sleepers.$NS.test, for: 1h, actions: [delete: {}]}`)
	began := time.Now()
	tend := s.lead()
	cluster.WaitFor(t, idle, "has its condition", func(obj *object) bool { return testenv.Condition(obj, "Keyed") != nil })
	s.finalizers(held, finalizer)
	cluster.Delete(t, held)
	s.reports("the cleanup", func(r report) bool { return r.rule("busy").Cleaning == 1 })

	// Other tests' types come and go, which is no rest.
	proxy.HoldWatches("customresourcedefinitions")
	proxy.HoldWatches("apiservices")
	// This is longer than the longest retry of a watch, and than the quick poll of discovery.
	const rest = 6 * time.Second
	testenv.Eventually(t, "tend sends nothing for "+rest.String(), func() bool { return time.Since(time.Unix(0, latest.Load())) > rest })
	visits := tend.Metric(t, "tend_visits_total")
	testenv.Consistently(t, quiet, "tend evaluates nothing", func() bool { return tend.Metric(t, "tend_visits_total") == visits })
	if got, most := renewals.Load(), int64(time.Since(began)/(2*time.Second))+1; got > most {
		t.Errorf("the Lease was renewed %d times, want at most %d", got, most)
	}
	s.noProblems(tend)
}

func TestTypeThatNoRuleNamesCostsNoVisit(t *testing.T) {
	s := newSite(t)
	proxy := s.proxy()
	s.widget("a", "")
	// The second rule has discovery asked every few seconds.
	s.rules(`
- {name: count, resource: widgets.operate.test, actions: [wait: 'false']}
- {name: absent, resource: absences.$NS.test, actions: [delete: {}]}`)
	tend := s.lead()
	s.reports("the widget", func(r report) bool { return r.rule("count").Matches == 1 })
	visits := tend.Metric(t, "tend_visits_total")

	cluster.InstallCRD(t, testenv.CRD{Group: s.ns + ".test", Kind: "Stranger"})
	var asked atomic.Int64
	proxy.Inject(func(r *testenv.Request) bool {
		if r.Path == "/apis" {
			asked.Add(1)
		}
		return false
	}, nil)
	testenv.Eventually(t, "tend has had an answer from discovery", func() bool { return asked.Load() > 1 })
	if after := tend.Metric(t, "tend_visits_total"); after != visits {
		t.Errorf("the visits went from %v to %v", visits, after)
	}
}
