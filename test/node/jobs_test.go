//go:build node

package node

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubetend/tend/test/testenv"
)

// job is a step that runs a shell script once.
func job(script string) string {
	return fmt.Sprintf(`job: {spec: {backoffLimit: 0, template: {spec: {terminationGracePeriodSeconds: 1,
  containers: [{name: main, image: "localhost/shell:test", command: [/busybox, sh, -c, %q]}]}}}}`, script)
}

const stepPods = "job-name,!app.kubernetes.io/component"

func TestACleanupsJobFailsWithItsOutputAndThenSucceeds(t *testing.T) {
	r := newRelease(t)
	r.deploy(r.values(r.cleanupRule(job("echo dumping ${object.metadata.name}; echo disk full >&2; exit ${has(object.metadata.labels) ? 0 : 3}"))))
	db := r.guarded("db")
	cluster.Delete(t, db)
	r.waitLog("Job "+r.home+"/tend-cleanup-", "exit code 3", "dumping db", "disk full")
	r.wantFinalizers(db, finalizer)

	cluster.Patch(t, db, "metadata: {labels: {mended: a}}")
	cluster.WaitGone(t, db)
	testenv.Eventually(t, "no Pod of a step is left", func() bool { return len(r.pods(stepPods)) == 0 })
}

func TestTheOutputOfAJobWithASecretIsHidden(t *testing.T) {
	r := newRelease(t)
	cluster.Apply(t, r.apps, "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: hunter22}}")
	r.deploy(r.values("{name: leaky, resource: secrets, actions: [" + job("echo ${object.data.password} | /busybox base64 -d; exit 4") + "]}"))
	r.waitLog("exit code 4", "withheld")
	if said := r.log() + r.tend("status").Stdout + r.run("kubectl", "get", "events", "-A").OK(t); strings.Contains(said, "hunter22") {
		t.Errorf("the password is in:\n%s", said)
	}
}

func TestJobsThatCannotStartAreNamedAndGoWithTheUninstall(t *testing.T) {
	r := newRelease(t)
	rule := func(name, old, with string) string {
		return "{name: " + name + ", resource: limitranges, actions: [" + strings.Replace(job("/busybox sleep 1000"), old, with, 1) + "]}"
	}
	r.deploy(r.values(
		rule("runs", "", ""), rule("image", "shell:test", "shell:typo"),
		rule("account", "containers:", "serviceAccountName: nobody, containers:"), rule("node", "containers:", "nodeSelector: {pool: none}, containers:")))
	r.object("db")
	r.await("the status names each cause", func() bool {
		return containsAll(r.tend("status").Stdout, []string{
			"/tend-image-", "cannot be pulled", "shell:typo", "/tend-account-", `"nobody" not found`, "/tend-node-", "cannot be scheduled",
		})
	})
	if pods := r.pods(stepPods); len(pods) != 3 {
		t.Fatalf("the steps have %d Pods, want 3", len(pods))
	}
	r.helm("uninstall").OK(t)
	testenv.Eventually(t, "no Pod of a step is left", func() bool { return len(r.pods(stepPods)) == 0 })
}
