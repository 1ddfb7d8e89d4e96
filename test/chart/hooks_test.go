package chart

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/test/testenv"
)

// otherRules need no permission on widgets.
const otherRules = "rules: [{name: other, resource: limitranges, actions: [{deleteExpired: {after: 9d}}]}]"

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

func TestRenamingAFinalizerInTwoStepsAndRollingBack(t *testing.T) {
	t.Parallel()
	const renamed = "example.com/renamed"
	w := newWidgets(t)
	after := strings.ReplaceAll(w.rules, "teardown", "renamed")
	r := install(t, withRules(t, otherRules)...).start(t)
	r.upgrade(t, withRules(t, w.rules+"---"+after)...).finish(t).OK(t)
	live := w.apply(t, "live")
	waitFinalizers(t, live, finalizer, renamed)

	r.upgrade(t, withRules(t, after)...).finish(t).OK(t)
	wantFinalizers(t, live, renamed)
	// The first revision has neither the rule nor its permissions.
	r.startHook(t, "-upgrade", "rollback", r.name, "1").finish(t).OK(t)
	wantFinalizers(t, live)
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
		"would get neither cleanup":     withRules(t, strings.Replace(w.rules, finalizer, "example.com/renamed", 1), both),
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

// The steps are those of docs/install.md.
func TestDroppingANamespaceThatHasLostItsRole(t *testing.T) {
	t.Parallel()
	w := newWidgets(t)
	doomed := cluster.Namespace(t, "doomed")
	r := install(t, withRules(t, w.rules, inNamespaces(w.namespace, doomed))...).start(t)
	kept, dropped := w.create(t, "kept"), w.in(doomed).create(t, "dropped")
	cluster.Delete(t, testenv.Ref{APIVersion: "rbac.authorization.k8s.io/v1", Kind: "Role", Namespace: doomed, Name: r.name})

	cluster.Admin.Exec(t, testenv.Tool(t, "kubectl"), "scale", "deployment/"+r.name, "--namespace", r.namespace, "--replicas", "0").OK(t)
	r.controller.Terminate(t).OK(t)
	cluster.Admin.Tend(t, "release", "--instance", r.name, "--state-namespace", r.namespace, "-n", doomed).OK(t)
	flags := []string{"--reuse-values", inNamespaces(w.namespace)}
	if !testenv.OnOldestVersions() {
		flags = append(flags, "--force-conflicts")
	}
	r.upgrade(t, flags...).finish(t).OK(t)

	wantFinalizers(t, dropped)
	wantFinalizers(t, kept, finalizer)
	if replicas := r.replicas(t); replicas != 1 {
		t.Errorf("the Deployment is left with %d replicas", replicas)
	}
	r.start(t)
	w.create(t, "later")
}

func TestUninstall(t *testing.T) {
	inBothModes(t, func(t *testing.T, w widgets, mode string) {
		r := install(t, withRules(t, w.withTimer(), mode)...).start(t)
		live, deleting := w.createTimed(t, "live", foreign), w.create(t, "deleting")
		cluster.Delete(t, deleting)

		uninstall := r.uninstall(t)
		testenv.Consistently(t, time.Second, "a running cleanup gets to finish", func() bool { return r.replicas(t) == 1 })
		cluster.Patch(t, deleting, "metadata: {labels: {done: a}}")
		if result := uninstall.finish(t); result.Status != 0 || result.Stderr != "" {
			t.Fatalf("the hook ended with %+v", result)
		}

		cluster.WaitGone(t, deleting)
		wantFinalizers(t, live, foreign)
		wantAnnotations(t, live)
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
	doomed := cluster.Namespace(t, "doomed")
	stuck, homeless := w.create(t, "stuck"), w.in(doomed).create(t, "homeless")
	cluster.Delete(t, stuck)
	cluster.Delete(t, homeless)
	cluster.Delete(t, testenv.Ref{APIVersion: "v1", Kind: "Namespace", Name: doomed})

	result := r.uninstall(t).finish(t)
	result.OK(t)
	cluster.WaitGone(t, stuck, homeless)
	wantText(t, result.Stderr, stuck.String(), homeless.String())
	// A namespace that is being deleted takes no Event.
	for namespace, ref := range map[string]testenv.Ref{w.namespace: stuck, r.namespace: homeless} {
		events, err := cluster.Client.CoreV1().Events(namespace).List(t.Context(), metav1.ListOptions{FieldSelector: "reason=CleanupSkipped"})
		testenv.Must(t, err)
		wantText(t, testenv.JSON(t, events), ref.String())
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
