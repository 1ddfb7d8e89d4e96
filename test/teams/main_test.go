// Package teams tests RuleSets: the real binary under the chart's ServiceAccount, and users who are admin of one namespace.
package teams

import (
	"flag"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubetend/tend/test/testenv"
)

var cluster *testenv.Cluster

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // The tests mostly wait.
	testenv.Main(m, &cluster, testenv.Options{Audit: true, Controllers: []string{"garbagecollector", "namespace", "clusterrole-aggregation"}})
}

// platform is the one installation, whose own rule deletes the LimitRanges that are labelled platform.
type platform struct {
	account    *testenv.User
	args       []string
	controller *testenv.Controller
}

const (
	platformNamespace = "tend"
	platformRules     = `rules: [{name: sweep, resource: limitranges, match: {labelSelector: platform}, actions: [{delete: {archive: 1h}}]}]`
	// sweep has the name of the platform's rule.
	sweep = `{name: sweep, resource: configmaps, match: {labelSelector: done}, actions: [{delete: {}}]}`
)

func TestTeams(t *testing.T) {
	p := install(t)
	t.Run("ThePlatformsPauseStopsTeams", p.pauseStopsTeams)
	t.Run("Beside", func(t *testing.T) {
		for name, test := range map[string]func(*testing.T){
			"AnAdminRunsARecipe": adminRunsRecipe, "AnAdminOperates": adminOperates, "EveryVerbAndLookup": everyVerbAndLookup,
			"Refusals": refusals, "Neighbours": neighbours, "Revocation": revocation, "Deletion": deletion, "Budgets": p.budgets,
			"AForgedInstance": forgedInstance, "WhatKubectlDrops": whatKubectlDrops,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t)
			})
		}
	})
	t.Run("AnInvalidEditOutlastsARestart", p.invalidEdit)
	t.Run("EveryRequestIsImpersonated", p.audit)
}

func install(t *testing.T) *platform {
	cluster.InstallCRD(t, testenv.CRD{Group: "example.com", Kind: "Widget"})
	cluster.InstallCRD(t, testenv.CRD{Group: "example.com", Kind: "Region", ClusterScoped: true})
	cluster.Apply(t, "", `
{apiVersion: v1, kind: Namespace, metadata: {name: tend}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: widgets, labels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}}
rules: [{apiGroups: [example.com], resources: ["*"], verbs: ["*"]}]`)
	cluster.Admin.Exec(t, testenv.Tool(t, "helm"), "install", "tend", filepath.Join(testenv.Root(), "charts", "tend"), "-n", platformNamespace,
		"--set", "ruleSets.enabled=true", "--set-file", "rules="+testenv.TempFile(t, "rules.yaml", platformRules)).OK(t)
	cluster.WaitFor(t, testenv.Ref{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "ClusterRole", Name: "admin"}, "reaches RuleSets", func(role *unstructured.Unstructured) bool {
		text := testenv.JSON(t, role.Object["rules"])
		return strings.Count(text, `"rulesets"`) == 2 && strings.Contains(text, "example.com") && strings.Contains(text, "impersonate") && strings.Contains(text, `"namespaces"`)
	})
	deployment, err := cluster.Client.AppsV1().Deployments(platformNamespace).Get(t.Context(), "tend", metav1.GetOptions{})
	testenv.Must(t, err)
	pod := deployment.Spec.Template.Spec
	p := &platform{account: cluster.ServiceAccount(t, platformNamespace, pod.ServiceAccountName), args: pod.Containers[0].Args}
	p.controller = p.account.StartTend(t, p.args...).WaitLeading(t)
	return p
}

// team is a namespace and a user who is its admin, and nothing else. $NS stands for its name.
type team struct {
	*testing.T
	ns    string
	admin *testenv.User
}

func newTeam(t *testing.T) *team {
	m := &team{T: t, ns: cluster.Namespace(t, "team")}
	m.admin = cluster.User(t, m.ns+"-admin")
	m.bind("owner", "admin", "{kind: User, name: $NS-admin}")
	return m
}

// boundTeam is a team whose account has the role edit.
func boundTeam(t *testing.T) (*team, testenv.Ref) {
	m := newTeam(t)
	return m, m.bindAccount()
}

func (m *team) bindAccount() testenv.Ref {
	m.apply(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: tend-ruleset}}`)
	return m.bind("account", "edit", "{kind: ServiceAccount, name: tend-ruleset, namespace: $NS}")
}

func (m *team) bind(name, role, subject string) testenv.Ref {
	return m.apply(fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %s},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %s}, subjects: [%s]}`, name, role, subject))
}

func (m *team) expand(text string) string { return strings.ReplaceAll(text, "$NS", m.ns) }

func (m *team) apply(manifest string) testenv.Ref {
	m.Helper()
	return cluster.Apply(m, m.ns, m.expand(manifest))[0]
}

func (m *team) ref(apiVersion, kind, name string) testenv.Ref {
	return testenv.Ref{APIVersion: apiVersion, Kind: kind, Namespace: m.ns, Name: name}
}

func manifest(name, rules string) string {
	return fmt.Sprintf("{apiVersion: kubetend.io/v1alpha1, kind: RuleSet, metadata: {name: %s, namespace: $NS}, spec: {rules: [%s]}}", name, rules)
}

func (m *team) ruleSet(name, rules string) testenv.Ref { return m.apply(manifest(name, rules)) }

// done is a ConfigMap that sweep deletes.
func (m *team) done(name string) testenv.Ref {
	return m.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: ` + name + `, labels: {done: "true"}}, data: {of: $NS}}`)
}

func (m *team) file(text string) string { return testenv.TempFile(m, "manifest.yaml", m.expand(text)) }

func (m *team) kubectl(args ...string) string {
	m.Helper()
	return m.admin.Exec(m, cluster.Kubectl(), append(args, "-n", m.ns)...).OK(m)
}

func (m *team) tend(args ...string) string {
	m.Helper()
	return m.admin.Tend(m, append(args, "--state-namespace", m.ns)...).OK(m)
}

// shows waits until the RuleSet's latest generation is Ready or Stalled for a reason, with all the texts in its status.
func (m *team) shows(ruleSet testenv.Ref, condition, reason string, texts ...string) *unstructured.Unstructured {
	m.Helper()
	return cluster.WaitFor(m, ruleSet, fmt.Sprintf("is %s as %s, with %q", condition, reason, texts), func(obj *unstructured.Unstructured) bool {
		found := testenv.Condition(obj, condition)
		said := testenv.JSON(m, []any{found, testenv.Field(obj, "status", "rules")})
		for _, text := range texts {
			if !strings.Contains(said, m.expand(text)) {
				return false
			}
		}
		return found["status"] == "True" && found["reason"] == reason && testenv.Field(obj, "status", "observedGeneration") == obj.GetGeneration()
	})
}

func (m *team) exists(refs ...testenv.Ref) {
	m.Helper()
	for _, ref := range refs {
		cluster.WaitFor(m, ref, "exists", func(*unstructured.Unstructured) bool { return true })
	}
}

func (m *team) stays(ref testenv.Ref) {
	m.Helper()
	testenv.Consistently(m, time.Second, ref.String()+" stays", func() bool { return cluster.Find(m, ref) != nil })
}

func (m *team) wantText(output string, texts ...string) {
	m.Helper()
	for _, text := range texts {
		if !strings.Contains(output, m.expand(text)) {
			m.Errorf("want %q in:\n%s", text, output)
		}
	}
}
