package verb

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubetend/tend/engine/internal/kube"
)

func TestLineageVersion1OpensOnlyOnItsOwnObject(t *testing.T) {
	const stored = "1.9dfafe,0a1b2c,3d4e5f"
	for name, want := range map[string][]string{"child": {"0a1b2c", "3d4e5f"}, "copy": nil} {
		item := kube.Item{
			Key:    kube.Key{Type: &kube.Type{GroupVersionResource: schema.GroupVersionResource{Resource: "configmaps"}}, Namespace: "ci", Name: name},
			Object: kube.Nest(stored, "metadata", "annotations", "tend.kubetend.io/lineage"),
		}
		if got := lineage("tend", item); !slices.Equal(got, want) {
			t.Errorf("%s has the lineage %q, want %q", name, got, want)
		}
	}
}
