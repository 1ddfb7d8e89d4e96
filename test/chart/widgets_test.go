package chart

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubetend/tend/test/testenv"
)

const (
	finalizer = "example.com/teardown"
	foreign   = "example.com/foreign"
)

// widgets is a type of one test's own, with a rule whose cleanup waits for the label "done".
type widgets struct{ group, namespace, rules string }

func newWidgets(t *testing.T) widgets {
	t.Helper()
	w := widgets{group: testenv.UniqueName("hooks") + ".test", namespace: cluster.Namespace(t, "apps")}
	cluster.InstallCRD(t, testenv.CRD{Group: w.group, Kind: "Widget"})
	w.rules = fmt.Sprintf(`
rules:
  - name: teardown
    resource: widgets.%s
    actions:
      - addFinalizer: %s
      - cleanup: {steps: [{wait: has(object.metadata.labels)}]}
`, w.group, finalizer)
	return w
}

// withTimer adds a rule that annotates every widget.
func (w widgets) withTimer() string {
	return w.rules + "  - {name: timer, resource: widgets." + w.group + ", for: 9d, actions: [{delete: {}}]}\n"
}

func (w widgets) apply(t *testing.T, name string, finalizers ...string) testenv.Ref {
	t.Helper()
	return cluster.Apply(t, w.namespace, fmt.Sprintf("{apiVersion: %s/v1, kind: Widget, metadata: {name: %s, finalizers: %s}}", w.group, name, testenv.JSON(t, finalizers)))[0]
}

// create returns a widget once it carries the finalizer.
func (w widgets) create(t *testing.T, name string, finalizers ...string) testenv.Ref {
	t.Helper()
	ref := w.apply(t, name, finalizers...)
	waitFinalizers(t, ref, append(finalizers, finalizer)...)
	return ref
}

// createTimed also waits for the annotation of withTimer.
func (w widgets) createTimed(t *testing.T, name string, finalizers ...string) testenv.Ref {
	t.Helper()
	ref := w.create(t, name, finalizers...)
	cluster.WaitFor(t, ref, "has a timer", func(obj *unstructured.Unstructured) bool { return len(obj.GetAnnotations()) > 0 })
	return ref
}

func (w widgets) in(namespace string) widgets {
	w.namespace = namespace
	return w
}

func waitFinalizers(t *testing.T, ref testenv.Ref, want ...string) {
	t.Helper()
	cluster.WaitFor(t, ref, fmt.Sprint("has the finalizers ", want), func(obj *unstructured.Unstructured) bool { return slices.Equal(obj.GetFinalizers(), want) })
}

func wantFinalizers(t *testing.T, ref testenv.Ref, want ...string) {
	t.Helper()
	if got := cluster.Get(t, ref).GetFinalizers(); !slices.Equal(got, want) {
		t.Fatalf("%s has the finalizers %v, want %v", ref, got, want)
	}
}

func wantAnnotations(t *testing.T, ref testenv.Ref, want ...string) {
	t.Helper()
	if got := slices.Sorted(maps.Keys(cluster.Get(t, ref).GetAnnotations())); !slices.Equal(got, want) {
		t.Fatalf("%s has the annotations %v, want %v", ref, got, want)
	}
}
