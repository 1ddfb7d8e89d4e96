package teams

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubetend/tend/test/testenv"
)

func refusals(t *testing.T) {
	m, _ := boundTeam(t)
	const waits = `actions: [{wait: "true"}]`
	reasons := map[string]string{
		`resource: configmaps, rbac: {bind: [ClusterRole/edit]}, ` + waits: "cannot use rbac",
		`resource: "*", ` + waits:                                                            "name the types",
		`resource: nodes, ` + waits:                                                          "cluster-scoped",
		`resource: namespaces, ` + waits:                                                     "cluster-scoped",
		`resource: configmaps, match: {namespaces: [default]}, ` + waits:                     "only its own namespace",
		`resource: configmaps, related: {a: {resource: pods, namespace: default}}, ` + waits: "only its own namespace",
		`resource: configmaps, actions: [{create: {object: {apiVersion: v1, kind: Secret, metadata: {name: a, namespace: default}}}}]`: "only its own namespace",
	}
	for word, rule := range refusedWords {
		reasons[rule] = "cannot use " + word
	}
	sets := map[testenv.Ref]string{}
	for rule, reason := range reasons {
		name := testenv.UniqueName("refused")
		sets[m.ruleSet(name, "{name: "+name+", "+rule+"}")] = reason
	}
	for set, reason := range sets {
		m.shows(set, "Stalled", "Invalid", reason)
	}
	m.shows(m.ruleSet("regions", `{name: regions, resource: regions.example.com, `+waits+`}`), "Stalled", "Waiting", "outside")
	for _, namespace := range []string{platformNamespace, "kube-system"} {
		there := &team{T: t, ns: namespace}
		there.shows(there.ruleSet("protected", sweep), "Stalled", "Refused")
	}
	// Nor do a team's rules ever run with the platform's permissions.
	m.wantText(cluster.Admin.Tend(t, "run", "-f", m.file(manifest("tidy", sweep)), "--dry-run").Stderr, "must not run with tend's own permissions")

	if testenv.OnOldestVersions() {
		return // It has no admission policies.
	}
	writer := cluster.User(t, m.ns+"-writer")
	cluster.Grant(t, writer, m.ns, testenv.Allow("get,create,patch,delete", "kubetend.io", "rulesets"))
	m.wantText(writer.Exec(t, cluster.Kubectl(), "create", "-f", m.file(manifest("borrowed", sweep))).Stderr, "may impersonate that account")
	annotate := func(annotation string) testenv.Result {
		return writer.Exec(t, cluster.Kubectl(), "patch", "ruleset", "regions", "-n", m.ns, "--type=merge", "-p", `{"metadata": {"annotations": {`+annotation+`}}}`)
	}
	annotate(`"note": "a"`).OK(t)
	m.wantText(annotate(`"kubectl.kubernetes.io/last-applied-configuration": "{}"`).Stderr, "may impersonate that account")
	writer.Exec(t, cluster.Kubectl(), "delete", "ruleset", "regions", "-n", m.ns, "--wait=false").OK(t)
}

func neighbours(t *testing.T) {
	m, _ := boundTeam(t)
	other, _ := boundTeam(t)
	const private = "only-for-the-other-team"
	kept := other.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: kept, finalizers: [example.com/kept]}, data: {note: ` + private + `}}`)
	other.shows(other.ruleSet("tidy", sweep+`, {name: reads, resource: configmaps, actions: [{wait: "has(object.data)"}]}`), "Ready", "Active")

	// The team's own state pauses its rule sweep, and records the finalizer that the other team's object has.
	m.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: rulesets-state}, data: {
  requests.json: '{"version":1,"serial":1,"pauses":{"sweep":{}}}',
  state.json: '{"version":1,"namespaces":["$NS"],"finalizers":[{"rule":"gone","name":"example.com/kept","group":"","resource":"configmaps"}]}'}}`)
	m.shows(m.ruleSet("tidy", sweep), "Ready", "Paused")
	m.apply(`{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {elsewhere: ` + other.ns + `}}`)
	const widgets, elsewhere = "resource: widgets.example.com", `namespace: "${object.spec.elsewhere}"`
	reads := m.ruleSet("reads", `{name: reads, `+widgets+`, related: {a: {resource: configmaps, `+elsewhere+`}},
  actions: [{event: {type: Normal, reason: Found, message: "${related.a[0].data.note}"}}]}`)
	writes := m.ruleSet("writes", `{name: writes, `+widgets+`, actions: [{create: {object: {apiVersion: v1, kind: ConfigMap, metadata: {name: made, `+elsewhere+`}}}}]}`)
	seen := []any{m.shows(reads, "Stalled", "Failing", "outside"), m.shows(writes, "Stalled", "Failing", "outside")}

	cluster.WaitGone(t, other.done("done"), m.apply(`{apiVersion: v1, kind: LimitRange, metadata: {name: a, labels: {platform: "true"}}}`))
	m.stays(m.done("done"))
	seen = append(seen, cluster.List(t, m.ref("v1", "Event", "")), cluster.List(t, m.ref("v1", "ConfigMap", "")))
	if text := testenv.JSON(t, seen); strings.Contains(text, private) {
		t.Errorf("the team can read the other's data: %s", text)
	}
	if cluster.Find(t, other.ref("v1", "ConfigMap", "made")) != nil || len(cluster.Get(t, kept).GetFinalizers()) != 1 {
		t.Error("the team has changed the other's namespace")
	}
}

func (p *platform) pauseStopsTeams(t *testing.T) {
	m, _ := boundTeam(t)
	set := m.ruleSet("tidy", sweep)
	m.shows(set, "Ready", "Active")
	m.wantText(cluster.Admin.Tend(t, "pause").OK(t), "RuleSets of every team")
	m.wantText(cluster.Admin.Tend(t, "status").OK(t), "RuleSets of every team")
	done := m.done("done")
	m.shows(set, "Ready", "Paused", "the platform has paused")
	m.wantText(m.admin.Tend(t, "plan", "-f", m.file(manifest("tidy", sweep))).OK(t), "the platform has paused")
	m.tend("resume")
	m.stays(done)
	cluster.Admin.Tend(t, "resume", "--state-namespace", platformNamespace).OK(t)
	cluster.WaitGone(t, done)
}

func (p *platform) budgets(t *testing.T) {
	m, _ := boundTeam(t)
	many := func(prefix string) string {
		var list []string
		for i := range 60 {
			list = append(list, fmt.Sprintf(`{name: %s-%d, resource: services, actions: [{wait: "true"}]}`, prefix, i))
		}
		return strings.Join(list, ", ")
	}
	m.shows(m.ruleSet("first", many("first")), "Ready", "Active")
	m.shows(m.ruleSet("second", many("second")), "Stalled", "OverBudget", "120 rules")

	m.apply(`{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {count: 400000}}`)
	builds := m.ruleSet("builds", `{name: builds, resource: widgets.example.com,
  variables: {a: "lists.range(object.spec.count)", b: "lists.range(size(variables.a))", c: "lists.range(size(variables.b))"},
  when: "size(variables.c) == 0", actions: [{wait: "true"}]}`)
	m.shows(builds, "Stalled", "Failing", "too large")

	for i := range 3 {
		large := &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "example.com/v1", "kind": "Widget", "metadata": map[string]any{"name": fmt.Sprint("large-", i)},
			"spec": map[string]any{"many": slices.Repeat([]any{int64(0)}, 360_000)},
		}}
		_, err := cluster.Resource(t, m.ref("example.com/v1", "Widget", "")).Create(t.Context(), large, metav1.CreateOptions{})
		testenv.Must(t, err)
	}
	m.ruleSet("builds", `{name: builds, resource: widgets.example.com, when: "toYaml(object.spec) == ''", actions: [{wait: "true"}]}`)
	m.shows(builds, "Stalled", "OverBudget", "32 MiB")
	cluster.Delete(t, builds)
	m.shows(m.ref("kubetend.io/v1alpha1", "RuleSet", "first"), "Ready", "Active")

	metrics := p.controller.Metrics(t)
	m.wantText(metrics, `tend_rulesets{reason="Active"}`, `tend_ruleset_actions_total{action="delete",result="success"}`)
	if strings.Contains(metrics, "first-1") || strings.Contains(metrics, m.ns) {
		t.Errorf("a team has series of its own:\n%s", metrics)
	}
}
