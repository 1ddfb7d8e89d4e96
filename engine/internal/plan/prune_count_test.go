package plan_test

import (
	"strings"
	"testing"
)

const haltingCopies = `
- name: copies
  resource: configmaps
  match: {labelSelector: copy}
  limit: {haltAbove: 1}
  actions:
    - when: "!has(object.data)"
      apply: {prune: {onEdit: true}, object: {apiVersion: v1, kind: Secret, metadata: {name: "${object.metadata.name}"}}}`

func threeParents(t *testing.T) *world {
	w := newWorld(t, haltingCopies)
	w.create("{ConfigMap a/x: {labels: {copy: a}}, ConfigMap a/y: {labels: {copy: a}}, ConfigMap a/z: {labels: {copy: a}}}")
	w.expect("apply Secret a/x", "apply Secret a/y", "apply Secret a/z")
	return w
}

func TestHaltAboveCountsWhatAnEditWouldPrune(t *testing.T) {
	for name, slip := range map[string]string{
		"in the selector": strings.Replace(haltingCopies, "labelSelector: copy", "labelSelector: copied", 1),
		"in the entry":    strings.Replace(haltingCopies, "- when: \"!has(object.data)\"", "- when: has(object.data)", 1),
	} {
		t.Run(name, func(t *testing.T) {
			// With an id, an entry keeps its children when it is edited.
			identified := strings.NewReplacer("- when:", "- id: copy\n      when:")
			w := threeParents(t)
			w.reload(identified.Replace(haltingCopies))
			w.settle()
			w.changes = nil

			w.reload(identified.Replace(slip))
			w.expectHalted("copies", "3 of 3")
			w.expectNeverSent("delete")

			w.reload(identified.Replace(haltingCopies))
			w.expectHalted("copies", "")
			w.expectNeverSent("delete")
		})
	}
}

func TestHaltAboveLetsOneParentPrune(t *testing.T) {
	w := threeParents(t)
	w.patch("ConfigMap a/x: {labels: {copy: null}}")
	w.expect("delete Secret a/x")
	w.patch("ConfigMap a/y: {data: {k: v}}")
	w.expect("delete Secret a/y")
	w.expectHalted("copies", "")
}
