package chart

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/rbac"
	"github.com/kubetend/tend/test/testenv"
)

// permissions flattens the roles that are no hooks into lines of "NAMESPACE/GROUP RESOURCE NAME VERB".
func permissions(t *testing.T, objects []*unstructured.Unstructured) []string {
	t.Helper()
	var lines []string
	for _, obj := range objects {
		if !strings.HasSuffix(obj.GetKind(), "Role") || isHook(obj) {
			continue
		}
		var role rbacv1.Role
		testenv.Must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &role))
		for _, rule := range role.Rules {
			if len(rule.ResourceNames) == 0 {
				rule.ResourceNames = []string{""}
			}
			product := []string{role.Namespace + "/"}
			for _, factor := range [][]string{rule.APIGroups, rule.Resources, rule.ResourceNames, rule.Verbs} {
				var longer []string
				for _, start := range product {
					for _, word := range factor {
						longer = append(longer, start+word+" ")
					}
				}
				product = longer
			}
			for _, line := range product {
				lines = append(lines, strings.TrimSpace(line))
			}
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

func compareWithRBACCommand(t *testing.T, objects []*unstructured.Unstructured, text string, namespaces ...string) {
	t.Helper()
	args := []string{"rbac", "-f", testenv.TempFile(t, "rules.yaml", text), "--state-namespace", "system"}
	for _, namespace := range namespaces {
		args = append(args, "-n", namespace)
	}
	want := permissions(t, testenv.Decode(t, testenv.Offline(t).Tend(t, args...).OK(t)))
	// Rules in a file take no permission to read, and have no last good copy.
	for _, verb := range []string{"get", "update"} {
		want = append(want, "system/ configmaps tend-last-good "+verb)
	}
	for _, verb := range []string{"get", "list", "watch"} {
		want = append(want, "system/ configmaps "+only(t, objects, "ConfigMap").GetName()+" "+verb)
	}
	slices.Sort(want)
	if diff := cmp.Diff(want, permissions(t, objects)); diff != "" {
		t.Errorf("-tend rbac +chart:\n%s", diff)
	}
}

func TestRBACEqualsTheCommands(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob("testdata/rbac/*.yaml")
	testenv.Must(t, err)
	for _, example := range examples(t) {
		paths = append(paths, example.path)
	}
	for _, path := range paths {
		t.Run(strings.TrimPrefix(path, testenv.Root()+"/"), func(t *testing.T) {
			text := readFile(t, path)
			compareWithRBACCommand(t, render(t, withRules(t, text)...), text)

			// Roles serve no look-up in all namespaces.
			text = strings.ReplaceAll(text, lookUpEverywhere, "namespace: a")
			namespaces := []string{"a", "widget-system"}
			namespaced := template(t, withRules(t, text, inNamespaces(namespaces...))...)
			if set := load(t, text); usesClusterScopedBuiltin(set) || set.UsersOutOfSight(namespaces) != nil {
				wantFailure(t, namespaced, "is cluster-scoped")
				return
			}
			objects := testenv.Decode(t, namespaced.OK(t))
			compareWithRBACCommand(t, objects, text, namespaces...)
			for _, obj := range objects {
				if obj.GetNamespace() == "" {
					t.Errorf("namespaced mode has %s", testenv.RefOf(obj))
				}
			}
		})
	}
}

// A verb's permissions are compared only if some file uses the verb.
func TestRBACIsComparedForEveryVerb(t *testing.T) {
	t.Parallel()
	var table struct{ Verbs map[string]any }
	testenv.Must(t, yaml.Unmarshal([]byte(readFile(t, filepath.Join(chart, "verbs.yaml"))), &table))
	if len(table.Verbs) == 0 {
		t.Fatal("verbs.yaml has no verbs")
	}
	for _, rule := range load(t, readFile(t, "testdata/rbac/verbs.yaml")).Rules {
		for _, action := range rule.Actions {
			delete(table.Verbs, action.Verb.Name())
		}
	}
	for name := range table.Verbs {
		t.Errorf("testdata/rbac/verbs.yaml needs a rule with the action %s", name)
	}
}

func load(t *testing.T, text string) *rules.Set {
	t.Helper()
	set, err := rules.Load([]rules.Source{{Name: "rules.yaml", Data: []byte(text)}})
	testenv.Must(t, err)
	return set
}

func usesClusterScopedBuiltin(set *rules.Set) bool {
	return slices.ContainsFunc(rbac.Permissions(set, "tend", "system", nil), func(p rbac.Permission) bool {
		// An archive does without volumes under Roles.
		if p.Resource == "persistentvolumes" && !namesVolumes(set) {
			return false
		}
		builtin, known := rules.FindBuiltin(p.Group, p.Resource)
		return known && p.Rule != "" && p.Verb != "bind" && !builtin.Namespaced && builtin.Kind != "Namespace"
	})
}

func namesVolumes(set *rules.Set) bool {
	return slices.ContainsFunc(set.Rules, func(rule *rules.Rule) bool {
		types := slices.Clone(rule.Resources)
		for _, lookup := range rule.Related {
			types = append(types, lookup.Resources...)
		}
		return slices.ContainsFunc(types, func(r rules.Resource) bool { return r.Resource == "persistentvolumes" })
	})
}

func TestRBACForEverySpellingOfEveryBuiltin(t *testing.T) {
	t.Parallel()
	// One render for each way of spelling, so that none hides behind another.
	for _, spell := range []func(rules.Builtin) string{
		func(b rules.Builtin) string { return b.Resource.Resource },
		func(b rules.Builtin) string { return b.Kind },
		func(b rules.Builtin) string { return append(slices.Clone(b.ShortNames), strings.ToLower(b.Kind))[0] },
		func(b rules.Builtin) string { return b.String() },
	} {
		text := "rules:\n"
		for i, builtin := range rules.Builtins() {
			text += fmt.Sprintf("  - {name: r%d, resource: %q, match: {names: [a]}, actions: [{delete: {}}]}\n", i, spell(builtin))
		}
		compareWithRBACCommand(t, render(t, withRules(t, text)...), text)
	}
}

func TestRecipesAndParamsAsValues(t *testing.T) {
	t.Parallel()
	const file = "params: {wait: 0s}\nrules: [{use: pending-pods, with: {after: '${params.wait}'}}]\n"
	for name, c := range map[string]struct {
		flags []string
		want  string
	}{
		"a list":           {[]string{`--set-json=rules=[{"use":"finished-jobs"},{"use":"ttl-markers"}]`}, "rules: [use: finished-jobs, use: ttl-markers]"},
		"a list's params":  {[]string{`--set-json=rules=[{"use":"pending-pods","with":{"after":"${params.wait}"}}]`, "--set=params.wait=1h"}, "rules: [use: pending-pods]"},
		"a file's default": {withRules(t, file), file},
		"a file's params":  {withRules(t, file, "--set=params.wait=1h"), "rules: [use: pending-pods]"},
	} {
		t.Run(name, func(t *testing.T) {
			rendered := template(t, c.flags...).OK(t)
			compareWithRBACCommand(t, testenv.Decode(t, rendered), c.want)
			granted := func(text string) string {
				return testenv.Offline(t).Tend(t, "rbac", "-f", testenv.TempFile(t, "rules.yaml", text)).OK(t)
			}
			if diff := cmp.Diff(granted(c.want), granted(rendered)); diff != "" {
				t.Errorf("tend reads other rules from the chart's ConfigMap:\n%s", diff)
			}
		})
	}
	wantFailure(t, template(t, `--set-json=rules=[{"use":"finished-job"}]`), "there is no recipe finished-job")
	wantFailure(t, template(t, `--set-json=rules=[{"use":"preview-namespaces"}]`), "needs with.url")
	wantFailure(t, template(t, withRules(t, file, "--set=params.wiat=1h")...), `no parameter "wiat"`)
}
