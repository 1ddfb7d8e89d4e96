package plan_test

import (
	"testing"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
)

func TestNoEntryRunsAfterTheObjectsOwnDelete(t *testing.T) {
	w := newWorld(t, `
- {name: first, resource: configmaps, actions: [delete: {}]}
- {name: second, resource: configmaps, actions: [patch: {merge: {data: {k: v}}}]}`)
	w.create("ConfigMap a/x: {finalizers: [example.com/other]}")
	w.expect("delete ConfigMap a/x")
	w.expectNothingFor(time.Hour)
}

func TestObjectThatIsAlreadyGoneIsNoFailure(t *testing.T) {
	w := newWorld(t, "[{name: all, resource: configmaps, actions: [patch: {merge: {data: {k: v}}}, event: {reason: Patched}]}]")
	w.create("ConfigMap a/x:")
	w.lag("ConfigMap")
	w.delete("ConfigMap a/x")
	w.expectNothing()
	w.expectNoProblems()
}

func TestEntrySeesTheWritesBeforeItWhileTheCacheLags(t *testing.T) {
	w := newWorld(t, `
- name: all
  resource: configmaps
  related: {secrets: {resource: secrets}}
  actions:
    - create: {object: {apiVersion: v1, kind: Secret, metadata: {name: backup}}}
    - wait: size(related.secrets) == 1
    - delete: {}`)
	w.lag("Secret")
	w.create("ConfigMap a/x:")
	w.expect("create Secret a/backup", "delete ConfigMap a/x")
}

func TestCallRunsAgainOnlyWhenItsEntryAppliesAgain(t *testing.T) {
	const rule = `[{name: all, resource: configmaps, when: has(object.data), actions: [http: {url: "https://hooks.test/x"}]}]`
	w := newWorld(t, rule)
	w.create("ConfigMap a/x: {data: {k: v}}")
	w.expect(call)
	w.restart(rule)
	w.expectNothing()

	w.patch("ConfigMap a/x: {data: null}")
	w.expectNothing()
	w.patch("ConfigMap a/x: {data: {k: v}}")
	w.expect(call)
	if calls := w.sent("http"); calls[0].callKey == calls[1].callKey {
		t.Error("the second call has the key of the first, so its receiver would drop it")
	}
}

func TestFailedEventHoldsNothingBack(t *testing.T) {
	w := newWorld(t, "[{name: all, resource: configmaps, actions: [event: {reason: Seen}, patch: {merge: {data: {k: v}}}]}]")
	w.faults["event"] = errForbidden
	w.create("ConfigMap a/x:")
	w.expect("patch ConfigMap a/x")
	w.expectError("ConfigMap a/x", "no permission")
}

func TestWaitingTargetHoldsBackTheRestEvenIfAnotherMayFail(t *testing.T) {
	w := newWorld(t, `
- name: teardown
  resource: configmaps
  related: {secrets: {resource: secrets}}
  actions: [{delete: {target: secrets}, onError: continue}, delete: {}]`)
	w.faults["delete Secret a/one"], w.faults["delete Secret a/two"] = errForbidden, notYet
	w.create(parentAndTargets)
	w.expectNothing()
	w.expectError("ConfigMap a/parent", "Secret a/one")

	delete(w.faults, "delete Secret a/two")
	w.expect("delete Secret a/two", "delete ConfigMap a/parent")
}

func TestErrorOnOneItemDeletesNoTarget(t *testing.T) {
	for name, entries := range map[string]string{
		"where": `related: {pods: {resource: pods, where: "item.spec.priority < 5"}}, actions: [delete: {target: pods}]`,
		"when":  `related: {pods: {resource: pods}}, actions: [{delete: {target: pods}, when: "item.spec.priority < 5"}]`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "[{name: all, resource: configmaps, "+entries+"}]")
			w.create("{ConfigMap a/x: , Pod a/low: {spec: {priority: 1}}, Pod a/unset: {spec: {}}}")
			w.expectNothing()
			w.expectError("ConfigMap a/x", "Pod a/unset")

			w.patch("Pod a/unset: {spec: {priority: 9}}")
			w.expect("delete Pod a/low")
		})
	}
}

func TestUnsetTimeIsNoExpiry(t *testing.T) {
	w := newWorld(t, "[{name: old, resource: configmaps, actions: [deleteExpired: {at: 'object.?data.at'}]}]")
	w.create(`
ConfigMap a/never:
ConfigMap a/zero: {data: {at: "0001-01-01T00:00:00Z"}}
ConfigMap a/garbled: {data: {at: soon}}
ConfigMap a/past: {data: {at: "2020-01-01T00:00:00Z"}}`)
	w.expect("delete ConfigMap a/past")
	w.expectError("ConfigMap a/zero", "0001-01-01")
	w.expectError("ConfigMap a/garbled", "soon")
}

func TestForcedDeleteCutsAGracePeriodShortAfterItsWait(t *testing.T) {
	w := newWorld(t, `
- {name: gentle, resource: pods, actions: [delete: {}]}
- name: forced
  resource: pods
  actions:
    - patch: {merge: {metadata: {labels: {seen: once}}}}
    - wait: has(object.metadata.annotations)
    - delete: {gracePeriodSeconds: 0}`)
	w.create("Pod a/x: {spec: {nodeName: worker}}")
	w.delete("Pod a/x")
	w.expectNothingFor(time.Minute)

	w.patch("Pod a/x: {annotations: {node: lost}}")
	w.expect("delete Pod a/x")
}

func TestCreateRefusesAnOwnerInAnotherNamespace(t *testing.T) {
	w := newWorld(t, `
- name: all
  resource: configmaps
  actions:
    - create: {owned: true, object: {apiVersion: v1, kind: Secret, metadata: {name: made, namespace: "${object.data.where}"}}}`)
	w.create("{ConfigMap a/bad: {data: {where: b}}, ConfigMap a/good: {data: {where: a}}}")
	w.expect("create Secret a/made")
	w.expectError("ConfigMap a/bad", "cannot own")
}

func TestFirstEntryDecidesACondition(t *testing.T) {
	const fallback = `
- {name: fallback, resource: pods, actions: [setCondition: {type: Used, status: Unknown, ifMissing: true}]}
- name: first
  resource: pods
  related: {secrets: {resource: secrets}}
  when: size(related.secrets) > 0
  actions: [setCondition: {type: Used, status: "True"}]
- {name: second, resource: pods, actions: [setCondition: {type: Used, status: "False"}]}`
	for name, answer := range map[string]error{"is not ready": notYet, "fails": errForbidden} {
		t.Run("although its look-up "+name, func(t *testing.T) {
			w := newWorld(t, fallback)
			w.faults["cache Secret"] = answer
			w.create("{Pod a/x: , Secret a/key: }")
			w.expectNothing()

			clear(w.faults)
			w.resync()
			w.expect("setCondition Pod a/x")
			conditions := w.get("Pod a/x").List("status", "conditions")
			if len(conditions) != 1 || kube.Object(conditions[0].(map[string]any)).Text("status") != "True" {
				t.Errorf("the conditions are %v, want Used=True", conditions)
			}
		})
	}
}

func TestAnnotationOfARemovedRuleIsTakenOff(t *testing.T) {
	w := halfwayTimer(t)
	if len(w.get("ConfigMap a/x").Map("metadata", "annotations")) != 3 { // With deletes-at and deletes-by.
		t.Fatalf("the timer is not stored: %v", w.get("ConfigMap a/x"))
	}
	w.reload("[]")
	w.expectNothingFor(time.Hour)
	if left := w.get("ConfigMap a/x").Map("metadata", "annotations"); len(left) > 0 {
		t.Errorf("annotations are left: %v", left)
	}
}
