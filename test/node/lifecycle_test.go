//go:build node

package node

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubetend/tend/test/testenv"
)

func TestInstallFailoverAndUninstall(t *testing.T) {
	r := newRelease(t)
	cluster.Patch(t, testenv.Ref{APIVersion: "v1", Kind: "Namespace", Name: r.home}, "metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}")
	r.deploy(r.values(r.cleanupRule(untilDone)), "--set=replicas=2")
	live, deleting := r.guarded("live"), r.guarded("deleting")
	cluster.Delete(t, deleting)

	leader := func() string {
		lease, err := cluster.Client.CoordinationV1().Leases(r.home).Get(t.Context(), r.home, metav1.GetOptions{})
		testenv.Must(t, err)
		return *lease.Spec.HolderIdentity
	}
	pods := r.pods(controllers)
	first := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return strings.HasPrefix(leader(), pod.Name) })
	// A leader that is frozen neither resigns nor is started again.
	_, container, _ := strings.Cut(pods[first].Status.ContainerStatuses[0].ContainerID, "://")
	cluster.Admin.Exec(t, "ctr", "--namespace=k8s.io", "tasks", "pause", container).OK(t)
	r.within(30*time.Second, "the failover", func() {
		cluster.Patch(t, deleting, "metadata: {labels: {done: a}}")
		cluster.WaitGone(t, deleting)
	})
	if standby := pods[1-first].Name; !strings.HasPrefix(leader(), standby) {
		t.Errorf("%s leads, and not %s", leader(), standby)
	}
	cluster.Admin.Exec(t, "ctr", "--namespace=k8s.io", "tasks", "resume", container).OK(t)

	r.helm("uninstall").OK(t)
	r.wantFinalizers(live)
	r.await("nothing is left", func() bool {
		return r.run("kubectl", "get", "-n", r.home, "-o=name", "pods,jobs,deployments,leases,roles,configmaps").OK(t) == "configmap/kube-root-ca.crt\n"
	})
}

func TestUpgradeFromTheLastRelease(t *testing.T) {
	r := newRelease(t)
	timed := "{name: timed, resource: resourcequotas, for: 9d, actions: [delete: {}]}"
	values := r.values(r.cleanupRule(job("echo once")+", "+untilDone), timed)
	r.installReleased(values)
	live, deleting := r.guarded("live"), r.guarded("deleting")
	quota := cluster.Apply(t, r.apps, "{apiVersion: v1, kind: ResourceQuota, metadata: {name: timed}}")[0]
	cluster.Delete(t, deleting)
	annotations := func(obj *unstructured.Unstructured) string { return fmt.Sprint(obj.GetAnnotations()) }
	cluster.WaitFor(t, deleting, "has its Job done", func(obj *unstructured.Unstructured) bool { return strings.Contains(annotations(obj), `"done"`) })
	_, timer, _ := strings.Cut(annotations(cluster.Get(t, quota)), `"since":"`)
	since, err := time.Parse(time.RFC3339, strings.Split(timer, `"`)[0])
	testenv.Must(t, err)

	r.deploy([]string{"--reuse-values", "--set=image.repository=localhost/tend"})
	r.await("the old Pod is gone, with its log", func() bool { return len(r.pods(controllers)) == 1 })
	upgraded := cluster.WaitFor(t, quota, "says when it goes", func(obj *unstructured.Unstructured) bool { return obj.GetAnnotations()["kubetend.io/deletes-at"] != "" })
	due, err := time.Parse(time.RFC3339, upgraded.GetAnnotations()["kubetend.io/deletes-at"])
	if err != nil || due.Sub(since.Add(9*24*time.Hour)).Abs() > time.Second {
		t.Errorf("the timer of %s is now due at %s (%v)", since, due, err)
	}
	cluster.Patch(t, deleting, "metadata: {labels: {done: a}}")
	cluster.WaitGone(t, deleting)
	if log := r.log(); strings.Contains(log, `"action":"job"`) || strings.Contains(log, `"ERROR"`) {
		t.Errorf("it has run the Job again, or has an error:\n%s", log)
	}
	r.wantFinalizers(live, finalizer)
	r.helm("uninstall").OK(t)
	r.wantFinalizers(live)
}

func TestAPodReadsItsOldDataAfterARestore(t *testing.T) {
	r := newRelease(t)
	// kube-controller-manager deletes no folder elsewhere.
	folder, err := os.MkdirTemp("/tmp", "tend-volume-")
	testenv.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	const storage = "storageClassName: disk, accessModes: [ReadWriteOnce]"
	volume := cluster.Apply(t, "", fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume,
  metadata: {name: %s, annotations: {pv.kubernetes.io/provisioned-by: kubernetes.io/host-path}},
  spec: {%s, capacity: {storage: 1Gi}, persistentVolumeReclaimPolicy: Delete, hostPath: {path: %s}}}`, r.apps, storage, folder))[0]
	claim := cluster.Apply(t, r.apps, "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {"+storage+", resources: {requests: {storage: 1Gi}}}}")[0]
	inPhase := func(phase string) func(*unstructured.Unstructured) bool {
		return func(obj *unstructured.Unstructured) bool { return testenv.Field(obj, "status", "phase") == phase }
	}
	runPod := func(name, script string) string {
		pod := cluster.Apply(t, r.apps, fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {restartPolicy: Never,
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}],
  containers: [{name: a, image: "localhost/shell:test", command: [/busybox, sh, -c, %q], volumeMounts: [{name: data, mountPath: /data}]}]}}`, name, script))[0]
		cluster.WaitFor(t, pod, "has succeeded", inPhase("Succeeded"))
		defer cluster.Delete(t, pod)
		return r.run("kubectl", "logs", "-n", r.apps, name).OK(t)
	}
	runPod("writer", "echo precious >/data/file")

	// Only an instance of the whole cluster reaches volumes.
	r.deploy(r.values("{name: claims, resource: pvc, match: {namespaces: ["+r.apps+"]}, actions: [delete: {}]}"), "--set-json=namespaces=[]")
	cluster.WaitGone(t, claim)
	cluster.WaitFor(t, volume, "is released", inPhase("Released"))
	r.tend("restore", "pvc/data", "-n", r.apps).OK(t)
	if read := runPod("reader", "/busybox cat /data/file"); read != "precious\n" {
		t.Errorf("the Pod reads %q", read)
	}
}
