package chart

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/test/testenv"
)

// instance is tend run without the chart, with a finalizer and a timer on every widget.
type instance struct {
	widgets
	user       *testenv.User
	home       string
	controller *testenv.Controller
}

func newInstance(t *testing.T) *instance {
	t.Helper()
	return &instance{widgets: newWidgets(t), user: cluster.Superuser(t, testenv.UniqueName("operator")), home: cluster.Namespace(t, "state")}
}

func (i *instance) start(t *testing.T, args ...string) {
	t.Helper()
	i.controller = cluster.Admin.StartTend(t, i.runArgs(t, args...)...).WaitLeading(t)
}

func (i *instance) runArgs(t *testing.T, args ...string) []string {
	t.Helper()
	return append([]string{"run", "-f", testenv.TempFile(t, "rules.yaml", i.withTimer()), "--state-namespace", i.home}, args...)
}

func (i *instance) releaseArgs(args ...string) []string {
	return append([]string{"release", "--state-namespace", i.home}, args...)
}

func (i *instance) release(t *testing.T, args ...string) testenv.Result {
	t.Helper()
	return i.user.Tend(t, i.releaseArgs(args...)...)
}

func TestRelease(t *testing.T) {
	t.Parallel()
	i := newInstance(t)
	i.start(t)
	far := cluster.Namespace(t, "far")
	near, distant, deleting := i.createTimed(t, "near", foreign), i.in(far).createTimed(t, "distant"), i.createTimed(t, "deleting")
	cluster.Delete(t, deleting)
	others := []string{"example.com/note", "kubetend.io/ttl", "other-tend.kubetend.io/timer.0"}
	for _, key := range others {
		cluster.Patch(t, near, "metadata: {annotations: {"+key+": forever}}")
	}
	// The same name on a type that the instance never added it to.
	namesake := cluster.Apply(t, i.namespace, "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, finalizers: ["+finalizer+"]}}")[0]

	dry := i.release(t, "--dry-run")
	wantText(t, dry.OK(t), near.String()+": would remove "+finalizer+", kubetend.io/deletes-at, kubetend.io/deletes-by, tend.kubetend.io/timer.", distant.String(), "would release 3 objects")
	wantText(t, dry.Stderr, deleting.String()+" is being deleted, and would lose its cleanup")
	if writes := cluster.Writes(t, i.user); len(writes) > 0 {
		t.Fatalf("the dry run wrote: %v", writes)
	}
	wantFailure(t, i.release(t), "it is held by", "stop the controller first")
	wantFinalizers(t, near, foreign, finalizer)

	i.controller.Terminate(t).OK(t)
	wantText(t, i.release(t, "-n", far).OK(t), "released 1 object\n")
	wantFinalizers(t, distant)
	wantAnnotations(t, distant)
	wantFinalizers(t, near, foreign, finalizer)

	wantFailure(t, cluster.Admin.Tend(t, i.runArgs(t, "-n", i.namespace)...), "run `tend release` first")

	result := i.release(t)
	wantText(t, result.OK(t), "released 2 objects")
	wantText(t, result.Stderr, deleting.String()+" was being deleted")
	cluster.WaitGone(t, deleting)
	wantFinalizers(t, near, foreign)
	wantAnnotations(t, near, others...)
	wantFinalizers(t, namesake, finalizer)
	wantText(t, i.release(t).OK(t), "released 0 objects")
	i.start(t, "-n", i.namespace)
	waitFinalizers(t, near, foreign, finalizer)
}

func TestReleaseTellsAnUnservedTypeFromOneThatIsGone(t *testing.T) {
	t.Parallel()
	i := newInstance(t)
	hidden := i.apply(t, "hidden", finalizer)
	recorded := fmt.Sprintf(`{"version": 1, "finalizers": [
		{"group": %[1]q, "resource": "widgets", "name": %[2]q}, {"group": %[1]q, "resource": "removeds", "name": %[2]q}]}`, i.group, finalizer)
	record := cluster.Apply(t, i.home, "{apiVersion: v1, kind: ConfigMap, metadata: {name: tend-state}, data: {state.json: "+testenv.JSON(t, recorded)+"}}")[0]
	serve := func(served bool) {
		cluster.Admin.Exec(t, testenv.Tool(t, "kubectl"), "patch", "crd", "widgets."+i.group, "--type=json",
			fmt.Sprintf(`--patch=[{"op": "replace", "path": "/spec/versions/0/served", "value": %t}]`, served)).OK(t)
		testenv.Eventually(t, "discovery follows", func() bool {
			groups, err := cluster.Client.Discovery().ServerGroups()
			return err == nil && served == slices.ContainsFunc(groups.Groups, func(g metav1.APIGroup) bool { return g.Name == i.group })
		})
	}

	serve(false)
	wantFailure(t, i.release(t), "widgets."+i.group, "serves no version")
	// For an upgrade the leader would do the work, and it goes by discovery.
	i.start(t)
	wantFailure(t, i.release(t, "--keep-rules", testenv.TempFile(t, "none.yaml", "rules: []")), "widgets."+i.group, "serves no version")
	i.controller.Terminate(t)
	serve(true)
	wantText(t, i.release(t).OK(t), "released 1 object\n")
	wantFinalizers(t, hidden)
	if left := testenv.JSON(t, cluster.Get(t, record).Object["data"]); strings.Contains(left, finalizer) {
		t.Errorf("still on record: %s", left)
	}
}

func TestReleaseTakesOverFromADeadLeaderAndKeepsAConcurrentChange(t *testing.T) {
	t.Parallel()
	i := newInstance(t)
	i.start(t)
	live := i.createTimed(t, "live")
	i.controller.Kill()
	lease := testenv.Ref{APIVersion: "coordination.k8s.io/v1", Kind: "Lease", Namespace: i.home, Name: "tend"}
	cluster.Patch(t, lease, "spec: {leaseDurationSeconds: 2}")
	holder := func() string {
		name, _ := testenv.Field(cluster.Get(t, lease), "spec", "holderIdentity").(string)
		return name
	}

	proxy := testenv.NewProxy(t, i.user)
	pause, arrived, resume := testenv.Pause()
	proxy.Inject(testenv.On("patch", "widgets").First(1), pause)
	process := launch(t, proxy.User, testenv.Binary(t), i.releaseArgs()...)
	select {
	case <-arrived:
	case <-process.Done():
		t.Fatalf("release ended without a patch: %s", process.Stderr())
	}
	wantText(t, holder(), "tend-release-")
	cluster.Patch(t, live, "metadata: {finalizers: ["+finalizer+", "+foreign+"]}")
	resume()

	process.Wait(t).OK(t)
	wantFinalizers(t, live, foreign)
	if holder() != "" {
		t.Errorf("the Lease is left with %s", holder())
	}
}

func TestReleaseKeepsToTheInstancesScope(t *testing.T) {
	t.Parallel()
	i := newInstance(t)
	second, outside := cluster.Namespace(t, "second"), cluster.Namespace(t, "outside")
	i.start(t, "-n", i.namespace, "-n", second)
	kept, dropped := i.createTimed(t, "kept"), i.in(second).createTimed(t, "dropped")
	anothers := i.in(outside).apply(t, "anothers", finalizer)
	i.controller.Terminate(t).OK(t)

	wantFailure(t, i.release(t, "-n", outside), "not "+outside)
	i.release(t, "-n", second).OK(t)
	wantFinalizers(t, dropped)
	wantFinalizers(t, kept, finalizer)
	// The narrower scope, which would have been refused, is now the instance's.
	i.start(t, "-n", i.namespace)
	i.controller.Terminate(t).OK(t)

	// What could not be released stays on record for the next try.
	proxy := testenv.NewProxy(t, i.user)
	proxy.Inject(testenv.On("patch", "widgets"), testenv.Answer(http.StatusForbidden))
	wantFailure(t, proxy.User.Tend(t, i.releaseArgs()...), kept.String())
	i.release(t).OK(t)
	wantFinalizers(t, kept)
	wantFinalizers(t, anothers, finalizer)
}

func TestReleaseRefusesBadInput(t *testing.T) {
	t.Parallel()
	i := &instance{user: cluster.Superuser(t, "careless"), home: cluster.Namespace(t, "state")}
	cluster.Apply(t, i.home, `{apiVersion: v1, kind: ConfigMap, metadata: {name: newer-state}, data: {state.json: '{"version": 99}'}}`)
	for args, want := range map[string]string{
		"--instance=misspelt":   "check --instance",
		"--instance=newer":      "newer release",
		"--keep-rules=":         "--keep-rules is empty",
		"--next-dry-run":        "did you mean --dry-run",
		"--stop=tend --dry-run": "only one of",
		"--stop=tend -n=a":      "leave out -n",
	} {
		wantFailure(t, i.release(t, strings.Fields(args)...), want)
	}
	if writes := cluster.Writes(t, i.user); len(writes) > 0 {
		t.Errorf("it wrote: %v", writes)
	}
	wantFailure(t, i.release(t, "--stop=tend", "--state-namespace=misspelt"), `"misspelt" not found`)
}
