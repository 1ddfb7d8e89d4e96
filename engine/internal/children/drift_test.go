package children

import (
	"testing"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
)

func TestAnEmptyMapThatIsFilledIsDriftOnlyIfItIsReplacedWhole(t *testing.T) {
	selector := fieldpath.MakePathOrDie("spec", "podSelector")
	op := change.Apply{Manager: "own", Object: kube.Object{"spec": map[string]any{"podSelector": map[string]any{}, "x": "y"}}}
	stored := kube.Object{"spec": map[string]any{"podSelector": map[string]any{}, "x": "y"}}
	for name, c := range map[string]struct {
		theirs  *fieldpath.Set
		drifted int
	}{
		"replaced whole": {fieldpath.NewSet(selector), 1},
		"merged by key":  {fieldpath.NewSet(selector, fieldpath.MakePathOrDie("spec", "podSelector", "app")), 0},
		"defaulted":      {fieldpath.NewSet(), 0},
	} {
		managers := []kube.Manager{
			{Name: "own", Applies: true, Fields: fieldpath.NewSet(fieldpath.MakePathOrDie("spec", "x"))},
			{Name: "kubectl", Fields: c.theirs},
		}
		if paths := drifted(op, stored, managers); len(paths) != c.drifted {
			t.Errorf("%s: drifted at %q", name, paths)
		}
	}
}
