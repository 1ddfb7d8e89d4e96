package chart

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubetend/tend/test/testenv"
)

// unmanaged is a release that Helm only renders.
func unmanaged(t *testing.T) *release {
	t.Helper()
	return &release{name: testenv.UniqueName("tend"), namespace: cluster.Namespace(t, "system")}
}

func (r *release) render(t *testing.T, args ...string) string {
	t.Helper()
	return testenv.Offline(t).Exec(t, testenv.Tool(t, "helm"), append([]string{"template", r.name, chart, "-n", r.namespace}, args...)...).OK(t)
}

func kubectl(t *testing.T, verb, manifests string) {
	t.Helper()
	cluster.Admin.Exec(t, testenv.Tool(t, "kubectl"), verb, "-f", testenv.TempFile(t, "manifests.yaml", manifests)).OK(t)
}

func (r *release) launchJob(t *testing.T, job *batchv1.Job) *testenv.Process {
	t.Helper()
	account, args := r.schedule(t, job.Spec.Template)
	return launch(t, account, testenv.Binary(t), args...)
}

func TestRenderedHooksDoNothing(t *testing.T) {
	t.Parallel()
	w, r := newWidgets(t), unmanaged(t)
	first := r.render(t, withRules(t, w.rules)...)
	kubectl(t, "apply", first)
	r.start(t)
	live := w.create(t, "live")
	kubectl(t, "apply", r.render(t, withRules(t, w.rules)...))
	kubectl(t, "apply", r.render(t, withRules(t, w.rules, "--set=image.tag=next")...))

	jobs, err := cluster.Client.BatchV1().Jobs(r.namespace).List(t.Context(), metav1.ListOptions{})
	testenv.Must(t, err)
	if len(jobs.Items) != 4 {
		t.Fatalf("got %d Jobs, want two for each image", len(jobs.Items))
	}
	for _, job := range jobs.Items {
		wantText(t, r.launchJob(t, &job).Wait(t).OK(t), "did nothing")
	}
	wantFinalizers(t, live, finalizer)
	if replicas := r.replicas(t); replicas != 1 {
		t.Errorf("the Deployment is left with %d replicas", replicas)
	}
	if strings.Index(first, "purpose:") > strings.Index(first, "kind: Job") {
		t.Error("kubectl would apply a Job ahead of the marker")
	}

	// What kubectl left does not stop the hooks of a tool that takes the release over.
	r.argoDelete(t, r.argoRender(t, withRules(t, w.rules)...), true)
	wantFinalizers(t, live)
}

// argoRender renders as Argo CD does, which passes the cluster's kinds.
func (r *release) argoRender(t *testing.T, args ...string) []*unstructured.Unstructured {
	t.Helper()
	return testenv.Decode(t, r.render(t, append(args, "--api-versions=batch/v1/Job")...))
}

// inPhase returns the manifests of one hook, or with no hook the ordinary ones.
func inPhase(t *testing.T, objects []*unstructured.Unstructured, hook string) (manifests string) {
	t.Helper()
	for _, obj := range objects {
		hooks := strings.Split(obj.GetAnnotations()["helm.sh/hook"], ",")
		if len(hooks) > 1 && slices.Contains(hooks, "pre-delete") {
			t.Errorf("%s belongs to several of Argo CD's phases", testenv.RefOf(obj))
		}
		if slices.Contains(hooks, hook) {
			manifests += "---\n" + testenv.JSON(t, obj) + "\n"
		}
	}
	return "# " + hook + "\n" + manifests
}

// argoPhase creates a hook's objects, runs its Job and deletes them.
func (r *release) argoPhase(t *testing.T, objects []*unstructured.Unstructured, hook, jobSuffix string) {
	t.Helper()
	manifests := inPhase(t, objects, hook)
	kubectl(t, "apply", manifests)
	at := slices.IndexFunc(objects, func(obj *unstructured.Unstructured) bool {
		return obj.GetKind() == "Job" && strings.HasPrefix(obj.GetName(), r.name+jobSuffix)
	})
	job, err := cluster.Client.BatchV1().Jobs(r.namespace).Get(t.Context(), objects[at].GetName(), metav1.GetOptions{})
	testenv.Must(t, err)
	pod := r.launchJob(t, job)
	r.awaitHook(t, pod)
	pod.Wait(t).OK(t)
	kubectl(t, "delete", manifests)
}

func TestHooksInTheOrderOfArgoCD(t *testing.T) {
	t.Parallel()
	w, r := newWidgets(t), unmanaged(t)
	sync := func(text string) []*unstructured.Unstructured {
		objects := r.argoRender(t, withRules(t, text)...)
		r.argoPhase(t, objects, "pre-upgrade", "-upgrade")
		kubectl(t, "apply", inPhase(t, objects, ""))
		return objects
	}
	sync(w.rules + "---" + strings.ReplaceAll(w.rules, "teardown", "second"))
	r.start(t)
	live := w.apply(t, "live")
	waitFinalizers(t, live, finalizer, "example.com/second")

	objects := sync(w.rules)
	wantFinalizers(t, live, finalizer)

	r.argoDelete(t, objects, false)
	wantFinalizers(t, live, finalizer)
	cluster.Get(t, r.ref("v1", "ConfigMap", "-state"))
	if r.replicas(t) != 1 {
		t.Fatal("a delete that does not cascade has stopped tend")
	}
	r.argoDelete(t, objects, true)
	wantFinalizers(t, live)
	cluster.WaitGone(t, r.ref("v1", "ConfigMap", "-state"))
}

// argoDelete deletes the Application. Argo CD runs both hooks, whether or not it deletes the objects in between.
func (r *release) argoDelete(t *testing.T, objects []*unstructured.Unstructured, cascade bool) {
	t.Helper()
	r.argoPhase(t, objects, "pre-delete", "-uninstall")
	if cascade {
		r.controller.Terminate(t).OK(t)
		kubectl(t, "delete", inPhase(t, objects, ""))
	}
	r.argoPhase(t, objects, "post-delete", "-release")
}

func TestUninstallAfterARefusedUpgrade(t *testing.T) {
	t.Parallel()
	w := newWidgets(t)
	r := install(t, withRules(t, w.rules)...).start(t)
	live := w.create(t, "live")
	wantFailure(t, cluster.Admin.Exec(t, testenv.Tool(t, "helm"), "upgrade", r.name, chart, "-n", r.namespace, "--reuse-values", "--set=fullnameOverride=other"),
		"would be stranded under the name other")
	wantFailure(t, r.upgrade(t, withRules(t, w.rules, inNamespaces(w.namespace))...).finish(t), "leaves namespaces out")

	r.uninstall(t).finish(t).OK(t)
	wantFinalizers(t, live)
	cluster.WaitGone(t, r.ref("v1", "ConfigMap", "-rules"),
		testenv.Ref{APIVersion: "rbac.authorization.k8s.io/v1", Kind: "ClusterRole", Name: r.name},
		testenv.Ref{APIVersion: "rbac.authorization.k8s.io/v1", Kind: "ClusterRoleBinding", Name: r.name})
}

func TestTheValuesOfTheDocumentedExamples(t *testing.T) {
	t.Parallel()
	paths := map[string][]string{"Application": {"spec", "source", "helm", "valuesObject"}, "HelmRelease": {"spec", "values"}}
	for _, block := range strings.Split(readFile(t, filepath.Join(testenv.Root(), "docs", "install.md")), "```yaml\n")[1:] {
		text, _, _ := strings.Cut(block, "```")
		example := testenv.Decode(t, text)[0]
		if path, hasValues := paths[example.GetKind()]; hasValues {
			delete(paths, example.GetKind())
			objects := render(t, "--values", testenv.TempFile(t, "values.yaml", testenv.JSON(t, testenv.Field(example, path...))))
			rules, _ := testenv.Field(example, append(path, "rules")...).(string)
			compareWithRBACCommand(t, objects, rules)
		}
	}
	if len(paths) > 0 {
		t.Errorf("examples are missing: %v", paths)
	}
}

func TestTheRulesOfGettingStartedGetThePermissionsThatRBACPrints(t *testing.T) {
	t.Parallel()
	_, rest, found := strings.Cut(readFile(t, filepath.Join(testenv.Root(), "docs", "getting-started.md")), "```yaml title=\"rules.yaml\"\n")
	if !found {
		t.Fatal("the page has no rules.yaml")
	}
	rules, _, _ := strings.Cut(rest, "```")
	compareWithRBACCommand(t, render(t, withRules(t, rules)...), rules)
}
