package e2e

import (
	"net/http"
	"slices"
	"testing"

	"github.com/kubetend/tend/test/testenv"
)

func TestCreateWheneverAbsent(t *testing.T) {
	w := newWorld(t)
	widget := w.widget("a", "", "size: 3")
	w.rules(`
- name: companion
  resource: widgets.e2e.test
  actions:
    - create:
        owned: true
        object:
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: ${object.metadata.name}-settings
            namespace: ${object.metadata.namespace}
          data:
            size: ${string(object.spec.size)}
            literal: $${HOME}`)
	tend := w.run()
	made := testenv.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: w.ns, Name: "a-settings"}
	w.field(made, "data", map[string]string{"size": "3", "literal": "${HOME}"})
	if owners := w.get(made).GetOwnerReferences(); len(owners) != 1 || owners[0].UID != w.get(widget).GetUID() {
		t.Errorf("owners: %v", owners)
	}

	w.patch(made, "data: {size: edited}")
	w.settlesAt(1, made)
	w.delete(made)
	w.field(made, "data.size", "3")
	w.noProblems(tend)
}

func TestEventIsRaisedEachTimeItStartsToApply(t *testing.T) {
	w := newWorld(t)
	widget := w.widget("a", "", "size: 9")
	w.rules(`
- name: announce
  resource: widgets.e2e.test
  actions:
    - when: object.spec.size > 5
      event:
        type: Normal
        reason: Big
        message: size ${object.spec.size}
    - patch:
        merge:
          spec:
            seen: ${object.spec.size}`)
	w.run()
	for _, size := range []int{9, 8, 1, 7} {
		w.patch(widget, "spec: {size: "+testenv.JSON(t, size)+"}")
		w.field(widget, "spec.seen", size)
	}
	w.eventually("there are two Events", func() bool { return len(w.events(widget, "Normal")) >= 2 })
	var raised []string
	for _, event := range w.events(widget, "Normal") {
		raised = append(raised, event.Reason+": "+event.Message)
		w.equal("the Event's object", event.InvolvedObject.UID, w.get(widget).GetUID())
	}
	slices.Sort(raised)
	w.equal("Events", raised, []string{"Big: size 7", "Big: size 9"})
}

func TestWaitAndFailuresHoldBackWhatFollows(t *testing.T) {
	w := newWorld(t)
	w.proxy().Inject(testenv.On("", "events"), testenv.Answer(http.StatusForbidden))
	widget := w.widget("a", "", "")
	w.rules(`
- name: steps
  resource: widgets.e2e.test
  actions:
    - event: {type: Normal, reason: Refused, message: holds nothing back}
    - deleteExpired: {after: 7d}
    - patch: {merge: {spec: {passed: "${object.spec.absent}"}}}
      onError: continue
    - patch: {merge: {spec: {first: true}}}
    - wait: object.spec.first && has(object.spec.go)
    - patch: {merge: {spec: {second: true}}}
    - patch: {merge: {spec: {third: "${object.spec.input}"}}}
    - delete: {}`)
	tend := w.run()
	w.problem(tend, widget.String(), "absent")
	w.settlesAt(1, widget)
	w.field(widget, "spec", map[string]bool{"first": true})

	w.patch(widget, "spec: {go: true}")
	w.field(widget, "spec.second", true)
	w.metric(tend, 1, "tend_rule_failing_objects")
	w.spared(widget)
	w.patch(widget, "spec: {input: 1}")
	w.gone(widget)
}

func TestPatchesConverge(t *testing.T) {
	w := newWorld(t)
	cluster.InstallCRD(t, testenv.CRD{Group: w.ns + ".test", Kind: "Plain"})
	deployment := w.deployment("web")
	widget, plain := w.widget("a", "labels: {old: x, kept: x}", ""), w.create("$NS.test/v1", "Plain", "a", "", "")
	w.rules(`
- name: scale-down
  resource: deployments
  actions:
    - patch: {subresource: scale, merge: {spec: {replicas: 0}}}
- name: mark
  resource: [widgets.e2e.test, plains.$NS.test]
  actions:
    - patch: {subresource: status, merge: {status: {phase: Tended}}}
- name: relabel
  resource: widgets.e2e.test
  actions:
    - patch: {merge: {metadata: {labels: {old: null, "of-${object.metadata.name}": x}}}}`)
	tend := w.run()
	w.field(deployment, "spec.replicas", 0)
	w.equal("subresource", w.answered(deployment, "patch", http.StatusOK).ObjectRef.Subresource, "scale")
	w.field(widget, "metadata.labels", map[string]string{"kept": "x", "of-a": "x"})
	w.field(widget, "status.phase", "Tended")
	w.field(plain, "status.phase", "Tended")
	w.settlesAt(4, deployment, widget, plain)

	w.patch(deployment, "spec: {replicas: 2}")
	w.field(deployment, "spec.replicas", 0)
	w.noProblems(tend)
}

func TestWriteToAVanishedObjectDoesNotBringItBack(t *testing.T) {
	w := newWorld(t)
	beforePatch := w.pause(w.proxy(), testenv.On("patch", "secrets"))
	widget, target := w.widget("a", "", ""), w.create("v1", "Secret", "target", "", "")
	w.rules(`
- name: label
  resource: widgets.e2e.test
  related:
    secrets: {resource: secrets}
  actions:
    - patch: {target: secrets, merge: {metadata: {labels: {seen: 'yes'}}}}
    - patch: {merge: {spec: {finished: true}}}`)
	tend := w.run()
	beforePatch(func() { w.delete(target) })
	w.field(widget, "spec.finished", true)
	w.gone(target)
	w.noProblems(tend)
}
