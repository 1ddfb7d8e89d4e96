//go:build node

// Package node runs the image and the chart on a real kubelet with containerd. It needs Linux and root: see `make test-node`.
package node

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubetend/tend/test/testenv"
)

// sandbox.sh sets these up: the address of the Service "kubernetes", and the node's on the Pods' network.
const apiServer, nodeAddress = "10.0.0.1", "10.1.0.1"

var (
	cluster *testenv.Cluster
	built   = filepath.Join(testenv.Root(), "bin", "node")
)

func TestMain(m *testing.M) {
	if os.Getenv("TEND_NODE_SANDBOX") == "" {
		fmt.Fprintln(os.Stderr, "a kubelet would change this machine: run `make test-node`")
		os.Exit(1)
	}
	_ = flag.Set("test.parallel", "4") // The tests mostly wait.
	if err := startNode(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		showLogs()
		os.Exit(1)
	}
	os.Exit(m.Run()) // The sandbox ends every process.
}

func startNode() (err error) {
	if err := os.Setenv("TEND_BINARY", filepath.Join(built, "tend", "tend")); err != nil {
		return err
	}
	cluster, err = testenv.Start(testenv.Options{
		Address: apiServer, APIServerFlags: []string{"--disable-admission-plugins=", "--kubelet-preferred-address-types=InternalIP"},
	})
	if err != nil {
		return err
	}
	tools, kubeconfig := filepath.Dir(cluster.Kubectl()), "--kubeconfig="+cluster.Admin.Kubeconfig
	const authority = "/run/ca.crt"
	err = errors.Join(
		os.WriteFile(authority, cluster.Admin.Config.CAData, 0o600),
		start("containerd", "--config=testdata/containerd.toml"),
		start(tools+"/kube-controller-manager", kubeconfig, "--secure-port=0", "--leader-elect=false", "--root-ca-file="+authority,
			"--flex-volume-plugin-dir=/var/lib/kubelet/volume-plugins"),
		start(tools+"/kube-scheduler", kubeconfig, "--secure-port=0", "--leader-elect=false"))
	if err != nil {
		return err
	}
	for _, image := range []string{"shell", "tend", "released"} {
		if said, err := exec.Command("ctr", "--namespace=k8s.io", "images", "import", filepath.Join(built, "images", image+".tar")).CombinedOutput(); err != nil {
			return fmt.Errorf("importing the image %s: %w\n%s", image, err, said)
		}
	}
	if err := start(tools+"/kubelet", kubeconfig, "--config=testdata/kubelet.yaml", "--node-ip="+nodeAddress); err != nil {
		return err
	}
	err = wait.PollUntilContextTimeout(context.Background(), time.Second, testenv.Patience, true, func(ctx context.Context) (bool, error) {
		node, err := cluster.Client.CoreV1().Nodes().Get(ctx, "node", metav1.GetOptions{})
		return err == nil && len(node.Spec.Taints) == 0 && node.Status.Allocatable.Name(corev1.ResourcePods, "").Value() > 0, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for the node: %w", err)
	}
	return nil
}

func start(program string, args ...string) error {
	log, err := os.Create("/var/log/" + filepath.Base(program) + ".log")
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr = log, log
	return cmd.Start()
}

func showLogs() {
	paths, _ := filepath.Glob("/var/log/*.log")
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		lines := strings.Split(string(text), "\n")
		fmt.Fprintf(os.Stderr, "the end of %s:\n%s\n", path, strings.Join(lines[max(0, len(lines)-15):], "\n"))
	}
}
