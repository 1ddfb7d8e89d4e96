package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/kubetend/tend/test/testenv"
)

func TestSetConditionWritesOnce(t *testing.T) {
	w := newWorld(t)
	w.scope = nil
	group := w.ns + ".test"
	cluster.InstallCRD(t, testenv.CRD{Group: group, Kind: "Plain"})
	cluster.InstallCRD(t, testenv.CRD{Group: group, Kind: "Global", Status: true, ClusterScoped: true})
	cluster.InstallCRD(t, testenv.CRD{Group: group, Kind: "Pruned", Status: true, Schema: `
type: object
properties:
  status:
    type: object
    properties:
      conditions:
        type: array
        items: {type: object, properties: {type: {type: string}, status: {type: string}, reason: {type: string}}}`})
	widget := w.widget("$NS", "", "")
	refs := []testenv.Ref{
		widget,
		w.create("v1", "Pod", "$NS", "", "spec: "+podSpec),
		w.deployment("$NS"),
		w.create("batch/v1", "Job", "$NS", "", "spec: {template: {spec: "+podSpec+"}}"),
		w.create("v1", "PersistentVolumeClaim", "$NS", "", "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"),
		w.create("v1", "Node", "$NS", "", ""),
		w.create("v1", "Namespace", "$NS", "", ""),
		w.create("$NS.test/v1", "Plain", "$NS", "", ""),
		w.create("$NS.test/v1", "Global", "$NS", "", ""),
		w.create("$NS.test/v1", "Pruned", "$NS", "", ""),
	}
	w.rules(`
- name: mark
  resource: [widgets.e2e.test, pods, deployments, jobs, pvc, nodes, namespaces, plains.$NS.test, globals.$NS.test, pruneds.$NS.test]
  match: {names: [$NS]}
  actions:
    - setCondition: {type: Tended, status: true, reason: Seen, message: by the rule}`)
	tend := w.run()
	for _, ref := range refs {
		w.equal("reason on "+ref.String(), w.condition(ref, "Tended", "True")["reason"], "Seen")
	}
	w.equal("observedGeneration", w.condition(widget, "Tended", "True")["observedGeneration"], 1)
	w.settlesAt(len(refs), refs...)
	w.noProblems(tend)

	// Only a write tells a pruned message from a missing one, so a new process sends that one again, to no effect.
	pruned := refs[len(refs)-1]
	version := w.get(pruned).GetResourceVersion()
	tend.Kill()
	tend = w.run()
	w.metric(tend, float64(len(refs)), "tend_rule_matches")
	w.settlesAt(len(refs)+1, refs...)
	w.equal("version of "+pruned.String(), w.get(pruned).GetResourceVersion(), version)
	w.noProblems(tend)
}

func TestTypeThatCannotStoreConditionsGivesOneError(t *testing.T) {
	w := newWorld(t)
	cluster.InstallCRD(t, testenv.CRD{Group: w.ns + ".test", Kind: "Bare", Status: true,
		Schema: "{type: object, properties: {status: {type: object, properties: {phase: {type: string}}}}}"})
	for resource, ref := range map[string]testenv.Ref{
		"bares.$NS.test": w.create("$NS.test/v1", "Bare", "a", "", ""),
		"configmaps":     w.configMap("a", ""),
		"cronjobs":       w.create("batch/v1", "CronJob", "a", "", "spec: {schedule: '@daily', jobTemplate: {spec: {template: {spec: "+podSpec+"}}}}"),
	} {
		w.rules(`
- name: mark
  resource: ` + resource + `
  actions:
    - setCondition: {type: Tended, status: true, reason: Seen}`)
		tend := w.run()
		w.problem(tend, "ERROR", "mark", "cannot store conditions")
		time.Sleep(quiet)
		w.equal("errors on "+resource, len(tend.Problems("ERROR")), 1)
		if writes := w.writes(ref); len(writes) > 1 {
			t.Errorf("tend keeps trying: %s", writes)
		}
		tend.Kill()
	}
}

func TestConditionSemantics(t *testing.T) {
	w := newWorld(t)
	const longAgo = "2020-01-01T00:00:00Z"
	widget := w.create("e2e.test/v1", "Widget", "a", "", `spec: {size: 1}, status: {phase: Up, conditions: [
		{type: Theirs, status: 'True', lastTransitionTime: '2020-01-01T01:00:00.5+01:00', custom: [1, null]},
		{type: Big, status: 'False', reason: Old, lastTransitionTime: '`+longAgo+`'},
		{type: Obsolete, status: 'True'}]}`)
	theirs := testenv.Condition(w.get(widget), "Theirs")
	w.rules(`
- name: first
  resource: widgets.e2e.test
  actions:
    - setCondition: {type: Big, status: Unknown, reason: Default, ifMissing: true}
    - setCondition: {type: Ready, status: Unknown, reason: Default, ifMissing: true}
    - setCondition: {type: Theirs, status: Unknown, reason: Default, ifMissing: true}
    - setCondition:
        type: Big
        status: ${object.spec.size > 5}
        reason: Measured
        message: size ${object.spec.size}
    - removeCondition: Obsolete
- name: second
  resource: widgets.e2e.test
  actions:
    - setCondition: {type: Big, status: Unknown, reason: Loses}`)
	tend := w.run()

	w.condition(widget, "Ready", "Unknown")
	cluster.WaitFor(t, widget, "has lost Obsolete", func(obj *object) bool { return testenv.Condition(obj, "Obsolete") == nil })
	w.equal("Big", w.condition(widget, "Big", "False"), map[string]any{
		"type": "Big", "status": "False", "reason": "Measured", "message": "size 1", "lastTransitionTime": longAgo, "observedGeneration": 1,
	})

	w.patch(widget, "spec: {size: 9}")
	if big := w.condition(widget, "Big", "True"); big["lastTransitionTime"] == longAgo || big["observedGeneration"] != int64(2) {
		t.Errorf("after the change Big is %v", big)
	}
	version := w.get(widget).GetResourceVersion()
	w.consistently("the object rests", func() bool { return w.get(widget).GetResourceVersion() == version })
	w.equal("their condition", testenv.Condition(w.get(widget), "Theirs"), theirs)
	w.field(widget, "status.phase", "Up")
	if slices.ContainsFunc(w.writes(widget), func(e testenv.AuditEvent) bool { return e.ObjectRef.Subresource != "status" }) {
		t.Errorf("a write went past the status subresource: %s", w.writes(widget))
	}
	w.noProblems(tend)
}

func TestStaleConditionDoesNotReachAReplacement(t *testing.T) {
	w := newWorld(t)
	beforeWrite := w.pause(w.proxy(), testenv.On("patch,update", "widgets"))
	widget := w.widget("a", managed, "")
	w.rules(`
- name: mark
  resource: widgets.e2e.test
  match: {labelSelector: managed=yes}
  actions:
    - setCondition: {type: Tended, status: true, reason: Seen}`)
	w.run()
	beforeWrite(func() {
		w.delete(widget)
		w.widget("a", "", "")
	})
	w.settlesAt(1, widget)
	w.field(widget, "status", nil)
}
