package chart

import (
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/test/testenv"
)

func (r *release) helm(t *testing.T, args ...string) testenv.Result {
	t.Helper()
	return cluster.Admin.Exec(t, testenv.Tool(t, "helm"), append(args, "-n", r.namespace)...)
}

// failToPull runs a helm command on a node that cannot pull the image.
func (r *release) failToPull(t *testing.T, args ...string) testenv.Result {
	t.Helper()
	h := &hook{release: r, helm: launch(t, cluster.Admin, testenv.Tool(t, "helm"), append(args, "-n", r.namespace)...)}
	testenv.Eventually(t, "helm tries the image", func() bool {
		h.job = r.newJob(t, "-pull-image")
		return h.job != nil
	})
	if deadline := h.job.Spec.Template.Spec.ActiveDeadlineSeconds; deadline == nil || *deadline > 45 {
		t.Errorf("the Pod does not fail within a minute: %s", testenv.JSON(t, h.job.Spec))
	}
	h.endJob(t, false)
	return h.helm.Wait(t)
}

// follow runs the commands on the line of a message that begins with a program's name.
func follow(t *testing.T, message, program string) {
	t.Helper()
	for command := range strings.SplitSeq(regexp.MustCompile(`(?m)^  `+program+` .*`).FindString(message), "&&") {
		words := strings.Fields(command)
		if len(words) == 0 {
			t.Fatalf("no command of %s in:\n%s", program, message)
		}
		path := testenv.Tool(t, words[0])
		if words[0] == "tend" {
			path = testenv.Binary(t)
		}
		cluster.Admin.Exec(t, path, words[1:]...).OK(t)
	}
}

func TestAnUninstallThatCannotStartNamesAWayOutThatStrandsNothing(t *testing.T) {
	t.Parallel()
	w := newWidgets(t)
	r := install(t, withRules(t, w.rules)...).start(t)
	live := w.create(t, "live")
	r.controller.Terminate(t).OK(t)

	wantFailure(t, r.failToPull(t, "uninstall", r.name), "pull-image-or-see-helm-get-notes")
	follow(t, r.helm(t, "get", "notes", r.name).OK(t), "tend release")
	wantFinalizers(t, live)
	wantFailure(t, r.helm(t, "status", r.name), "not found")
}

func TestUninstallAfterAnUpgradeToAWrongImage(t *testing.T) {
	t.Parallel()
	w := newWidgets(t)
	r := install(t, withRules(t, w.rules, "--set=image.tag=right")...).start(t)
	live := w.create(t, "live")
	wantFailure(t, r.failToPull(t, "upgrade", r.name, chart, "--reuse-values", "--set=image.tag=Wrong.1"), "pull-image-tend-wrong-1")

	h := &hook{release: r, helm: launch(t, cluster.Admin, testenv.Tool(t, "helm"), "uninstall", r.name, "-n", r.namespace)}
	testenv.Eventually(t, "helm creates the hook's Job", func() bool {
		if h.job = r.newJob(t, "-pull-image"); h.job != nil {
			wantText(t, testenv.JSON(t, h.job.Spec), "tend:right", "tend:Wrong.1", "--lend-image")
			h.endJob(t, true)
		}
		h.job = r.newJob(t, "-uninstall")
		return h.job != nil
	})
	pod, err := cluster.Client.CoreV1().Pods(r.namespace).Create(t.Context(),
		&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: r.name + "-pod"}, Spec: h.job.Spec.Template.Spec}, metav1.CreateOptions{})
	testenv.Must(t, err)
	ref, account := r.ref("v1", "Pod", "-pod"), cluster.ServiceAccount(t, r.namespace, pod.Spec.ServiceAccountName)
	start := func(container int, state string) *testenv.Process {
		cluster.Patch(t, ref, "status: {containerStatuses: [{name: tend, state: "+state+"}, {name: previous, state: {running: {}}}]}", "status")
		args := strings.ReplaceAll(strings.Join(pod.Spec.Containers[container].Args, " "), "$(TEND_HOOK_POD)", pod.Name)
		return launch(t, account, testenv.Binary(t), strings.Fields(args)...)
	}
	wantText(t, start(1, "{waiting: {reason: ErrImagePull}}").Wait(t).OK(t), "runs tend:right instead")
	if spec := testenv.JSON(t, testenv.Field(cluster.Get(t, ref), "spec")); strings.Contains(spec, "Wrong.1") {
		t.Fatalf("the Pod still has the wrong image: %s", spec)
	}
	wantFinalizers(t, live, finalizer)
	h.pod = start(0, "{running: {}}")
	h.finish(t).OK(t)
	wantFinalizers(t, live)
}

func TestARefusedRollbackSaysHowToGoOn(t *testing.T) {
	t.Parallel()
	w := newWidgets(t)
	r := install(t, withRules(t, w.rules, "--set=dryRun=true")...)
	r.upgrade(t, withRules(t, w.rules)...).finish(t).OK(t)
	r.start(t)
	live := w.create(t, "live")

	refused := r.startHook(t, "-upgrade", "rollback", r.name, "1").finish(t)
	wantFailure(t, refused, "a dry run finishes no cleanup")
	follow(t, refused.Stderr, "kubectl")
	r.upgrade(t, withRules(t, otherRules)...).finish(t).OK(t)
	wantFinalizers(t, live)
}

func TestUninstallDeletesItsOwnJobs(t *testing.T) {
	t.Parallel()
	w := newWidgets(t)
	const spec = "spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}"
	r := install(t, withRules(t, `
rules:
  - {name: home, resource: widgets.`+w.group+`, actions: [job: {`+spec+`}]}
  - {name: away, resource: widgets.`+w.group+`, actions: [job: {namespace: `+w.namespace+`, `+spec+`}]}`)...).start(t)
	w.apply(t, "live")
	names := func() string {
		return cluster.Admin.Exec(t, testenv.Tool(t, "kubectl"), "get", "jobs", "-A", "-o", "name", "-l", "kubetend.io/instance="+r.name).OK(t)
	}
	testenv.Eventually(t, "both Jobs run", func() bool { return strings.Count(names(), "\n") == 2 })
	cluster.Apply(t, w.namespace, "{apiVersion: batch/v1, kind: Job, metadata: {name: namesakes, labels: {kubetend.io/instance: "+r.name+
		", kubetend.io/rule: away}, annotations: {kubetend.io/state-namespace: elsewhere}}, "+spec+"}")

	r.uninstall(t).finish(t).OK(t)
	if left := names(); left != "job.batch/namesakes\n" {
		t.Errorf("the Jobs left are:\n%s", left)
	}
}
