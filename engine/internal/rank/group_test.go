package rank

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/kubetend/tend/engine/internal/kube"
)

func TestGroupAgreesWithSortingAfresh(t *testing.T) {
	of := kube.Intern(kube.Type{Kind: "Widget"})
	rapid.Check(t, func(t *rapid.T) {
		surplusDue := 0
		g := newGroup(rapid.IntRange(0, 3).Draw(t, "places"), func(m *Candidate, sign int) { surplusDue += sign * len(m.Due) })
		present, keptBefore := map[kube.Key]*Candidate{}, map[kube.Key]bool{}
		for range 20 {
			for range rapid.IntRange(1, 3).Draw(t, "changes") {
				key := kube.Key{Type: of, Name: rapid.StringMatching("[a-f]").Draw(t, "name")}
				if old := present[key]; old != nil {
					g.remove(old)
					delete(present, key)
				}
				if by := rapid.Int64Range(0, 3).Draw(t, "by"); by > 0 {
					present[key] = &Candidate{Key: key, Rank: Value{whole: by}, Due: make([]string, rapid.IntRange(0, 2).Draw(t, "due"))}
					g.add(present[key])
				}
			}
			sorted := slices.SortedFunc(maps.Values(present), newestFirst)
			kept, moved, due := map[kube.Key]bool{}, map[kube.Key]struct{}{}, 0
			for i, m := range sorted {
				if i < g.places {
					kept[m.Key] = true
				} else {
					due += len(m.Due)
				}
			}
			for _, key := range slices.Concat(slices.Collect(maps.Keys(kept)), slices.Collect(maps.Keys(keptBefore))) {
				if kept[key] != keptBefore[key] {
					moved[key] = struct{}{}
				}
			}
			if !slices.Equal(g.kept(), sorted[:len(kept)]) || surplusDue != due || !maps.Equal(g.moved, moved) {
				t.Fatalf("kept %v, %d due, moved %v; want %v, %d, %v", keysOf(g.kept()), surplusDue, g.moved, kept, due, moved)
			}
			clear(g.moved)
			keptBefore = kept
		}
	})
}
