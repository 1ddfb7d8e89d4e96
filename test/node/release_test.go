//go:build node

package node

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubetend/tend/test/testenv"
)

const finalizer = "node.test/cleanup"

var chart = filepath.Join(testenv.Root(), "charts", "tend")

// release is one test's installation. It has its name and its namespace in home, and looks after the namespace apps.
type release struct {
	*testing.T
	home, apps string
}

// newRelease makes the test parallel.
func newRelease(t *testing.T) *release {
	t.Parallel()
	r := &release{t, cluster.Namespace(t, "tend"), cluster.Namespace(t, "apps")}
	testenv.Eventually(t, "Pods can be made", func() bool {
		return cluster.Find(t, testenv.Ref{APIVersion: "v1", Kind: "ServiceAccount", Namespace: r.apps, Name: "default"}) != nil
	})
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(r.run("kubectl", "get", "pods,jobs,events", "-n", r.home).Stdout, r.log())
		}
		r.run("kubectl", "delete", "deployments,jobs", "--all", "-n", r.home)
	})
	return r
}

// cleanupRule has a cleanup with one step for the LimitRanges of apps.
func (r *release) cleanupRule(step string) string {
	return "{name: cleanup, resource: limitranges, match: {namespaces: [" + r.apps + "]}, actions: [addFinalizer: " + finalizer + ", cleanup: {steps: [" + step + "]}]}"
}

// untilDone is a step that waits for any label.
const untilDone = "wait: has(object.metadata.labels)"

// values are helm's arguments for the image under test and some rules. The releases share a node, so each keeps to its namespace.
func (r *release) values(rules ...string) []string {
	return []string{
		"--set=image.repository=localhost/tend,image.tag=test", `--set-json=namespaces=["` + r.apps + `"]`,
		"--set-file=rules=" + testenv.TempFile(r, "rules.yaml", "rules: ["+strings.Join(rules, ", ")+"]"),
	}
}

func (r *release) run(program string, args ...string) testenv.Result {
	r.Helper()
	if program == "tend" {
		return cluster.Admin.Tend(r, args...)
	}
	return cluster.Admin.Exec(r, testenv.Tool(r, program), args...)
}

func (r *release) helm(verb string, args ...string) testenv.Result {
	r.Helper()
	return r.run("helm", slices.Concat([]string{verb, r.home}, args, []string{"-n", r.home})...)
}

// deploy installs or upgrades, and waits for the rollout.
func (r *release) deploy(values []string, more ...string) {
	r.Helper()
	r.helm("upgrade", slices.Concat([]string{chart, "--install", "--wait"}, values, more)...).OK(r)
}

// installReleased installs the chart and the image of the last release.
func (r *release) installReleased(values []string) {
	r.Helper()
	r.helm("install", append(values, filepath.Join(built, "source", "charts", "tend"), "--wait", "--set=image.repository=localhost/released")...).OK(r)
}

func (r *release) tend(args ...string) testenv.Result {
	r.Helper()
	return r.run("tend", append(args, "--instance", r.home, "--state-namespace", r.home)...)
}

// follow runs the commands on the line of a message that begins with a program's name.
func (r *release) follow(message, program string) {
	r.Helper()
	message = strings.NewReplacer(`\n`, "\n", `"`, "").Replace(message) // Helm 4 quotes a hook's log.
	for command := range strings.SplitSeq(regexp.MustCompile(`(?m)^  `+program+` .*`).FindString(message), "&&") {
		words := strings.Fields(command)
		if len(words) == 0 {
			r.Fatalf("no command of %s in:\n%s", program, message)
		}
		r.run(words[0], words[1:]...).OK(r)
	}
}

func (r *release) pods(selector string) []corev1.Pod {
	r.Helper()
	pods, err := cluster.Client.CoreV1().Pods(r.home).List(r.Context(), metav1.ListOptions{LabelSelector: selector})
	testenv.Must(r, err)
	return pods.Items
}

const controllers = "app.kubernetes.io/component=controller"

func (r *release) log() string {
	return r.run("kubectl", "logs", "-n", r.home, "-l", controllers, "--tail=200").Stdout
}

func (r *release) waitLog(texts ...string) {
	r.Helper()
	r.await("tend logs "+strings.Join(texts, " and "), func() bool { return containsAll(r.log(), texts) })
}

// await is slower than Eventually, for checks that start a program.
func (r *release) await(what string, holds func() bool) {
	r.Helper()
	testenv.Eventually(r, what, func() bool {
		time.Sleep(time.Second)
		return holds()
	})
}

func (r *release) object(name string) testenv.Ref {
	r.Helper()
	return cluster.Apply(r, r.apps, "{apiVersion: v1, kind: LimitRange, metadata: {name: "+name+"}, spec: {}}")[0]
}

// guarded returns a new object once it has the finalizer.
func (r *release) guarded(name string) testenv.Ref {
	r.Helper()
	ref := r.object(name)
	cluster.WaitFor(r, ref, "has the finalizer", func(obj *unstructured.Unstructured) bool { return slices.Contains(obj.GetFinalizers(), finalizer) })
	return ref
}

func (r *release) wantFinalizers(ref testenv.Ref, want ...string) {
	r.Helper()
	if got := cluster.Get(r, ref).GetFinalizers(); !slices.Equal(got, want) {
		r.Fatalf("%s has the finalizers %v, want %v", ref, got, want)
	}
}

// wantFailure expects a failure that says all of the texts, and returns what it says.
func (r *release) wantFailure(result testenv.Result, texts ...string) string {
	r.Helper()
	said := result.Stdout + result.Stderr
	if result.Status == 0 || !containsAll(said, texts) {
		r.Fatalf("want a failure that says %q, got %+v", texts, result)
	}
	r.Log(said)
	return said
}

func (r *release) within(limit time.Duration, what string, do func()) {
	r.Helper()
	began := time.Now()
	do()
	took := time.Since(began).Round(time.Second)
	r.Logf("%s took %s", what, took)
	if took > limit {
		r.Errorf("that is more than %s", limit)
	}
}

func containsAll(text string, parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}
