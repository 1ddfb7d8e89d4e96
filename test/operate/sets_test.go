package operate

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/test/testenv"
)

const typo = "\n- {name: typo, resource: widgets.operate.test, action: [delete: {}]}"

// ruleSet stores a list of rules in a ConfigMap, and has tend read all such ConfigMaps.
func (s *site) ruleSet(name, list string) testenv.Ref {
	s.Helper()
	s.source = []string{"--configmap-selector", "rules"}
	return s.apply(fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, labels: {rules: tend}}, data: {rules.yaml: %s}}",
		name, testenv.JSON(s, "rules: "+list)))
}

func (s *site) refuses(text string) {
	s.Helper()
	s.reports("a refusal of "+text, func(r report) bool { return strings.Contains(r.RulesError, text) })
}

func (s *site) refusesNothing() {
	s.Helper()
	s.reports("no refusal", func(r report) bool { return r.RulesError == "" })
}

func (s *site) lastGood() testenv.Ref {
	return testenv.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: s.ns, Name: s.ns + "-last-good"}
}

func TestEachOf200RuleSetsReloadsAndFailsAlone(t *testing.T) {
	s := newSite(t)
	for i := range 200 {
		name := fmt.Sprint("team", i)
		s.ruleSet(name, sweep(name))
	}
	idle := "\n- {name: idle, resource: widgets.operate.test, match: {names: [idle-*]}, when: has(object.spec.old), actions: [delete: {}]}"
	s.ruleSet("idle", idle)
	tend := s.lead() // First, since an object is evaluated again for each cache that fills after its own.
	for range 20 {
		s.prey("idle")
	}
	edited := s.prey("edited")
	s.metric(tend, 21, "tend_visits_total")

	broken := s.ruleSet("team7", typo)
	s.refuses(s.ns + "/team7/rules.yaml")
	testenv.Eventually(t, "an Event on the broken ConfigMap", func() bool {
		events, err := cluster.Client.CoreV1().Events(s.ns).List(t.Context(), metav1.ListOptions{FieldSelector: "reason=InvalidRules"})
		return err == nil && len(events.Items) == 1 && events.Items[0].InvolvedObject.Name == broken.Name
	})
	s.ruleSet("team8", sweep("edited"))
	cluster.WaitGone(t, edited)
	// The one object that the new rule matches is evaluated, and again once it is gone.
	if visits := tend.Metric(t, "tend_visits_total"); visits > 21+3 {
		t.Errorf("a typo and an edit made %v evaluations", visits-21)
	}
	s.sweeps("team7")
	s.sweeps("team199")
}

func TestRestartOnABrokenRuleSetRunsItsLastGoodRules(t *testing.T) {
	s := newSite(t)
	s.ruleSet("guard", guard)
	widget, bystander := s.widget("a", ""), s.widget("b", "")
	tend := s.lead()
	s.finalizers(widget, finalizer)
	s.finalizers(bystander, finalizer)
	tend.Kill()
	s.ruleSet("guard", typo)
	cluster.Delete(t, widget)

	s.start("--leader-elect=false")
	s.refuses("typo")
	s.widget("a", "done: true")
	cluster.WaitGone(t, widget)
	s.finalizers(bystander, finalizer)
}

func TestBrokenRuleSetWithNoLastGoodRulesReleasesNothing(t *testing.T) {
	s := newSite(t)
	s.ruleSet("other", sweep("other"))
	set := s.ruleSet("guard", guard)
	widget := s.widget("a", "")
	tend := s.lead()
	s.finalizers(widget, finalizer)
	tend.Kill()
	s.ruleSet("guard", typo)
	cluster.Delete(t, s.lastGood())

	s.start("--leader-elect=false")
	s.refuses("typo")
	// The broken rule may want its finalizer on this one too.
	prey := s.prey("other")
	s.survives(prey)
	s.finalizers(widget, finalizer)

	cluster.Delete(t, set)
	s.finalizers(widget)
	cluster.WaitGone(t, prey)
	s.refusesNothing()
}

func TestRuleSetThatRepeatsANameWaitsUntilItIsFree(t *testing.T) {
	s := newSite(t)
	s.ruleSet("second", sweep("shared"))
	tend := s.lead()
	s.sweeps("shared")
	s.ruleSet("first", strings.Replace(sweep("shared"), "shared-*", "moved-*", 1))
	moved := s.prey("moved")
	s.refuses("belongs to a rule in force")
	s.sweeps("shared")

	// A new process knows which of the two was in force.
	tend.Kill()
	s.start("--leader-elect=false")
	s.sweeps("shared")
	s.survives(moved)

	s.ruleSet("second", "[]")
	cluster.WaitGone(t, moved)
	s.refusesNothing()
}

func TestRepeatedConfigMapFlagReadsAllAndNoRuleDeletesThem(t *testing.T) {
	s := newSite(t)
	const purge = "\n- {name: purge, resource: configmaps, actions: [delete: {}]}"
	named, selected := s.ruleSet("named", purge), s.ruleSet("selected", sweep("selected"))
	cluster.Patch(t, named, "metadata: {labels: null}")
	second := s.rulesInConfigMap(sweep("second"))
	s.source = slices.Concat(s.source, []string{"--configmap", s.ns + "/named", "--configmap-selector", "rules"})
	waste := s.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: waste}}")

	plan := s.user.Tend(t, slices.Concat([]string{"plan", "--state-namespace", s.ns}, s.source, s.scope)...).OK(t)
	s.contains(plan, "ConfigMap "+s.ns+"/waste", "1 delete")

	s.lead()
	cluster.WaitGone(t, waste)
	s.sweeps("second")
	s.sweeps("selected")
	s.survives(named, selected, second, s.lastGood())
}

func TestARuleSetThatVanishesLingers(t *testing.T) {
	s := newSite(t)
	set := s.ruleSet("guard-1", guard)
	deleted, staying := s.widget("a", ""), s.widget("b", "")
	tend := s.lead("--leader-elect=false")
	s.finalizers(deleted, finalizer)
	s.finalizers(staying, finalizer)

	cluster.Delete(t, set)
	s.inState("guard", "lingering", "")
	tend.Kill()
	cluster.Delete(t, deleted)
	s.lead()
	s.survives(deleted)
	s.widget("a", "done: true")
	cluster.WaitGone(t, deleted)
	s.finalizers(staying, finalizer)

	set = s.ruleSet("guard-2", guard)
	s.inState("guard", "active", "")
	s.refusesNothing()

	cluster.Patch(t, set, "data: {rules.yaml: 'rules: []', r.ymal: "+testenv.JSON(s, "rules: "+guard)+"}")
	s.refuses("r.ymal: it holds rules")
	s.inState("guard", "active", "")

	cluster.Patch(t, set, "data: {r.ymal: null}")
	s.inState("guard", "lingering", "")
	s.finalizers(staying, finalizer)
	s.rules("[]")
	s.user.Tend(t, "release", "--instance", s.ns, "--state-namespace", s.ns, "-n", s.ns, "--keep-rules", s.rulesFile, "--keep-selector", "rules").OK(t)
	s.finalizers(staying)
	s.reports("no rule", func(r report) bool { return len(r.Rules) == 0 })
}
