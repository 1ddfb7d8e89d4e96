package operators_test

import (
	"context"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubetend/tend/test/testenv"
)

// consoleRules add a Pod that has no controller but its WebApp.
const consoleRules = `
rules:
  - name: consoles
    resource: webapps.platform.example.com
    actions:
      - apply:
          owned: true
          object: {apiVersion: v1, kind: Pod, metadata: {name: console}, spec: {containers: [{name: shell, image: shell}]}}`

// It has a cluster of its own, since these controllers would overwrite what the scripts write.
func TestKubectlWaitsForAndDrainsTheWebApp(t *testing.T) {
	t.Parallel()
	cluster := testenv.New(t, testenv.Options{Controllers: []string{"deployment", "replicaset", "statefulset", "job", "garbagecollector"}})
	example, namespace := filepath.Join(testenv.Root(), "examples", "applying", "web-app"), cluster.Namespace(t, "shop")
	cluster.Apply(t, "", readFile(t, filepath.Join(example, "cluster", "crds.yaml")))
	cluster.Apply(t, "", "{apiVersion: v1, kind: Node, metadata: {name: a}}\n---\n{apiVersion: v1, kind: Node, metadata: {name: b}}")
	runPods(t, cluster, namespace)
	tend := cluster.Superuser(t, "web-app").StartTend(t, "run", "-n", namespace, "--state-namespace", namespace,
		"-f", filepath.Join(example, "rules.yaml"), "-f", testenv.TempFile(t, "consoles.yaml", consoleRules)).WaitLeading(t)
	kubectl := func(args ...string) string {
		t.Helper()
		return cluster.Admin.Exec(t, testenv.Tool(t, "kubectl"), append(args, "-n", namespace)...).OK(t)
	}
	awaitReady := func() {
		t.Helper()
		kubectl("wait", "--for=condition=Ready", "webapp/store", "--timeout", testenv.Patience.String())
	}
	expect := func(object, path, want string) {
		t.Helper()
		if got := kubectl("get", object, "-o", "jsonpath="+path); got != want {
			t.Fatalf("%s of %s is %q, want %q", path, object, got, want)
		}
	}

	app := cluster.Apply(t, namespace, `{apiVersion: platform.example.com/v1, kind: WebApp, metadata: {name: store}, spec: {image: "store:1", replicas: 2}}`)[0]
	awaitReady()
	expect("webapp/store", "{.status.url} {.status.readyReplicas}", "http://store."+namespace+".svc 2")

	cluster.Patch(t, app, `spec: {image: "store:2"}`)
	awaitReady()
	expect("job/store-migrate", "{.spec.template.spec.containers[0].image} {.status.succeeded}", "store:2 1")
	expect("deployment/store", "{.spec.template.spec.containers[0].image} {.status.updatedReplicas}", "store:2 2")

	migration := kubectl("get", "job/store-migrate", "-o", "jsonpath={.metadata.uid}")
	kubectl("drain", "a", "--timeout", testenv.Patience.String())
	testenv.Eventually(t, "the database, both replicas and the console run on the other node", func() bool {
		pods, err := cluster.Client.CoreV1().Pods(namespace).List(t.Context(), metav1.ListOptions{FieldSelector: "spec.nodeName=b,status.phase=Running"})
		return err == nil && len(pods.Items) == 4
	})
	awaitReady()
	expect("job/store-migrate", "{.metadata.uid}", migration)
	if problems := tend.Problems(); len(problems) > 0 {
		t.Errorf("tend logged %v", problems)
	}
}

// runPods stands in for the scheduler and the kubelets until the test ends.
func runPods(t *testing.T, cluster *testenv.Cluster, namespace string) {
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		wait.UntilWithContext(t.Context(), func(ctx context.Context) {
			pods, err := cluster.Client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{})
			if err != nil {
				return
			}
			for _, pod := range pods.Items {
				_ = advance(ctx, cluster, &pod) // The next round tries again.
			}
		}, 100*time.Millisecond)
	})
}

// advance takes a Pod one step on: to a node, to being ready or done, or away.
func advance(ctx context.Context, cluster *testenv.Cluster, pod *corev1.Pod) error {
	pods := cluster.Client.CoreV1().Pods(pod.Namespace)
	switch {
	case pod.DeletionTimestamp != nil:
		return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64), Preconditions: &metav1.Preconditions{UID: &pod.UID}})
	case pod.Spec.NodeName == "":
		nodes, err := cluster.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		open := slices.IndexFunc(nodes.Items, func(node corev1.Node) bool { return !node.Spec.Unschedulable })
		binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Kind: "Node", Name: nodes.Items[open].Name}}
		return pods.Bind(ctx, binding, metav1.CreateOptions{})
	case pod.Status.Phase != corev1.PodPending:
		return nil
	case pod.Spec.RestartPolicy == corev1.RestartPolicyNever:
		pod.Status.Phase = corev1.PodSucceeded
	default:
		pod.Status.Phase = corev1.PodRunning
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue})
	}
	_, err := pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}
