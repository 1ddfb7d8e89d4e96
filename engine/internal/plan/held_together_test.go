package plan_test

import (
	"strings"
	"testing"
	"time"
)

// Each hold here ends with no event for the held objects, which then wake one by one.
func TestHaltAboveCountsTogetherWhatOneCauseHasHeld(t *testing.T) {
	const yielding = `
- name: other
  resource: nodes
  related: {pods: {resource: pods, namespace: a}}
  actions: [{forEach: related.pods, create: {object: {apiVersion: v1, kind: Secret, metadata: {name: "${item.metadata.name}", namespace: a}}}}]`
	const pods = "{Pod a/x: , Pod a/y: , Pod a/z: }"
	both := haltingCopies + yielding
	forbid := func(w *world) {
		w.faults["cache Pod"] = errForbidden
		w.reload(both, "Pod")
	}
	for name, c := range map[string]struct{ hold, end func(*world) }{
		"a rule that cannot read may read again": {forbid, func(w *world) { clear(w.faults); w.reload(both, "Pod") }},
		"a rule that cannot read is removed":     {forbid, func(w *world) { w.reload(haltingCopies) }},
		"a rule that yields them is removed":     {func(w *world) { w.create(pods) }, func(w *world) { w.reload(haltingCopies) }},
		"a rule yields them no longer":           {func(w *world) { w.create(pods) }, func(w *world) { w.delete("Pod a/x", "Pod a/y", "Pod a/z") }},
	} {
		t.Run(name, func(t *testing.T) {
			w := threeParents(t)
			w.reload(both)
			w.create("Node n:")
			c.hold(w)
			for _, parent := range []string{"x", "y", "z"} {
				w.patch("ConfigMap a/" + parent + ": {labels: {copy: null}}")
				w.advance(3 * time.Second)
			}
			w.expectHalted("copies", "")
			c.end(w)
			w.expectNothingFor(time.Hour)
			w.expectHalted("copies", "3 of 3")
		})
	}
}

func TestHaltAboveLetsGoWhatAHoldHasEndedForAlone(t *testing.T) {
	w := threeParents(t)
	w.reload(haltingCopies + `
- name: other
  resource: pods
  actions: [create: {object: {apiVersion: v1, kind: Secret, metadata: {name: "${object.metadata.name}"}}}]`)
	w.create("{Pod a/x: , Pod a/y: , Pod a/z: }")
	w.patch("{ConfigMap a/x: {labels: {copy: null}}, ConfigMap a/y: {labels: {copy: null}}, ConfigMap a/z: {labels: {copy: null}}}")
	w.expectNothingFor(time.Hour)
	w.delete("Pod a/y")
	w.expect("delete Secret a/y")
	w.expectHalted("copies", "")
}

func TestHaltAboveCountsTogetherWhatABrokenRuleHasHeld(t *testing.T) {
	const deleting = "\n- {name: r, resource: pods, limit: {haltAbove: 1}, actions: [delete: {}]}"
	const guarding = "\n- {name: broken, resource: pods, actions: [addFinalizer: example.com/f, cleanup: {}]}"
	w := newWorld(t, deleting+guarding)
	w.missing = "nodes"
	w.reload(deleting + strings.Replace(guarding, "pods", "nodes", 1))
	w.create("{Pod a/x: , Pod a/y: , Pod a/z: }")
	w.expectWarning("Pod a/x", "rule broken cannot run")
	w.reload(deleting)
	w.expectNothingFor(time.Hour)
	w.expectHalted("r", "3 of 3")
}

func TestAHaltOutlastsContentsThatCannotBeListed(t *testing.T) {
	w := newWorld(t, "[{name: r, resource: namespaces, match: {labelSelector: preview}, limit: {haltAbove: 1}, actions: [delete: {}]}]")
	w.faults["contents"] = errDown
	w.create("{Namespace x: {labels: {preview: a}}, Namespace y: {labels: {preview: a}}, Namespace z: {labels: {preview: a}}}")
	w.expectNothingFor(time.Minute)
	clear(w.faults)
	w.expectNothingFor(time.Hour)
	w.expectHalted("r", "3 of 3")
}
