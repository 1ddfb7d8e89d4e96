package plan_test

import (
	"testing"
	"time"
)

func TestOnlyTheChangedChildOfALongListIsDecidedAgain(t *testing.T) {
	const rule = `[{name: r, resource: configmaps, related: {source: {resource: pods}}, actions: [{id: all, forEach: "lists.range(int(object.data.count))",
		apply: {prune: true, object: {apiVersion: v1, kind: Secret, metadata: {name: "s${item}"}, stringData: {v: "${related.source[0].metadata.labels.v}"}}}}]}]`
	w := newWorld(t, rule)
	w.create("{Pod a/p: {labels: {v: one}}, ConfigMap a/x: {data: {count: '100'}}}")
	expectApplies := func(want int) {
		t.Helper()
		w.settle()
		if len(w.changes) != want {
			t.Fatalf("%d changes, want %d", len(w.changes), want)
		}
		w.changes = nil
	}
	expectApplies(100)
	w.resync()
	w.expectNothing()

	reads := 0
	w.beforeRead = func(string) { reads++ }
	for _, drift := range []string{"{data: {v: eA==}}", "{labels: null}", "{annotations: null}"} {
		w.patch("Secret a/s7: " + drift)
		w.expect("apply Secret a/s7")
	}
	w.delete("Secret a/s8")
	w.expect("apply Secret a/s8")
	if reads >= 100 {
		t.Errorf("four repairs took %d reads", reads)
	}

	w.lag("Secret")
	w.patch("ConfigMap a/x: {data: {count: '101'}}")
	w.expect("apply Secret a/s100")
	w.delete("Secret a/s100")
	w.catchUp()
	w.resync()
	w.advance(time.Second)
	w.expect("apply Secret a/s100")
	w.patch("ConfigMap a/x: {data: {count: '100'}}")
	w.expect("delete Secret a/s100")

	w.faults["apply"] = errDown
	w.delete("Secret a/s9")
	w.expectError("ConfigMap a/x", "Secret a/s9")
	clear(w.faults)
	w.advance(time.Minute)
	w.expect("apply Secret a/s9")

	w.patch("Pod a/p: {labels: {v: two}}")
	expectApplies(100)
	w.patch("Secret a/s99: {annotations: {kubetend.io/ignore: 'true'}}")
	w.patch("ConfigMap a/x: {data: {count: '98'}}")
	w.expect("delete Secret a/s98")
	w.patch("Secret a/s99: {annotations: {kubetend.io/ignore: null}}")
	w.expect("delete Secret a/s99")
	w.expectNoProblems()
}

func TestTheEventOfAChildsOwnWriteHidesNoOtherChange(t *testing.T) {
	for change, want := range map[string]string{"ConfigMap a/x: {data: {one: Mg==}}": "Mg==", "Secret a/s: {data: {one: eA==}}": "MQ=="} {
		w := newWorld(t, applying(secretEntry("", copyData)))
		w.lag("Secret")
		w.create("ConfigMap a/x: {data: {one: MQ==}}")
		w.expect(applyS)
		w.patch(change)
		w.catchUp()
		w.expect(applyS)
		w.expectField("Secret a/s", want, "data", "one")
	}
}
