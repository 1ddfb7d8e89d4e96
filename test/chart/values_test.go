package chart

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/test/testenv"
)

func TestWithNoRulesItDoesNothing(t *testing.T) {
	t.Parallel()
	r := install(t).start(t)
	const readsOnly = `[{"apiGroups":[""],"resources":["namespaces"],"verbs":["get","list","watch"]},{"apiGroups":[""],"resources":["persistentvolumes"],"verbs":["list"]}]`
	role := cluster.Get(t, testenv.Ref{APIVersion: "rbac.authorization.k8s.io/v1", Kind: "ClusterRole", Name: r.name})
	if granted := testenv.JSON(t, testenv.Field(role, "rules")); granted != readsOnly {
		t.Errorf("it is granted %v", granted)
	}
	r.upgrade(t, "--set=workers=2").finish(t).OK(t)
	r.uninstall(t).finish(t).OK(t)
	for _, write := range cluster.Writes(t, r.account) {
		if write.ObjectRef.Namespace != r.namespace || !slices.Contains([]string{"leases", "configmaps"}, write.ObjectRef.Resource) {
			t.Errorf("it wrote: %s", write)
		}
	}
}

func TestTwoReleasesOfOneNameHaveRolesOfTheirOwn(t *testing.T) {
	t.Parallel()
	first, elsewhere := install(t), cluster.Namespace(t, "namesake")
	helm := func(verb, namespace string, args ...string) {
		cluster.Admin.Exec(t, testenv.Tool(t, "helm"), slices.Concat([]string{verb, first.name}, args, []string{"-n", namespace, "--no-hooks"})...).OK(t)
	}
	expectBound := func(binding, namespace string) {
		found, err := cluster.Client.RbacV1().ClusterRoleBindings().Get(t.Context(), binding, metav1.GetOptions{})
		if err != nil || found.RoleRef.Name != binding || found.Subjects[0].Namespace != namespace {
			t.Errorf("%s is %v (%v), want it bound in %s", binding, found, err, namespace)
		}
	}
	helm("install", elsewhere, chart)
	expectBound(first.name, first.namespace)
	helm("uninstall", first.namespace)
	helm("upgrade", elsewhere, chart)
	expectBound(first.name+"."+elsewhere, elsewhere)
}

func TestExistingConfigMap(t *testing.T) {
	t.Parallel()
	w := newWidgets(t)
	values := testenv.TempFile(t, "values.yaml", fmt.Sprintf(`
existingConfigMap: mine
rbac:
  rules: [{apiGroups: [%s], resources: [widgets], verbs: [get, list, watch, patch]}]
`, w.group))
	r := install(t, "--values", values)
	cluster.Apply(t, r.namespace, "{apiVersion: v1, kind: ConfigMap, metadata: {name: mine}, data: {a.yaml: "+testenv.JSON(t, w.rules)+"}}")
	r.start(t)
	live := w.create(t, "live")

	r.upgrade(t, "--values", values, "--set=workers=2").finish(t).OK(t)
	wantFinalizers(t, live, finalizer)
	r.uninstall(t).finish(t).OK(t)
	wantFinalizers(t, live)
}

func TestAllowHostsAndSecrets(t *testing.T) {
	t.Parallel()
	var authorized atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		authorized.Store(request.Header.Get("Authorization") == "Bearer s3cret")
	}))
	defer server.Close()
	namespace := cluster.Namespace(t, "calls")
	text := fmt.Sprintf(`rules: [{name: call, resource: configmaps, actions: [{http: {url: %q, headers: {Authorization: "Bearer ${secret('token')}"}}}]}]`, server.URL)
	r := install(t, withRules(t, text, inNamespaces(namespace), "--set=secrets={tokens},allowHosts={"+server.Listener.Addr().String()+"}")...)
	cluster.Apply(t, r.namespace, "{apiVersion: v1, kind: Secret, metadata: {name: tokens}, stringData: {token: s3cret}}")
	r.start(t)
	cluster.Apply(t, namespace, "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")
	testenv.Eventually(t, "the endpoint is called with the secret", authorized.Load)
}

func TestAnUpgradeKeepsTheFinalizersOfSelectedConfigMaps(t *testing.T) {
	t.Parallel()
	w := newWidgets(t)
	r := install(t, withRules(t, w.rules)...).start(t)
	live := w.create(t, "live")
	r.controller.Terminate(t).OK(t)
	upgradeWith := func(text string) testenv.Result {
		cluster.Apply(t, r.namespace, "{apiVersion: v1, kind: ConfigMap, metadata: {name: team, labels: {rules: team}}, data: {a.yaml: "+testenv.JSON(t, text)+"}}")
		return r.upgrade(t, withRules(t, otherRules, "--set=rulesSelector.rules=team")...).finish(t)
	}
	wantText(t, upgradeWith(w.rules).OK(t), "leave no finalizer behind")
	wantText(t, upgradeWith(w.rules+"typo: [").OK(t), "leave no finalizer behind")
	wantFailure(t, upgradeWith("typo: ["), "team is invalid", finalizer)
	wantFinalizers(t, live, finalizer)
}

func TestAnUpgradeThatForgetsTheSelectorIsRefused(t *testing.T) {
	t.Parallel()
	w := newWidgets(t)
	r := install(t, withRules(t, w.rules, "--set=rulesSelector.rules=team")...).start(t)
	live := w.create(t, "live")
	testenv.Eventually(t, "the leader reports its selector", func() bool {
		return strings.Contains(testenv.JSON(t, cluster.Get(t, r.ref("v1", "ConfigMap", "-state"))), "rules=team")
	})
	r.controller.Terminate(t).OK(t)
	cluster.Apply(t, r.namespace, "{apiVersion: v1, kind: ConfigMap, metadata: {name: team, labels: {rules: team}}, data: {a.yaml: "+testenv.JSON(t, w.rules)+"}}")
	for _, selector := range []string{"--set=rulesSelector=", "--set=rulesSelector.rules=taem"} {
		wantFailure(t, r.upgrade(t, withRules(t, otherRules, selector)...).finish(t), "ConfigMaps that match rules=team", finalizer)
	}
	wantFinalizers(t, live, finalizer)
}
