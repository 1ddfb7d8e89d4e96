package parity

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kubetend/tend/engine"
	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/manifest"
	"github.com/kubetend/tend/engine/sim"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/test/testenv"
)

func inputFor(t *testing.T, config *rest.Config, namespace, text string) sim.Input {
	set, err := rules.Load([]rules.Source{{Name: "rules.yaml", Data: []byte(text)}})
	must(t, err)
	return sim.Input{Rules: set, Now: time.Now(), Cluster: engine.Cluster{Config: config, Instance: "tend", StateNamespace: namespace, Namespaces: []string{namespace}}}
}

func wantLines[T any](t *testing.T, what string, got []T, text func(T) string, parts ...string) {
	t.Helper()
	if !slices.EqualFunc(got, parts, func(value T, part string) bool { return strings.Contains(text(value), part) }) {
		t.Errorf("%s: got %v, want one each with %q", what, got, parts)
	}
}

func summary(c sim.Change) string { return c.Rule + " " + c.Action + " " + c.Name }

func TestWhatAPlanCannotReadIsNeverEmpty(t *testing.T) {
	namespace := cluster.Namespace(t, "unreadable")
	cluster.Apply(t, namespace, "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}")
	user := cluster.User(t, testenv.UniqueName("reader"), testenv.Allow("list", "", "serviceaccounts"))
	result, err := sim.Plan(t.Context(), sim.Options{Input: inputFor(t, user.Config, namespace, `rules:
  - {name: unused, resource: serviceaccounts, related: {pods: {resource: pods, uses: true}}, when: size(related.pods) == 0, actions: [delete: {}]}
  - {name: orphans, resource: serviceaccounts, related: {all: {resource: absents.parity.test}}, when: size(related.all) == 0, actions: [delete: {}]}
  - {name: secrets, resource: secrets, actions: [delete: {}]}
  - {name: later, resource: absents.parity.test, actions: [delete: {}]}
  - {name: mark, resource: serviceaccounts, actions: [patch: {merge: {metadata: {labels: {seen: x}}}}]}`)})
	must(t, err)
	wantLines(t, "changes", result.Changes, summary, "mark patch a")
	for _, part := range []string{"rule secrets: reading secrets: secrets is forbidden", "rule unused: reading pods: pods is forbidden", "absents.parity.test is not installed"} {
		if !slices.ContainsFunc(result.Errors, func(p sim.Problem) bool { return strings.Contains(p.String(), part) }) {
			t.Errorf("no error has %q: %v", part, result.Errors)
		}
	}
	wantLines(t, "warnings", result.Warnings, sim.Problem.String,
		"tend-state is unreadable", "rule later: absents.parity.test is not installed", "rule orphans: absents.parity.test is not installed")
}

func TestAPlanReadsTheInstancesState(t *testing.T) {
	namespace := cluster.Namespace(t, "state")
	refs := cluster.Apply(t, namespace, fmt.Sprintf(`
{apiVersion: v1, kind: Secret, metadata: {name: held, finalizers: [parity.test/old, other.test/hold]}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: tend-state}
data:
  state.json: '{"version": 1, "namespaces": [%q], "finalizers": [{"group": "", "resource": "secrets", "name": "parity.test/old", "rule": "old"}]}'`, namespace))
	input := inputFor(t, cluster.Admin.Config, namespace, "rules: []")
	result, err := sim.Plan(t.Context(), sim.Options{Input: input, Only: []string{"old"}})
	must(t, err)
	wantLines(t, "changes", result.Changes, summary, "old removeFinalizer held")

	explanation, err := sim.Explain(t.Context(), input, "secret/held")
	must(t, err)
	wantLines(t, "verdicts", explanation.Verdicts, func(v sim.Verdict) string { return fmt.Sprint(v.Changes) }, "old removeFinalizer")

	cluster.Patch(t, refs[1], "data: {state.json: '{'}")
	result, err = sim.Plan(t.Context(), sim.Options{Input: input})
	must(t, err)
	wantLines(t, "changes", result.Changes, summary)
	wantLines(t, "warnings", result.Warnings, sim.Problem.String, "state.json is corrupt")
}

func TestAnExplanationHasWhatTheInstanceReports(t *testing.T) {
	namespace := cluster.Namespace(t, "reported")
	refs := cluster.Apply(t, namespace, fmt.Sprintf(`
{apiVersion: v1, kind: Secret, metadata: {name: held, finalizers: [parity.test/call]}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: tend-state}
data:
  status.json: '{"version": 1, "rules": [{"name": "call", "cleanups": [{"object": "Secret %s/held", "step": "step 1 (http): 503"}]}]}'`, namespace))
	cluster.Delete(t, refs[0])
	explanation, err := sim.Explain(t.Context(), inputFor(t, cluster.Admin.Config, namespace,
		`rules: [{name: call, resource: secrets, actions: [cleanup: {finalizer: parity.test/call, steps: [http: {url: "http://hooks.test/"}]}]}]`), "secret/held")
	must(t, err)
	wantLines(t, "verdicts", explanation.Verdicts, func(v sim.Verdict) string { return v.Step + " | " + v.Reported },
		"step 1 (http): it has yet to succeed | step 1 (http): 503")
}

func TestAPlanChecksFieldSelectorsOfCustomTypes(t *testing.T) {
	cluster.InstallCRD(t, testenv.CRD{Group: "parity.test", Kind: "Sprocket"})
	result, err := sim.Plan(t.Context(), sim.Options{Input: inputFor(t, cluster.Admin.Config, "default",
		"rules: [{name: red, resource: sprockets.parity.test, match: {fieldSelector: spec.shade!=red}, actions: [delete: {}]}]")})
	must(t, err)
	wantLines(t, "errors", result.Errors, sim.Problem.String, "spec.shade")
}

func TestThereIsNoPlanWithoutTheServer(t *testing.T) {
	stranger := rest.AnonymousClientConfig(cluster.Admin.Config)
	stranger.BearerToken = "expired"
	for want, config := range map[string]*rest.Config{
		"refused the credentials":         stranger,
		"cannot read from the API server": {Host: "https://" + testenv.FreeAddress(t)},
	} {
		_, err := sim.Plan(t.Context(), sim.Options{Input: inputFor(t, config, "default", "rules: []")})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAPlanOfOneNamespaceKeepsTheTimersOfAWiderInstance(t *testing.T) {
	set, err := rules.Load([]rules.Source{{Name: "rules.yaml", Data: []byte(`rules: [{name: idle, resource: secrets, for: 1h, actions: [delete: {}]}]`)}})
	must(t, err)
	catalog, err := manifest.NewCatalog(nil, set)
	must(t, err)
	since := func(scope []string, config bind.Config) time.Time {
		config.State = bind.Bind(set, catalog, bind.Config{Namespaces: scope, Now: start}).State()
		config.Now = start.Add(time.Minute)
		return bind.Bind(set, catalog, config).State().Active["idle"].Since
	}
	for name, c := range map[string]struct {
		instance []string
		config   bind.Config
		goesOn   bool
	}{
		"a plan within the cluster":  {nil, bind.Config{Namespaces: []string{"a"}, Excerpt: true}, true},
		"a plan within the scope":    {[]string{"a", "b"}, bind.Config{Namespaces: []string{"a"}, Excerpt: true}, true},
		"a plan beyond the scope":    {[]string{"a"}, bind.Config{Excerpt: true}, false},
		"a controller in less scope": {nil, bind.Config{Namespaces: []string{"a"}}, false},
	} {
		if got := since(c.instance, c.config); got.Equal(start) != c.goesOn {
			t.Errorf("%s: timers count since %v", name, got)
		}
	}
}
