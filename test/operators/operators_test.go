// Package operators_test runs examples/operators with the real binary on a real
// API server. testdata has one script for each. The web application runs here too, beside Kubernetes' own controllers.
package operators_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubetend/tend/test/testenv"
)

func TestOnMinimalCRDs(t *testing.T) {
	t.Parallel()
	runExamples(t, minimalCRDs(t), func(*script) bool { return true })
}

func TestOnUpstreamCRDs(t *testing.T) {
	folder := os.Getenv("TEND_UPSTREAM_CRDS")
	if folder == "" {
		t.Skip("TEND_UPSTREAM_CRDS does not name a folder with the operators' own CRDs")
	}
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(testenv.Root(), folder)
	}
	upstream := readCRDs(t, filepath.Join(folder, "*.yaml"))
	crds := minimalCRDs(t)
	maps.Copy(crds, upstream)
	runExamples(t, crds, func(s *script) bool {
		for _, name := range s.UpstreamCRDs {
			if upstream[name] == nil {
				t.Fatalf("%s has no CRD %s", folder, name)
			}
		}
		return len(s.UpstreamCRDs) > 0
	})
}

// runExamples has a cluster of its own, since both sets of CRDs have the same names.
func runExamples(t *testing.T, crds map[string]*unstructured.Unstructured, wanted func(*script) bool) {
	cluster := testenv.New(t, testenv.Options{Audit: true})
	for _, name := range slices.Sorted(maps.Keys(crds)) {
		cluster.Apply(t, "", testenv.JSON(t, crds[name]))
	}
	// The scripts mostly wait, so more of them run at once than t.Parallel would allow.
	var scripts sync.WaitGroup
	defer scripts.Wait()
	for _, rules := range glob(t, examplePath("*", "rules.yaml")) {
		example := filepath.Base(filepath.Dir(rules))
		if s := readScript(t, example); wanted(s) {
			scripts.Go(func() {
				t.Run(example, func(t *testing.T) { newPlayer(t, cluster, example, s.Args).play(s.Steps) })
			})
		}
	}
}

func minimalCRDs(t *testing.T) map[string]*unstructured.Unstructured {
	return readCRDs(t, examplePath("*", "cluster", "crds.yaml"))
}

func readCRDs(t *testing.T, pattern string) map[string]*unstructured.Unstructured {
	crds := map[string]*unstructured.Unstructured{}
	for _, path := range glob(t, pattern) {
		for _, crd := range testenv.Decode(t, readFile(t, path)) {
			delete(crd.Object, "status")
			crds[crd.GetName()] = crd
		}
	}
	return crds
}

func examplePath(elements ...string) string {
	return filepath.Join(testenv.Root(), "examples", "operators", filepath.Join(elements...))
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	testenv.Must(t, err)
	if len(paths) == 0 {
		t.Fatalf("no file matches %s", pattern)
	}
	return paths
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	testenv.Must(t, err)
	return string(data)
}
