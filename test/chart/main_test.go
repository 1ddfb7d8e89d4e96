// Package chart tests charts/tend with real helm on a real API server. There is
// no kubelet, so the tests run what the chart's Pods would run.
package chart

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/test/testenv"
)

var (
	cluster *testenv.Cluster
	chart   = filepath.Join(testenv.Root(), "charts", "tend")
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // The tests mostly wait.
	testenv.Main(m, &cluster, testenv.Options{Audit: true})
}

// release is an installed chart.
type release struct {
	name, namespace string
	// controller is the process that stands for the Deployment's Pod, and account its ServiceAccount.
	controller *testenv.Controller
	account    *testenv.User
}

// withRules returns helm's arguments for these rules, followed by more.
func withRules(t *testing.T, text string, more ...string) []string {
	t.Helper()
	return append([]string{"--set-file", "rules=" + testenv.TempFile(t, "rules.yaml", text)}, more...)
}

func inNamespaces(namespaces ...string) string {
	return "--set=namespaces={" + strings.Join(namespaces, ",") + "}"
}

// install installs the chart in a namespace of its own, which enforces the restricted Pod Security profile.
func install(t *testing.T, args ...string) *release {
	t.Helper()
	r := &release{name: testenv.UniqueName("tend"), namespace: cluster.Namespace(t, "system")}
	cluster.Patch(t, testenv.Ref{APIVersion: "v1", Kind: "Namespace", Name: r.namespace}, `{metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}}`)
	cluster.Admin.Exec(t, testenv.Tool(t, "helm"), append([]string{"install", r.name, chart, "-n", r.namespace}, args...)...).OK(t)
	return r
}

func (r *release) ref(apiVersion, kind, suffix string) testenv.Ref {
	return testenv.Ref{APIVersion: apiVersion, Kind: kind, Namespace: r.namespace, Name: r.name + suffix}
}

// start runs the Deployment's arguments with its ServiceAccount's token.
func (r *release) start(t *testing.T) *release {
	t.Helper()
	deployment, err := cluster.Client.AppsV1().Deployments(r.namespace).Get(t.Context(), r.name, metav1.GetOptions{})
	testenv.Must(t, err)
	account, args := r.schedule(t, deployment.Spec.Template)
	r.account, r.controller = account, account.StartTend(t, args...).WaitLeading(t)
	return r
}

// schedule has the API server admit a Pod, and returns its account and its arguments, with its volumes made local.
func (r *release) schedule(t *testing.T, template corev1.PodTemplateSpec) (*testenv.User, []string) {
	t.Helper()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Name = "admitted"
	_, err := cluster.Client.CoreV1().Pods(r.namespace).Create(t.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	testenv.Must(t, err)

	container := pod.Spec.Containers[0]
	args := slices.Clone(container.Args)
	for _, mount := range container.VolumeMounts {
		folder := r.project(t, pod.Spec.Volumes[slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })])
		for i := range args {
			args[i] = strings.Replace(args[i], mount.MountPath, folder, 1)
		}
	}
	return cluster.ServiceAccount(t, r.namespace, pod.Spec.ServiceAccountName), args
}

// project lays a volume out as the kubelet does.
func (r *release) project(t *testing.T, volume corev1.Volume) string {
	t.Helper()
	folder := t.TempDir()
	testenv.Must(t, os.Mkdir(filepath.Join(folder, "..1"), 0o755))
	testenv.Must(t, os.Symlink("..1", filepath.Join(folder, "..data")))
	write := func(key string, data []byte) {
		testenv.Must(t, os.WriteFile(filepath.Join(folder, "..1", key), data, 0o600))
		testenv.Must(t, os.Symlink(filepath.Join("..data", key), filepath.Join(folder, key)))
	}
	if volume.ConfigMap != nil {
		configMap, err := cluster.Client.CoreV1().ConfigMaps(r.namespace).Get(t.Context(), volume.ConfigMap.Name, metav1.GetOptions{})
		testenv.Must(t, err)
		for key, text := range configMap.Data {
			write(key, []byte(text))
		}
		return folder
	}
	for _, source := range volume.Projected.Sources {
		secret, err := cluster.Client.CoreV1().Secrets(r.namespace).Get(t.Context(), source.Secret.Name, metav1.GetOptions{})
		testenv.Must(t, err)
		for key, data := range secret.Data {
			write(key, data)
		}
	}
	return folder
}

// hook is a helm command that is waiting for its hook's Job, and the process that stands for that Job's Pod.
type hook struct {
	*release
	helm, pod *testenv.Process
	job       *batchv1.Job
}

func (r *release) upgrade(t *testing.T, args ...string) *hook {
	t.Helper()
	return r.startHook(t, "-upgrade", append([]string{"upgrade", r.name, chart}, args...)...)
}

func (r *release) uninstall(t *testing.T) *hook {
	t.Helper()
	return r.startHook(t, "-uninstall", "uninstall", r.name)
}

func (r *release) startHook(t *testing.T, jobSuffix string, args ...string) *hook {
	t.Helper()
	h := &hook{release: r, helm: launch(t, cluster.Admin, testenv.Tool(t, "helm"), append(args, "-n", r.namespace)...)}
	testenv.Eventually(t, "helm creates the hook's Job", func() bool {
		if h.helm.Exited() {
			t.Fatalf("helm ended without running a hook: %s", h.helm.Stderr())
		}
		if h.job = r.newJob(t, "-pull-image"); h.job != nil {
			r.schedule(t, h.job.Spec.Template)
			h.endJob(t, true)
		}
		h.job = r.newJob(t, jobSuffix)
		return h.job != nil
	})
	account, args := r.schedule(t, h.job.Spec.Template)
	if account.Name == "system:serviceaccount:"+r.namespace+":"+r.name {
		t.Fatal("the hook runs as the controller")
	}
	h.pod = launch(t, account, testenv.Binary(t), args...)
	return h
}

// newJob returns a hook's Job that has not started, or nil.
func (r *release) newJob(t *testing.T, suffix string) *batchv1.Job {
	t.Helper()
	jobs, err := cluster.Client.BatchV1().Jobs(r.namespace).List(t.Context(), metav1.ListOptions{})
	testenv.Must(t, err)
	for _, job := range jobs.Items {
		if strings.HasPrefix(job.Name, r.name+suffix) && job.Status.StartTime == nil {
			return &job
		}
	}
	return nil
}

func launch(t *testing.T, user *testenv.User, program string, args ...string) *testenv.Process {
	t.Helper()
	process, err := testenv.Launch(user.Command(program, args...))
	testenv.Must(t, err)
	t.Cleanup(process.Kill)
	return process
}

// finish waits for the hook, stopping the controller if the hook scales it down,
// and for helm, which must end as the hook did. It returns the hook's result.
func (h *hook) finish(t *testing.T) testenv.Result {
	t.Helper()
	h.awaitHook(t, h.pod)
	result := h.pod.Wait(t)
	h.endJob(t, result.Status == 0)
	if helm := h.helm.Wait(t); (helm.Status == 0) != (result.Status == 0) {
		t.Fatalf("helm ended with %+v after the hook ended with %+v", helm, result)
	}
	return result
}

// awaitHook waits for a hook's Pod, and stops the controller if the hook scales it down.
func (r *release) awaitHook(t *testing.T, pod *testenv.Process) {
	t.Helper()
	testenv.Eventually(t, "the hook ends", func() bool {
		if r.controller != nil && !r.controller.Exited() && r.replicas(t) == 0 {
			r.controller.Terminate(t).OK(t)
		}
		return pod.Exited()
	})
}

// endJob stands in for the Job controller.
func (h *hook) endJob(t *testing.T, succeeded bool) {
	t.Helper()
	const start = `startTime: "2026-01-01T00:00:00Z", `
	status := start + `completionTime: "2026-01-01T00:00:00Z", conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]`
	if !succeeded {
		status = start + `conditions: [{type: FailureTarget, status: "True"}, {type: Failed, status: "True"}]`
	}
	cluster.Patch(t, testenv.Ref{APIVersion: "batch/v1", Kind: "Job", Namespace: h.namespace, Name: h.job.Name}, "status: {"+status+"}", "status")
}

func (r *release) replicas(t *testing.T) int64 {
	t.Helper()
	replicas, _ := testenv.Field(cluster.Get(t, r.ref("apps/v1", "Deployment", "")), "spec", "replicas").(int64)
	return replicas
}

func wantFailure(t *testing.T, result testenv.Result, texts ...string) {
	t.Helper()
	if result.Status == 0 {
		t.Fatalf("want a failure that says %q, got %+v", texts, result)
	}
	wantText(t, result.Stderr, texts...)
}

func wantText(t *testing.T, output string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(output, text) {
			t.Fatalf("want %q in:\n%s", text, output)
		}
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	testenv.Must(t, err)
	return string(text)
}
