// Package undo tests the archive, the history and `tend restore` on the real binary, beside Kubernetes' own controllers.
package undo

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/engine"
	"github.com/kubetend/tend/test/testenv"
)

var cluster *testenv.Cluster

// quiet is how long a test watches for something that must not happen.
const quiet = 1500 * time.Millisecond

func TestMain(m *testing.M) {
	// The tests mostly wait, so more can run at once than there are cores.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	testenv.Main(m, &cluster, testenv.Options{Controllers: []string{
		"garbagecollector", "namespace", "deployment", "replicaset", "job", "serviceaccount", "endpoint", "pvc-protection",
		"statefulset", "resourcequota", "persistentvolume-binder", "pv-protection",
	}})
}

// scene is one test's namespace, its state namespace, and its own way to the API server.
type scene struct {
	*testing.T
	namespace, home, instance string
	proxy                     *testenv.Proxy
}

func newScene(t *testing.T) *scene {
	t.Parallel()
	s := &scene{T: t, instance: "tend", namespace: cluster.Namespace(t, "undo"), home: cluster.Namespace(t, "home")}
	s.proxy = testenv.NewProxy(t, cluster.Superuser(t, s.namespace))
	return s
}

// doomed is a rule that deletes the ConfigMaps of configMap, with these options.
func doomed(options string) string {
	return fmt.Sprintf("[{name: doomed, resource: configmaps, match: {labelSelector: doomed}, actions: [delete: {%s}]}]", options)
}

func (s *scene) start(rules string, flags ...string) *testenv.Controller {
	return s.startAs(s.proxy.User, rules, flags...)
}

func (s *scene) startAs(user *testenv.User, rules string, flags ...string) *testenv.Controller {
	return user.StartTend(s.T, append([]string{"run", "-f", testenv.TempFile(s, "rules.yaml", "rules: "+rules),
		"-n", s.namespace, "--state-namespace", s.home, "--leader-elect=false"}, flags...)...).WaitLeading(s)
}

// startEverywhere runs rules in the whole cluster, under a name of their own. They must select only the scene's objects.
func (s *scene) startEverywhere(rules string, flags ...string) *testenv.Controller {
	s.instance = s.namespace
	return s.proxy.User.StartTend(s.T, append([]string{"run", "-f", testenv.TempFile(s, "rules.yaml", "rules: "+strings.ReplaceAll(rules, "SCENE", s.namespace)),
		"--instance", s.instance, "--state-namespace", s.home, "--leader-elect=false"}, flags...)...).WaitLeading(s)
}

func (s *scene) ref(apiVersion, kind, name string) testenv.Ref {
	return testenv.Ref{APIVersion: apiVersion, Kind: kind, Namespace: s.namespace, Name: name}
}

func (s *scene) tend(args ...string) testenv.Result {
	return cluster.Admin.Tend(s, append(args, "--instance", s.instance, "--state-namespace", s.home)...)
}

func (s *scene) configMap(name, value string) testenv.Ref {
	s.Helper()
	_, err := cluster.Client.CoreV1().ConfigMaps(s.namespace).Create(s.Context(), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"doomed": "yes"}}, Data: map[string]string{"key": value},
	}, metav1.CreateOptions{})
	testenv.Must(s, err)
	return testenv.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: s.namespace, Name: name}
}

func (s *scene) spared(ref testenv.Ref) {
	s.Helper()
	testenv.Consistently(s, quiet, ref.String()+" is spared", func() bool { return cluster.Get(s, ref).GetDeletionTimestamp() == nil })
}

// restores checks that a ConfigMap goes, and comes back with this value.
func (s *scene) restores(ref testenv.Ref, value string) {
	s.Helper()
	cluster.WaitGone(s, ref)
	s.tend("restore", "configmap/"+ref.Name, "-n", ref.Namespace).OK(s)
	if got := testenv.Field(cluster.Get(s, ref), "data", "key"); got != value {
		s.Errorf("%s came back with %.40q, want %.40q", ref, got, value)
	}
}

func (s *scene) archive() []corev1.Secret {
	s.Helper()
	list, err := cluster.Client.CoreV1().Secrets(s.home).List(s.Context(), metav1.ListOptions{LabelSelector: "kubetend.io/archive=" + s.instance})
	testenv.Must(s, err)
	return list.Items
}

func (s *scene) history(args ...string) []engine.Receipt {
	s.Helper()
	var printed struct{ Deletes []engine.Receipt }
	testenv.Must(s, json.Unmarshal([]byte(s.tend(slices.Concat([]string{"history", "-o", "json"}, args)...).OK(s)), &printed))
	return printed.Deletes
}

func (s *scene) waitStatus(text string) {
	s.Helper()
	testenv.Eventually(s, "the status says "+text, func() bool { return strings.Contains(s.tend("status").Stdout, text) })
}

func (s *scene) await(arrived <-chan struct{}) {
	s.Helper()
	select {
	case <-arrived:
	case <-time.After(testenv.Patience):
		s.Fatal("the request to be paused never came")
	}
}

func (s *scene) says(output string, texts ...string) {
	s.Helper()
	for _, text := range texts {
		if !strings.Contains(output, text) {
			s.Errorf("%q is not in:\n%s", text, output)
		}
	}
}
