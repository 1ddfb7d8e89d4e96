package faults

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubetend/tend/test/testenv"
)

const holdRules = `
rules:
  - name: hold
    resource: configmaps
    match: {names: ["held-*"]}
    actions:
      - addFinalizer: example.com/hold
      - cleanup: {}`

func (s *scene) setState(text string) {
	cluster.Patch(s, s.state(), "data: {state.json: "+testenv.JSON(s, text)+"}")
}

// The record that matters is that of a finalizer: with it, removing the rule strands nothing.
func TestLostStateIsRebuilt(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		harm      func(*scene)
		whileDown bool
		// logged is empty where tend cannot tell the harm from a first start.
		logged string
	}{
		"deleted":            {func(s *scene) { cluster.Delete(s, s.state()) }, false, "the state was deleted"},
		"deleted while down": {func(s *scene) { cluster.Delete(s, s.state()) }, true, ""},
		"corrupt":            {func(s *scene) { s.setState(`{"version": 1, "fina`) }, false, "the state is corrupt"},
		"corrupt while down": {func(s *scene) { s.setState(`{"version": 1, "fina`) }, true, "the state is corrupt"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			held := s.configMap("held-1", "")
			tend := s.start(holdRules)
			cluster.WaitFor(t, held, "has the finalizer", hasFinalizer)
			if test.whileDown {
				tend.Kill()
			}
			test.harm(s)
			if test.whileDown {
				tend = s.start(holdRules)
			}
			testenv.Eventually(t, "the finalizer is recorded again", func() bool { return strings.Contains(s.stored("state.json"), "example.com/hold") })
			if test.logged != "" {
				tend.WaitLog(t, test.logged)
			}

			tend.Kill()
			s.start("rules: []")
			cluster.WaitFor(t, held, "has lost the finalizer", func(obj *unstructured.Unstructured) bool { return !hasFinalizer(obj) })
		})
	}
}

func TestStateOfANewerReleaseIsLeftAlone(t *testing.T) {
	const newer = `{"version": 99, "finalizers": "in a format to come"}`
	s := newScene(t)
	s.configMap("tend-state", "annotations: {kubetend.io/ignore: 'true'}")
	s.setState(newer)
	held := s.configMap("held-1", "")
	tend := s.start(holdRules)
	testenv.Eventually(t, "tend says why it does not work", func() bool { return strings.Contains(tend.Stderr(), "newer release") })
	testenv.Consistently(t, 2*time.Second, "the state is kept, and no finalizer is added without a record", func() bool {
		return s.stored("state.json") == newer && !hasFinalizer(cluster.Get(t, held))
	})
}
