package cluster

import (
	"flag"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/expr"
	"github.com/kubetend/tend/test/testenv"
)

var cluster *testenv.Cluster

func TestMain(m *testing.M) {
	// Defaults that the command line can override. These tests mostly wait, so many can run at once.
	_ = flag.Set("test.parallel", "16")
	_ = flag.Set("rapid.seed", "1")
	testenv.Main(m, &cluster, testenv.Options{})
}

var (
	configMaps = kube.Intern(kube.Type{GroupVersionResource: schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}, Kind: "ConfigMap", Namespaced: true})
	namespaces = kube.Intern(kube.Type{GroupVersionResource: schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}, Kind: "Namespace", HasStatus: true})
)

func widgets(group string) *kube.Type {
	return kube.Intern(kube.Type{GroupVersionResource: schema.GroupVersionResource{Group: group, Version: "v1", Resource: "widgets"}, Kind: "Widget", Namespaced: true})
}

func keeping(path ...string) *expr.Fields {
	fields := &expr.Fields{}
	fields.Add(path...)
	return fields
}

// rig is a Client behind a proxy, with a namespace of its own.
type rig struct {
	*testing.T
	client    *Client
	proxy     *testenv.Proxy
	namespace string
}

func newRig(t *testing.T, user *testenv.User) *rig {
	r := &rig{T: t, proxy: testenv.NewProxy(t, user), namespace: cluster.Namespace(t, "watch")}
	clients, err := NewClients(r.proxy.User.Config)
	r.client = clients.Reader
	check(t, err)
	r.client.PageSize = 2
	return r
}

func (r *rig) source() Source {
	return Source{Type: configMaps, Namespaces: []string{r.namespace}, Fields: keeping("data", "kept")}
}

func (r *rig) put(name, kept string) {
	cluster.Apply(r.T, r.namespace,
		fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {kept: %q, dropped: x}}`, name, kept))
}

func describe(obj kube.Object) string { return obj.Name() + obj.Text("data", "kept") }

func describeAll(objects []kube.Object) string {
	var all []string
	for _, obj := range objects {
		all = append(all, describe(obj))
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

func reply(body string) testenv.Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { _, _ = fmt.Fprint(w, body) }
}
