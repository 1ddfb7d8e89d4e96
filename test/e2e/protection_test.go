package e2e

import (
	"testing"

	"github.com/kubetend/tend/test/testenv"
)

const ignore = "annotations: {kubetend.io/ignore: 'true'}"

func TestSystemNamespacesAreProtectedUnlessNamed(t *testing.T) {
	w := newWorld(t)
	w.scope = nil
	in := func(namespace, name string) testenv.Ref {
		return w.configMap("$NS-"+name, "namespace: "+namespace+", labels: {$NS: "+name+"}")
	}
	protected := []testenv.Ref{
		in("kube-system", "any"), in("kube-public", "any"), in("kube-node-lease", "any"), in("kube-system", "glob"),
		w.configMap("ignored", "labels: {$NS: any}, "+ignore),
		w.create("v1", "Namespace", "kube-node-lease", "labels: {$NS: any}", ""),
	}
	ordinary, named := in("$NS", "any"), w.configMap("$NS-named", "namespace: kube-public, labels: {$NS: named}")
	w.rules(`
- {name: any, resource: [configmaps, namespaces], match: {labelSelector: $NS=any}, actions: [{delete: {}}]}
- {name: glob, resource: configmaps, match: {labelSelector: $NS=glob, namespaces: ['kube-*']}, actions: [{delete: {}}]}
- {name: named, resource: configmaps, match: {labelSelector: $NS=named, namespaces: [kube-public]}, actions: [{delete: {}}]}`)
	w.run()
	w.gone(ordinary, named)
	w.spared(protected...)
}

func TestOwnObjectsAreProtected(t *testing.T) {
	w := newWorld(t)
	w.rules("[{name: all, resource: [configmaps, leases], actions: [{delete: {}}]}]")
	w.user.StartTend(t, "run", "-f", w.rulesFile, "-n", w.ns, "--state-namespace", w.ns).WaitLeading(t)
	w.gone(w.configMap("ordinary", ""))
	w.consistently("only the ordinary object is deleted", func() bool {
		for _, write := range cluster.Writes(t, w.user) {
			if write.Verb == "delete" && write.ObjectRef.Name != "ordinary" {
				return false
			}
		}
		return true
	})
	w.get(testenv.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: w.ns, Name: "tend-state"})
}

func TestProtectedTargetIsSeenButSkipped(t *testing.T) {
	w := newWorld(t)
	protected, ordinary := w.configMap("protected", ignore), w.configMap("ordinary", "")
	widget := w.widget("a", "", "")
	w.rules(`
- name: sweep
  resource: widgets.e2e.test
  related:
    all: {resource: configmaps}
  actions:
    - delete: {target: all}
    - patch:
        merge:
          spec:
            left: ${related.all.map(c, c.metadata.name)}`)
	tend := w.run()
	w.gone(ordinary)
	w.field(widget, "spec.left", []string{"protected"})
	w.problem(tend, protected.String())
	w.spared(protected)
}

func TestIgnoreReleasesOurFinalizerWithoutCleanup(t *testing.T) {
	w := newWorld(t)
	live, dying := w.widget("live", managed, ""), w.widget("dying", managed+", finalizers: ["+foreign+"]", "")
	w.rules(guardWidgets + `
          - patch: {merge: {spec: {cleaned: true}}}`)
	w.run()
	w.finalizers(live, ours)
	w.finalizers(dying, foreign, ours)
	w.delete(dying)

	w.patch(live, "metadata: {"+ignore+"}")
	w.patch(dying, "{metadata: {"+ignore+"}, spec: {done: true}}")
	w.finalizers(live)
	w.finalizers(dying, foreign)
	w.field(dying, "spec.cleaned", nil)
}
