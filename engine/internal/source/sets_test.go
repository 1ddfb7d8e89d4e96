package source

import (
	"context"
	"crypto/rand"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/kubetend/tend/engine/internal/cache"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
)

// edit changes some ConfigMaps at once, each to one rule, and returns the names of the rules in force.
func (s *Sets) edit(ruleByConfigMap ...string) (names []string) {
	for pair := range slices.Chunk(ruleByConfigMap, 2) {
		s.receive(Text{
			Object: kube.Key{Type: cache.ConfigMaps, Namespace: "tend", Name: pair[0]},
			Files:  []rules.Source{{Name: pair[0], Data: []byte("rules: [{resource: pods, " + pair[1] + "}]")}},
		})
	}
	s.admit()
	s.combine()
	for _, rule := range s.InForce().Rules {
		names = append(names, rule.Position.File+":"+rule.Name)
	}
	return names
}

func newSets() *Sets {
	return &Sets{config: Config{Logger: slog.New(slog.DiscardHandler), Now: time.Now}, known: map[string]bool{}}
}

func deleting(name string) string { return "name: " + name + ", actions: [delete: {}]" }

func TestTwoSetsCanSwapTheirRules(t *testing.T) {
	s := newSets()
	s.edit("b", deleting("y"), "a", deleting("x"))
	if got, want := s.edit("a", deleting("y"), "b", deleting("x")), []string{"a:y", "b:x"}; !slices.Equal(got, want) || s.Refusals() != nil {
		t.Errorf("in force: %v, want %v; refused: %v", got, want, s.Refusals())
	}
}

func TestASetIsRefusedForWhatAnotherHasClaimed(t *testing.T) {
	const guards = ", actions: [addFinalizer: example.com/f, cleanup: {}]"
	for rule, refusal := range map[string]string{
		deleting("x"):                        "the name x belongs",
		"renamedFrom: [x], " + deleting("z"): "the name x belongs",
		"name: z" + guards:                   "already adds",
	} {
		s := newSets()
		s.edit("b", "name: x"+guards)
		if got := s.edit("a", rule); !slices.Equal(got, []string{"b:x"}) || s.Refusals() == nil || !strings.Contains(s.Refusals().Error(), refusal) {
			t.Errorf("%s: in force: %v; refused: %v", rule, got, s.Refusals())
		}
	}
}

func TestARuleThatMovesToARefusedSetIsNoLeftover(t *testing.T) {
	for name, edits := range map[string][]string{
		"a new ConfigMap with a typo":  {"a-2", deleting("moved") + ", typo: 1"},
		"a loaded one with a typo":     {"b", deleting("moved") + ", typo: ["},
		"a new ConfigMap that clashes": {"a-2", deleting("moved") + "}, {resource: pods, " + deleting("stays")},
	} {
		s := newSets()
		s.edit("a", deleting("moved"), "b", deleting("stays"), "c", deleting("move"))
		s.edit(edits...)
		for _, gone := range []string{"a", "c"} {
			s.receive(Text{Object: kube.Key{Type: cache.ConfigMaps, Namespace: "tend", Name: gone}, Gone: true})
		}
		s.edit()
		if unaccounted := s.Unaccounted(); unaccounted == nil || !unaccounted("moved") || unaccounted("move") || unaccounted("stays") {
			t.Errorf("%s: want only the rule that moved to be unaccounted for", name)
		}
	}
}

func TestLastGoodRulesThatDoNotFitAreLeftOut(t *testing.T) {
	var noise strings.Builder
	for noise.Len() < 2*maxStored {
		noise.WriteString(rand.Text())
	}
	packed, leftOut := pack(state.LastGood{Version: 1, Sets: map[string][]state.RulesFile{"huge": {{Text: noise.String()}}, "small": {{Text: "rules: []"}}}})
	stored, err := unpack(packed)
	if err != nil || len(stored.Sets) != 1 || stored.Sets["small"][0].Text != "rules: []" || !slices.Equal(leftOut, []string{"huge"}) {
		t.Errorf("stored %d sets (%v), and left out %v", len(stored.Sets), err, leftOut)
	}
}

// emptyNamespace has no ConfigMap, and answers every create with err.
type emptyNamespace struct {
	typedcore.ConfigMapInterface
	err error
}

func (emptyNamespace) Get(_ context.Context, name string, _ metav1.GetOptions) (*corev1.ConfigMap, error) {
	return nil, apierrors.NewNotFound(corev1.Resource("configmaps"), name)
}

func (n emptyNamespace) Create(_ context.Context, c *corev1.ConfigMap, _ metav1.CreateOptions) (*corev1.ConfigMap, error) {
	return c, n.err
}

func TestLastGoodRulesAreStoredOnceThatIsAllowed(t *testing.T) {
	s := newSets()
	s.config.Selector = labels.Everything()
	s.edit("a", deleting("x"))
	forbidden := apierrors.NewForbidden(corev1.Resource("configmaps"), "", nil)
	if err := s.Store(t.Context(), emptyNamespace{err: forbidden}); err == nil || !s.Unstored() {
		t.Fatalf("after a refusal: error %v, unstored %t", err, s.Unstored())
	}
	if err := s.Store(t.Context(), emptyNamespace{}); err != nil || s.Unstored() {
		t.Errorf("after the grant: error %v, unstored %t", err, s.Unstored())
	}
}
