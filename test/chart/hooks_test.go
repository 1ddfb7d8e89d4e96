package chart

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubetend/tend/internal/testenv"
)

const (
	finalizer = "example.com/teardown"
	foreign   = "example.com/foreign"
	// otherRules need no permission on widgets.
	otherRules = "rules: [{name: other, resource: limitranges, actions: [{deleteExpired: {after: 9d}}]}]"
)

// widgets is a type of one test's own, with a rule whose cleanup waits for the label "done".
type widgets struct{ group, namespace, rules string }

func newWidgets(t *testing.T) widgets {
	t.Helper()
	w := widgets{group: testenv.UniqueName("hooks") + ".test", namespace: cluster.Namespace(t, "apps")}
	cluster.InstallCRD(t, testenv.CRD{Group: w.group, Kind: "Widget"})
	w.rules = fmt.Sprintf(`
rules:
  - name: teardown
    resource: widgets.%s
    actions:
      - addFinalizer: %s
      - cleanup: {steps: [{wait: has(object.metadata.labels)}]}
`, w.group, finalizer)
	return w
}

// create returns a widget once it carries the finalizer.
func (w widgets) create(t *testing.T, name string, finalizers ...string) testenv.Ref {
	t.Helper()
	ref := cluster.Apply(t, w.namespace, fmt.Sprintf("{apiVersion: %s/v1, kind: Widget, metadata: {name: %s, finalizers: %s}}", w.group, name, testenv.JSON(t, finalizers)))[0]
	waitFinalizers(t, ref, append(finalizers, finalizer)...)
	return ref
}

func waitFinalizers(t *testing.T, ref testenv.Ref, want ...string) {
	t.Helper()
	cluster.WaitFor(t, ref, fmt.Sprint("has the finalizers ", want), func(obj *unstructured.Unstructured) bool { return slices.Equal(obj.GetFinalizers(), want) })
}

func wantFinalizers(t *testing.T, ref testenv.Ref, want ...string) {
	t.Helper()
	if got := cluster.Get(t, ref).GetFinalizers(); !slices.Equal(got, want) {
		t.Fatalf("%s has the finalizers %v, want %v", ref, got, want)
	}
}

func inBothModes(t *testing.T, test func(t *testing.T, w widgets, mode string)) {
	t.Parallel()
	t.Run("cluster", func(t *testing.T) {
		t.Parallel()
		test(t, newWidgets(t), "--set=dryRun=false")
	})
	t.Run("namespaced", func(t *testing.T) {
		t.Parallel()
		w := newWidgets(t)
		test(t, w, inNamespaces(w.namespace))
	})
}

func TestUpgradeThatDropsAFinalizerRule(t *testing.T) {
	inBothModes(t, func(t *testing.T, w widgets, mode string) {
		r := install(t, withRules(t, w.rules, mode)...).start(t)
		live, deleting := w.create(t, "live", foreign), w.create(t, "deleting")
		cluster.Delete(t, deleting)

		upgrade := r.upgrade(t, withRules(t, otherRules, mode)...)
		waitFinalizers(t, live, foreign)
		testenv.Consistently(t, time.Second, "the upgrade waits for the running cleanup", func() bool {
			return !upgrade.pod.Exited() && cluster.Find(t, deleting) != nil
		})
		cluster.Patch(t, deleting, "metadata: {labels: {done: a}}")
		upgrade.finish(t).OK(t)
		cluster.WaitGone(t, deleting)

		testenv.Eventually(t, "the new rules are in force", func() bool {
			return r.controller.Metric(t, "tend_rule_state", `rule="other"`, `state="active"`) == 1
		})
		wantFinalizers(t, live, foreign)
		if answer := r.account.Exec(t, testenv.Tool(t, "kubectl"), "auth", "can-i", "patch", "widgets."+w.group, "-n", w.namespace); strings.TrimSpace(answer.Stdout) != "no" {
			t.Errorf("the permission outlived its rule: %+v", answer)
		}

		// Back under the old rules, the request to drain must not come back to life.
		r.startHook(t, "-upgrade", "rollback", r.name, "1").finish(t).OK(t)
		waitFinalizers(t, live, foreign, finalizer)
	})
}

func TestUpgradeWithNoLeader(t *testing.T) {
	t.Parallel()
	w := newWidgets(t)
	r := install(t, withRules(t, w.rules)...).start(t)
	live := w.create(t, "live", foreign)
	r.controller.Terminate(t).OK(t)

	r.upgrade(t, withRules(t, "rules: []")...).finish(t).OK(t)
	wantFinalizers(t, live, foreign)
	r.start(t)
	if problems := r.controller.Problems(); len(problems) > 0 {
		t.Errorf("the next controller has problems: %v", problems)
	}
}

func TestUpgradeFailsRatherThanSkipACleanup(t *testing.T) {
	t.Parallel()
	for _, leader := range []bool{true, false} {
		t.Run(fmt.Sprint("leader=", leader), func(t *testing.T) {
			t.Parallel()
			w := newWidgets(t)
			r := install(t, withRules(t, w.rules)...).start(t)
			live, stuck := w.create(t, "live"), w.create(t, "stuck")
			cluster.Delete(t, stuck)
			if !leader {
				r.controller.Terminate(t).OK(t)
			}
			wantFailure(t, r.upgrade(t, withRules(t, otherRules, "--set=hooks.timeout=5s")...).finish(t), "timed out", stuck.String()+" is being deleted")
			if !leader {
				r.start(t)
			}
			wantFinalizers(t, stuck, finalizer)
			waitFinalizers(t, live, finalizer)
			cluster.Patch(t, stuck, "metadata: {labels: {done: a}}")
			cluster.WaitGone(t, stuck)
		})
	}
}

func TestUpgradesThatWouldStrandAreRefused(t *testing.T) {
	t.Parallel()
	w := newWidgets(t)
	elsewhere := cluster.Namespace(t, "elsewhere")
	both := inNamespaces(w.namespace, elsewhere)
	r := install(t, withRules(t, w.rules, both)...).start(t)
	live := w.create(t, "live")

	for want, args := range map[string][]string{
		"leaves namespaces out":         withRules(t, w.rules, inNamespaces(elsewhere)),
		"a dry run finishes no cleanup": withRules(t, w.rules, both, "--set=dryRun=true"),
		"no rules were given":           {both},
		"rules.yaml:":                   withRules(t, strings.Replace(w.rules, "has(", "hass(", 1), both),
	} {
		wantFailure(t, r.upgrade(t, args...).finish(t), want)
		wantFinalizers(t, live, finalizer)
	}
	r.uninstall(t).finish(t).OK(t)
	wantFinalizers(t, live)
}

func TestNarrowingAndDryRunGoWithDroppingTheRule(t *testing.T) {
	t.Parallel()
	w := newWidgets(t)
	r := install(t, withRules(t, w.rules)...).start(t)
	live := w.create(t, "live")
	bystander := cluster.Apply(t, w.namespace, "{apiVersion: v1, kind: LimitRange, metadata: {name: a}, spec: {}}")[0]

	next := "rules: [{name: all, resource: limitranges, actions: [{delete: {}}]}]"
	r.upgrade(t, withRules(t, next, inNamespaces(w.namespace), "--set=dryRun=true")...).finish(t).OK(t)
	wantFinalizers(t, live)
	// The old Pod, which is no dry run, lives on until the rollout ends.
	r.controller.WaitLog(t, "does not exist")
	r.controller.Terminate(t).OK(t)
	r.start(t).controller.WaitLog(t, "would change", bystander.String())
	cluster.Get(t, bystander)

	r.uninstall(t).finish(t).OK(t)
	wantFinalizers(t, live)
}

func TestUninstall(t *testing.T) {
	inBothModes(t, func(t *testing.T, w widgets, mode string) {
		timer := "  - {name: timer, resource: widgets." + w.group + ", for: 9d, actions: [{delete: {}}]}\n"
		r := install(t, withRules(t, w.rules+timer, mode)...).start(t)
		live, deleting := w.create(t, "live", foreign), w.create(t, "deleting")
		cluster.WaitFor(t, live, "has a timer", func(obj *unstructured.Unstructured) bool { return len(obj.GetAnnotations()) > 0 })
		cluster.Delete(t, deleting)

		uninstall := r.uninstall(t)
		testenv.Consistently(t, time.Second, "a running cleanup gets to finish", func() bool { return r.replicas(t) == 1 })
		cluster.Patch(t, deleting, "metadata: {labels: {done: a}}")
		if result := uninstall.finish(t); result.Status != 0 || result.Stderr != "" {
			t.Fatalf("the hook ended with %+v", result)
		}

		cluster.WaitGone(t, deleting)
		wantFinalizers(t, live, foreign)
		if annotations := cluster.Get(t, live).GetAnnotations(); len(annotations) > 0 {
			t.Errorf("annotations are left: %v", annotations)
		}
		left := cluster.Admin.Exec(t, testenv.Tool(t, "kubectl"), "get", "-n", r.namespace, "-o", "name",
			"configmaps,leases,serviceaccounts,roles,rolebindings,jobs,deployments,services").OK(t)
		if left != "" {
			t.Errorf("left behind:\n%s", left)
		}
	})
}

func TestUninstallSaysWhichCleanupItCutShort(t *testing.T) {
	t.Parallel()
	w := newWidgets(t)
	r := install(t, withRules(t, w.rules, "--set=hooks.timeout=20s")...).start(t)
	stuck := w.create(t, "stuck")
	cluster.Delete(t, stuck)

	result := r.uninstall(t).finish(t)
	result.OK(t)
	cluster.WaitGone(t, stuck)
	events, err := cluster.Client.CoreV1().Events(w.namespace).List(t.Context(), metav1.ListOptions{FieldSelector: "reason=CleanupSkipped,involvedObject.name=stuck"})
	testenv.Must(t, err)
	if len(events.Items) != 1 || !strings.Contains(result.Stderr, stuck.String()) {
		t.Errorf("got the events %v and the warnings %q", events.Items, result.Stderr)
	}
}

func TestFailedUninstallStartsTheControllerAgain(t *testing.T) {
	t.Parallel()
	w := newWidgets(t)
	r := install(t, withRules(t, w.rules)...).start(t)
	live := w.create(t, "live")
	cluster.Patch(t, testenv.Ref{APIVersion: "rbac.authorization.k8s.io/v1", Kind: "ClusterRole", Name: r.name}, "rules: []")

	wantFailure(t, r.uninstall(t).finish(t), "widgets."+w.group, "forbidden")
	wantFinalizers(t, live, finalizer)
	if replicas := r.replicas(t); replicas != 1 {
		t.Errorf("the Deployment is left with %d replicas", replicas)
	}
	cluster.Get(t, r.ref("v1", "ConfigMap", "-state"))
}
