package faults

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubetend/tend/test/testenv"
)

// checkSlowed asserts that tend has said that a rule does not converge, and that it has eased off.
// meanwhile keeps the fight going, as a few seconds of peace would end it.
func (s *scene) checkSlowed(tend *testenv.Controller, rule, name string, meanwhile func()) {
	s.Helper()
	eventually := func(what string, holds func() bool) {
		testenv.Eventually(s, what, func() bool { meanwhile(); return holds() })
	}
	eventually("the rule is reported", func() bool { return len(tend.Problems(`"rule":"`+rule+`"`, "does not converge")) > 0 })
	eventually("the status says so", func() bool { return strings.Contains(s.stored("status.json"), "does not converge") })

	bystander, began := s.configMap("bystander-1", ""), time.Now()
	eventually("another rule does its work", func() bool { return !s.exists(bystander)() && time.Since(began) > 4*time.Second })
	writes := slices.DeleteFunc(s.writes(name), func(write testenv.AuditEvent) bool { return write.Received.Before(began) })
	if seconds := time.Since(began).Seconds(); float64(len(writes)) > seconds+1 {
		s.Errorf("%d writes in %.0f seconds after it was reported", len(writes), seconds)
	}
}

func TestRuleThatNeverConvergesIsSlowedAndReported(t *testing.T) {
	s := newScene(t)
	s.configMap("counter", "annotations: {count: '0'}")
	tend := s.start(`
rules:
  - name: count
    resource: configmaps
    match: {names: [counter]}
    actions:
      - patch:
          merge:
            metadata:
              annotations:
                count: ${string(int(object.metadata.annotations.count) + 1)}` + bystander)
	s.checkSlowed(tend, "count", "counter", func() {})
}

func TestRuleThatFightsAnotherWriterIsSlowedAndReported(t *testing.T) {
	s := newScene(t)
	contested := s.configMap("contested", "")
	tend := s.start(`
rules:
  - name: paint
    resource: configmaps
    match: {names: [contested]}
    actions: [patch: {merge: {metadata: {labels: {colour: red}}}}]` + bystander)
	red := func(obj *unstructured.Unstructured) bool { return obj.GetLabels()["colour"] == "red" }
	s.checkSlowed(tend, "paint", "contested", func() {
		if red(cluster.Get(t, contested)) {
			cluster.Patch(t, contested, "metadata: {labels: {colour: blue}}")
		}
	})
	cluster.WaitFor(t, contested, "is red once the other writer gives up", red)
}

func TestRuleThatFightsARecreatorIsSlowedAndReported(t *testing.T) {
	s := newScene(t)
	phoenix := s.configMap("phoenix", "")
	tend := s.start(`
rules:
  - name: burn
    resource: configmaps
    match: {names: [phoenix]}
    actions: [delete: {}]` + bystander)
	s.checkSlowed(tend, "burn", "phoenix", func() {
		if !s.exists(phoenix)() {
			s.configMap("phoenix", "")
		}
	})
}

func TestRunawayExpressionHitsItsDeadline(t *testing.T) {
	s := newScene(t)
	victim := s.configMap("victim", fmt.Sprintf("annotations: {digits: '%02000d'}", 0))
	tend := s.start(`
rules:
  - name: runaway
    resource: configmaps
    match: {names: [victim]}
    variables:
      digits: object.metadata.annotations.digits.split('')
    when: variables.digits.all(a, variables.digits.all(b, variables.digits.all(c, a + b + c == '000')))
    actions: [delete: {}]
  - name: later
    resource: configmaps
    match: {names: [victim]}
    actions: [patch: {merge: {metadata: {labels: {visited: "true"}}}}]` + bystander)
	tend.WaitLog(t, `"rule":"runaway"`, victim.String(), "deadline")
	cluster.WaitFor(t, victim, "is kept, and seen by the next rule", func(obj *unstructured.Unstructured) bool {
		return obj.GetLabels()["visited"] == "true"
	})
	s.checkBystander()
}
