package plan_test

import (
	"testing"
	"time"
)

func TestNoVerbTouchesAProtectedObject(t *testing.T) {
	for entry, change := range everyVerb {
		t.Run(change, func(t *testing.T) {
			w := newWorld(t, `[{name: all, resource: pods, match: {namespaces: ["*"]}, actions: [`+entry+"]}]")
			w.create(`
Pod kube-system/x:
Pod kube-public/x:
Pod kube-node-lease/x:
Pod a/ignored: {annotations: {kubetend.io/ignore: "true"}}`)
			w.expectNothingFor(time.Hour)
			w.expectNeverSent("")

			w.create("Pod a/x:")
			w.expect(change)
		})
	}
}

func TestOnlyTheExactNameOpensASystemNamespace(t *testing.T) {
	w := newWorld(t, "[{name: all, resource: configmaps, match: {namespaces: [kube-system, kube-*]}, actions: [delete: {}]}]")
	w.create(`
ConfigMap kube-system/x:
ConfigMap kube-system/ignored: {annotations: {kubetend.io/ignore: "true"}}
ConfigMap kube-public/x:`)
	w.expect("delete ConfigMap kube-system/x")
}

func TestSystemNamespaceItselfIsProtected(t *testing.T) {
	w := newWorld(t, "[{name: all, resource: namespaces, match: {labelSelector: '!kept'}, actions: [delete: {}]}]")
	w.create("{Namespace kube-node-lease: , Namespace kube-system: , Namespace a: }")
	w.expect("delete Namespace a")
	w.expectNeverSent("delete Namespace kube")
}

func TestProtectedTargetIsSkippedWithAWarning(t *testing.T) {
	for entry, change := range map[string]string{
		"delete: {target: pods}":                                  "delete Pod a/plain",
		"patch: {target: pods, merge: {spec: {k: v}}}":            "patch Pod a/plain",
		`setCondition: {target: pods, type: Old, status: "True"}`: "setCondition Pod a/plain",
	} {
		t.Run(change, func(t *testing.T) {
			w := newWorld(t, `[{name: all, resource: configmaps, related: {pods: {resource: pods, namespace: "*"}}, actions: [`+entry+"]}]")
			w.create(`
ConfigMap a/parent:
Pod a/plain:
Pod a/ignored: {annotations: {kubetend.io/ignore: "true"}}
Pod kube-system/dns:`)
			w.expect(change)
			w.expectWarning("ConfigMap a/parent", "Pod a/ignored: protected")
			w.expectWarning("ConfigMap a/parent", "Pod kube-system/dns: protected")
		})
	}
}

func TestLookUpFindsProtectedObjects(t *testing.T) {
	w := newWorld(t, unusedConfigMaps)
	w.create(`{ConfigMap a/x: , Pod a/ignored: {annotations: {kubetend.io/ignore: "true"}}}`)
	w.expectNothing()
	w.expectNoProblems()
}

const createWhereTold = `
- name: all
  resource: configmaps
  actions:
    - create: {object: {apiVersion: v1, kind: Secret, metadata: {name: made, namespace: "${object.data.where}"}}}`

func TestCreateStaysOutOfSystemNamespaces(t *testing.T) {
	w := newWorld(t, createWhereTold)
	w.create("{ConfigMap a/bad: {data: {where: kube-system}}, ConfigMap a/good: {data: {where: b}}}")
	w.expect("create Secret b/made")
	w.expectError("ConfigMap a/bad", "protected")
}

func TestCreateStaysInScope(t *testing.T) {
	w := newWorld(t, createWhereTold, inNamespaces("a", "b"))
	w.create("{ConfigMap a/bad: {data: {where: c}}, ConfigMap a/good: {data: {where: b}}}")
	w.expect("create Secret b/made")
	w.expectError("ConfigMap a/bad", "outside the namespaces given with -n")
}

const (
	jobSpec      = "spec: {template: {spec: {containers: [{name: main, image: busybox}]}}}"
	jobWhereTold = `
- name: all
  resource: configmaps
  actions: [job: {namespace: "${object.data.where}", ` + jobSpec + "}]"
)

func TestJobStaysOutOfSystemNamespaces(t *testing.T) {
	w := newWorld(t, jobWhereTold)
	w.create("{ConfigMap a/bad: {data: {where: kube-system}}, ConfigMap a/good: {data: {where: b}}}")
	w.expect("job in b")
	w.expectError("ConfigMap a/bad", "protected unless match.namespaces names kube-system")

	w.reload(jobWhereTold + "\n  match: {namespaces: [a, kube-system]}")
	w.advance(5 * time.Minute)
	w.expect("job in kube-system")
}

func TestJobStaysInScope(t *testing.T) {
	w := newWorld(t, jobWhereTold, inNamespaces("a", "b"))
	w.create("{ConfigMap a/bad: {data: {where: c}}, ConfigMap a/good: {data: {where: b}}}")
	w.expect("job in b")
	w.expectError("ConfigMap a/bad", "outside the namespaces given with -n")
}

func TestJobMayAlwaysRunInTheStateNamespace(t *testing.T) {
	for name, job := range map[string]string{"by default": jobSpec, "by name": "namespace: kube-system, " + jobSpec} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "[{name: all, resource: configmaps, actions: [job: {"+job+"}]}]",
				inNamespaces("a"), func(c *config) { c.StateNamespace = "kube-system" })
			w.create("ConfigMap a/x:")
			w.expect("job in kube-system")
			w.expectNoProblems()
		})
	}
}

func TestRefusedJobKeepsTheFinalizerOfItsCleanup(t *testing.T) {
	w := tenant(t, "{steps: [job: {namespace: kube-system, "+jobSpec+"}]}")
	w.delete("ConfigMap a/x")
	w.expectNothingFor(time.Hour)
	w.expectEvent(w.expectError("ConfigMap a/x", "protected"), "CleanupFailed")
}

func TestLookUpThatWouldGuessIsAnError(t *testing.T) {
	for lookUp, message := range map[string]string{
		"{resource: pods, namespace: b}":                      "outside the namespaces given with -n",
		`{resource: pods, namespace: "*"}`:                    "outside the namespaces given with -n",
		"{resource: nodes}":                                   "outside the namespaces given with -n",
		`{resource: pods, namespace: "${object.data.empty}"}`: "the namespace comes out empty",
		`{resource: pods, name: "${object.data.empty}"}`:      "the name comes out empty",
		`{resource: pods, namespace: "${object.data.star}"}`:  `the computed namespace is "*"`,
	} {
		t.Run(lookUp, func(t *testing.T) {
			w := newWorld(t, `
- name: unused
  resource: configmaps
  related: {users: `+lookUp+`}
  when: size(related.users) == 0
  actions: [delete: {}]`, inNamespaces("a"))
			w.create(`ConfigMap a/x: {data: {empty: "", star: "*"}}`)
			w.expectNothing()
			w.expectError("ConfigMap a/x", message)
		})
	}
}

func TestClusterScopedTypeIsOutOfScope(t *testing.T) {
	w := newWorld(t, "[{name: all, resource: [nodes, configmaps], actions: [delete: {}]}]", inNamespaces("a"))
	w.create("{Node worker: , ConfigMap a/x: }")
	w.expect("delete ConfigMap a/x")
	if missing := w.standing("all").Missing; len(missing) != 1 {
		t.Errorf("the rule misses %v, want Nodes alone", missing)
	}
}
