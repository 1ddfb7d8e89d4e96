// Package faults tests, on the real binary, the faults that are too particular for the campaign in test/soak.
package faults

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/kubetend/tend/test/testenv"
)

var cluster *testenv.Cluster

func TestMain(m *testing.M) {
	// The tests mostly wait, so more can run at once than there are cores.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	testenv.Main(m, &cluster, testenv.Options{Audit: true})
}

// scene is one test's namespace, and its own way to the API server.
type scene struct {
	*testing.T
	namespace string
	user      *testenv.User
	proxy     *testenv.Proxy
}

func newScene(t *testing.T) *scene {
	t.Parallel()
	namespace := cluster.Namespace(t, "faults")
	user := cluster.Superuser(t, namespace)
	return &scene{T: t, namespace: namespace, user: user, proxy: testenv.NewProxy(t, user)}
}

func (s *scene) start(rules string) *testenv.Controller {
	return s.proxy.User.StartTend(s.T, "run", "-f", testenv.TempFile(s, "rules.yaml", rules),
		"-n", s.namespace, "--state-namespace", s.namespace, "--leader-elect=false")
}

// configMap creates one. metadata is more fields of it, in YAML without braces.
func (s *scene) configMap(name, metadata string) testenv.Ref {
	return cluster.Apply(s, s.namespace, fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, %s}}", name, metadata))[0]
}

func (s *scene) state() testenv.Ref {
	return testenv.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: s.namespace, Name: "tend-state"}
}

// stored is one key of the state ConfigMap, or "".
func (s *scene) stored(key string) string {
	if state := cluster.Find(s, s.state()); state != nil {
		text, _ := testenv.Field(state, "data", key).(string)
		return text
	}
	return ""
}

// waitStatus waits until `tend status` would show the text.
func (s *scene) waitStatus(text string) {
	s.Helper()
	testenv.Eventually(s, "the status says "+text, func() bool { return strings.Contains(s.stored("status.json"), text) })
}

func (s *scene) exists(ref testenv.Ref) func() bool {
	return func() bool { return cluster.Find(s, ref) != nil }
}

// writes are tend's requests to change the object of this name.
func (s *scene) writes(name string) (writes []testenv.AuditEvent) {
	for _, write := range cluster.Writes(s, s.user) {
		if write.ObjectRef.Name == name {
			writes = append(writes, write)
		}
	}
	return writes
}

// bystander is a rule to put after others, for checkBystander.
const bystander = `
  - name: bystander
    resource: configmaps
    match: {names: ["bystander-*"]}
    actions: [delete: {}]`

// checkBystander shows that another rule still does its work.
func (s *scene) checkBystander() {
	s.Helper()
	cluster.WaitGone(s, s.configMap(testenv.UniqueName("bystander"), ""))
}
