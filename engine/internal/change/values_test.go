package change

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubetend/tend/engine/internal/kube"
)

func TestAPatchShowsItsScalarsButNoSecret(t *testing.T) {
	for resource, want := range map[string]string{"configmaps": `data.gone: "x" -> null, data.size: "1" -> "2"`, "secrets": ""} {
		c := Change{
			Kind: KindPatch, Key: kube.Key{Type: kube.Intern(kube.Type{GroupVersionResource: schema.GroupVersionResource{Resource: resource}})},
			Object: kube.Object{"data": map[string]any{"size": "1", "same": "a", "gone": "x", "password": "old"}},
			Op:     MergePatch{Patch: kube.Object{"data": map[string]any{"size": "2", "same": "a", "gone": nil, "password": "new"}, "list": []any{"a"}}},
			Mask:   Mask{"data": map[string]any{"password": "(hidden)"}},
		}
		if got := c.PatchedValues(); got != want {
			t.Errorf("a patch of %s shows %s, want %s", resource, got, want)
		}
	}
}
