package undo

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubetend/tend/test/testenv"
)

const application = `
{apiVersion: v1, kind: ResourceQuota, metadata: {name: pods}, spec: {scopes: [NotBestEffort], hard: {pods: "3"}}}
---
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {selector: {matchLabels: {app: db}},
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete},
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: app, image: app}]}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}
---
{apiVersion: app.undo.test/v1, kind: Database, metadata: {name: orders}}
---
{apiVersion: app.undo.test/v1, kind: Run, metadata: {name: migration}, status: {conditions: [{type: Succeeded, status: "True"}]}}
---
{apiVersion: app.undo.test/v1, kind: Team, metadata: {name: sales}, spec: {members: [ann, bob]}}
`

const applicationRules = `
  - {name: previews, resource: namespaces, match: {labelSelector: expired=SCENE}, actions: [delete: {archive: {keepFor: 1d, secrets: true}}]}
  - {name: webhooks, resource: validatingwebhookconfigurations, match: {labelSelector: expired=SCENE}, actions: [delete: {archive: 1d}]}
  - {name: welcome, resource: teams.app.undo.test, match: {namespaces: [SCENE]}, actions: [http: {url: REGISTRY/welcome}]}
  - name: teams
    resource: teams.app.undo.test
    match: {namespaces: [SCENE]}
    actions:
      - addFinalizer: undo.test/SCENE
      - http: {url: REGISTRY/register}
      - id: members
        forEach: object.spec.members
        apply:
          prune: true
          owned: true
          object:
            apiVersion: rbac.authorization.k8s.io/v1
            kind: RoleBinding
            metadata: {name: "${item}"}
            roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
            subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: "${item}"}]
      - cleanup: {steps: [http: {url: REGISTRY/unregister}]}
`

func deployment(name string, replicas int, resources string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {replicas: %d, selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: app, image: app, resources: {%[3]s}}]}}}}`, name, replicas, resources)
}

func TestApplicationComesBack(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"Database", "Run", "Team"} {
		cluster.InstallCRD(t, testenv.CRD{Group: "app.undo.test", Kind: kind, Status: true})
	}
	t.Run("plain", func(t *testing.T) { roundTrip(newScene(t), false) })
	t.Run("with a webhook that fails closed", func(t *testing.T) { roundTrip(newScene(t), true) })
}

func roundTrip(s *scene, withWebhook bool) {
	t, namespace := s.T, testenv.Ref{APIVersion: "v1", Kind: "Namespace", Name: s.namespace}
	webhook := testenv.Ref{APIVersion: "admissionregistration.k8s.io/v1", Kind: "ValidatingWebhookConfiguration", Name: s.namespace}
	registry, calls := s.registry()
	s.startEverywhere(strings.ReplaceAll(applicationRules, "REGISTRY", registry), "--allow-host", strings.TrimPrefix(registry, "http://"))
	s.operate()
	disk := s.disk("data-db-0")
	values := []string{"--set=image=first"}
	if withWebhook {
		values = append(values, s.webhook()...)
	}
	s.helm(append([]string{"install", "shop", "testdata/shop"}, values...)...)
	cluster.Apply(t, s.namespace, application)
	cluster.WaitFor(t, s.ref("v1", "ResourceQuota", "pods"), "is counted", func(obj *unstructured.Unstructured) bool { return testenv.Field(obj, "status", "used") != nil })
	cluster.Apply(t, s.namespace, strings.Join([]string{deployment("paused", 1, ""), deployment("rolling", 2, ""), deployment("greedy", 8, "requests: {cpu: 1m}")}, "\n---\n"))
	s.waitForPods(map[string]int{"shop": 1, "db": 1, "paused": 1, "rolling": 2, "greedy": 3})
	cluster.Patch(t, s.ref("apps/v1", "Deployment", "paused"), "spec: {paused: true}")
	cluster.Patch(t, s.ref("apps/v1", "Deployment", "rolling"), "spec: {template: {spec: {containers: [{name: app, image: second}]}}}")
	pods := map[string]int{"shop": 1, "db": 1, "paused": 1, "rolling": 3, "greedy": 3}
	s.waitForPods(pods)
	cluster.Apply(t, s.namespace, `{apiVersion: v1, kind: ResourceQuota, metadata: {name: overdrawn}, spec: {hard: {count/deployments.apps: "1"}}}`)
	cluster.WaitFor(t, s.ref("v1", "ResourceQuota", "overdrawn"), "is counted", func(obj *unstructured.Unstructured) bool { return testenv.Field(obj, "status", "used") != nil })
	disk.waitBound()
	bindings := s.ref("rbac.authorization.k8s.io/v1", "RoleBinding", "")
	s.waitForCount(bindings, 2)
	s.waitForCount(s.ref("v1", "Secret", ""), 2)
	testenv.Eventually(t, "both calls are recorded", func() bool {
		return strings.Count(fmt.Sprint(cluster.Get(t, s.ref("app.undo.test/v1", "Team", "sales")).GetAnnotations()), `"done"`) == 2
	})
	before := s.inventory()

	expire := "metadata: {labels: {expired: " + s.namespace + "}}"
	cluster.Patch(t, namespace, expire)
	if withWebhook {
		cluster.Patch(t, webhook, expire)
	}
	cluster.WaitGone(t, namespace, webhook)
	disk.waitKept()

	s.says(s.tend("restore", "--since=1h").OK(t), "skipped Run "+s.namespace+"/migration: it had finished", "with its data", "left to its owner, StatefulSet db")
	disk.waitBound()
	disk.wantAsBefore()
	s.waitForPods(pods)
	testenv.Eventually(t, "the registration is made again", func() bool { return calls("/register") == 2 })
	if diff := cmp.Diff(before, s.inventory()); diff != "" {
		t.Errorf("-before +after:\n%s", diff)
	}
	if (cluster.Find(t, webhook) != nil) != withWebhook {
		t.Error("the webhook is missing")
	}

	s.helm(append([]string{"upgrade", "shop", "testdata/shop"}, append(values, "--set=image=second")...)...)
	s.wantSettings("map[second:in use]")
	s.helm("rollback", "shop", "1")
	s.wantSettings("map[first:in use]")
	s.undoRollout("rolling", "app")
	cluster.Patch(t, s.ref("app.undo.test/v1", "Team", "sales"), "spec: {members: [ann]}")
	s.waitForCount(bindings, 1)
	run := s.ref("app.undo.test/v1", "Run", "migration")
	if welcomes, undone, greedy := calls("/welcome"), calls("/unregister"), s.pods()["greedy"]; welcomes != 1 || undone != 1 || greedy != 3 || cluster.Find(t, run) != nil {
		t.Errorf("there were %d welcomes and %d cleanups, and there are %d Pods under the quota and the Run %v", welcomes, undone, greedy, cluster.Find(t, run))
	}
	s.tend("restore", "runs.app.undo.test/migration", "--finished").OK(t)
	if testenv.Condition(cluster.Get(t, run), "Succeeded") == nil {
		t.Error("the Run has no status")
	}
}

// inventory has the content and the owners of all that is to come back.
func (s *scene) inventory() map[string]string {
	all := map[string]string{}
	for apiVersion, kinds := range map[string]string{
		"v1": "ConfigMap Secret ServiceAccount PersistentVolumeClaim ResourceQuota", "apps/v1": "Deployment ReplicaSet StatefulSet ControllerRevision",
		"rbac.authorization.k8s.io/v1": "RoleBinding", "app.undo.test/v1": "Database Team",
	} {
		for kind := range strings.FieldsSeq(kinds) {
			for _, obj := range cluster.List(s, s.ref(apiVersion, kind, "")) {
				text := content(s.T, &obj)
				for _, owner := range obj.GetOwnerReferences() {
					text += fmt.Sprint(" ", owner.Kind, " ", owner.Name, " ", cluster.Get(s, s.ref(owner.APIVersion, owner.Kind, owner.Name)).GetUID() == owner.UID)
				}
				all[kind+" "+obj.GetName()] = text + " revision " + obj.GetAnnotations()["deployment.kubernetes.io/revision"]
			}
		}
	}
	return all
}

// registry is an outside service, and how often each of its paths has been called.
func (s *scene) registry() (url string, calls func(path string) int) {
	var mu sync.Mutex
	counts := map[string]int{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		counts[r.URL.Path]++
	}))
	s.Cleanup(server.Close)
	return server.URL, func(path string) int {
		mu.Lock()
		defer mu.Unlock()
		return counts[path]
	}
}

// operate gives the Database a new password whenever it has none.
func (s *scene) operate() {
	databases := cluster.Resource(s, s.ref("app.undo.test/v1", "Database", ""))
	go wait.UntilWithContext(s.Context(), func(ctx context.Context) {
		if database, err := databases.Get(ctx, "orders", metav1.GetOptions{}); err == nil {
			// It fails while there is one.
			_, _ = cluster.Client.CoreV1().Secrets(s.namespace).Create(ctx, &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Name: "orders", OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(database, database.GroupVersionKind())}},
				StringData: map[string]string{"password": rand.Text()},
			}, metav1.CreateOptions{})
		}
	}, 50*time.Millisecond)
}

// webhook returns the chart's values for one that answers only while the release's Deployment exists.
func (s *scene) webhook() []string {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		_, err := cluster.Client.AppsV1().Deployments(s.namespace).Get(r.Context(), "shop", metav1.GetOptions{})
		if err != nil || json.NewDecoder(r.Body).Decode(&review) != nil {
			http.Error(w, "no endpoints", http.StatusServiceUnavailable)
			return
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		_ = json.NewEncoder(w).Encode(review) // The API server reports a broken answer.
	}))
	s.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return []string{"--set=webhook.url=" + server.URL, "--set=webhook.ca=" + base64.StdEncoding.EncodeToString(authority)}
}

func (s *scene) helm(args ...string) {
	s.Helper()
	cluster.Admin.Exec(s, testenv.Tool(s, "helm"), append(slices.Clone(args), "--namespace", s.namespace)...).OK(s)
}

func (s *scene) wantSettings(want string) {
	s.Helper()
	if got := fmt.Sprint(testenv.Field(cluster.Get(s, s.ref("v1", "ConfigMap", "shop")), "data")); got != want {
		s.Errorf("the release's settings are %s, want %s", got, want)
	}
}

func (s *scene) undoRollout(name, wantImage string) {
	s.Helper()
	cluster.Admin.Exec(s, cluster.Kubectl(), "rollout", "undo", "deployment/"+name, "--namespace", s.namespace).OK(s)
	s.says(testenv.JSON(s, testenv.Field(cluster.Get(s, s.ref("apps/v1", "Deployment", name)), "spec", "template")), `"image":"`+wantImage+`"`)
}

// pods counts them by application.
func (s *scene) pods() map[string]int {
	counts := map[string]int{}
	for _, pod := range cluster.List(s, s.ref("v1", "Pod", "")) {
		counts[pod.GetLabels()["app"]]++
	}
	return counts
}

func (s *scene) waitForPods(want map[string]int) {
	s.Helper()
	testenv.Eventually(s, fmt.Sprint("the Pods are ", want), func() bool { return cmp.Equal(s.pods(), want) })
}

func (s *scene) waitForCount(of testenv.Ref, want int) {
	s.Helper()
	testenv.Eventually(s, fmt.Sprint("there are ", want, " of ", of.Kind), func() bool { return len(cluster.List(s, of)) == want })
}
