package operate

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/kubetend/tend/test/testenv"
)

// countSecrets matches secrets and does nothing to them.
const countSecrets = "\n- {name: count, resource: secrets, actions: [wait: 'false']}"

const secrets = 20

// restingOnSecrets starts tend with countSecrets beside other rules, and returns once it has evaluated every secret.
func (s *site) restingOnSecrets(others string) *testenv.Controller {
	s.Helper()
	for i := range secrets {
		s.apply(fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: s%d}}", i))
	}
	s.rulesInConfigMap(countSecrets + s.expand(others))
	tend := s.lead()
	s.metric(tend, secrets, "tend_rule_matches", `rule="count"`)
	s.metric(tend, 0, "workqueue_depth")
	return tend
}

// evaluatesNothing expects tend_visits_total to stay as it is through a change that concerns only types without objects.
func (s *site) evaluatesNothing(tend *testenv.Controller, change func()) {
	s.Helper()
	before := tend.Metric(s, "tend_visits_total")
	change()
	testenv.Consistently(s, quiet, "no object is evaluated", func() bool { return tend.Metric(s, "tend_visits_total") == before })
}

func TestEditingARuleEvaluatesNoOtherRulesType(t *testing.T) {
	s := newSite(t)
	tend := s.restingOnSecrets(sweep("first"))
	s.evaluatesNothing(tend, func() {
		// It reads a new field, so the cache of widgets is filled again. The other rule only moves.
		s.rulesInConfigMap(unkept + "\n# moved" + countSecrets)
		s.inState("unkept", "active", "")
	})
	s.sweeps("any")

	s.rulesInConfigMap(strings.Replace(countSecrets, "actions:", "match: {names: [s0]}, actions:", 1))
	s.metric(tend, 1, "tend_rule_matches", `rule="count"`)
}

func TestANewCRDEvaluatesNoOtherType(t *testing.T) {
	s := newSite(t)
	tend := s.restingOnSecrets("\n- {name: gadgets, resource: gadgets.$NS.test, actions: [delete: {}]}")
	s.inState("gadgets", "waiting", "is not installed")
	s.evaluatesNothing(tend, func() {
		s.serveGadgets("v1")
		s.inState("gadgets", "active", "")
	})
	cluster.WaitGone(t, s.gadget("v1", "new"))
}

// The new rules cannot come into force, because the state that they need cannot be stored.
func TestAReloadHoldsBackOnlyTheRulesThatItChanges(t *testing.T) {
	s := newSite(t)
	called := make(chan struct{})
	hear := sync.OnceFunc(func() { close(called) })
	endpoint := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { hear() }))
	defer endpoint.Close()
	unchanged := sweep("same") + `
- {name: call, resource: widgets.operate.test, match: {names: [call-*]}, actions: [http: {url: "` + endpoint.URL + `"}]}`
	proxy := s.proxy()
	s.rulesInConfigMap(unchanged + sweep("dropped"))
	tend := s.lead("--allow-host", "127.0.0.1")
	s.inState("dropped", "active", "")

	proxy.Inject(testenv.On("update", "configmaps"), testenv.Answer(http.StatusForbidden))
	s.rulesInConfigMap(unchanged + strings.Replace(guard, "widgets.operate.test", "secrets", 1))
	tend.WaitLog(t, "cannot store the state, so the rules wait")
	spared := s.prey("dropped")
	s.sweeps("same")
	s.prey("call")
	s.await("the unchanged rule calls", called)
	s.survives(spared)
	s.metric(tend, 1, "tend_rule_state", `rule="same"`, `state="active"`)
	s.metric(tend, 1, "tend_rule_state", `rule="dropped"`, `state="waiting"`)

	// No rule differs from those that are bound, yet the change that was held back must be made.
	s.rulesInConfigMap(unchanged + sweep("dropped"))
	cluster.WaitGone(t, spared)
}

func TestAnUnchangedRuleWaitsForANewCleanupOfItsType(t *testing.T) {
	s := newSite(t)
	proxy := s.proxy()
	s.rulesInConfigMap(sweep("same"))
	tend := s.lead()
	s.inState("same", "active", "")

	allow := proxy.Inject(testenv.On("update", "configmaps"), testenv.Answer(http.StatusForbidden))
	s.rulesInConfigMap(sweep("same") + guard)
	tend.WaitLog(t, "cannot store the state, so the rules wait")
	prey := s.prey("same")
	s.survives(prey)
	allow()
	cluster.WaitFor(t, prey, "is held for its cleanup", func(obj *object) bool { return obj.GetDeletionTimestamp() != nil })
	s.finalizers(prey, finalizer)
}

func TestASlowWhenUnderKeepDelaysNeitherMetricsNorAReload(t *testing.T) {
	s := newSite(t)
	const objects = 20
	for i := range objects {
		s.widget(fmt.Sprint("slow-", i), "items: ["+strings.Repeat("1,", 1000)+"]")
	}
	const slow = `
- name: slow
  resource: widgets.operate.test
  when: object.spec.items.all(a, object.spec.items.all(b, object.spec.items.all(c, a + b + c > 0)))
  keep: {newest: 1}
  actions: [delete: {}]`
	s.rulesInConfigMap(slow)
	tend := s.start().WaitReady(t)
	testenv.Eventually(t, "the ranking is under way", func() bool { return tend.Metric(t, "tend_visits_total") > 0 })

	// Each object takes its whole second, so one reconcile spends 20 seconds on the ranking.
	prey := s.apply("{apiVersion: v1, kind: Secret, metadata: {name: prey}}")
	s.rulesInConfigMap(slow + "\n- {name: quick, resource: secrets, actions: [delete: {}]}")
	cluster.WaitGone(t, prey)
	s.metric(tend, 1, "tend_rule_state", `rule="quick"`, `state="active"`)
	ended := tend.Metric(t, "workqueue_work_duration_seconds_count")
	if tend.Metric(t, "workqueue_work_duration_seconds_bucket", `le="16.384"`) < ended {
		t.Error("the reload or the metrics waited for the reconcile that ranks every object")
	}
	tend.WaitLog(t, `"rule":"slow"`, "missed its deadline")
}
