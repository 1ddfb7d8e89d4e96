package plan_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
)

func breeding(name, verb, from, kind string) string {
	return fmt.Sprintf(`
- {name: %s, resource: %s, actions: [{forEach: "['a', 'b']", %s: {object: {apiVersion: v1, kind: %s, metadata: {name: "${object.metadata.name}-${item}"}}}}]}`, name, from, verb, kind)
}

func TestAnActionMakesNoChildrenForAChildOfItsOwn(t *testing.T) {
	for _, verb := range []string{"apply", "create"} {
		w := newWorld(t, breeding("r", verb, "configmaps", "ConfigMap"))
		w.create("ConfigMap a/x:")
		w.expect(verb+" ConfigMap a/x-a", verb+" ConfigMap a/x-b")
		w.expectWarning("ConfigMap a/x-a", "makes no children for a child of its own")
	}
}

func TestACycleBetweenRulesStopsAtFiveGenerations(t *testing.T) {
	w := newWorld(t, breeding("there", "apply", "configmaps", "Secret")+breeding("back", "create", "secrets", "ConfigMap"))
	w.create("ConfigMap a/x:")
	w.expectWarning("Secret a/x-a-a-a-a-a", "stops at 5 generations")
	if made := len(w.changes); made != 2+4+8+16+32 {
		t.Errorf("%d objects were made", made)
	}
}

func TestAPatchStampsOnceEachTimeItBeginsToApply(t *testing.T) {
	const nightly = `[{name: r, resource: configmaps, window: {cron: "0 13 * * *", duration: 1h}, actions: [patch: {merge: {data: {at: "${now}"}}}]}]`
	w := newWorld(t, nightly)
	w.create("ConfigMap a/x:")
	w.expectAfter(time.Hour, "patch ConfigMap a/x")
	w.advance(time.Minute)
	w.restart(nightly)
	w.expectNothing()
	// Nobody sees the window closed.
	w.now = w.now.Add(day)
	w.restart(nightly)
	w.expect("patch ConfigMap a/x")
	w.expectField("ConfigMap a/x", kube.Timestamp(w.now), "data", "at")
}

func TestEachTargetGetsAStampOfItsOwn(t *testing.T) {
	w := newWorld(t, `[{name: r, resource: configmaps, related: {all: {resource: pods}}, actions: [patch: {target: all, merge: {metadata: {annotations: {seen: "${now}"}}}}]}]`)
	w.create("{ConfigMap a/x: , Pod a/first: }")
	w.expect("patch Pod a/first")
	w.advance(time.Hour)
	w.create("Pod a/second:")
	w.expect("patch Pod a/second")
	w.expectField("Pod a/second", kube.Timestamp(w.now), "metadata", "annotations", "seen")
}

func TestAChildThatWouldBeProtectedHoldsNoLaterAction(t *testing.T) {
	w := newWorld(t, applying("apply: {object: {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: kube-node-lease}}}, "+secretEntry("", "")))
	w.create("ConfigMap a/x:")
	w.expect(applyS)
	w.expectWarning("ConfigMap a/x", "apply skips Secret kube-node-lease/s: protected")
}
