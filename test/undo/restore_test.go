package undo

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubetend/tend/test/testenv"
)

const shop = `
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: app}]}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: NodePort, selector: {app: web}, ports: [{name: a, port: 80}, {name: b, port: 81, nodePort: 30042}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: headless}, spec: {clusterIP: None}}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}
---
{apiVersion: v1, kind: ConfigMap, data: {key: value}, metadata: {name: settings, annotations: {note: kept, kubetend.io/deletes-at: soon, other.kubetend.io/rule.0123456789: '{}'}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: password}, data: {key: aHVudGVyMg==}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}, imagePullSecrets: [{name: password}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: read}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: read}, subjects: [{kind: ServiceAccount, name: default}],
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: read}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: app}]}}}}
---
{apiVersion: undo.test/v1, kind: Widget, metadata: {name: big}, spec: {size: 9007199254740993}}
`

// content is an object as JSON, without what the server assigns and the marks of a restore.
func content(t *testing.T, obj *unstructured.Unstructured) string {
	t.Helper()
	text := testenv.JSON(t, obj.Object)
	obj = testenv.Decode(t, strings.ReplaceAll(text, string(obj.GetUID()), "UID"))[0]
	annotations := obj.GetAnnotations()
	for key := range annotations {
		if strings.Contains(key, "kubetend.io/") || strings.HasPrefix(key, "deployment.kubernetes.io/") {
			delete(annotations, key)
		}
	}
	if obj.GetKind() == "Service" && obj.GetName() == "web" {
		spec := obj.Object["spec"].(map[string]any)
		spec["clusterIP"], spec["clusterIPs"], spec["ports"].([]any)[0].(map[string]any)["nodePort"] = nil, nil, nil
	}
	obj.Object["metadata"] = fmt.Sprint(obj.GetLabels(), annotations, obj.GetFinalizers())
	delete(obj.Object, "status")
	return testenv.JSON(t, obj.Object)
}

func TestNamespaceComesBackWithItsContents(t *testing.T) {
	s := newScene(t)
	cluster.InstallCRD(t, testenv.CRD{Group: "undo.test", Kind: "Widget"})
	namespace := testenv.Ref{APIVersion: "v1", Kind: "Namespace", Name: s.namespace}
	in := s.ref
	job, service, pods := in("batch/v1", "Job", "migrate"), in("v1", "Service", "web"), in("v1", "Pod", "")
	cluster.WaitFor(t, in("v1", "ServiceAccount", "default"), "exists", func(*unstructured.Unstructured) bool { return true })
	refs := cluster.Apply(t, s.namespace, shop)
	dependent := cluster.Apply(t, s.namespace, fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: dependent,
  ownerReferences: [{apiVersion: v1, kind: Service, name: web, uid: %q}]}}`, cluster.Get(t, service).GetUID()))[0]
	testenv.Eventually(t, "both Pods exist", func() bool { return len(cluster.List(t, pods)) == 2 })
	for _, pod := range cluster.List(t, pods) {
		if strings.HasPrefix(pod.GetName(), "migrate") {
			cluster.Patch(t, testenv.RefOf(&pod), "status: {phase: Succeeded}", "status")
		}
	}
	finished := func(obj *unstructured.Unstructured) bool {
		return testenv.Condition(obj, "Complete")["status"] == "True"
	}
	cluster.WaitFor(t, job, "has finished", finished)
	refs = append(refs, dependent, namespace)
	before := map[testenv.Ref]string{}
	for _, ref := range refs {
		before[ref] = content(t, cluster.Get(t, ref))
	}
	address := testenv.Field(cluster.Get(t, service), "spec", "clusterIP")

	s.start(`[{name: previews, resource: namespaces, match: {labelSelector: '!kept'}, actions: [delete: {archive: {keepFor: 1d, secrets: true}}]}]`)
	cluster.WaitGone(t, namespace)
	cluster.Apply(t, s.home, fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: squatter}, spec: {clusterIP: %s, ports: [{port: 80}]}}", address))
	s.says(s.tend("restore", "ns/"+s.namespace, "--dry-run").OK(t), "would restore "+job.String())
	if cluster.Find(t, namespace) != nil {
		t.Fatal("a dry run made the Namespace")
	}

	// The first restore is killed between the Job and its status.
	proxy := testenv.NewProxy(t, cluster.Admin)
	pause, arrived, resume := testenv.Pause()
	defer resume()
	proxy.Inject(testenv.On("update", "jobs"), pause)
	first, err := testenv.Launch(proxy.User.Command(testenv.Binary(t), "restore", "ns/"+s.namespace, "--state-namespace", s.home))
	testenv.Must(t, err)
	defer first.Kill()
	s.await(arrived)
	first.Kill()
	s.says(s.tend("restore", "ns/"+s.namespace).OK(t), "present "+service.String(), "left to its owner, ReplicaSet web-")

	for _, ref := range refs {
		obj := cluster.Get(t, ref)
		if diff := cmp.Diff(before[ref], content(t, obj)); diff != "" {
			t.Errorf("%s differs:\n%s", ref, diff)
		}
		until, _ := time.Parse(time.RFC3339, obj.GetAnnotations()["kubetend.io/keep-until"])
		if ref == namespace && time.Until(until).Round(time.Hour) != 7*24*time.Hour || ref != namespace && !until.IsZero() {
			t.Errorf("%s is kept until %s", ref, until)
		}
	}
	if annotations := cluster.Get(t, in("v1", "ConfigMap", "settings")).GetAnnotations(); len(annotations) != 3 || !strings.HasPrefix(annotations["kubetend.io/first-created"], "ConfigMap/settings@") || annotations["note"] != "kept" {
		t.Errorf("the annotations are %v", annotations)
	}
	if now := cluster.Get(t, service); testenv.Field(now, "spec", "clusterIP") == address || cluster.Get(t, dependent).GetOwnerReferences()[0].UID != now.GetUID() {
		t.Errorf("the Service is %v, and its dependent %v", now, cluster.Get(t, dependent))
	}
	testenv.Eventually(t, "the Deployment has its Pod", func() bool { return len(cluster.List(t, pods)) > 0 })
	testenv.Consistently(t, quiet, "the Job does not run, and the Namespace stays", func() bool {
		all := cluster.List(t, pods)
		return len(all) == 1 && strings.HasPrefix(all[0].GetName(), "web") && finished(cluster.Get(t, job)) && cluster.Get(t, namespace).GetDeletionTimestamp() == nil
	})
}

func TestSecretsOfANamespaceAreLeftOutAndNamed(t *testing.T) {
	s := newScene(t)
	secret := cluster.Apply(t, s.namespace, "{apiVersion: v1, kind: Secret, metadata: {name: password}, data: {key: aHVudGVyMg==}}")[0]
	tend := s.start("[{name: all, resource: namespaces, match: {labelSelector: '!kept'}, actions: [delete: {archive: 1d}]}]")
	cluster.WaitGone(t, testenv.Ref{APIVersion: "v1", Kind: "Namespace", Name: s.namespace})
	tend.Terminate(t)
	if receipts := s.history(); len(receipts) != 1 || !receipts[0].Archived || fmt.Sprint(receipts[0].LeftOutSecrets) != "[password]" {
		t.Errorf("the history is %+v", receipts)
	}
	s.says(s.tend("restore", "ns/"+s.namespace).OK(t), "skipped "+secret.String()+": not in the archive")
	if result := s.tend("restore", "secret/password"); result.Status != 1 || cluster.Find(t, secret) != nil {
		t.Errorf("the Secret was stored: %+v", result)
	}
}

func TestRestoreNamesTheVolumeThatAClaimHad(t *testing.T) {
	s := newScene(t)
	claim := cluster.Apply(t, s.namespace, "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, "+
		"spec: {volumeName: "+s.namespace+", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}")[0]
	cluster.Apply(t, "", fmt.Sprintf("{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], "+
		"hostPath: {path: /data}, claimRef: {namespace: %[1]s, name: data, uid: %q}}}", s.namespace, cluster.Get(t, claim).GetUID()))
	tend := s.start("[{name: all, resource: pvc, actions: [delete: {archive: 1d}]}]")
	cluster.WaitGone(t, claim)
	tend.Terminate(t)
	s.says(s.tend("restore", "pvc/data").OK(t), "empty "+claim.String(), "its former volume "+s.namespace, "The data of 1 claim is not restored")
}

func TestRestoreOverwritesNothing(t *testing.T) {
	s := newScene(t)
	tend := s.start(doomed("archive: 1d"))
	taken, free := s.configMap("taken", "old"), s.configMap("free", "old")
	cluster.WaitGone(t, taken, free)
	tend.Terminate(t)
	s.configMap("taken", "new")
	result := s.tend("restore", "--rule=doomed", "--since=1h")
	s.says(result.Stdout, "clash "+taken.String(), "restored "+free.String())
	s.says(result.Stderr, "once you have deleted")
	if strings.Contains(result.Stderr, "run again") {
		t.Errorf("a clash is said to pass: %s", result.Stderr)
	}
	if value := testenv.Field(cluster.Get(t, taken), "data", "key"); result.Status != 1 || value != "new" {
		t.Errorf("the status is %d, and the value %v", result.Status, value)
	}
}

func TestNameThatWasDeletedTwiceIsAskedAbout(t *testing.T) {
	s := newScene(t)
	tend := s.start(doomed("archive: 1d"))
	for _, value := range []string{"precious", ""} {
		cluster.WaitGone(t, s.configMap("twice", value))
	}
	other := s.configMap("other", "")
	cluster.WaitGone(t, other)
	tend.Terminate(t)
	receipts, twice := s.history("configmap/twice"), s.ref("v1", "ConfigMap", "twice")
	for _, args := range []string{"configmap/twice", "--since=1h"} {
		result := s.tend("restore", args)
		s.says(result.Stderr, "--uid "+receipts[0].UID, "--uid "+receipts[1].UID)
		if result.Status != 1 || cluster.Find(t, twice) != nil {
			t.Fatalf("restore %s has chosen: %+v", args, result)
		}
	}
	s.says(s.tend("restore", "configmap/twice", "--uid=unknown").Stderr, "no such copy with the UID unknown")
	s.tend("restore", "--uid", receipts[0].UID).OK(t)
	s.says(s.tend("restore", "--since=1h").OK(t), "present "+twice.String(), "restored "+other.String())
	if value := testenv.Field(cluster.Get(t, twice), "data", "key"); value != "precious" {
		t.Errorf("it came back with %q", value)
	}
}

func TestDeploymentComesBackWithItsRevisions(t *testing.T) {
	s := newScene(t)
	web, sets := cluster.Apply(t, s.namespace, deployment("web", 1, ""))[0], s.ref("apps/v1", "ReplicaSet", "")
	s.waitForCount(sets, 1)
	cluster.Patch(t, web, "spec: {template: {spec: {containers: [{name: app, image: second}]}}}")
	s.waitForCount(sets, 2)
	s.start("[{name: all, resource: deployments, actions: [delete: {archive: 1d}]}]")
	s.waitForCount(sets, 0)
	s.tend("restore", "deployment/web").OK(t)
	s.undoRollout("web", "app")
	s.spared(web)
	s.says(s.tend("restore", "deployment/web").OK(t), "Restored nothing")
}
