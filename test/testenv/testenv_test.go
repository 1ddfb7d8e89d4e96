package testenv_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kubetend/tend/test/testenv"
)

// Other tests prove that nothing happened under a fault, which is worth nothing
// unless the fault takes effect.
func TestFaultsTakeEffect(t *testing.T) {
	t.Parallel()
	cluster := testenv.New(t, testenv.Options{Audit: true})
	ns := cluster.Namespace(t, "faults")
	user := cluster.User(t, "faults", testenv.Allow("get,list,watch,delete", "", "configmaps"))
	proxy := testenv.NewProxy(t, user)
	client := kubernetes.NewForConfigOrDie(proxy.User.Config).CoreV1()
	configMaps := client.ConfigMaps(ns)

	if _, err := client.Secrets(ns).List(t.Context(), metav1.ListOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("listing Secrets without the right: %v", err)
	}

	watch, err := configMaps.Watch(t.Context(), metav1.ListOptions{ResourceVersion: "0"})
	testenv.Must(t, err)
	defer watch.Stop()
	release := proxy.HoldWatches("configmaps")
	ref := cluster.Apply(t, ns, "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")[0]
	select {
	case event := <-watch.ResultChan():
		t.Fatalf("a held watch delivered %v", event)
	case <-time.After(500 * time.Millisecond):
	}
	release()
	if event := <-watch.ResultChan(); event.Type != "ADDED" {
		t.Fatalf("a released watch delivered %v", event)
	}
	proxy.DropWatches("configmaps")
	testenv.Eventually(t, "the watch is closed", func() bool { return proxy.Watches("") == 0 })

	proxy.Inject(testenv.On("delete", "configmaps").First(1), testenv.Answer(http.StatusInternalServerError))
	if err := configMaps.Delete(t.Context(), "a", metav1.DeleteOptions{}); !apierrors.IsInternalError(err) || cluster.Find(t, ref) == nil {
		t.Errorf("a refused delete: %v", err)
	}
	proxy.Inject(testenv.On("delete", ""), testenv.LoseReply())
	if err := configMaps.Delete(t.Context(), "a", metav1.DeleteOptions{}); err == nil || cluster.Find(t, ref) != nil {
		t.Errorf("a delete whose reply was lost: %v", err)
	}
	testenv.Eventually(t, "the audit log shows one write", func() bool { return len(cluster.Writes(t, user)) == 1 })

	proxy.Inject(testenv.On("", ""), testenv.SkewDate(-time.Hour))
	httpClient, err := rest.HTTPClientFor(proxy.User.Config)
	testenv.Must(t, err)
	response, err := httpClient.Get(proxy.User.Config.Host + "/version")
	testenv.Must(t, err)
	testenv.Must(t, response.Body.Close())
	if date, err := http.ParseTime(response.Header.Get("Date")); err != nil || time.Since(date) < time.Hour {
		t.Errorf("Date is %v: %v", date, err)
	}

	old, err := configMaps.List(t.Context(), metav1.ListOptions{})
	testenv.Must(t, err)
	cluster.InstallCRD(t, testenv.CRD{Group: "faults.test", Kind: "Widget"})
	testenv.Must(t, cluster.CompactEtcd(t.Context()))
	testenv.Must(t, cluster.RestartAPIServer())
	_, err = configMaps.List(t.Context(), metav1.ListOptions{ResourceVersion: old.ResourceVersion, ResourceVersionMatch: metav1.ResourceVersionMatchExact})
	if !apierrors.IsResourceExpired(err) {
		t.Errorf("listing at a compacted version: %v", err)
	}
}

func TestNothingOutlivesAKilledTest(t *testing.T) {
	t.Parallel()
	if os.Getenv("TESTENV_VICTIM") != "" {
		admin := testenv.New(t, testenv.Options{}).Admin
		fmt.Println(admin.Config.Host, admin.Kubeconfig)
		time.Sleep(testenv.Patience)
		return
	}
	victim := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), "TESTENV_VICTIM=1")
	stdout, err := victim.StdoutPipe()
	testenv.Must(t, err)
	testenv.Must(t, victim.Start())
	line, err := bufio.NewReader(stdout).ReadString('\n')
	testenv.Must(t, err)
	host, kubeconfig, _ := strings.Cut(strings.TrimSpace(line), " ")
	listening := func() bool {
		connection, err := net.Dial("tcp", strings.Trim(strings.TrimPrefix(host, "https:"), "/"))
		return err == nil && connection.Close() == nil
	}
	if !listening() {
		t.Errorf("no API server at %q", line)
	}

	testenv.Must(t, victim.Process.Kill())
	_ = victim.Wait() // reports the kill
	testenv.Eventually(t, "the API server and the scratch folder are gone", func() bool {
		_, err := os.Stat(kubeconfig)
		return os.IsNotExist(err) && !listening()
	})
}
