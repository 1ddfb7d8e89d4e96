package e2e

import (
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kubetend/tend/test/testenv"
)

// refused expects status 1, and all of the texts on standard error.
func (w *world) refused(result testenv.Result, texts ...string) {
	w.Helper()
	for _, text := range texts {
		if result.Status != 1 || !strings.Contains(strings.ToLower(result.Stderr), strings.ToLower(text)) {
			w.Errorf("want status 1 and %q, got status %d and:\n%s%s", text, result.Status, result.Stderr, result.Stdout)
		}
	}
}

func TestInvalidRulesAreRefusedBeforeAnyWrite(t *testing.T) {
	w := newWorld(t)
	widget := w.widget("a", "", "expires: "+at(-time.Hour))
	w.rules(expireWidgets + `
- name: negated
  resource: widgets.e2e.test
  when: !has(object.spec.keep)
  actions: [{delete: {}}]
- name: spaced
  resource: widgets.e2e.test
  when: ! has(object.spec.keep)
  actions: [{delete: {}}]
- name: misspelt
  resource: deploymnets
  actions: [{delete: {}}]
- name: unqualified
  resource: configmaps
  actions: [{addFinalizer: no-slash}, {cleanup: {steps: []}}]`)
	for _, args := range [][]string{w.args("run"), w.args("plan"), {"validate", "-f", w.rulesFile}} {
		result := w.user.Tend(t, args...)
		w.refused(result, "rules.yaml:8:9: rule negated", "rules.yaml:12:9: rule spaced", "quote it", "rule misspelt", "deployments", "rule unqualified")
		w.equal("standard output", result.Stdout, "")
	}

	testenv.ReplaceFile(t, w.rulesFile, "")
	w.refused(w.user.Tend(t, w.args("run")...), "rules")
	w.rulesFile += ".missing"
	w.refused(w.user.Tend(t, w.args("run")...), "rules.yaml.missing")

	w.none(cluster.Writes(t, w.user))
	w.get(widget)
}

func TestMisspeltTypeInABuiltInGroupIsRefused(t *testing.T) {
	w := newWorld(t)
	w.rules("[{name: misspelt, resource: jbos.batch, actions: [{delete: {}}]}]")
	for _, command := range []string{"run", "plan"} {
		w.refused(w.user.Tend(t, w.args(command)...), "jbos", "jobs")
	}
	w.none(cluster.Writes(t, w.user))
}

func TestUnreachableServer(t *testing.T) {
	w := newWorld(t)
	w.rules(expireWidgets)
	config, address := rest.CopyConfig(w.user.Config), testenv.FreeAddress(t)
	config.Host = "https://" + address
	lost := testenv.NewUser(t, "lost", config, w.ns)
	w.refused(lost.Tend(t, w.args("plan")...), address, "refused")
	lost.StartTend(t, w.args("run")...).WaitLog(t, "waiting for the API server", address, "refused")
	for _, command := range []string{"run", "plan"} {
		w.refused(testenv.Offline(t).Tend(t, w.args(command)...), "kubeconfig")
	}
}

func TestExpiredCredentials(t *testing.T) {
	w := newWorld(t)
	widget := w.widget("a", "", "expires: "+at(-time.Hour))
	w.rules(expireWidgets)
	// No token is issued for less than ten minutes, but one lapses with its account.
	account := w.create("v1", "ServiceAccount", "former", "", "")
	user := cluster.ServiceAccount(t, w.ns, account.Name)
	w.delete(account)
	w.eventually("the token has lapsed", func() bool {
		_, err := kubernetes.NewForConfigOrDie(user.Config).CoreV1().Pods(w.ns).List(t.Context(), metav1.ListOptions{})
		return apierrors.IsUnauthorized(err)
	})
	for _, command := range []string{"run", "plan"} {
		w.refused(user.Tend(t, w.args(command)...), "credentials")
	}
	w.get(widget)
}

func TestPlanPrintsTheRestDespiteAnError(t *testing.T) {
	w := newWorld(t)
	w.widget("broken", "", "expires: tomorrow")
	w.widget("sound", "", "expires: "+at(-time.Hour))
	w.rules(expireWidgets)
	result := w.user.Tend(t, w.args("plan")...)
	if result.Status != 1 || !strings.Contains(result.Stdout, "sound") || strings.Count(result.Stdout+result.Stderr, "/broken") != 1 {
		t.Errorf("status %d\n%s%s", result.Status, result.Stdout, result.Stderr)
	}
}
