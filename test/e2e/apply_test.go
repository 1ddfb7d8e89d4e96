package e2e

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/test/testenv"
)

func (w *world) ref(apiVersion, kind, name string) testenv.Ref {
	return testenv.Ref{APIVersion: apiVersion, Kind: kind, Namespace: w.ns, Name: name}
}

// mirrorImages installs a webhook that rewrites the first image of the namespace's Deployments.
func (w *world) mirrorImages() {
	server := httptest.NewTLSServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(out, err.Error(), http.StatusBadRequest)
			return
		}
		review.Response = &admissionv1.AdmissionResponse{
			UID: review.Request.UID, Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch),
			Patch: []byte(`[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "mirror/app"},
				{"op": "add", "path": "/spec/template/spec/nodeSelector", "value": {"pool": "injected"}}]`),
		}
		_ = json.NewEncoder(out).Encode(review) // The API server reports a broken answer.
	}))
	w.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	hook := cluster.Apply(w, "", w.expand(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: $NS}
webhooks:
  - name: mirror.e2e.test
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {url: %q, caBundle: %s}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
    rules: [{apiGroups: [apps], apiVersions: [v1], resources: [deployments], operations: [CREATE, UPDATE]}]`,
		server.URL, base64.StdEncoding.EncodeToString(authority))))[0]
	w.Cleanup(func() { cluster.Delete(w, hook) })
	probe, tries := w.deployment("probe"), 0
	w.eventually("the webhook is in force", func() bool {
		tries++
		w.patch(probe, fmt.Sprintf("spec: {replicas: %d}", tries))
		return testenv.Field(w.get(probe), "spec", "template", "spec", "nodeSelector") != nil
	})
}

func TestApplyRestsUnderDefaultsAndAdmission(t *testing.T) {
	w := newWorld(t)
	w.mirrorImages()
	widget := w.widget("a", "labels: {parent: x}", `replicas: 2, text: "<\u0085\u007f\U0001F600>"`)
	w.rules(`
- name: app
  resource: widgets.e2e.test
  match: {labelSelector: parent}
  reportTo: Ready
  actions:
    - apply:
        owned: true
        exclusive: true
        object:
          apiVersion: apps/v1
          kind: Deployment
          metadata: {name: app, creationTimestamp: null, labels: {}}
          status: {}
          spec:
            replicas: ${object.spec.replicas}
            selector: {matchLabels: {app: a}}
            strategy: {}
            template:
              metadata: {labels: {app: a}}
              spec:
                hostNetwork: false
                volumes: []
                tolerations: []
                nodeSelector: {pool: wanted}
                containers:
                  - name: app
                    image: app
                    ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]
                    resources: {limits: {cpu: 1000m}}
                    env: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}, {name: EMPTY, value: ""}]
    - apply:
        exclusive: true
        object: {apiVersion: v1, kind: Service, metadata: {name: app}, spec: {selector: {app: a}, ports: [{name: a, port: 80}]}}
    - apply:
        object: {apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {password: hunter2}}
    - apply:
        object: {apiVersion: e2e.test/v1, kind: Widget, metadata: {name: app}, spec: {text: "${object.spec.text}"}}`)
	deployment, service := w.ref("apps/v1", "Deployment", "app"), w.ref("v1", "Service", "app")
	secret, child := w.ref("v1", "Secret", "app"), w.ref("e2e.test/v1", "Widget", "app")
	tend := w.run()
	w.condition(widget, "Ready", "True")
	w.field(child, "spec.text", "<\u0085\u007f\U0001F600>")
	w.field(deployment, "spec.template.spec.nodeSelector.pool", "injected")
	w.noProblems(tend)
	tend.Terminate(t).OK(t)
	tend = w.run()
	w.settlesAt(5, widget, deployment, service, secret, child)
	if plan := w.user.Tend(t, w.args("plan", "-o", "json")...).OK(t); strings.Contains(plan, `"apply"`) {
		t.Errorf("at rest, the plan is %s", plan)
	}

	address := testenv.Field(w.get(service), "spec", "clusterIP")
	w.patch(deployment, "spec: {replicas: 9}", "scale")
	w.field(deployment, "spec.replicas", 2)
	w.patch(deployment, "spec: {minReadySeconds: 5, template: {spec: {tolerations: [{operator: Exists}]}}}")
	w.field(deployment, "spec.minReadySeconds", nil)
	w.field(deployment, "spec.template.spec.tolerations", nil)
	w.patch(service, "{metadata: {labels: {theirs: x}}, spec: {selector: {more: x}, ports: [{name: b, port: 81}]}}")
	w.field(service, "spec.selector", map[string]string{"app": "a"})
	w.field(service, "spec.ports", []map[string]any{{"name": "a", "port": 80, "protocol": "TCP", "targetPort": 80}})
	w.field(service, "spec.clusterIP", address)
	w.field(service, "metadata.labels.theirs", "x")
	w.patch(secret, "data: {password: eA==, theirs: eA==}")
	w.field(secret, "data", map[string]string{"password": "aHVudGVyMg==", "theirs": "eA=="})
	w.patch(child, "spec: {text: edited}")
	w.field(child, "spec.text", "<\u0085\u007f\U0001F600>")
	w.settlesAfterRepairOf(child, deployment, service, secret)
	w.noProblems(tend)
}

func TestApplyUndoesDriftThatTakesNoFieldOfItsOwn(t *testing.T) {
	w := newWorld(t)
	widget := w.widget("a", "", "")
	w.rules(`
- name: app
  resource: widgets.e2e.test
  reportTo: Ready
  actions:
    - apply: {object: {apiVersion: v1, kind: Secret, metadata: {name: shared}, data: {own: MQ==}}}
    - apply: {exclusive: true, object: {apiVersion: v1, kind: Secret, metadata: {name: sole}, data: {own: MQ==}}}
    - apply: {object: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}, spec: {podSelector: {}, policyTypes: [Ingress]}}}`)
	shared, sole, policy := w.ref("v1", "Secret", "shared"), w.ref("v1", "Secret", "sole"), w.ref("networking.k8s.io/v1", "NetworkPolicy", "deny")
	tend := w.run()
	w.condition(widget, "Ready", "True")

	for _, secret := range []testenv.Ref{shared, sole} {
		text := testenv.Decode(t, "{apiVersion: v1, kind: Secret, metadata: {name: "+secret.Name+"}, stringData: {own: x, theirs: x}}")[0]
		if _, err := cluster.Resource(t, secret).Apply(t.Context(), secret.Name, text, metav1.ApplyOptions{FieldManager: "helm"}); err != nil {
			t.Fatal(err)
		}
	}
	w.field(shared, "data", map[string]string{"own": "MQ==", "theirs": "eA=="})
	w.field(sole, "data", map[string]string{"own": "MQ=="})
	w.patch(policy, "spec: {podSelector: {matchLabels: {none: none}}}")
	w.field(policy, "spec.podSelector.matchLabels", nil)
	w.settlesAfterRepairOf(policy, shared, sole)
	w.noProblems(tend)
}

const copyRule = `
- name: copy
  resource: widgets.e2e.test
  actions:
    - apply:
        object: {apiVersion: v1, kind: ConfigMap, metadata: {name: copy}, data: "${object.spec}"}`

func TestApplyTakesOverNothingThatAppearsMeanwhile(t *testing.T) {
	w := newWorld(t)
	intervene := w.pause(w.proxy(), testenv.On("patch", "configmaps").Named("copy"))
	w.widget("a", "", "key: ours")
	w.rules(copyRule)
	tend := w.run()
	made := w.ref("v1", "ConfigMap", "copy")
	intervene(func() { w.create("v1", "ConfigMap", "copy", "", "data: {key: theirs}") })
	w.answered(made, "patch", http.StatusConflict)
	w.problem(tend, "did not make it")
	w.field(made, "data.key", "theirs")
}

func TestApplyDoesNotBringBackWhatIsDeletedMeanwhile(t *testing.T) {
	w := newWorld(t)
	proxy := w.proxy()
	widget := w.widget("a", "", "key: first")
	w.rules(copyRule)
	w.run()
	made := w.ref("v1", "ConfigMap", "copy")
	w.field(made, "data.key", "first")
	w.settlesAt(1, made)
	intervene := w.pause(proxy, testenv.On("patch", "configmaps").Named("copy"))
	w.patch(widget, "spec: {key: second}")
	intervene(func() {
		proxy.HoldWatches("configmaps")
		w.delete(made)
	})
	w.answered(made, "patch", http.StatusConflict)
	w.consistently("it stays deleted while the cache shows it", func() bool { return cluster.Find(t, made) == nil })
}

func TestAnImmutableFieldIsNeverReplaced(t *testing.T) {
	w := newWorld(t)
	widget := w.widget("a", "", "password: first-secret")
	w.rules(`
- name: sealed
  resource: widgets.e2e.test
  reportTo: Ready
  actions:
    - apply:
        prune: true
        object: {apiVersion: v1, kind: Secret, metadata: {name: s}, immutable: true, stringData: "${object.spec}"}`)
	tend := w.run()
	w.condition(widget, "Ready", "True")
	secret := w.ref("v1", "Secret", "s")
	uid := w.get(secret).GetUID()
	w.patch(widget, "spec: {password: second-secret}")
	if message := fmt.Sprint(w.condition(widget, "Ready", "False")["message"]); !strings.Contains(message, "field is immutable") {
		t.Errorf("the message is %q", message)
	}
	w.equal("the UID", w.get(secret).GetUID(), uid)
	plan := w.user.Tend(t, w.args("plan", "--diff")...)
	shown := tend.Stderr() + plan.Stdout + plan.Stderr + testenv.JSON(t, w.get(secret).GetAnnotations())
	for _, value := range []string{"first-secret", "second-secret"} {
		if strings.Contains(shown, value) || strings.Contains(shown, base64.StdEncoding.EncodeToString([]byte(value))) {
			t.Errorf("%s is shown in %s", value, shown)
		}
	}
}

func TestPruneAfterARenameSparesCopiesAndOrphans(t *testing.T) {
	w := newWorld(t)
	rule := func(names, data string) string {
		return `[{` + names + `, resource: widgets.e2e.test, actions: [addFinalizer: ` + ours + `, cleanup: {}, {forEach: object.spec.members,
      apply: {owned: true, prune: true, object: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${item}"}, data: ` + data + `}}}]}]`
	}
	widget := w.widget("a", "", "members: [ann, bob]")
	w.rules(rule("name: old", "{old: x}"))
	tend := w.run()
	ann, bob, copied := w.ref("v1", "ConfigMap", "ann"), w.ref("v1", "ConfigMap", "bob"), w.ref("v1", "ConfigMap", "copied")
	w.field(bob, "data.old", "x")
	w.reload(tend, rule("name: new, renamedFrom: [old]", "{new: x}"))
	w.field(bob, "data", map[string]string{"new": "x"})

	clone := w.get(bob)
	clone.SetName(copied.Name)
	clone.SetUID("")
	clone.SetResourceVersion("")
	_, err := cluster.Resource(t, copied).Create(t.Context(), clone, metav1.CreateOptions{})
	testenv.Must(t, err)
	w.reload(tend, rule("name: new", "{new: x}"))
	w.patch(widget, "spec: {members: [ann]}")
	w.gone(bob)

	orphan := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)}
	testenv.Must(t, cluster.Resource(t, widget).Delete(t.Context(), widget.Name, orphan))
	w.eventually("the finalizer is released", func() bool {
		left := cluster.Find(t, widget)
		return left == nil || !strings.Contains(fmt.Sprint(left.GetFinalizers()), ours)
	})
	w.spared(ann, copied)
	w.noProblems(tend)
}
