package plan_test

import (
	"strings"
	"testing"
	"time"
)

func TestAnIDOutlastsEditsOfItsEntry(t *testing.T) {
	rule := func(entry string) string { return "[{name: r, resource: configmaps, actions: [{" + entry + "}]}]" }
	w := newWorld(t, rule(`http: {url: "https://hooks.test/first"}`))
	w.create("ConfigMap a/x:")
	w.expect(firstCall)

	w.restart(rule(`id: register, http: {url: "https://hooks.test/first"}`))
	w.expectNothing()
	w.restart(rule(`id: register, http: {url: "https://hooks.test/last"}`))
	w.expectNothing()
	w.restart(rule(`id: other, http: {url: "https://hooks.test/last"}`))
	w.expect(lastCall)
}

func TestARenamedRuleTakesOverItsStepsAndTimer(t *testing.T) {
	rule := func(names string) string {
		return "[{" + names + `, resource: configmaps, for: 1h, actions: [http: {url: "https://hooks.test/first"}]}]`
	}
	w := newWorld(t, rule("name: old"))
	w.create("ConfigMap a/done:")
	w.expectAfter(time.Hour, firstCall)
	w.create("ConfigMap a/waiting:")
	w.advance(20 * time.Minute)

	w.restart(rule("name: new, renamedFrom: [old]"))
	w.expectNothingFor(20 * time.Minute)
	for key := range w.get("ConfigMap a/done").Map("metadata", "annotations") {
		if !strings.HasPrefix(key, "tend.kubetend.io/new.") {
			t.Errorf("the annotation %s is left", key)
		}
	}
	w.restart(rule("name: new"))
	w.expectAfter(20*time.Minute, firstCall)
	w.expectNothingFor(2 * time.Hour)
}

func TestARenamedRuleFinishesARunningCleanup(t *testing.T) {
	rule := func(names string) string {
		return "[{" + names + `, resource: configmaps, actions: [addFinalizer: example.com/f,
			cleanup: {steps: [http: {url: "https://hooks.test/first"}, http: {url: "https://hooks.test/last"}]}]}]`
	}
	w := newWorld(t, rule("name: old"))
	w.create("ConfigMap a/x:")
	w.expect("addFinalizer ConfigMap a/x")
	w.faults[lastCall] = errDown
	w.delete("ConfigMap a/x")
	w.expect(firstCall)

	clear(w.faults)
	w.restart(rule("name: new, renamedFrom: [old]"))
	w.expect(lastCall, released)
}

func TestAConditionOfAFormerNameIsWithdrawn(t *testing.T) {
	const rule = "\n- name: old\n  resource: deployments.apps\n  match: {labelSelector: a}\n  reportTo: Tended\n  actions: [wait: 'true']"
	for name, lists := range map[string][2]string{"rename": {rule, namedNew(rule, true)}, "rollback": {namedNew(rule, true), rule}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, lists[0])
			w.create("Deployment a/x: {labels: {a: b}}")
			w.expect("setCondition Deployment a/x")
			w.patch("Deployment a/x: {labels: {a: null}}")
			w.restart(lists[1])
			w.expect("removeCondition Deployment a/x")
		})
	}
}
