package teams

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubetend/tend/test/testenv"
)

// mirror keeps a Secret for each ConfigMap that is labelled member, and would prune them all if it saw none.
const mirror = `{name: mirror, resource: widgets.example.com, for: 1s, related: {members: {resource: configmaps, labelSelector: member}},
  actions: [{id: copy, forEach: related.members, apply: {prune: true, object: {apiVersion: v1, kind: Secret, metadata: {name: "${item.metadata.name}"}}}}]}`

func (m *team) mirrored() (set, parent, child testenv.Ref) {
	parent = m.apply(`{apiVersion: example.com/v1, kind: Widget, metadata: {name: parent}}`)
	m.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: child, labels: {member: "true"}}}`)
	set, child = m.ruleSet("tidy", sweep+", "+mirror), m.ref("v1", "Secret", "child")
	m.exists(child)
	m.shows(set, "Ready", "Active")
	return set, parent, child
}

func revocation(t *testing.T) {
	m, binding := boundTeam(t)
	set, _, child := m.mirrored()
	uid := cluster.Get(t, child).GetUID()
	cluster.Delete(t, binding)
	testenv.Eventually(t, "the account has lost its rights", func() bool {
		return m.admin.Exec(t, cluster.Kubectl(), "auth", "can-i", "list", "configmaps", "-n", m.ns, "--as", accountOf(m.ns)).Status != 0
	})
	done := m.done("done")
	// Only a unit that has started again, with empty caches, fails on its state.
	m.shows(set, "Stalled", "Forbidden", "reading the state ConfigMap", "cannot get resource")
	m.stays(done)
	m.wantText(strings.Join(strings.Fields(m.tend("status")), " "), "the RuleSet tidy is Forbidden", "sweep stopped")

	m.bindAccount()
	m.shows(set, "Ready", "Active")
	cluster.WaitGone(t, done)
	if cluster.Get(t, child).GetUID() != uid {
		t.Error("the child was pruned meanwhile")
	}

	m.kubectl("delete", "serviceaccount", "tend-ruleset")
	m.shows(set, "Stalled", "Forbidden", "does not exist")
	m.stays(m.done("done"))
}

func deletion(t *testing.T) {
	m, _ := boundTeam(t)
	set, parent, child := m.mirrored()
	cluster.Delete(t, set)
	cluster.WaitGone(t, set)
	cluster.WaitFor(t, parent, "has nothing of tend's", func(obj *unstructured.Unstructured) bool {
		return !strings.Contains(testenv.JSON(t, obj.GetAnnotations()), "mirror") && len(obj.GetFinalizers()) == 0
	})
	m.stays(m.done("done"))
	cluster.Get(t, child)

	m.mirrored()
	namespace := testenv.Ref{APIVersion: "v1", Kind: "Namespace", Name: m.ns}
	cluster.Delete(t, namespace)
	cluster.WaitGone(t, namespace)
	for _, request := range cluster.Audit(t, nil) {
		if request.ImpersonatedUser.Username == accountOf(m.ns) && request.Verb == "delete" && request.ObjectRef.Resource == "secrets" && request.ResponseStatus.Code == 200 {
			t.Errorf("a child was pruned: %s", request)
		}
	}
}

func (p *platform) invalidEdit(t *testing.T) {
	m, _ := boundTeam(t)
	set := m.ruleSet("tidy", sweep)
	m.shows(set, "Ready", "Active")
	m.ruleSet("tidy", `{name: sweep, resource: configmaps, when: "1 +", actions: [{delete: {}}]}`)
	m.shows(set, "Stalled", "Invalid", "the last good rules stay in force", "when")
	cluster.WaitGone(t, m.done("before"))

	p.controller.Terminate(t).OK(t)
	m.shows(set, "Stalled", "Stopped")
	after := m.done("after")
	p.account.StartTend(t, p.args...).WaitLeading(t)
	cluster.WaitGone(t, after)
	m.shows(set, "Stalled", "Invalid", "the last good rules stay in force")

	// The hook of an upgrade, first of one that keeps RuleSets on.
	cluster.Apply(t, platformNamespace, `{apiVersion: v1, kind: ServiceAccount, metadata: {name: tend-hook}}`)
	hook := cluster.ServiceAccount(t, platformNamespace, "tend-hook")
	cluster.Grant(t, hook, platformNamespace, testenv.Allow("get,update", "", "configmaps"), testenv.Allow("get,create,update", "coordination.k8s.io", "leases"))
	release := []string{"release", "--state-namespace", platformNamespace, "--keep-rules", m.file(platformRules)}
	hook.Tend(t, append(release, "--rulesets")...).OK(t)
	m.shows(set, "Stalled", "Invalid")
	hook.Tend(t, release...).OK(t)
	m.shows(set, "Stalled", "Stopped")
}
