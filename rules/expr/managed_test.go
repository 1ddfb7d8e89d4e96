package expr

import "testing"

func TestWhatARuleHasMadeIsManaged(t *testing.T) {
	for label, want := range map[string]bool{"tend.kubetend.io/made-by": true, "kubetend.io/generated-for": true, "kubetend.io/ttl": false} {
		if got := managed(map[string]any{"metadata": map[string]any{"labels": map[string]any{label: "x"}}}); got != want {
			t.Errorf("with the label %s, managed is %t", label, got)
		}
	}
}
