package plan_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
)

// awaitingPods has a cleanup that has deleted its Pod, and waits for the Pod's finalizer.
func awaitingPods(t *testing.T, options string) *world {
	t.Helper()
	w := newWorld(t, fmt.Sprintf(`
- name: drain
  resource: configmaps
  related:
    pods: {resource: pods, labelSelector: app}
  actions:
    - addFinalizer: example.com/drain
    - cleanup: {steps: [delete: {target: pods}, wait: size(related.pods) == 0, event: {reason: Drained}], %s}`, options))
	w.create("{ConfigMap a/app: , Pod a/slow: {labels: {app: a}, finalizers: [example.com/slow]}}")
	w.settle()
	w.delete("ConfigMap a/app")
	w.settle()
	if !w.get("Pod a/slow").Deleting() {
		t.Fatal("the cleanup has not deleted its Pod")
	}
	w.changes, w.liveReads = nil, 0
	return w
}

func (w *world) expectReleased(want bool) {
	w.t.Helper()
	if w.settle(); (w.get("ConfigMap a/app") == nil) != want {
		w.t.Fatalf("released: %t, want %t; changes: %q", !want, want, w.changes)
	}
}

func TestWaitingCleanupMakesNoLiveRead(t *testing.T) {
	w := awaitingPods(t, "timeout: 1m")
	for i := range 5 {
		w.patch(fmt.Sprintf("Pod a/slow: {labels: {app: v%d}}", i))
		w.expectNothingFor(20 * time.Second)
	}
	w.expectError("ConfigMap a/app", "stuck")
	if w.liveReads > 0 {
		t.Errorf("%d live reads", w.liveReads)
	}
	w.patch("Pod a/slow: {finalizers: null}")
	w.expectReleased(true)
}

func TestWaitThatEndsInTheCacheAloneHolds(t *testing.T) {
	w := awaitingPods(t, "")
	w.patch("Pod a/slow: {labels: {app: null}}")
	w.lag("Pod")
	w.patch("Pod a/slow: {labels: {app: a}}")
	w.expectNothingFor(time.Minute)
	w.expectReleased(false)
}

func TestStepAboveAWaitActsOnlyOnALiveRead(t *testing.T) {
	w := awaitingPods(t, "")
	w.create("{Pod a/late: {labels: {app: a}}, Pod a/left: {labels: {app: a}}}")
	w.lag("Pod")
	w.patch("Pod a/left: {labels: {app: null}}")
	w.expect("delete Pod a/late")
	w.expectNeverSent("delete Pod a/left")
}

func TestWaitGoesByLiveReadsWhileTheCacheHasNoAnswer(t *testing.T) {
	for _, fault := range []error{errDown, change.ErrPending} {
		w := awaitingPods(t, "")
		w.faults["cache Pod"] = fault
		w.patch("Pod a/slow: {finalizers: null}")
		w.expectReleased(true)
	}
}

func TestTimeoutReleasesOnlyAfterALiveRead(t *testing.T) {
	w := awaitingPods(t, "timeout: 1m, onTimeout: release")
	w.lag("Pod")
	w.create("Pod a/unseen: {labels: {app: a}}")
	w.advance(time.Minute)
	w.expectReleased(true)
	if w.get("Pod a/unseen") != nil {
		t.Error("the last attempt missed a Pod that the cache lacks")
	}
}
