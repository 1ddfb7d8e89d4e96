package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubetend/tend/test/testenv"
)

const evictOld = "[{name: recycle, resource: pods, match: {labelSelector: old}, actions: [evict: {gracePeriodSeconds: 7}]}]"

// readyPod is one that a budget counts. No kubelet runs here, so the test writes what it would.
func (w *world) readyPod(name, labels string) testenv.Ref {
	w.Helper()
	pod := w.create("v1", "Pod", name, "labels: {"+labels+"}", "spec: {nodeName: n1, containers: [{name: app, image: app}]}")
	w.patch(pod, "status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}", "status")
	return pod
}

func (w *world) budget(name, app string) testenv.Ref {
	w.Helper()
	return w.create("policy/v1", "PodDisruptionBudget", name, "", "spec: {minAvailable: 1, selector: {matchLabels: {app: "+app+"}}}")
}

func (w *world) allowDisruptions(budget testenv.Ref, n int) {
	w.Helper()
	w.patch(budget, fmt.Sprintf("status: {observedGeneration: 1, disruptionsAllowed: %d, currentHealthy: %d, desiredHealthy: 1, expectedPods: 2}", n, n+1), "status")
}

func TestEvictionWaitsForItsBudgetAndHoldsNoWorker(t *testing.T) {
	w := newWorld(t)
	// The server answers Retry-After: 10 for a budget that no controller has processed.
	unprocessed, exhausted := w.readyPod("a-unprocessed", "old: x, app: a"), w.readyPod("b-exhausted", "old: x, app: b")
	w.budget("a", "a")
	budget := w.budget("b", "b")
	w.allowDisruptions(budget, 0)
	free := w.readyPod("c-free", "old: x")
	w.rules(evictOld)
	tend := w.run("--workers=1")

	w.field(free, "metadata.deletionGracePeriodSeconds", int64(7))
	w.spared(unprocessed, exhausted)
	w.equal("errors", len(tend.Logs("rule failed")), 0)
	w.eventually("the wait is logged", func() bool { return strings.Contains(fmt.Sprint(tend.Logs("warning")), "disruption budget") })

	w.allowDisruptions(budget, 1)
	w.field(exhausted, "metadata.deletionGracePeriodSeconds", int64(7))
	w.equal("the other Pod's deletion", w.get(unprocessed).GetDeletionTimestamp() == nil, true)
	for _, request := range w.writes(unprocessed, exhausted, free) {
		w.equal("verb", request.Verb, "create")
	}
}

func TestPodWithTwoBudgetsIsReported(t *testing.T) {
	w := newWorld(t)
	pod := w.readyPod("web", "old: x, app: web")
	w.allowDisruptions(w.budget("one", "web"), 1)
	w.allowDisruptions(w.budget("two", "web"), 1)
	w.rules(evictOld)
	w.problem(w.run(), pod.String(), "more than one PodDisruptionBudget")
	w.warned(pod)
	w.spared(pod)
}

func TestStaleEvictionChargesNoBudget(t *testing.T) {
	w := newWorld(t)
	pod, budget := w.readyPod("web", "old: x, app: web"), w.budget("web", "web")
	w.allowDisruptions(budget, 1)
	w.rules(evictOld)
	intervene := w.pause(w.proxy(), testenv.On("get", "pods").Named("web"))
	w.run()
	intervene(func() { w.patch(pod, "metadata: {labels: {old: null}}") })
	w.spared(pod)
	w.field(budget, "status.disruptionsAllowed", int64(1))
}
