package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"

	"github.com/kubetend/tend/test/testenv"
)

const managed = "labels: {managed: 'yes'}"

// guardWidgets holds a managed widget until its spec says done.
const guardWidgets = `
- name: guard
  resource: widgets.e2e.test
  match: {labelSelector: managed=yes}
  actions:
    - addFinalizer: ` + ours + `
    - cleanup:
        steps:
          - wait: has(object.spec.done)`

func TestLeavingTheSelectorLosesTheFinalizer(t *testing.T) {
	w := newWorld(t)
	whileUp := w.widget("while-up", managed+", finalizers: ["+foreign+"]", "")
	whileDown := w.widget("while-down", managed, "")
	deleted := w.widget("deleted", managed, "")
	kept := w.configMap("kept", managed)
	w.rules(guardWidgets + `
- name: keep
  resource: configmaps
  match: {labelSelector: managed=yes}
  actions:
    - addFinalizer: {name: ` + ours + `, onUnmatch: keep}
    - cleanup: {steps: []}`)
	tend := w.run()
	w.finalizers(whileUp, foreign, ours)
	for _, ref := range []testenv.Ref{whileDown, deleted, kept} {
		w.finalizers(ref, ours)
	}

	const leave = "metadata: {labels: null}"
	w.patch(whileUp, leave)
	w.patch(kept, leave)
	w.finalizers(whileUp, foreign)

	tend.Kill()
	w.patch(whileDown, leave)
	w.patch(deleted, leave)
	w.delete(deleted)
	w.run()
	w.finalizers(whileDown)
	w.held(deleted, ours) // its cleanup is owed, whatever match says by now
	w.finalizers(kept, ours)

	w.patch(deleted, "spec: {done: true}")
	w.delete(kept)
	w.gone(deleted, kept)
}

func TestStaleWritesLoseNothingOfAnotherController(t *testing.T) {
	w := newWorld(t)
	proxy := w.proxy()
	widget := w.widget("shared", managed, "done: true")
	patches := testenv.On("patch,update", "widgets")
	beforeAdd := w.pause(proxy, patches)
	beforeCondition := w.pause(proxy, func(r *testenv.Request) bool { return r.Subresource == "status" })
	w.rules(guardWidgets + `
    - setCondition: {type: Ours, status: true, reason: Set}`)
	tend := w.run()

	beforeAdd(func() { w.patch(widget, "metadata: {finalizers: ["+foreign+"]}") })
	beforeCondition(func() { w.patch(widget, "status: {conditions: [{type: Theirs, status: 'True', extra: 1}]}", "status") })
	w.condition(widget, "Ours", "True")
	w.finalizers(widget, foreign, ours)
	w.equal("their condition", testenv.Condition(w.get(widget), "Theirs"), map[string]any{"type": "Theirs", "status": "True", "extra": 1})

	// Removing by index would now take the wrong one.
	beforeRemove := w.pause(proxy, patches)
	w.patch(widget, "metadata: {labels: null}")
	beforeRemove(func() { w.patch(widget, "metadata: {finalizers: ["+ours+", e2e.test/late]}") })
	w.finalizers(widget, "e2e.test/late")
	w.noProblems(tend)
}

func TestConcurrentWritersKeepTheirFinalizersAndConditions(t *testing.T) {
	w := newWorld(t)
	widget := w.widget("contended", "", "")
	w.rules(guardWidgets + `
- name: report
  resource: widgets.e2e.test
  actions:
    - setCondition:
        type: Managed
        status: ${has(object.metadata.labels)}
        reason: Checked`)
	w.run()
	w.condition(widget, "Managed", "False")

	client := cluster.Resource(t, widget)
	backoff := retry.DefaultRetry
	backoff.Steps = 200
	update := func(change func(*object), subresource ...string) {
		testenv.Must(t, retry.RetryOnConflict(backoff, func() error {
			obj := w.get(widget)
			change(obj)
			_, err := client.Update(t.Context(), obj, metav1.UpdateOptions{}, subresource...)
			return err
		}))
	}
	var theirs []string
	for i := range 21 {
		name := fmt.Sprintf("e2e.test/other-%d", i)
		theirs = append(theirs, name)
		update(func(obj *object) {
			obj.SetFinalizers(append(obj.GetFinalizers(), name))
			obj.SetLabels([]map[string]string{{"managed": "yes"}, nil}[i%2])
		})
		update(func(obj *object) {
			conditions, _, _ := unstructured.NestedSlice(obj.Object, "status", "conditions")
			testenv.Must(t, unstructured.SetNestedSlice(obj.Object, append(conditions, map[string]any{"type": name}), "status", "conditions"))
		}, "status")
	}

	w.condition(widget, "Managed", "True")
	final := cluster.WaitFor(t, widget, "has our finalizer", func(obj *object) bool { return slices.Contains(obj.GetFinalizers(), ours) })
	w.equal("their finalizers", slices.DeleteFunc(final.GetFinalizers(), func(f string) bool { return f == ours }), theirs)
	for _, name := range theirs {
		w.equal("their condition", testenv.Condition(final, name), map[string]any{"type": name})
	}
}

func TestFinalizerIsRecordedAndStoredBeforeAnyOtherAction(t *testing.T) {
	w := newWorld(t)
	widget := w.widget("doomed", managed, "")
	w.rules(`
- name: earlier-in-the-file
  resource: widgets.e2e.test
  actions:
    - delete: {}` + guardWidgets)
	w.run()
	w.answered(widget, "delete", http.StatusOK)
	w.held(widget, ours)

	writes := cluster.Writes(t, w.user)
	first := slices.IndexFunc(writes, func(e testenv.AuditEvent) bool { return strings.Contains(string(e.RequestObject), ours) })
	w.equal("the first write that names the finalizer goes to", writes[first].ObjectRef.Resource, "configmaps")
}

func TestTargetThatAPatchBringsUnderAFinalizerGetsItBeforeItsDelete(t *testing.T) {
	w := newWorld(t)
	proxy := w.proxy()
	part := w.widget("part", "", "")
	w.rules(guardWidgets + `
- name: retire
  resource: configmaps
  related:
    parts: {resource: widgets.e2e.test}
  actions:
    - patch: {target: parts, merge: {metadata: {` + managed + `}}}
    - delete: {target: parts}`)
	w.run()

	release := proxy.HoldWatches("widgets")
	w.configMap("whole", "")
	w.field(part, "metadata.labels.managed", "yes")
	w.spared(part)

	release()
	w.answered(part, "delete", http.StatusOK)
	w.finalizers(part, ours)
}

func TestFinalizerTraps(t *testing.T) {
	w := newWorld(t)
	dying := w.widget("dying", managed+", finalizers: ["+foreign+"]", "")
	doubled := w.widget("doubled", managed+", finalizers: ["+ours+", "+foreign+", "+ours+"]", "done: true")
	last := w.widget("last", managed+", finalizers: ["+ours+"]", "done: true")
	for _, ref := range []testenv.Ref{dying, doubled, last} {
		w.delete(ref)
	}
	w.rules(guardWidgets)
	tend := w.run()

	w.finalizers(doubled, foreign)
	// Removing the last finalizer answers with an unchanged resourceVersion, which must not look like a lost write.
	w.gone(last)
	w.settlesAt(2, doubled, last)
	w.equal("writes to an object that was already being deleted", len(w.writes(dying)), 0)
	w.noProblems(tend)
}

func TestErrorNeverReleasesAFinalizer(t *testing.T) {
	w := newWorld(t)
	widget := w.widget("a", "", "size: 1")
	w.rules(`
- name: guard
  resource: widgets.e2e.test
  when: object.spec.size > 0
  actions:
    - addFinalizer: ` + ours + `
    - cleanup: {steps: []}`)
	tend := w.run()
	w.finalizers(widget, ours)
	w.patch(widget, "spec: {size: null}")
	w.problem(tend, "guard", widget.String())
	w.held(widget, ours)
}

func TestFinalizerWhoseRuleIsGoneIsReleased(t *testing.T) {
	w := newWorld(t)
	live := w.widget("live", managed+", finalizers: ["+foreign+"]", "")
	rescued := w.widget("rescued", managed, "")
	abandoned := w.widget("abandoned", managed, "")
	w.rules(guardWidgets)
	tend := w.run()
	w.finalizers(live, foreign, ours)
	for _, ref := range []testenv.Ref{rescued, abandoned} {
		w.finalizers(ref, ours)
		w.delete(ref)
	}

	for _, unusable := range []string{"rules: [{name: broken}]\n", ""} {
		before := tend.Metric(t, "tend_reloads_total", `result="error"`)
		testenv.ReplaceFile(t, w.rulesFile, unusable)
		w.eventually("the reload is refused", func() bool { return tend.Metric(t, "tend_reloads_total", `result="error"`) > before })
		w.held(live, ours)
	}

	tend.Kill()
	w.rules("[]")
	tend = w.run()
	w.finalizers(live, foreign)
	w.metric(tend, 2, "tend_rule_stuck_cleanups")
	w.problem(tend, rescued.String())
	w.held(rescued, ours)

	w.patch(abandoned, "metadata: {annotations: {kubetend.io/ignore: 'true'}}")
	w.gone(abandoned)
	w.reload(tend, guardWidgets)
	w.patch(rescued, "spec: {done: true}")
	w.gone(rescued)
	w.finalizers(live, foreign, ours)
}

func TestNarrowerScopeIsRefusedWhileFinalizersAreHeld(t *testing.T) {
	w := newWorld(t)
	widget := w.widget("a", managed, "")
	w.rules(guardWidgets)
	tend := w.run()
	w.finalizers(widget, ours)
	tend.Kill()

	w.scope = []string{"-n", cluster.Namespace(t, "other")}
	w.refused(w.user.Tend(t, w.args("run", "--leader-elect=false")...), w.ns, "release")
}
