package source

import (
	"log/slog"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubetend/tend/engine/internal/cache"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

var onRecord = []state.Finalizer{{Type: state.Type{Resource: "pods"}, Name: "example.com/f", Rule: "guard"}}

func guarding(name string) string {
	return "name: " + name + ", actions: [addFinalizer: example.com/f, cleanup: {}]"
}

func selectedSets(now *time.Time) *Sets {
	return &Sets{known: map[string]bool{}, config: Config{
		Origin: Origin{Selector: labels.Everything()}, Logger: slog.New(slog.DiscardHandler), Now: func() time.Time { return *now },
	}}
}

func (s *Sets) remove(configMap string) {
	s.receive(Text{Object: kube.Key{Type: cache.ConfigMaps, Namespace: "tend", Name: configMap}, Gone: true})
	s.edit()
}

func (s *Sets) expectLingering(t *testing.T, recorded []state.Finalizer, want ...string) {
	t.Helper()
	if _, err := s.Poll(recorded); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, rule := range s.InForce().Rules {
		if rule.Lingers() {
			got = append(got, rule.Name)
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%v linger, want %v", got, want)
	}
}

func TestARuleLingersUntilSomethingEndsThat(t *testing.T) {
	for how, leave := range map[string]func(*Sets){
		"its ConfigMap goes": func(s *Sets) { s.remove("a") },
		"it is edited out":   func(s *Sets) { s.edit("a", deleting("other")) },
	} {
		for what, end := range map[string]func(*Sets, *time.Time) []state.Finalizer{
			"time":          func(_ *Sets, now *time.Time) []state.Finalizer { *now = now.Add(time.Second); return onRecord },
			"a release":     func(*Sets, *time.Time) []state.Finalizer { return nil },
			"its name":      func(s *Sets, _ *time.Time) []state.Finalizer { s.edit("b", deleting("guard")); return onRecord },
			"its finalizer": func(s *Sets, _ *time.Time) []state.Finalizer { s.edit("b", guarding("new")); return onRecord },
			"a rename": func(s *Sets, _ *time.Time) []state.Finalizer {
				s.edit("b", "renamedFrom: [guard], "+deleting("new"))
				return onRecord
			},
		} {
			t.Run(how+", until "+what, func(t *testing.T) {
				now := time.Unix(1e9, 0)
				s := selectedSets(&now)
				s.edit("a", guarding("guard")+"}, {resource: pods, "+deleting("plain"))
				s.expectLingering(t, onRecord)
				leave(s)
				now = now.Add(lingerFor - time.Second)
				s.edit("c", deleting("unrelated"))
				s.expectLingering(t, onRecord, "guard")
				s.expectLingering(t, end(s, &now))
				s.expectLingering(t, onRecord)
				if err := s.Refusals(); err != nil {
					t.Error(err)
				}
			})
		}
	}
}

func TestARestartNeitherEndsNorProlongsLingering(t *testing.T) {
	now := time.Unix(1e9, 0)
	restart := func(before *Sets) *Sets {
		packed, _ := pack(before.lastGood())
		stored, err := unpack(packed)
		if err != nil {
			t.Fatal(err)
		}
		s := selectedSets(&now)
		s.resume(stored)
		s.edit()
		return s
	}
	s := selectedSets(&now)
	s.edit("a", guarding("guard"))
	s = restart(s) // The ConfigMap has gone meanwhile.
	now = now.Add(lingerFor - time.Second)
	s = restart(s)
	s.expectLingering(t, onRecord, "guard")
	now = now.Add(time.Second)
	restart(s).expectLingering(t, onRecord)
}

func TestARuleThatLeavesTheOnlySetDoesNotLinger(t *testing.T) {
	s := newSets()
	s.edit("a", guarding("guard"))
	s.edit("a", deleting("other"))
	s.expectLingering(t, onRecord)
}

func TestCommandsSeeARuleLinger(t *testing.T) {
	now := time.Unix(1e9, 0)
	s := selectedSets(&now)
	s.edit("a", guarding("guard"))
	s.remove("a")
	s.expectLingering(t, onRecord, "guard")
	for after, want := range map[time.Duration]int{lingerFor - time.Second: 1, lingerFor: 0} {
		set, err := loadStored(s.lastGood(), now.Add(after))
		if err != nil || len(set.Rules) != want || len(set.Warnings) != want || want > 0 && !set.Rules[0].Lingers() {
			t.Errorf("after %s: got %+v and %v", after, set, err)
		}
	}
}
