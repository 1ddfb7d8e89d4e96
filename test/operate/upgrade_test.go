package operate

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubetend/tend/test/testenv"
)

// An edit stands in for a release under which the same rule needs more.
func TestAProcessThatLacksAPermissionLeavesTheRulesToTheLeader(t *testing.T) {
	s := newSite(t)
	s.restrict()
	s.rules(sweep("old"))
	old := s.lead()
	s.inState("old", "active", "")

	needing := func(resource string) {
		s.rulesFile = testenv.TempFile(t, "rules.yaml", "")
		s.source = []string{"-f", s.rulesFile}
		s.rules(strings.Replace(sweep("old"), "match:", "related: {r: {resource: "+resource+"}}, when: size(related.r) == 0, match:", 1))
	}
	needing("secrets")
	next := s.start()
	next.WaitLog(t, "rule old: no permission to get, list, watch secrets in namespace "+s.ns)
	next.WaitLog(t, "not ready")
	s.sweeps("old")
	if next.Ready() {
		t.Error("the new process is ready, so a rollout would stop the old one")
	}
	cluster.Grant(t, s.user, s.ns, testenv.Allow("get,list,watch", "", "secrets"))
	next.WaitReady(t)
	old.Terminate(t).OK(t)
	next.WaitLeading(t)
	s.sweeps("old")

	// With nobody to leave them to, it runs what it can.
	next.Terminate(t).OK(t)
	needing("services")
	s.lead()
	s.reports("the lack", func(r report) bool { return r.warnsOf("no permission to get, list, watch services") })
}

func TestTwoInstancesOfOneNameLeaveEachOthersTimersAlone(t *testing.T) {
	s := newSite(t)
	const timed = "[{name: timed, resource: widgets.operate.test, for: 1h, actions: [delete: {}]}]"
	s.rules(timed)
	widget, elsewhere := s.widget("a", ""), cluster.Namespace(t, "namesake")
	marks := func() map[string]string { return cluster.Get(t, widget).GetAnnotations() }
	timersIn := func(namespace string) (timers []string) {
		for _, text := range marks() {
			if strings.Contains(text, `"in":"`+namespace+`"`) {
				timers = append(timers, text)
			}
		}
		return timers
	}
	s.lead()
	testenv.Eventually(t, "the first timer", func() bool { return len(timersIn(s.ns)) == 1 })
	first := timersIn(s.ns)

	second := s.lead("--state-namespace", elsewhere)
	testenv.Eventually(t, "the second timer", func() bool { return len(timersIn(elsewhere)) == 1 })
	second.Terminate(t).OK(t)
	s.user.Tend(t, "release", "--instance", s.ns, "--state-namespace", elsewhere).OK(t)
	if !slices.Equal(timersIn(s.ns), first) || len(timersIn(elsewhere)) > 0 {
		t.Errorf("the widget has %v, want only %v", marks(), first)
	}
}
