package plan_test

import (
	"strings"
	"testing"
	"time"
)

func TestForEachCallsOnceForEachElement(t *testing.T) {
	rule := applying(`{forEach: "object.data.members.split(',')", when: "item != 'nobody'", http: {url: "https://hooks.test/${item}"}}`)
	w := newWorld(t, rule)
	w.create(`ConfigMap a/x: {data: {members: "first,nobody,first"}}`)
	w.expect(firstCall)
	w.restart(rule)
	w.patch(`ConfigMap a/x: {data: {members: "last,first"}}`)
	w.expect(lastCall)
	w.patch(`ConfigMap a/x: {data: {members: last}}`)
	w.expectNothing()
	w.patch(`ConfigMap a/x: {data: {members: "last,first"}}`)
	w.expect(firstCall)
}

func TestForEachWritesBuildOnEachOther(t *testing.T) {
	w := newWorld(t, applying(`{forEach: "['one', 'two']", patch: {merge: {data: {"${item}": x}}}}`))
	w.create("ConfigMap a/x:")
	w.expect("patch ConfigMap a/x", "patch ConfigMap a/x")
	w.expectSentAt("patch", 0, 0)
	w.expectField("ConfigMap a/x", map[string]any{"one": "x", "two": "x"}, "data")
}

func TestForEachRefusesALongList(t *testing.T) {
	w := newWorld(t, applying(members))
	w.create(`ConfigMap a/x: {data: {members: "` + strings.Repeat("a,", 10_000) + `a"}}`)
	w.expectError("ConfigMap a/x", "forEach gives 10001 elements, and the limit is 10000")
	w.expectNothing()
}

func TestAWaitWithForEachIsConfirmedBeforeADelete(t *testing.T) {
	w := newWorld(t, `[{name: r, resource: configmaps, related: {pods: {resource: pods}},
		actions: [{forEach: related.pods, wait: "item.status.phase == 'Succeeded'"}, delete: {}]}]`)
	w.lag("Pod")
	w.create("{ConfigMap a/x: {}, Pod a/p: {status: {phase: Running}}}")
	w.expectNothingFor(time.Minute)
	w.catchUp()
	w.expectNothing()
	w.delete("Pod a/p")
	w.advance(time.Minute)
	w.expect("delete ConfigMap a/x")
}

func TestReportToSaysWhichEntryDoesNotHold(t *testing.T) {
	const report = "setCondition Deployment a/x"
	w := newWorld(t, `[{name: r, resource: deployments, match: {labelSelector: team}, reportTo: Synced, actions: [
		{id: gate, wait: "has(object.metadata.labels.open)"},
		{id: key, onError: continue, apply: {object: {apiVersion: v1, kind: Secret, metadata: {name: s}}}}]}]`)
	expectReport := func(status, message string) {
		t.Helper()
		condition, _ := w.get("Deployment a/x").List("status", "conditions")[0].(map[string]any)
		if text, _ := condition["message"].(string); condition["status"] != status || !strings.HasPrefix(text, message) {
			t.Fatalf("the condition is %v, want %s with %q", condition, status, message)
		}
	}
	w.create("{Deployment a/x: {labels: {team: a}}, Deployment a/other: {}}")
	w.expect(report)
	expectReport("False", "rule r: wait gate: ")

	w.faults[applyS] = errDown
	w.patch("Deployment a/x: {labels: {open: x}}")
	w.expect(report)
	w.expectNothingFor(time.Minute)
	expectReport("False", "rule r: apply key: Secret a/s: Internal error occurred: etcd is down")

	clear(w.faults)
	w.advance(time.Minute)
	w.expect(applyS, report)
	expectReport("True", "rule r: all entries hold")

	w.faults[applyS] = errConflict
	w.delete("Secret a/s")
	w.expectNothing()
	clear(w.faults)
	w.expect(applyS)

	w.patch("Deployment a/x: {labels: {team: null}}")
	w.expect("removeCondition Deployment a/x")
}
