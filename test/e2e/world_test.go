package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubetend/tend/test/testenv"
)

const (
	// stateNamespace holds every instance's Lease, state and Jobs, away from the objects under test.
	stateNamespace = "default"
	// quiet is how long a test watches for something that must not happen.
	quiet = 1500 * time.Millisecond

	ours    = "e2e.test/ours"
	foreign = "e2e.test/foreign"

	podSpec = "{restartPolicy: Never, containers: [{name: app, image: app}]}"
)

type object = unstructured.Unstructured

// world is one test's share of the cluster. In the text given to its methods, $NS
// stands for its namespace, which is also the name of its user and its instance.
type world struct {
	*testing.T
	ns        string
	user      *testenv.User
	rulesFile string
	// scope is the flags that confine tend to the namespace; nil for the whole cluster.
	scope []string
}

var installWidgets sync.Once

// newWorld makes the test parallel. Its rules can use widgets.e2e.test, a type that stores any field.
func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	installWidgets.Do(func() { cluster.InstallCRD(t, testenv.CRD{Group: "e2e.test", Kind: "Widget", Status: true}) })
	ns := cluster.Namespace(t, "e2e")
	return &world{T: t, ns: ns, user: cluster.Superuser(t, ns), rulesFile: testenv.TempFile(t, "rules.yaml", ""), scope: []string{"-n", ns}}
}

func (w *world) expand(text string) string { return strings.ReplaceAll(text, "$NS", w.ns) }

// rules writes the list of rules that the next command, or a running controller, reads.
func (w *world) rules(list string) {
	w.Helper()
	testenv.ReplaceFile(w, w.rulesFile, "rules: "+w.expand(list)+"\n")
}

func (w *world) args(command string, flags ...string) []string {
	return slices.Concat([]string{command, "-f", w.rulesFile, "--instance", w.ns, "--state-namespace", stateNamespace}, w.scope, flags)
}

// run starts the controller and waits until it is at work. It takes no Lease, so
// that a successor need not wait for a killed one's to lapse.
func (w *world) run(flags ...string) *testenv.Controller {
	w.Helper()
	return w.user.StartTend(w, w.args("run", append([]string{"--leader-elect=false"}, flags...)...)...).WaitLeading(w)
}

// reload replaces the rules and waits until they are in force.
func (w *world) reload(tend *testenv.Controller, list string) {
	w.Helper()
	before := len(tend.Logs("rules loaded"))
	w.rules(list)
	w.eventually("the new rules are loaded", func() bool { return len(tend.Logs("rules loaded")) > before })
}

// proxy sends everything that is started afterwards through a proxy.
func (w *world) proxy() *testenv.Proxy {
	w.Helper()
	proxy := testenv.NewProxy(w, w.user)
	w.user = proxy.User
	return proxy
}

// pause holds the first matching request, and returns a function that waits for it,
// calls meanwhile, and lets it go on.
func (w *world) pause(proxy *testenv.Proxy, match testenv.Match) (intervene func(meanwhile func())) {
	fault, arrived, resume := testenv.Pause()
	proxy.Inject(match.First(1), fault)
	return func(meanwhile func()) {
		w.Helper()
		select {
		case <-arrived:
		case <-time.After(testenv.Patience):
			w.Fatal("tend never sent the request to be paused")
		}
		meanwhile()
		resume()
	}
}

func (w *world) apply(manifest string) testenv.Ref {
	w.Helper()
	return cluster.Apply(w, w.ns, w.expand(manifest))[0]
}

// create makes an object from its metadata and its other fields, each the inside of a YAML flow map.
func (w *world) create(apiVersion, kind, name, metadata, fields string) testenv.Ref {
	w.Helper()
	return w.apply(fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s, %s}\n<<: {%s}", apiVersion, kind, name, metadata, fields))
}

func (w *world) widget(name, metadata, spec string) testenv.Ref {
	w.Helper()
	return w.create("e2e.test/v1", "Widget", name, metadata, "spec: {"+spec+"}")
}

func (w *world) configMap(name, metadata string) testenv.Ref {
	w.Helper()
	return w.create("v1", "ConfigMap", name, metadata, "")
}

func (w *world) deployment(name string) testenv.Ref {
	w.Helper()
	return w.create("apps/v1", "Deployment", name, "",
		"spec: {replicas: 3, selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: app}]}}}")
}

// ownedBy is metadata for create.
func (w *world) ownedBy(owner testenv.Ref) string {
	w.Helper()
	return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %q}]", owner.APIVersion, owner.Kind, owner.Name, w.get(owner).GetUID())
}

func (w *world) get(ref testenv.Ref) *object {
	w.Helper()
	return cluster.Get(w, ref)
}

func (w *world) patch(ref testenv.Ref, patch string, subresource ...string) {
	w.Helper()
	cluster.Patch(w, ref, w.expand(patch), subresource...)
}

func (w *world) delete(ref testenv.Ref) {
	w.Helper()
	cluster.Delete(w, ref)
}

// at is a quoted timestamp, d from now.
func at(d time.Duration) string { return `"` + time.Now().Add(d).UTC().Format(time.RFC3339Nano) + `"` }
