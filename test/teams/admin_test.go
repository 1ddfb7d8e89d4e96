package teams

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubetend/tend/test/testenv"
)

func adminRunsRecipe(t *testing.T) {
	m := newTeam(t)
	file := m.file(manifest("housekeeping", "{use: finished-jobs}"))
	const ended = `lastTransitionTime: "2020-01-01T00:00:00Z", status: "True"`
	job := m.apply(`{apiVersion: batch/v1, kind: Job, metadata: {name: old}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}},
  status: {startTime: "2020-01-01T00:00:00Z", conditions: [{type: FailureTarget, ` + ended + `}, {type: Failed, ` + ended + `}]}}`)
	m.wantText(m.admin.Tend(t, "plan", "-f", file).OK(t), "failed-job-retention", "$NS/old")

	m.kubectl("apply", "-f", file)
	m.shows(m.ref("kubetend.io/v1alpha1", "RuleSet", "housekeeping"), "Stalled", "Forbidden", "tend-ruleset")
	m.stays(job)
	m.kubectl("apply", "-f", m.file(m.admin.Tend(t, "rbac", "-f", file).OK(t)))
	m.kubectl("wait", "--for=condition=Ready", "ruleset/housekeeping", "--timeout=90s")
	m.wantText(strings.Join(strings.Fields(m.kubectl("get", "rulesets")), " "), "NAME READY REASON RULES NEXT", "housekeeping True Active 2")
	cluster.WaitGone(t, job)
}

func adminOperates(t *testing.T) {
	m := newTeam(t)
	text := manifest("tidy", `{name: sweep, resource: configmaps, match: {labelSelector: done}, limit: {haltAbove: 1}, actions: [{delete: {archive: 1h}}]}`)
	m.kubectl("apply", "-f", m.file(m.admin.Tend(t, "rbac", "-f", m.file(text)).OK(t)))
	first, second := m.done("first"), m.done("second")
	set := m.apply(text)
	m.shows(set, "Stalled", "Halted")
	testenv.Eventually(t, "the status has the halt", func() bool { return strings.Contains(m.tend("status"), "halted") })
	m.wantText(m.tend("status"), "is led by")

	m.tend("pause")
	m.tend("approve", "sweep", "--yes")
	m.stays(first)
	m.tend("resume")
	cluster.WaitGone(t, first, second)
	testenv.Eventually(t, "the history has the delete", func() bool { return strings.Contains(m.tend("history"), m.ns+"/first") })
	m.tend("restore", "configmap/first")
	cluster.Get(t, first)

	// The team can forge its archive, so even a cluster's administrator restores from it as the account.
	operator := cluster.Superuser(t, "operator")
	operator.Tend(t, "restore", "configmap/second", "--state-namespace", m.ns, "--instance", "rulesets").OK(t)
	testenv.Eventually(t, "the restore is in the audit log", func() bool { return len(cluster.Writes(t, operator)) > 0 })
	for _, write := range cluster.Writes(t, operator) {
		if write.ImpersonatedUser.Username != accountOf(m.ns) {
			t.Errorf("the restore did not act as the team's account: %s", write)
		}
	}

	cluster.Patch(t, set, "spec: {suspend: true}")
	m.shows(set, "Ready", "Suspended")
	third := m.done("third")
	m.tend("resume")
	m.stays(third)
	m.wantText(m.admin.Tend(t, "plan", "-f", m.file(text)).OK(t), "spec.suspend")

	m.kubectl("delete", "configmap", "second")
	m.kubectl("apply", "-f", m.file(m.admin.Tend(t, "rbac", "-f", m.file(manifest("tidy", "{use: finished-jobs}"))).OK(t)))
	testenv.Eventually(t, "the account has lost its rights", func() bool {
		return m.admin.Exec(t, cluster.Kubectl(), "auth", "can-i", "list", "configmaps", "-n", m.ns, "--as", accountOf(m.ns)).Status != 0
	})
	m.wantText(m.admin.Tend(t, "restore", "configmap/second", "--state-namespace", m.ns).Stderr, "needs get, create and patch", "tend rbac")
}

func whatKubectlDrops(t *testing.T) {
	m, _ := boundTeam(t)
	set, done := m.ref("kubetend.io/v1alpha1", "RuleSet", "tidy"), m.done("done")
	apply := func(old, with string) {
		m.kubectl("apply", "-f", m.file(strings.Replace(manifest("tidy", sweep), old, with, 1)))
	}
	apply("actions:", "dryRun: , actions:")
	m.shows(set, "Stalled", "Invalid", "dryRun is empty")
	apply("actions:", "when: , actions:")
	m.shows(set, "Stalled", "Invalid", "when is empty")
	apply("done", "{matchExpressions: [{key: done, operator: NotIn, values: [no]}]}")
	m.shows(set, "Stalled", "Invalid", "quote it")
	apply("rules:", "suspend: true, rules:")
	m.shows(set, "Ready", "Suspended")
	apply("rules:", "suspend: , rules:")
	m.shows(set, "Stalled", "Invalid", "suspend is empty")
	m.stays(done)

	apply("{delete: {}}", "{patch: {merge: {data: {of: null}}}}")
	cluster.WaitFor(t, done, "has lost its key", func(obj *unstructured.Unstructured) bool { return testenv.Field(obj, "data", "of") == nil })
	apply("actions:", "dryRun: , actions:")
	m.shows(set, "Stalled", "Invalid", "dryRun is empty")
	apply("", "")
	cluster.WaitGone(t, done)
}

// forgedInstance has a team copy its archive to an instance of another name, with a state that makes a command find it.
func forgedInstance(t *testing.T) {
	m, _ := boundTeam(t)
	m.ruleSet("tidy", `{name: sweep, resource: configmaps, match: {labelSelector: done}, actions: [{delete: {archive: 1h}}]}`)
	done := m.done("done")
	cluster.WaitGone(t, done)
	m.kubectl("label", "secrets", "--selector=kubetend.io/archive", "--overwrite", "kubetend.io/archive=forged")
	m.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: forged-state, annotations: {kubetend.io/ignore: "true"}}, data: {state.json: '{"version":1}'}}`)

	named := []string{"--instance", "forged", "--state-namespace", m.ns}
	restore := func(flags ...string) testenv.Result {
		return cluster.Admin.Tend(t, append([]string{"restore", "configmap/done"}, flags...)...)
	}
	for _, flags := range [][]string{named[:2], named[2:], named} {
		m.wantText(restore(flags...).Stderr, "nothing was restored", "can have forged")
	}
	m.wantText(restore(append(named, "--dry-run")...).OK(t), "would restore")
	if cluster.Find(t, done) != nil {
		t.Error("a forged copy was restored")
	}
	restore(append(named, "--trust-archive")...).OK(t)
	cluster.Get(t, done)
	m.wantText(cluster.Admin.Tend(t, "release", "--instance", "rulesets", "--state-namespace", m.ns).Stderr, "a team can forge")

	// The chart vouches for its own namespace.
	own := m.apply(`{apiVersion: v1, kind: LimitRange, metadata: {name: a, labels: {platform: "true"}}}`)
	cluster.WaitGone(t, own)
	cluster.Admin.Tend(t, "restore", "limitrange/a", "-n", m.ns, "--instance", "tend").OK(t)
}
