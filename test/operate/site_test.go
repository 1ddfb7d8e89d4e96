package operate

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kubetend/tend/test/testenv"
)

const finalizer = "operate.test/guard"

// guard holds the deletion of each widget until its spec.done is set.
const guard = `
- name: guard
  resource: widgets.operate.test
  actions:
    - addFinalizer: ` + finalizer + `
    - cleanup: {steps: [wait: has(object.spec.done)]}`

// sweep is a rule that deletes the widgets whose names start with its own and a dash.
func sweep(name string) string {
	return fmt.Sprintf("\n- {name: %[1]s, resource: widgets.operate.test, match: {names: [%[1]s-*]}, actions: [delete: {}]}", name)
}

// site is one test's share of the cluster: a namespace, which also holds its Lease and state,
// and a user and an instance of the same name. In the text given to its methods, $NS stands for that name.
type site struct {
	*testing.T
	ns        string
	user      *testenv.User
	rulesFile string
	// source and scope are the flags that give tend its rules and its namespaces.
	source, scope []string
}

var installWidgets sync.Once

// newSite makes the test parallel. Its rules can use widgets.operate.test, a type that stores any field.
func newSite(t *testing.T) *site {
	t.Helper()
	t.Parallel()
	installWidgets.Do(func() { cluster.InstallCRD(t, testenv.CRD{Group: "operate.test", Kind: "Widget"}) })
	ns, file := cluster.Namespace(t, "operate"), testenv.TempFile(t, "rules.yaml", "")
	return &site{T: t, ns: ns, user: cluster.Superuser(t, ns), rulesFile: file, source: []string{"-f", file}, scope: []string{"-n", ns}}
}

func (s *site) expand(text string) string { return strings.ReplaceAll(text, "$NS", s.ns) }

// rules replaces the rules file with a list of rules.
func (s *site) rules(list string) {
	s.Helper()
	testenv.ReplaceFile(s, s.rulesFile, "rules: "+s.expand(list))
}

// rulesInConfigMap stores a list of rules, and has tend read them from there.
func (s *site) rulesInConfigMap(list string) testenv.Ref {
	s.Helper()
	s.source = []string{"--configmap", s.ns + "/rules"}
	return s.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: rules}, data: {rules.yaml: " + testenv.JSON(s, "rules: "+list) + "}}")
}

// args has a Lease that outlasts any pause of a busy machine, unless flags say otherwise.
func (s *site) args(flags ...string) []string {
	return slices.Concat([]string{"run", "--instance", s.ns, "--state-namespace", s.ns, "--lease-duration", "10m"}, s.source, s.scope, flags)
}

func (s *site) start(flags ...string) *testenv.Controller {
	s.Helper()
	return s.user.StartTend(s, s.args(flags...)...)
}

func (s *site) lead(flags ...string) *testenv.Controller {
	s.Helper()
	return s.start(flags...).WaitLeading(s)
}

// proxy sends everything that is started afterwards through a proxy.
func (s *site) proxy() *testenv.Proxy {
	s.Helper()
	proxy := testenv.NewProxy(s, s.user)
	s.user = proxy.User
	return proxy
}

// restrict leaves tend the rights to its own objects and to widgets, in the namespace.
func (s *site) restrict() {
	s.Helper()
	s.user = cluster.User(s, s.ns+"-restricted")
	cluster.Grant(s, s.user, s.ns, testenv.Allow("*", ",coordination.k8s.io,operate.test", "configmaps,events,leases,widgets"),
		testenv.Allow("get,list,watch", "", "namespaces,persistentvolumeclaims"), testenv.Allow("get,list,watch", "apps", "statefulsets"))
}

func (s *site) apply(manifest string) testenv.Ref {
	s.Helper()
	return cluster.Apply(s, s.ns, s.expand(manifest))[0]
}

// widget creates or changes one. spec is the inside of a YAML flow map.
func (s *site) widget(name, spec string) testenv.Ref {
	s.Helper()
	return s.apply(fmt.Sprintf("{apiVersion: operate.test/v1, kind: Widget, metadata: {name: %s}, spec: {%s}}", name, spec))
}

// prey creates a widget for the sweep rule of this name.
func (s *site) prey(rule string) testenv.Ref {
	s.Helper()
	return s.widget(testenv.UniqueName(rule), "")
}
