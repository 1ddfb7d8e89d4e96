package operators_test

import (
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubetend/tend/test/testenv"
)

// A player takes one example through the steps of its script.
type player struct {
	t       *testing.T
	cluster *testenv.Cluster
	example string
	args    []string

	user           *testenv.User
	proxy          *testenv.Proxy
	stateNamespace string
	tend           *testenv.Controller
	started, soon  time.Time
	heals          []func()

	apiVersions map[string]string       // by kind
	uids        map[types.UID]types.UID // from the samples' to the server's

	endpoint *httptest.Server
	mu       sync.Mutex
	answer   int
	calls    []string
}

var (
	containerPort = regexp.MustCompile(`containerPort: \d+`)
	ruleName      = regexp.MustCompile(`(?m)^  - name: .*$`)
)

func newPlayer(t *testing.T, cluster *testenv.Cluster, example string, args []string) *player {
	p := &player{
		t: t, cluster: cluster, example: example, args: args,
		user:           cluster.Superuser(t, example),
		stateNamespace: cluster.Namespace(t, "state"),
		apiVersions:    map[string]string{},
		uids:           map[types.UID]types.UID{},
		answer:         http.StatusOK,
	}
	p.proxy = testenv.NewProxy(t, p.user)
	p.endpoint = httptest.NewServer(p)
	t.Cleanup(p.endpoint.Close)

	for _, crd := range minimalCRDs(t) {
		version := testenv.Field(crd, "spec", "versions").([]any)[0].(map[string]any)["name"]
		p.apiVersions[testenv.Field(crd, "spec", "names", "kind").(string)] = fmt.Sprint(testenv.Field(crd, "spec", "group"), "/", version)
	}
	port := fmt.Sprint("containerPort: ", p.endpoint.Listener.Addr().(*net.TCPAddr).Port)
	samples := containerPort.ReplaceAllString(readFile(t, examplePath(example, "cluster", "objects.yaml")), port)
	for _, obj := range testenv.Decode(t, samples) {
		p.create(obj)
	}
	return p
}

func (p *player) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a broken body fails the step that waits for it
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls = append(p.calls, fmt.Sprintf("%s %s %s", r.Method, r.URL, body))
	w.WriteHeader(p.answer)
}

func (p *player) play(steps []step) {
	for _, s := range steps {
		p.t.Log(s.Claim)
		began := time.Now()
		p.act(s)
		p.expect(s, began)
	}
}

func (p *player) act(s step) {
	if s.Heal {
		for _, heal := range p.heals {
			heal()
		}
		p.heals = nil
	}
	if s.Fail != nil {
		p.heals = append(p.heals, p.proxy.Inject(testenv.On(s.Fail.Verbs, s.Fail.Resources), testenv.Answer(http.StatusInternalServerError)))
	}
	pause, arrived, resume := testenv.Pause()
	defer resume()
	if s.Hold != nil {
		defer p.proxy.Inject(testenv.On(s.Hold.Verbs, s.Hold.Resources), pause)()
	}
	if s.Answer != 0 {
		p.mu.Lock()
		p.answer = s.Answer
		p.mu.Unlock()
	}
	if s.Start != "" {
		p.start(s.Start == "dry")
	}
	for _, obj := range s.Apply {
		p.create(&unstructured.Unstructured{Object: obj})
	}
	for _, name := range s.Delete {
		p.cluster.Delete(p.t, p.ref(name))
	}
	if s.Hold != nil {
		select {
		case <-arrived:
		case <-time.After(testenv.Patience):
			p.t.Fatalf("tend sent no request like %v", *s.Hold)
		}
	}
	p.soon = time.Now().Add(3 * time.Second).Truncate(time.Second)
	for name, body := range s.Patch {
		p.patch(p.ref(name), body)
	}
}

func (p *player) start(dry bool) {
	if p.tend != nil {
		p.tend.Terminate(p.t).OK(p.t)
	}
	rules := examplePath(p.example)
	if dry {
		text := ruleName.ReplaceAllString(readFile(p.t, examplePath(p.example, "rules.yaml")), "$0\n    dryRun: true")
		rules = testenv.TempFile(p.t, "rules.yaml", text)
	}
	args := []string{"run", "-f", rules, "--state-namespace", p.stateNamespace, "--allow-host", p.endpoint.Listener.Addr().String()}
	p.started = time.Now()
	p.tend = p.proxy.User.StartTend(p.t, append(args, p.args...)...).WaitLeading(p.t)
}

func (p *player) create(obj *unstructured.Unstructured) {
	p.apiVersions[obj.GetKind()] = obj.GetAPIVersion()
	if namespace := obj.GetNamespace(); namespace != "" {
		p.cluster.Apply(p.t, "", "{apiVersion: v1, kind: Namespace, metadata: {name: "+namespace+"}}")
	}
	owners := obj.GetOwnerReferences()
	for i, owner := range owners {
		if uid, ok := p.uids[owner.UID]; ok {
			owners[i].UID = uid
		}
	}
	obj.SetOwnerReferences(owners)
	sampleUID := obj.GetUID()
	obj.SetUID("")
	ref := p.cluster.Apply(p.t, "", testenv.JSON(p.t, obj))[0]
	if sampleUID != "" {
		p.uids[sampleUID] = p.cluster.Get(p.t, ref).GetUID()
	}
}

func (p *player) patch(ref testenv.Ref, body map[string]any) {
	send := func(body map[string]any, subresource ...string) {
		text := strings.ReplaceAll(testenv.JSON(p.t, body), "$soon", p.soon.UTC().Format(time.RFC3339))
		p.cluster.Patch(p.t, ref, text, subresource...)
	}
	main := maps.Clone(body)
	if delete(main, "status"); len(main) > 0 {
		send(main)
	}
	if status, ok := body["status"]; ok {
		send(map[string]any{"status": status}, "status")
	}
}

func (p *player) ref(text string) testenv.Ref {
	kind, name, _ := strings.Cut(text, " ")
	ref := testenv.Ref{APIVersion: p.apiVersions[kind], Kind: kind, Name: name}
	if ref.APIVersion == "" {
		p.t.Fatalf("%s: no sample or CRD has this kind", text)
	}
	if namespace, name, ok := strings.Cut(name, "/"); ok {
		ref.Namespace, ref.Name = namespace, name
	}
	return ref
}
