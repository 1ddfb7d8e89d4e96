//go:build image

// Package image builds the image with buildah and runs it as a Pod would run,
// against a real control plane. It needs Linux and root: see `make image-test`.
package image

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"debug/elf"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubetend/tend/test/testenv"
)

const (
	version = "0.0.0-test"
	// rootName is one of Mozilla's roots.
	rootName = "ISRG Root X1"
)

// container is made from the image, in a storage of the test's own.
type container struct {
	buildah []string
	name    string
}

func build(t *testing.T) container {
	t.Helper()
	storage := t.TempDir()
	c := container{buildah: []string{"buildah", "--storage-driver=vfs", "--root=" + filepath.Join(storage, "root"), "--runroot=" + filepath.Join(storage, "run")}}
	output(t, exec.Command("make", "-C", testenv.Root(), "image", "IMAGE=localhost/tend:test", "VERSION="+version, "BUILDER="+strings.Join(c.buildah, " ")))
	c.name = output(t, c.command("from", "--pull-never", "localhost/tend:test"))
	return c
}

func (c container) command(args ...string) *exec.Cmd {
	cmd := exec.Command(c.buildah[0], slices.Concat(c.buildah[1:], args)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	return cmd
}

// tend runs the image's binary as the image's user, with buildah's options for mounts and the environment.
func (c container) tend(options []string, args ...string) *exec.Cmd {
	return c.command(slices.Concat([]string{"run", "--isolation=chroot"}, options, []string{c.name, "--", "/tend"}, args)...)
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, stdout, stderr.String())
	}
	return strings.TrimSpace(string(stdout))
}

func TestImage(t *testing.T) {
	c := build(t)

	t.Run("it holds one static binary", func(t *testing.T) {
		root := output(t, c.command("mount", c.name))
		entries, err := os.ReadDir(root)
		testenv.Must(t, err)
		if len(entries) != 1 {
			t.Errorf("the image holds %v", entries)
		}
		binary, err := elf.Open(filepath.Join(root, "tend"))
		testenv.Must(t, err)
		defer func() { _ = binary.Close() }()
		if slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
			t.Error("the binary needs a dynamic loader")
		}
		if got := output(t, c.tend(nil, "version")); !strings.Contains(got, version) {
			t.Errorf("the version is %q, want %s", got, version)
		}
	})

	t.Run("it starts tend as a numeric user who is not root", func(t *testing.T) {
		got := output(t, c.command("inspect", "--format={{.OCIv1.Config.User}} {{.OCIv1.Config.Entrypoint}}", c.name))
		if want := "65532:65532 [/tend]"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		private := testenv.TempFile(t, "rules.yaml", "rules: []")
		testenv.Must(t, os.Chmod(private, 0o600))
		said, err := c.tend([]string{"--volume=" + private + ":/rules.yaml:ro"}, "validate", "-f", "/rules.yaml").CombinedOutput()
		if err == nil || !strings.Contains(string(said), "permission denied") {
			t.Errorf("it read a file of root's: %v\n%s", err, said)
		}
	})

	t.Run("it runs on a Pod's credentials, with time zones and CA roots", func(t *testing.T) {
		cluster := testenv.New(t, testenv.Options{})
		namespace := cluster.Namespace(t, "image")
		rules := fmt.Sprintf(`
rules:
  - name: zoned
    resource: limitranges
    window: {cron: "* * * * *", duration: 1h, timeZone: Asia/Kathmandu}
    actions: [{delete: {}}]
  - name: call
    resource: serviceaccounts
    actions: [{http: {url: %q}}]
`, untrustedEndpoint(t))
		cluster.Apply(t, namespace, "{apiVersion: v1, kind: ConfigMap, metadata: {name: rules}, data: {rules.yaml: "+testenv.JSON(t, rules)+"}}")
		due := cluster.Apply(t, namespace, "{apiVersion: v1, kind: LimitRange, metadata: {name: a}, spec: {}}")

		address := testenv.FreeAddress(t)
		process, err := testenv.Launch(c.tend(podCredentials(t, cluster, namespace),
			"run", "--configmap="+namespace+"/rules", "-n", namespace, "--allow-host=127.0.0.1", "--log-format=json", "--listen="+address))
		testenv.Must(t, err)
		t.Cleanup(func() {
			process.Kill()
			t.Log(process.Stderr())
		})
		controller := (&testenv.Controller{Process: process, URL: "http://" + address}).WaitLeading(t)
		cluster.WaitGone(t, due...)
		// Only a client that has the root tries it on the certificate, and names it in the refusal.
		controller.WaitLog(t, "candidate authority certificate", rootName)
	})
}

// podCredentials returns buildah's options for what the kubelet gives a Pod.
func podCredentials(t *testing.T, cluster *testenv.Cluster, namespace string) []string {
	t.Helper()
	cluster.Apply(t, namespace, "{apiVersion: v1, kind: ServiceAccount, metadata: {name: tend}}")
	account := cluster.ServiceAccount(t, namespace, "tend")
	cluster.Grant(t, account, namespace, testenv.Allow("*", ",coordination.k8s.io", "configmaps,events,leases,limitranges,serviceaccounts"))

	folder := t.TempDir()
	testenv.Must(t, os.Chmod(folder, 0o755))
	for name, text := range map[string]string{"token": account.Config.BearerToken, "ca.crt": string(account.Config.CAData), "namespace": namespace} {
		testenv.Must(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o644))
	}
	server, err := url.Parse(account.Config.Host)
	testenv.Must(t, err)
	return []string{
		"--volume=" + folder + ":/var/run/secrets/kubernetes.io/serviceaccount:ro",
		"--env=KUBERNETES_SERVICE_HOST=" + server.Hostname(), "--env=KUBERNETES_SERVICE_PORT=" + server.Port(),
	}
}

// untrustedEndpoint serves on loopback with a self-signed certificate that gives rootName as its issuer.
func untrustedEndpoint(t *testing.T) string {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	testenv.Must(t, err)
	issuer := &x509.Certificate{Subject: pkix.Name{Country: []string{"US"}, Organization: []string{"Internet Security Research Group"}, CommonName: rootName}}
	leaf := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, leaf, issuer, key.Public(), key)
	testenv.Must(t, err)

	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the certificate was trusted") }))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}
