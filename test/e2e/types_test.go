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
