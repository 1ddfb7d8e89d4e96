package plan_test

import (
	"slices"
	"testing"
	"time"
)

func (w *world) expectControllers(name string, want ...string) {
	w.t.Helper()
	var got []string
	for _, owner := range w.get(name).Objects("metadata", "ownerReferences") {
		if owner["controller"] == true {
			got = append(got, owner.Text("name"))
		}
	}
	if !slices.Equal(got, want) {
		w.t.Fatalf("%s has the controllers %q, want %q", name, got, want)
	}
}

func TestAnOwnerIsTheControllerUnlessThereIsOne(t *testing.T) {
	w := newWorld(t, applying(secretEntry("owned: true,", "")+", {create: {owned: true, object: {apiVersion: v1, kind: Pod, metadata: {name: p}}}}"))
	w.create("ConfigMap a/x:")
	w.expect(applyS, "create Pod a/p")
	w.expectControllers("Secret a/s", "x")
	w.expectControllers("Pod a/p", "x")

	// This is how the last release left its children.
	parent := "{apiVersion: v1, kind: ConfigMap, name: x, uid: " + w.get("ConfigMap a/x").UID() + "}"
	w.patch("Secret a/s: {metadata: {ownerReferences: [" + parent + "]}}")
	w.expect(applyS)
	w.expectControllers("Secret a/s", "x")

	w.patch("Secret a/s: {metadata: {ownerReferences: [" + parent + ", {apiVersion: v1, kind: Pod, name: p, uid: other, controller: true}]}}")
	w.expect(applyS)
	w.expectControllers("Secret a/s", "p")
	w.expectNothingFor(time.Hour)
}

func TestABadElementHoldsNoPruneUnderOnErrorContinue(t *testing.T) {
	for name, bad := range map[string]string{"refused": "9", "not rendered": "nine"} {
		t.Run(name, func(t *testing.T) {
			rule := func(onError string) string {
				return applying(`{id: members, onError: ` + onError + `, forEach: "object.data.members.split(',')", apply: {prune: true, object: {
					apiVersion: v1, kind: Secret, metadata: {name: "m${item}", labels: {rank: "${string(int(item))}"}}}}}`)
			}
			w := newWorld(t, rule("continue"))
			w.faults["apply Secret a/m9"] = errForbidden
			w.create(`ConfigMap a/x: {data: {members: "1,2,3"}}`)
			w.expect("apply Secret a/m1", "apply Secret a/m2", "apply Secret a/m3")
			w.patch(`ConfigMap a/x: {data: {members: "1,2,` + bad + `"}}`)
			w.expect("delete Secret a/m3")
			w.expectError("ConfigMap a/x", "Secret a/m"+bad)

			w.reload(rule("retry"))
			w.patch(`ConfigMap a/x: {data: {members: "1,` + bad + `"}}`)
			w.expectNothingFor(time.Hour)
		})
	}
}
