package operate

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubetend/tend/test/testenv"
)

// unkept would delete every widget if it saw them without spec.keep.
const unkept = `
- name: unkept
  resource: widgets.operate.test
  when: "!object.?spec.?keep.hasValue()"
  actions: [delete: {}]`

func TestReloadNeverEvaluatesATrimmedOrStaleObject(t *testing.T) {
	s := newSite(t)
	proxy := s.proxy()
	kept, keptLate, doomed := s.widget("kept", "keep: true"), s.widget("kept-late", ""), s.widget("doomed", "")
	s.rulesInConfigMap("[{name: count, resource: widgets.operate.test, actions: [wait: 'false']}]")
	tend := s.lead()
	s.metric(tend, 3, "tend_rule_matches")

	// From here on the answers to these patches, trimmed too, are ahead of the cache.
	release := proxy.HoldWatches("widgets")
	s.rulesInConfigMap("[{name: mark, resource: widgets.operate.test, actions: [patch: {merge: {metadata: {annotations: {$NS.kubetend.io/seen: x}}}}]}]")
	s.metric(tend, 3, "tend_actions_total", `rule="mark"`, `result="success"`)
	s.widget(keptLate.Name, "keep: true")

	pause, listing, resume := testenv.Pause()
	proxy.Inject(testenv.On("list,watch", "widgets"), pause)
	s.rulesInConfigMap(unkept)
	s.await("tend lists the widgets again", listing)
	s.inState("unkept", "waiting", "widgets.operate.test")
	s.survives(kept, keptLate, doomed)

	release()
	resume()
	cluster.WaitGone(t, doomed)
	s.survives(kept, keptLate)
	deletes := slices.DeleteFunc(s.writes("widgets"), func(write string) bool { return !strings.HasPrefix(write, "delete") })
	if want := []string{"delete doomed"}; !slices.Equal(deletes, want) {
		t.Errorf("tend sent %q, want %q", deletes, want)
	}
}

func TestReloadSeesWhatChangedWhileNoRuleReadIt(t *testing.T) {
	s := newSite(t)
	freed := s.widget("freed", "keep: true")
	s.rulesInConfigMap(unkept)
	tend := s.lead()

	s.rulesInConfigMap(sweep("other"))
	s.metric(tend, 1, "tend_rule_state", `rule="other"`, `state="active"`)
	kept := s.widget("kept", "")
	s.widget(kept.Name, "keep: true")
	s.widget(freed.Name, "keep: null")
	s.sweeps("other")

	s.rulesInConfigMap(unkept)
	cluster.WaitGone(t, freed)
	s.survives(kept)
	if slices.Contains(s.writes("widgets"), "delete kept") {
		t.Error("tend tried to delete a widget that it should have seen as kept")
	}
}

// A patch is not confirmed against the API server as a delete is, so it shows what the caches said.
func TestReloadNeverEvaluatesATrimmedLookUp(t *testing.T) {
	s := newSite(t)
	proxy := s.proxy()
	record := func(value string) string {
		return `
- name: record
  resource: widgets.operate.test
  related: {keys: {resource: secrets}}
  actions: [patch: {merge: {spec: {seen: "` + value + `"}}}]`
	}
	seen := func(want string) func(*object) bool {
		return func(obj *object) bool { return testenv.Field(obj, "spec", "seen") == want }
	}
	widget := s.widget("a", "")
	s.apply("{apiVersion: v1, kind: Secret, metadata: {name: key, labels: {tier: gold}}}")
	s.apply("{apiVersion: v1, kind: Namespace, metadata: {name: $NS, labels: {team: blue}}}")
	s.rulesInConfigMap(record("${size(related.keys)} in ${namespaceObject.metadata.name}"))
	s.lead()
	cluster.WaitFor(t, widget, "has the first value", seen("1 in "+s.ns))

	proxy.Inject(testenv.On("list,get", "secrets"), testenv.Delay(quiet/2))
	proxy.Inject(testenv.On("list,get", "namespaces"), testenv.Delay(quiet))
	s.rulesInConfigMap(record("${related.keys[?0].metadata.labels.tier.orValue('none')} ${namespaceObject.metadata.?labels.team.orValue('none')}"))
	cluster.WaitFor(t, widget, "has the second value", seen("gold blue"))
	if writes := s.writes("widgets"); len(writes) > 2 {
		t.Errorf("tend wrote a value in between: %q", writes)
	}
}

func TestManyReloadsLeakNothing(t *testing.T) {
	const reloads = 200
	s := newSite(t)
	proxy := s.proxy()
	// Each version has new names, reads a new field, and adds or drops a type.
	version := func(n int) string {
		return fmt.Sprintf(`
- name: trap-%[1]d
  resource: [widgets.operate.test, %[2]s]
  match: {names: [canary]}
  when: "!object.?spec.?field%[1]d.hasValue()"
  actions: [delete: {}]
- name: stamp-%[1]d
  resource: widgets.operate.test
  actions: [patch: {merge: {spec: {version: %[1]d}}}]`, n, []string{"secrets", "serviceaccounts"}[n%2])
	}
	var fields strings.Builder
	for n := range reloads + 1 {
		fmt.Fprintf(&fields, "field%d: true, ", n)
	}
	canary := s.widget("canary", fields.String())
	s.rulesInConfigMap(version(0))
	tend := s.lead()
	s.inState("trap-0", "active", "")
	const watches = 7 // rules, state, the Namespace, claims, StatefulSets, widgets and one other type
	testenv.Eventually(t, "the first watches are open", func() bool { return proxy.Watches("") == watches })
	goroutines := tend.Metric(t, "go_goroutines")

	logged := func(text string, times int) {
		for end := time.Now().Add(testenv.Patience); strings.Count(tend.Stderr(), text) < times; time.Sleep(5 * time.Millisecond) {
			if time.Now().After(end) {
				t.Fatalf("tend did not log %s %d times", text, times)
			}
		}
	}
	for n := 1; n <= reloads; n++ {
		s.rulesInConfigMap(version(n))
		logged("rules loaded", n+1)
		// The others are replaced while their caches fill or their writes are under way.
		if n%2 == 0 {
			logged(fmt.Sprintf(`"msg":"change","rule":"stamp-%d"`, n), 1)
		}
	}

	s.metric(tend, reloads, "tend_reloads_total", `result="success"`)
	testenv.Eventually(t, "as many watches are open as at first", func() bool { return proxy.Watches("") == watches })
	testenv.Eventually(t, fmt.Sprint("about ", goroutines, " goroutines run, as at first"), func() bool {
		return tend.Metric(t, "go_goroutines") <= goroutines+5
	})
	t.Logf("goroutines: %v before, %v after", goroutines, tend.Metric(t, "go_goroutines"))
	s.inState(fmt.Sprint("trap-", reloads), "active", "")
	testenv.Eventually(t, "no series outlives its rule", func() bool {
		text := tend.Metrics(t)
		return strings.Count(text, `rule="`) == strings.Count(text, fmt.Sprintf(`-%d"`, reloads))
	})
	cluster.Get(t, canary)
	s.noProblems(tend)
}
