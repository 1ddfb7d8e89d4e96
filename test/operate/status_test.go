package operate

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/kubetend/tend/test/testenv"
)

// everyState starts a leader with a rule in each state, and waits until it has reported them all.
func (s *site) everyState() (*testenv.Controller, []ruleReport) {
	s.Helper()
	const standing = `
- name: expiring
  resource: widgets.operate.test
  match: {names: [expiring-*]}
  actions: [deleteExpired: {at: object.spec.at}]
- {name: dry, dryRun: true, resource: widgets.operate.test, match: {names: [halted-1]}, actions: [delete: {}]}
- {name: absent, resource: absences.$NS.test, actions: [delete: {}]}
- {name: secret, resource: secrets, actions: [delete: {}]}
- {name: halted, resource: widgets.operate.test, match: {names: [halted-*]}, limit: {haltAbove: 1}, actions: [delete: {}]}
- name: teardown
  resource: widgets.operate.test
  match: {names: [overdue]}
  actions:
    - addFinalizer: operate.test/teardown
    - cleanup: {timeout: 1s, steps: [wait: has(object.spec.done)]}
- name: patient
  resource: widgets.operate.test
  match: {names: [overdue]}
  actions:
    - addFinalizer: operate.test/patient
    - cleanup: {steps: [wait: has(object.spec.done)]}`
	s.restrict()
	s.widget("expiring-soon", "at: '2100-01-01T00:00:00Z'")
	s.widget("expiring-later", "at: '2101-01-01T00:00:00Z'")
	s.widget("expiring-badly", "at: tomorrow")
	s.widget("halted-1", "")
	s.widget("halted-2", "")
	expired, overdue, orphan := s.widget("expiring-now", "at: '2000-01-01T00:00:00Z'"), s.widget("overdue", ""), s.widget("orphan", "")
	s.rulesInConfigMap(standing + guard + "\n  match: {names: [orphan]}")
	tend := s.lead()
	cluster.WaitGone(s, expired)
	s.finalizers(overdue, "operate.test/teardown", "operate.test/patient")
	s.finalizers(orphan, finalizer)
	cluster.Delete(s, overdue)
	cluster.Delete(s, orphan)
	s.reports("the orphan's cleanup", func(r report) bool { return r.rule("guard").Cleaning == 1 })
	s.rulesInConfigMap(standing)

	want := []ruleReport{
		{Name: "expiring", State: "active", Matches: 3, Failing: 1, NextExpiry: time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)},
		{Name: "dry", State: "active", Matches: 1},
		{Name: "absent", State: "waiting"},
		{Name: "secret", State: "forbidden"},
		{Name: "halted", State: "halted", Matches: 2, Failing: 2},
		{Name: "teardown", State: "active", Failing: 1, Cleaning: 1, Stuck: 1},
		{Name: "patient", State: "active", Cleaning: 1},
		{Name: "guard", State: "removed", Failing: 1, Cleaning: 1, Stuck: 1},
	}
	s.reports("a rule in every state", func(r report) bool { return slices.Equal(withoutDetail(r.Rules), want) })
	return tend, want
}

func withoutDetail(rules []ruleReport) []ruleReport {
	for i := range rules {
		rules[i].Detail = ""
	}
	return rules
}

func TestStatusShowsEveryState(t *testing.T) {
	s := newSite(t)
	tend, want := s.everyState()
	leader := s.holder(s.ns)
	table := strings.NewReplacer(s.ns, "NS", leader, "LEADER").Replace(s.status())
	// Either of the two may have been the last.
	table = strings.Replace(table, "NS/halted-2", "NS/halted-1", 1)
	if diff := cmp.Diff(everyStateTable, table); diff != "" {
		t.Errorf("tend status (-want +got):\n%s\n%s", diff, table)
	}

	var asJSON, asYAML report
	testenv.Must(t, json.Unmarshal([]byte(s.status("-o", "json")), &asJSON))
	testenv.Must(t, yaml.Unmarshal([]byte(s.status("-o", "yaml")), &asYAML))
	for _, got := range []report{asJSON, asYAML} {
		if got.Leader != leader || !slices.Equal(withoutDetail(got.Rules), want) {
			t.Errorf("got %+v, want %s and %+v", got, leader, want)
		}
	}

	if active := tend.Logs("rule active", `"rule":"halted"`); len(active) > 0 {
		t.Errorf("a reload ended the halt for a moment: %s", active[0].Raw)
	}
	cluster.Delete(t, s.widget("halted-2", ""))
	s.inState("halted", "halted", "the halt stays")
	cluster.Delete(t, s.widget("halted-1", ""))
	s.inState("halted", "active", "")

	tend.Terminate(t).OK(t)
	s.contains(s.status(), "has no leader", "teardown")
}

func TestStatusOfALeaderThatDied(t *testing.T) {
	s := newSite(t)
	s.rules(sweep("any"))
	tend := s.lead()
	s.inState("any", "active", "")
	tend.Kill()
	lease := "{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: $NS}, spec: "
	s.apply(lease + "{holderIdentity: successor}}")
	s.contains(s.status(), "is led by successor, which has not reported yet")
	s.apply(lease + "{renewTime: '2000-01-01T00:00:00.000000Z'}}")
	s.contains(s.status(), "has no leader", "may be out of date")

	unknown := s.user.Tend(t, "status", "--state-namespace", s.ns, "--instance", "other")
	if unknown.Status != 1 {
		t.Errorf("an instance that never ran gave status %d", unknown.Status)
	}
	s.contains(unknown.Stderr, "$NS/other-state does not exist", "--instance")
}

const everyStateTable = `Instance NS in NS is led by LEADER.

RULE      STATE             MATCHES  FAILING  CLEANUPS     NEXT EXPIRY
expiring  active            3        1        0            2100-01-01T00:00:00Z
dry       active (dry run)  1        0        0            -
absent    waiting           0        0        0            -
secret    forbidden         0        0        0            -
halted    halted            2        2        0            -
teardown  active            0        1        1 (1 stuck)  -
patient   active            0        0        1            -
guard     removed           0        1        1 (1 stuck)  -

expiring
  last error: Widget NS/expiring-badly: deleteExpired: NS/rules/rules.yaml:5:33: "tomorrow" is not an RFC 3339 time such as 2026-01-31T08:00:00Z

absent
  absences.NS.test is not installed

secret
  cannot watch secrets: listing secrets: secrets is forbidden: User "NS-restricted" cannot list resource "secrets" in API group "" in the namespace "NS"

halted
  2 of 2 matching objects are due for deletion, and limit.haltAbove is 1
  last error: Widget NS/halted-1: delete: halted: more than 1 of the matching objects are due for deletion at once (limit.haltAbove); ` + "`tend approve halted`" + ` lets it go
  held: Widget NS/halted-1: halted: more than 1 of the matching objects are due for deletion at once (limit.haltAbove); ` + "`tend approve halted`" + ` lets it go
  held and not listed: 1; ` + "`tend plan`" + ` lists all

teardown
  stuck: Widget NS/overdue: not done after 1s, at step 1 (wait): until has(object.spec.done)

patient
  cleaning up: Widget NS/overdue: step 1 (wait): until has(object.spec.done)

guard
  taking operate.test/guard off widgets.operate.test
  stuck: Widget NS/orphan: no rule cleans up for operate.test/guard: bring back the rule, annotate the object kubetend.io/ignore=true, or run ` + "`tend release`\n"
