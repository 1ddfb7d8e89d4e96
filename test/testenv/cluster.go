// Package testenv runs a real Kubernetes control plane on loopback, and the tend
// binary against it, for tests, the benchmark and the demo. Nothing in it reads
// the user's kubeconfig, and no process that it starts outlives its caller.
package testenv

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

const startTimeout = 5 * time.Minute

// Options chooses what a Cluster runs beyond etcd and kube-apiserver.
type Options struct {
	// Audit logs every request but the control plane's own, with the bodies of writes.
	Audit bool
	// AuditPolicy is the text of a policy to use in place of Audit's.
	AuditPolicy string
	// Controllers starts kube-controller-manager with these, such as "garbagecollector" and "namespace".
	Controllers []string
	// ControllerFlags and APIServerFlags are each "--name=value".
	ControllerFlags, APIServerFlags []string
	// Address has the API server listen there on port 443, in a network namespace of the caller's own.
	Address string
	// StreamingEtcd picks an etcd on which the API server offers streaming lists.
	StreamingEtcd bool
}

// Cluster is a running control plane. Its clients act as Admin.
type Cluster struct {
	Admin   *User
	Client  kubernetes.Interface
	Dynamic dynamic.Interface

	plane                    envtest.ControlPlane
	etcd, apiServer, manager workDir
	audit                    auditLog
	resources                sync.Map   // schema.GroupVersionKind -> metav1.APIResource
	signing                  sync.Mutex // envtest's certificate authority is not safe for concurrent use
}

// Main is a TestMain: it runs a package's tests with one cluster, stored in *cluster.
func Main(m *testing.M, cluster **Cluster, options Options) {
	c, err := Start(options)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	*cluster = c
	status := m.Run()
	c.Stop()
	os.Exit(status)
}

// New starts a cluster that stops when the test ends.
func New(t testing.TB, options Options) *Cluster {
	t.Helper()
	c, err := Start(options)
	Must(t, err)
	t.Cleanup(c.Stop)
	return c
}

// Start starts a cluster and waits until it serves.
func Start(options Options) (*Cluster, error) {
	c := &Cluster{}
	var errs [3]error
	c.etcd, errs[0] = newWorkDir("etcd")
	c.apiServer, errs[1] = newWorkDir("apiserver")
	c.manager, errs[2] = newWorkDir("manager")
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	if err := c.start(options); err != nil {
		defer c.Stop()
		return nil, fmt.Errorf("starting the control plane: %w\netcd:\n%s\nkube-apiserver:\n%s", err, c.etcd.logTail(), c.apiServer.logTail())
	}
	return c, nil
}

func (c *Cluster) start(options Options) error {
	tools, err := toolsDir()
	if err != nil {
		return err
	}
	if err := errors.Join(c.configureEtcd(tools, options), c.configureAPIServer(tools, options)); err != nil {
		return err
	}
	c.plane.KubectlPath = filepath.Join(tools, "kubectl")
	if err := c.plane.Start(); err != nil {
		return err
	}
	if c.Admin, err = c.addUser("admin", "system:masters"); err != nil {
		return err
	}
	if c.Client, err = kubernetes.NewForConfig(c.Admin.Config); err != nil {
		return err
	}
	if c.Dynamic, err = dynamic.NewForConfig(c.Admin.Config); err != nil {
		return err
	}
	if err := c.waitUntilServing(); err != nil || len(options.Controllers) == 0 {
		return err
	}
	return c.startManager(tools, options)
}

func (c *Cluster) configureEtcd(tools string, options Options) (err error) {
	if options.StreamingEtcd {
		if tools, err = streamingEtcdDir(); err != nil {
			return err
		}
	}
	etcd := &envtest.Etcd{DataDir: c.etcd.path("data"), StartTimeout: startTimeout}
	etcd.Configure().Set("unsafe-no-fsync", "true")
	c.plane.Etcd = etcd
	etcd.Path, err = c.etcd.launcher(filepath.Join(tools, "etcd"))
	return err
}

func (c *Cluster) configureAPIServer(tools string, options Options) (err error) {
	server := c.plane.GetAPIServer()
	server.CertDir, server.StartTimeout = string(c.apiServer), startTimeout
	if options.Address != "" {
		server.SecureServing.Address, server.SecureServing.Port = options.Address, "443"
	}
	flags, err := c.audit.configure(c.apiServer, options)
	if err != nil {
		return err
	}
	// The endpoint reconciler refuses to advertise a loopback address.
	flags = append(flags, "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none")
	for _, flag := range append(flags, options.APIServerFlags...) {
		name, value, _ := strings.Cut(strings.TrimPrefix(flag, "--"), "=")
		server.Configure().Set(name, value)
	}
	server.Path, err = c.apiServer.launcher(filepath.Join(tools, "kube-apiserver"))
	return err
}

func (c *Cluster) waitUntilServing() error {
	return wait.PollUntilContextTimeout(context.Background(), pollInterval, startTimeout, true, func(ctx context.Context) (bool, error) {
		_, err := c.Client.CoreV1().Namespaces().Get(ctx, "default", metav1.GetOptions{})
		return err == nil && c.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error() == nil, nil
	})
}

func (c *Cluster) startManager(tools string, options Options) error {
	user, err := c.addUser(managerUser, "system:masters")
	if err != nil {
		return err
	}
	program, err := c.manager.launcher(filepath.Join(tools, "kube-controller-manager"))
	if err != nil {
		return err
	}
	cmd := exec.Command(program, append([]string{
		"--kubeconfig=" + user.Kubeconfig, "--secure-port=0", "--leader-elect=false",
		"--controllers=" + strings.Join(options.Controllers, ","),
	}, options.ControllerFlags...)...)
	cmd.Env = user.Env()
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		_ = cmd.Wait()
		c.manager.forgetPid()
		if cmd.ProcessState.Exited() { // by itself, not by Stop's signal
			fmt.Fprintf(os.Stderr, "kube-controller-manager ended:\n%s\n", c.manager.logTail())
		}
	}()
	// Stop can end the manager only once its launcher has recorded the pid.
	return wait.PollUntilContextTimeout(context.Background(), time.Millisecond, Patience, true, func(context.Context) (bool, error) {
		return c.manager.pid() > 0, nil
	})
}

func (c *Cluster) addUser(name string, groups ...string) (*User, error) {
	c.signing.Lock()
	defer c.signing.Unlock()
	user, err := c.plane.AddUser(envtest.User{Name: name, Groups: groups}, &rest.Config{QPS: -1, WarningHandler: rest.NoWarnings{}})
	if err != nil {
		return nil, err
	}
	return newUser(name, user.Config(), "default")
}

// Kubectl returns the path of a kubectl that suits the cluster.
func (c *Cluster) Kubectl() string { return c.plane.KubectlPath }

// Stop ends the control plane's processes and removes its data.
func (c *Cluster) Stop() {
	for _, dir := range []workDir{c.manager, c.apiServer, c.etcd} {
		dir.kill()
		_ = os.RemoveAll(string(dir))
	}
}

// RestartAPIServer kills the API server and waits until a new one serves at the
// same address, with the same data and credentials.
func (c *Cluster) RestartAPIServer() error {
	c.apiServer.kill()
	if err := c.plane.APIServer.Start(); err != nil {
		return fmt.Errorf("%w\n%s", err, c.apiServer.logTail())
	}
	return c.waitUntilServing()
}

// EtcdURL is where etcd serves its clients, and its JSON gateway.
func (c *Cluster) EtcdURL() string { return c.plane.Etcd.URL.String() }

// CompactEtcd drops etcd's history. The API server's watch cache keeps a history
// of its own: for a 410 Gone, restart it too or run it with --watch-cache=false.
func (c *Cluster) CompactEtcd(ctx context.Context) error {
	latest, err := c.Client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return err
	}
	body := fmt.Sprintf(`{"revision": %q, "physical": true}`, latest.ResourceVersion)
	status, answer, err := fetch(ctx, http.MethodPost, c.EtcdURL()+"/v3/kv/compaction", body)
	if err == nil && status != http.StatusOK && !strings.Contains(answer, "has been compacted") {
		return fmt.Errorf("compacting etcd: %d %s", status, answer)
	}
	return err
}
