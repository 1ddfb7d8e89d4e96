package laptop

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubetend/tend/test/testenv"
)

func TestExplainSaysWhatHoldsADeletion(t *testing.T) {
	namespace, user := cluster.Namespace(t, "stuck"), reader(t)
	// The server tracks no field managers on an object that was created empty.
	refs := cluster.Apply(t, namespace, `
{apiVersion: v1, kind: ConfigMap, metadata: {name: held}, data: {a: b}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], storageClassName: none, resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: db}
spec: {nodeName: lost, containers: [{name: app, image: app}], volumes: [{name: a, persistentVolumeClaim: {claimName: data}}]}`)
	cluster.Admin.Exec(t, cluster.Kubectl(), "patch", "configmap/held", "-n", namespace, "--field-manager=backup-operator",
		"-p", `{"metadata": {"finalizers": ["example.com/backup"]}}`).OK(t)
	says := func(user *testenv.User, object string, wants ...string) {
		t.Helper()
		out := user.Tend(t, "explain", object).OK(t)
		for _, want := range wants {
			if !strings.Contains(out, strings.ReplaceAll(want, "$NS", namespace)) {
				t.Errorf("no %q in:\n%s", want, out)
			}
		}
	}
	cluster.Delete(t, refs[1])
	says(user, "pvc/"+namespace+"/data", "pvc-protection: waits for the Pods", "left: Pod $NS/db\n")
	cluster.Delete(t, refs[2])
	says(user, "pod/"+namespace+"/db", "the kubelet of the node lost")
	// The namespace controller deletes nothing else while a Pod is left.
	cluster.Admin.Exec(t, cluster.Kubectl(), "delete", "pod/db", "-n", namespace, "--force").OK(t)

	home := testenv.Ref{APIVersion: "v1", Kind: "Namespace", Name: namespace}
	cluster.Delete(t, home)
	cluster.WaitFor(t, home, "the namespace controller has reported", func(obj *unstructured.Unstructured) bool {
		return testenv.Condition(obj, "NamespaceFinalizersRemaining")["status"] == "True"
	})
	says(user, "namespace/"+namespace, "finalizer kubernetes: waits", "left: ConfigMap $NS/held, held by example.com/backup\n", "NamespaceFinalizersRemaining: ")
	says(user, "cm/"+namespace+"/held", "finalizer example.com/backup: added by backup-operator\n")
	says(cluster.User(t, "namespaces-only", testenv.Allow("get,list", "", "namespaces")), "namespace/"+namespace, "not seen: reading configmaps")
}

func TestExplainNoticesAnInstanceThatDoesNotExist(t *testing.T) {
	namespace := cluster.Namespace(t, "typo")
	held := cluster.Apply(t, namespace, "{apiVersion: v1, kind: ConfigMap, metadata: {name: held, finalizers: [example.com/backup]}}")[0]
	cluster.Delete(t, held)
	args := []string{"explain", "cm/" + namespace + "/held", "--instance", "mistyped"}
	rules := testenv.TempFile(t, "rules.yaml", "rules: [{name: r, resource: configmaps, actions: [event: {reason: Seen}]}]")
	for status, result := range []testenv.Result{cluster.Admin.Tend(t, append(args, "-f", rules)...), cluster.Admin.Tend(t, args...)} {
		if result.Status != status || !strings.Contains(result.Stderr, "there is no instance mistyped") {
			t.Errorf("got %+v, want the status %d", result, status)
		}
	}
}
