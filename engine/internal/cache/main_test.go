package cache

import (
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/expr"
	"github.com/kubetend/tend/test/testenv"
)

var server *testenv.Cluster

func TestMain(m *testing.M) {
	// Defaults that the command line can override. These tests mostly wait, so many can run at once.
	_ = flag.Set("test.parallel", "16")
	testenv.Main(m, &server, testenv.Options{StreamingEtcd: true})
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
	client    *cluster.Client
	proxy     *testenv.Proxy
	namespace string
	streaming bool

	mu       sync.Mutex
	requests []request
	changes  []string
	health   []error
	informer *Informer
}

type request struct {
	url.Values
	accept string
}

func newRig(t *testing.T, user *testenv.User) *rig {
	r := &rig{T: t, proxy: testenv.NewProxy(t, user), namespace: server.Namespace(t, "watch"), streaming: true}
	r.proxy.Inject(testenv.On("", ""), func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		r.mu.Lock()
		r.requests = append(r.requests, request{req.URL.Query(), req.Header.Get("Accept")})
		r.mu.Unlock()
		if !r.streaming {
			// The server then refuses the request as one from before streamed lists does.
			req.URL.RawQuery = strings.Replace(req.URL.RawQuery, "sendInitialEvents", "unknown", 1)
		}
		next.ServeHTTP(w, req)
	})
	clients, err := cluster.NewClients(r.proxy.User.Config)
	check(t, err)
	r.client = clients.Reader
	r.client.PageSize = 2
	return r
}

// onBothPaths runs a test against a server that streams lists and one that does not.
func onBothPaths(t *testing.T, test func(*rig)) {
	t.Parallel()
	for name, streaming := range map[string]bool{"streamed": true, "paged": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, server.Admin)
			r.streaming = streaming
			test(r)
		})
	}
}

func (r *rig) source() cluster.Source {
	return cluster.Source{Type: configMaps, Namespaces: []string{r.namespace}, Fields: keeping("data", "kept")}
}

func (r *rig) put(name, kept string) testenv.Ref {
	return server.Apply(r.T, r.namespace,
		fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {kept: %q, dropped: x}}`, name, kept))[0]
}

func (r *rig) start(source cluster.Source) *Informer {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.informer = Start(r.Context(), r.client, source, Handler{
		Changed: func(old, current kube.Object) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.changes = append(r.changes, describe(old)+">"+describe(current))
		},
		Health: func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.health = append(r.health, r.informer.Err())
		},
	})
	r.Cleanup(r.informer.Stop)
	return r.informer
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

func (r *rig) waitHealthy() {
	r.Helper()
	r.waitErr("healthy", func(err error) bool { return err == nil })
}

// waitErr waits until the latest call of Health saw such an error.
func (r *rig) waitErr(what string, is func(error) bool) {
	r.Helper()
	testenv.Eventually(r.T, "the informer is "+what, func() bool {
		health := r.healthSoFar()
		return len(health) > 0 && is(health[len(health)-1])
	})
}

func (r *rig) healthSoFar() []error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.health)
}

// expectChanges waits for these changes since the last call, in any order among objects.
func (r *rig) expectChanges(want ...string) {
	r.Helper()
	var got []string
	testenv.Eventually(r.T, fmt.Sprint("the changes ", want), func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		got, r.changes = append(got, r.changes...), nil
		return len(got) >= len(want)
	})
	slices.SortStableFunc(got, func(a, b string) int { return strings.Compare(strings.Trim(a, ">")[:1], strings.Trim(b, ">")[:1]) })
	if !slices.Equal(got, want) {
		r.Fatalf("changes = %q, want %q", got, want)
	}
}

func (r *rig) expectStore(want string) {
	r.Helper()
	if got := describeAll(r.informer.Store().All()); got != want {
		r.Fatalf("the store holds %q, want %q", got, want)
	}
	if got := r.informer.Store().Len(); got != len(strings.Fields(want)) {
		r.Fatalf("Len = %d for %q", got, want)
	}
}

func (r *rig) count(matches func(request) bool) (n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, req := range r.requests {
		if matches(req) {
			n++
		}
	}
	return n
}

func isRenewal(r request) bool   { return r.Has("watch") && !r.Has("sendInitialEvents") }
func isNoRenewal(r request) bool { return !isRenewal(r) }
func isPage(r request) bool      { return r.Has("limit") }

// onRenewals applies a fault to watches that carry no list.
func onRenewals(fault testenv.Fault) testenv.Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Query().Has("resourceVersionMatch") {
			next.ServeHTTP(w, r)
		} else {
			fault(w, r, next)
		}
	}
}

func reply(body string) testenv.Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { _, _ = fmt.Fprint(w, body) }
}

func errorEvent(code int, reason string) testenv.Fault {
	return reply(fmt.Sprintf(`{"type":"ERROR","object":{"apiVersion":"v1","kind":"Status","status":"Failure","message":"injected","code":%d,"reason":%q}}`, code, reason))
}

func says(err error, text string) bool { return err != nil && strings.Contains(err.Error(), text) }

func check(t *testing.T, err error) {
	t.Helper()
	testenv.Must(t, err)
}
