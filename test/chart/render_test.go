package chart

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubetend/tend/test/testenv"
)

const podRules = "rules:\n  - {name: pods, resource: pods, actions: [{deleteExpired: {after: 9d}}]}\n"

var everyOption = []string{
	"--set=replicas=2,podDisruptionBudget.enabled=true,serviceMonitor.enabled=true,alerts.enabled=true,networkPolicy.enabled=true",
	"--set=allowHosts={*.example.com:443},secrets={tokens},priorityClassName=high,podLabels.team=a,nodeSelector.pool=b",
	"--set=networkPolicy.metricsFrom[0].podSelector.matchLabels.app=prometheus,env[0].name=A,env[0].value=b",
	"--set=dashboard.enabled=true,rulesSelector.team=a,extraArgs={--qps=5},hooks.podLabels.team=b,hooks.podAnnotations.note=c",
}

func template(t *testing.T, args ...string) testenv.Result {
	t.Helper()
	return testenv.Offline(t).Exec(t, testenv.Tool(t, "helm"), append([]string{"template", "tend", chart, "-n", "system"}, args...)...)
}

func render(t *testing.T, args ...string) []*unstructured.Unstructured {
	t.Helper()
	return testenv.Decode(t, template(t, args...).OK(t))
}

func isHook(obj *unstructured.Unstructured) bool { return obj.GetAnnotations()["helm.sh/hook"] != "" }

// only returns the one object of a kind that is no hook.
func only(t *testing.T, objects []*unstructured.Unstructured, kind string) *unstructured.Unstructured {
	t.Helper()
	found := slices.DeleteFunc(slices.Clone(objects), func(obj *unstructured.Unstructured) bool { return obj.GetKind() != kind || isHook(obj) })
	if len(found) != 1 {
		t.Fatalf("got %d objects of kind %s, want 1", len(found), kind)
	}
	return found[0]
}

func TestLint(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{nil, withRules(t, podRules, everyOption...), withRules(t, podRules, inNamespaces("a", "b"))} {
		testenv.Offline(t).Exec(t, testenv.Tool(t, "helm"), append([]string{"lint", "--strict", chart}, args...)...).OK(t)
	}
}

func TestEveryOptionIsAcceptedAndIgnoredByRules(t *testing.T) {
	t.Parallel()
	var kinds []string
	for _, obj := range render(t, withRules(t, podRules, everyOption...)...) {
		kinds = append(kinds, obj.GetKind())
		if obj.GetAnnotations()["kubetend.io/ignore"] != "true" {
			t.Errorf("%s is not protected from rules", testenv.RefOf(obj))
		}
		if pod := testenv.Field(obj, "spec", "template"); pod != nil && testenv.Field(obj, "spec", "template", "metadata", "annotations", "kubetend.io/ignore") != "true" {
			t.Errorf("the Pods of %s are not protected from rules", testenv.RefOf(obj))
		}
	}
	for _, kind := range []string{"PodDisruptionBudget", "ServiceMonitor", "PrometheusRule", "NetworkPolicy"} {
		if !slices.Contains(kinds, kind) {
			t.Errorf("no %s among %v", kind, kinds)
		}
	}
	// The Prometheus Operator's types are the only ones that the server cannot check.
	install(t, withRules(t, podRules, append(slices.Clone(everyOption), "--set=serviceMonitor.enabled=false,alerts.enabled=false")...)...)
}

func TestRulesReachTheConfigMapByteForByte(t *testing.T) {
	t.Parallel()
	text := "\ufeff# {{ .Release.Name }} <no value> \\ \" é \u00a0 💥 \r\n\r\n---\r\n" + podRules + "#\ttrailing  \n \n\n--- # more\nrules: []\n...\n\n\n# no line end"
	for _, obj := range render(t, withRules(t, text)...) {
		if got := testenv.Field(obj, "data", "rules.yaml"); strings.HasSuffix(obj.GetName(), "-rules") && got != text {
			t.Errorf("%s holds\n%q, want\n%q", obj.GetName(), got, text)
		}
	}
	r := install(t, withRules(t, text)...)
	if got := testenv.Field(cluster.Get(t, r.ref("v1", "ConfigMap", "-rules")), "data", "rules.yaml"); got != text {
		t.Errorf("the server holds\n%q, want\n%q", got, text)
	}
}

func TestRulesAsAListOfValues(t *testing.T) {
	t.Parallel()
	objects := render(t, "--values", testenv.TempFile(t, "values.yaml", podRules))
	text, _ := testenv.Field(only(t, objects, "ConfigMap"), "data", "rules.yaml").(string)
	compareWithRBACCommand(t, objects, text)
	if !slices.Contains(permissions(t, objects), "/ pods  delete") {
		t.Errorf("the rule's permissions are missing from %v", permissions(t, objects))
	}
}

// A running Pod follows its ConfigMap at once, so rules meant for other arguments must not arrive there.
func TestNewArgumentsGetANewConfigMap(t *testing.T) {
	t.Parallel()
	seen := map[string]string{}
	for _, setting := range []string{"workers=3", "dryRun=true", "namespaces={a}", "namespaces={a,b}", "allowHosts={a}", "secrets={a}", "rulesSelector=a", "extraArgs={--qps=1}"} {
		objects := render(t, withRules(t, podRules, "--set="+setting)...)
		name := only(t, objects, "ConfigMap").GetName()
		if other, taken := seen[name]; taken {
			t.Errorf("%s and %s share the ConfigMap %s", setting, other, name)
		}
		seen[name] = setting
		if !strings.Contains(testenv.JSON(t, only(t, objects, "Deployment")), `"--configmap=system/`+name+`"`) {
			t.Errorf("with %s, the Deployment does not read %s", setting, name)
		}
	}
}

func TestHooksEndBeforeHelmGivesUpAndShowTheirLogs(t *testing.T) {
	t.Parallel()
	jobs := slices.DeleteFunc(render(t, "--set=hooks.timeout=2m30s"), func(obj *unstructured.Unstructured) bool { return obj.GetKind() != "Job" })
	if len(jobs) != 2 {
		t.Fatalf("got %d Jobs, want 2", len(jobs))
	}
	for _, job := range jobs {
		wantText(t, testenv.JSON(t, job), `"activeDeadlineSeconds":240`, `"helm.sh/hook-output-log-policy":"hook-succeeded,hook-failed"`)
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	on := func(resource string, more ...string) []string {
		return withRules(t, "rules: [{name: r, resource: "+resource+", actions: [{delete: {}}]}]", more...)
	}
	for name, c := range map[string]struct {
		args []string
		want string
	}{
		"custom short name":      {on("cert"), "write its plural and group"},
		"custom kind":            {on("Certificate.cert-manager.io"), "write its plural and group"},
		"short name with group":  {on("deploy.apps"), "write deployments.apps"},
		"no":                     {on("no"), "write `nodes`"},
		"cluster-scoped subject": {on("pv", inNamespaces("a")), "rule r: persistentvolumes is cluster-scoped"},
		"cluster-scoped look-up": {on("pods, related: {all: {resource: nodes}}", inNamespaces("a")), "rule r: nodes is cluster-scoped"},
		"look-up everywhere":     {on(`pods, related: {all: {resource: pods, namespace: "*"}}`, inNamespaces("a")), "not among `namespaces`"},
		"look-up elsewhere":      {on("pods, related: {far: {resource: pods, namespace: b}}", inNamespaces("a")), `far reads the namespace "b"`},
		"unknown verb":           {withRules(t, "rules: [{name: r, resource: pods, actions: [{destroy: {}}]}]"), "destroy is not a verb"},
		"unknown target":         {withRules(t, "rules: [{name: r, resource: pods, actions: [{delete: {target: x}}]}]"), "target x is not under related"},
		"not YAML":               {withRules(t, "rules: [{"), "tend validate"},
		"a path, not the text":   {[]string{"--set=rules=rules.yaml"}, "--set-file"},
		"only comments":          {withRules(t, "# later\n"), "holds no rules"},
		"UTF-16":                 {withRules(t, "\xff\xfer\x00u\x00"), "UTF-8"},
		"two sources":            {on("pods", "--set=existingConfigMap=mine"), "not both"},
		"no explicit RBAC":       {[]string{"--set=existingConfigMap=mine"}, "needs rbac.rules"},
		"misspelt value":         {on("pods", "--set=dryrun=true"), "dryrun"},
		"dryRun as text":         {on("pods", "--set-string=dryRun=false"), "dryRun"},
		"empty namespace":        {on("pods", "--set=namespaces={}"), "namespaces"},
		"no time for hooks":      {on("pods", "--set=hooks.timeout=0s"), "timeout"},
		"scope in extraArgs":     {on("pods", "--set=extraArgs={-n,a}"), "use the chart's own values"},
		"dry run in extraArgs":   {on("pods", "--set=extraArgs={--dry-run}"), "use the chart's own values"},
		"old Kubernetes":         {on("pods", "--kube-version=1.28.9"), "kubeVersion"},
		"budget for one replica": {on("pods", "--set=podDisruptionBudget.enabled=true"), "needs replicas: 2"},
	} {
		t.Run(name, func(t *testing.T) { wantFailure(t, template(t, c.args...), c.want) })
	}
}
