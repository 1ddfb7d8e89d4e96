package e2e

import (
	"testing"

	"github.com/kubetend/tend/test/testenv"
)

// The schema is not waited for: the server publishes it a moment after it serves the type.
func TestAComparisonIsCheckedAgainstTheServedSchema(t *testing.T) {
	w := newWorld(t)
	cluster.InstallCRD(t, testenv.CRD{Group: "types.test", Kind: "Lamp",
		Schema: "{type: object, properties: {spec: {type: object, properties: {retain: {type: string}}}}}"})
	lamp := w.create("types.test/v1", "Lamp", "desk", "", `spec: {retain: "true"}`)
	witness := w.create("v1", "ConfigMap", "witness", "", "")
	w.rules(`
- {name: unretained, resource: lamps.types.test, when: object.spec.retain != true, actions: [delete: {}]}
- {name: witness, resource: configmaps, match: {names: [witness]}, actions: [delete: {}]}`)
	const reason = "object.spec.retain is a string, and can never equal a boolean"
	w.run()
	w.gone(witness)
	w.spared(lamp)
	w.refused(w.validate(w.user), reason)
	w.refused(w.user.Tend(t, w.args("plan")...), reason)
}

func TestAMisspeltFieldPrunesNothing(t *testing.T) {
	w := newWorld(t)
	cluster.InstallCRD(t, testenv.CRD{Group: "typos.test", Kind: "Shelf",
		Schema: "{type: object, properties: {spec: {type: object, properties: {books: {type: array, items: {type: string}}}}}}"})
	w.create("typos.test/v1", "Shelf", "top", "", "spec: {books: [first]}")
	pod := w.create("v1", "Pod", "app", "", "spec: "+podSpec)
	rule := func(field string) string {
		return `
- name: books
  resource: shelfs.typos.test
  actions: [{id: books, forEach: "object.spec.?` + field + `.orValue([])", apply: {prune: true, object: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${item}"}}}}]`
	}
	w.rules(rule("books"))
	tend := w.run()
	tend.WaitLog(t, "apply", "first")
	w.reload(tend, rule("book")+"\n- {name: pods, resource: pods, when: '!has(object.spec.nodeNam)', actions: [delete: {}]}")
	w.spared(testenv.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: w.ns, Name: "first"}, pod)
	w.problem(tend, "object.spec.book is not a field of shelfs.typos.test")
	w.problem(tend, "object.spec.nodeNam is not a field of pods")
}
