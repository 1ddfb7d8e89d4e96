package teams

import (
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubetend/tend/engine/internal/kube"
)

func TestOnlyTheNullsOfWhatIsAsItWasAppliedComeBack(t *testing.T) {
	const applied = `{"spec": {"suspend": null, "params": {"a": {"default": null}}, "rules": [{"name": "a", "dryRun": null, "keep": 1}, {"name": "b", "actions": [{"when": null}]}]}}`
	for stored, want := range map[string]string{
		`{"params": {"a": {}}, "rules": [{"name": "b", "actions": [{}]}, {"name": "a", "keep": 1}]}`: `{"suspend": null, "params": {"a": {"default": null}},
			"rules": [{"name": "b", "actions": [{"when": null}]}, {"name": "a", "dryRun": null, "keep": 1}]}`,
		`{"suspend": true, "rules": [{"name": "a", "keep": 2}]}`: `{"suspend": true, "rules": [{"name": "a", "keep": 2}]}`,
	} {
		obj := kube.Nest(applied, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
		var spec, wanted map[string]any
		if utiljson.Unmarshal([]byte(stored), &spec) != nil || utiljson.Unmarshal([]byte(want), &wanted) != nil {
			t.Fatal("not JSON")
		}
		obj["spec"] = spec
		if got := writtenSpec(obj); !reflect.DeepEqual(got, wanted) {
			t.Errorf("%s gives %v", stored, got)
		}
	}
}
