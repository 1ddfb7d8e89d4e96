// Package parity tests that the in-memory cluster behind plan and test agrees
// with the real controller on a real API server.
//
// Its tests share the names of namespaces, so they run one at a time.
package parity

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	"pgregory.net/rapid"

	"github.com/kubetend/tend/engine"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/ruletest"
	"github.com/kubetend/tend/engine/sim"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/rbac"
	"github.com/kubetend/tend/test/testenv"
)

var cluster *testenv.Cluster

func TestMain(m *testing.M) {
	testenv.Main(m, &cluster, testenv.Options{APIServerFlags: []string{
		// These plugins add what only another controller would take away again.
		"--disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection",
		"--enable-priority-and-fairness=false",
	}})
}

// prepare installs the custom types of all tests at once, since the server is slow to take objects of a new type.
func prepare(t *testing.T, tests ...*ruletest.Test) {
	definitions, written := map[string]kube.Object{}, map[string]kube.Object{}
	for _, test := range tests {
		catalog, given, err := test.Catalog()
		must(t, err)
		for _, of := range catalog.Types() {
			if _, builtin := rules.FindBuiltin(of.Group, of.Resource); catalog.CRD(of) != nil {
				written[of.String()] = catalog.CRD(of)
			} else if !builtin && (given[of] || definitions[of.String()] == nil) {
				definitions[of.String()] = permissiveCRD(of)
			}
		}
	}
	maps.Copy(definitions, written)
	var manifests []string
	for _, name := range slices.Sorted(maps.Keys(definitions)) {
		manifests = append(manifests, testenv.JSON(t, definitions[name]))
	}
	for _, name := range permanent {
		manifests = append(manifests, testenv.JSON(t, ignored.Merged(kube.Object{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": name}})))
	}
	cluster.Apply(t, "", strings.Join(manifests, "\n---\n"))
}

func permissiveCRD(of *kube.Type) kube.Object {
	return kube.Object{
		"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
		"metadata": map[string]any{"name": of.String()},
		"spec": map[string]any{
			"group": of.Group, "names": map[string]any{"plural": of.Resource, "kind": of.Kind},
			"scope": map[bool]string{true: "Namespaced", false: "Cluster"}[of.Namespaced],
			"versions": []any{map[string]any{
				"name": of.Version, "served": true, "storage": true, "subresources": map[string]any{"status": map[string]any{}},
				"schema": kube.Object{"openAPIV3Schema": map[string]any{"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
			}},
		},
	}
}

func line(at time.Time, rule, action, object string) string {
	return fmt.Sprintf("%s %s %s by %s", at.Format(time.RFC3339), action, object, rule)
}

// timeline leaves the order within an instant open, as the controller does.
func timeline(actions []ruletest.Action) (lines []string) {
	for _, a := range actions {
		lines = append(lines, line(a.At, a.Rule, string(a.Action), a.Key.String()))
	}
	slices.Sort(lines)
	return lines
}

func mustPass(t rapid.TB, where string, result ruletest.Result) {
	t.Helper()
	if f := result.Failure; f != nil {
		t.Fatalf("%s: %v\nexpected: %s\nactual: %s", where, f, strings.Join(f.Expected, "\n  "), strings.Join(f.Actual, "\n  "))
	}
}

// leastPrivileged names a new account with the permissions of `tend rbac`, which are the chart's too.
func leastPrivileged(t *testing.T, set *rules.Set) string {
	byNamespace := map[string][]rbacv1.PolicyRule{}
	for _, p := range rbac.Permissions(set, ruletest.Instance, ruletest.StateNamespace, nil) {
		right := testenv.Allow(p.Verb, p.Group, path.Join(p.Resource, p.Subresource))
		if p.Name != "" {
			right.ResourceNames = []string{p.Name}
		}
		byNamespace[p.Namespace] = append(byNamespace[p.Namespace], right)
	}
	user := cluster.User(t, testenv.UniqueName("tend"))
	for namespace, rights := range byNamespace {
		cluster.Grant(t, user, namespace, rights...)
	}
	return user.Name
}

func TestRuleTestsAgreeInMemoryAndOnTheServer(t *testing.T) {
	examples, err := ruletest.Find([]string{filepath.Join(testenv.Root(), "examples")})
	must(t, err)
	own, err := ruletest.Find([]string{"testdata"})
	must(t, err)
	if len(examples) == 0 || len(own) == 0 {
		t.Fatal("there are no test files")
	}
	var files []*ruletest.File
	var tests []*ruletest.Test
	for _, name := range slices.Concat(examples, own) {
		file, err := ruletest.Load(name)
		must(t, err)
		files, tests = append(files, file), append(tests, file.Tests...)
	}
	prepare(t, tests...)
	for _, file := range files {
		account := leastPrivileged(t, file.Rules)
		for _, test := range file.Tests {
			t.Run(filepath.Base(filepath.Dir(file.Path))+"/"+test.Name, func(t *testing.T) {
				inMemory := test.Run(t.Context(), ruletest.InMemory)
				mustPass(t, "in memory", inMemory)
				onServer := test.Run(t.Context(), onRealServer(account))
				mustPass(t, "on the server", onServer)
				// How often a value is rewritten within one instant depends on the order of visits.
				if diff := gocmp.Diff(slices.Compact(timeline(inMemory.Actions)), slices.Compact(timeline(onServer.Actions))); diff != "" {
					t.Errorf("the changes differ (-in memory +on the server):\n%s", diff)
				}
			})
		}
	}
}

// forecasting takes a forecast from the server just before the controller starts.
type forecasting struct {
	*lockstep
	until  time.Time
	result **sim.Result
}

func (f forecasting) Settle(ctx context.Context, now time.Time) (_ time.Time, err error) {
	if *f.result == nil {
		*f.result, err = sim.Plan(ctx, sim.Options{Until: f.until, Input: sim.Input{
			Rules: f.setup.Rules, Now: now,
			Cluster: engine.Cluster{Config: f.config, Instance: ruletest.Instance, StateNamespace: ruletest.StateNamespace},
		}})
	}
	next, failure := f.lockstep.Settle(ctx, now)
	return next, cmp.Or(err, failure)
}

func TestAForecastIsWhatTheControllerDoes(t *testing.T) {
	const test = "tests: [{name: generated, objects: objects.yml, steps: [advance: 16h, errors: []]}]"
	folder, prepared, changes := t.TempDir(), false, 0
	check(t, 10, func(rt *rapid.T) {
		s := generate(rt)
		for name, text := range map[string]string{"rules.yaml": s.rules, "objects.yml": s.objects, "rules_test.yaml": test} {
			must(rt, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
		}
		rt.Logf("\n%s%s", s.rules, s.objects)
		file, err := ruletest.Load(filepath.Join(folder, "rules_test.yaml"))
		must(rt, err)
		if !prepared {
			prepare(t, file.Tests...)
			prepared = true
		}
		var forecast *sim.Result
		done := file.Tests[0].Run(t.Context(), func(ctx context.Context, setup ruletest.Setup) (ruletest.Cluster, error) {
			backend, err := onRealServer("")(ctx, setup)
			return forecasting{backend.(*lockstep), start.Add(16 * time.Hour), &forecast}, err
		})
		mustPass(rt, "on the server", done)
		var foreseen []string
		for _, change := range forecast.Changes {
			foreseen = append(foreseen, line(change.At, change.Rule, change.Action, change.Object()))
		}
		slices.Sort(foreseen)
		if diff := gocmp.Diff(foreseen, timeline(done.Actions)); diff != "" || len(forecast.Errors) > 0 {
			rt.Fatalf("errors %v; the changes differ (-forecast +controller):\n%s", forecast.Errors, diff)
		}
		changes += len(foreseen)
	})
	if t.Logf("compared %d changes", changes); changes == 0 {
		t.Error("no generated case had a change")
	}
}
