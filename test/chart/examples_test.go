package chart

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kubetend/tend/test/testenv"
)

// example is a rules file under examples/, and its entry in testdata/examples.yaml.
type example struct {
	name, path string
	// Alone gives the example a release to itself.
	Alone bool
	// ReadsAll puts it in a release with the others that read "*", which would hide what another example lacks.
	ReadsAll bool
	// ClusterOnly says why Roles cannot serve it.
	ClusterOnly string
	// Replace edits its rules, beyond what hurry does.
	Replace map[string]string
	// Objects are applied in order; $UID is that of the first. Delete names one to delete then.
	Objects []string
	Delete  string
	// Answers has the JSON with which the endpoint answers, by path.
	Answers map[string]string
	// Actions must each succeed, under one of the example's rules.
	Actions []string
}

func examples(t *testing.T) []example {
	t.Helper()
	var entries map[string]example
	testenv.Must(t, yaml.UnmarshalStrict([]byte(readFile(t, "testdata/examples.yaml")), &entries))
	var all []example
	root := filepath.Join(testenv.Root(), "examples")
	testenv.Must(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if filepath.Base(path) == "rules.yaml" {
			name := filepath.Base(filepath.Dir(path))
			entry := entries[name]
			entry.name, entry.path = name, path
			all = append(all, entry)
		}
		return err
	}))
	// In this order, the stricter of two rules for one type gets to act too.
	slices.SortFunc(all, func(a, b example) int { return strings.Compare(a.path, b.path) })
	return all
}

const lookUpEverywhere = `namespace: "*"`

var (
	longWait     = regexp.MustCompile(`\b(for|after): \d\w+`)
	longDefault  = regexp.MustCompile(`(?m)^(  (after|\w+After|grace|ttl):\n    default:) \w+`)
	longDuration = regexp.MustCompile(`duration\('\d+[hd]'\)`)
)

// hurry returns the example's rules, live and with seconds for their hours and days.
func (e example) hurry(t *testing.T, namespace string) string {
	t.Helper()
	text := readFile(t, e.path)
	for old, replacement := range e.Replace {
		if !strings.Contains(text, old) {
			t.Fatalf("%s no longer has %q", e.path, old)
		}
		text = strings.ReplaceAll(text, old, strings.ReplaceAll(replacement, "$NAMESPACE", namespace))
	}
	text = longWait.ReplaceAllString(text, "$1: 1s")
	text = longDefault.ReplaceAllString(text, "$1 1s")
	text = strings.ReplaceAll(text, "\n    example: ", "\n    default: ")
	text = longDuration.ReplaceAllString(text, "duration('1s')")
	return strings.ReplaceAll(text, "dryRun: true", "dryRun: false")
}

// It is not parallel: in cluster mode, these rules would delete other tests' objects.
func TestEveryExampleWorks(t *testing.T) {
	groups := map[string][]example{}
	for _, e := range examples(t) {
		if len(e.Actions) == 0 {
			t.Fatalf("%s needs an entry in testdata/examples.yaml", e.name)
		}
		crds, err := filepath.Glob(filepath.Join(filepath.Dir(e.path), "cluster", "crds.yaml"))
		testenv.Must(t, err)
		for _, path := range crds {
			cluster.Apply(t, "", readFile(t, path))
		}
		group := filepath.Base(filepath.Dir(filepath.Dir(e.path)))
		if e.Alone {
			group = e.name
		} else if e.ReadsAll {
			group = "reads-all"
		}
		groups[group] = append(groups[group], e)
	}
	for _, namespace := range []string{"widget-system", "arangodb", "openshift-machine-api"} {
		cluster.Apply(t, "", "{apiVersion: v1, kind: Namespace, metadata: {name: "+namespace+"}}")
	}
	for _, mode := range []string{"namespaced", "cluster"} {
		t.Run(mode, func(t *testing.T) {
			for name, group := range groups {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					runExamples(t, group, mode == "namespaced")
				})
			}
		})
	}
}

// runExamples installs one release for several examples, and gives each a namespace.
func runExamples(t *testing.T, group []example, namespaced bool) {
	group = slices.DeleteFunc(slices.Clone(group), func(e example) bool { return namespaced && e.ClusterOnly != "" })
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, e := range group {
			_, _ = io.WriteString(w, e.Answers[r.URL.Path]) // The example fails if this does.
		}
	}))
	defer server.Close()
	address, err := url.Parse(server.URL)
	testenv.Must(t, err)

	var texts, homes []string
	for _, e := range group {
		home := cluster.Namespace(t, e.name)
		text := strings.ReplaceAll(e.hurry(t, home), "$ENDPOINT", server.URL)
		if namespaced {
			text = strings.ReplaceAll(text, lookUpEverywhere, "namespace: "+home)
		}
		texts, homes = append(texts, text), append(homes, home)
	}
	args := withRules(t, strings.Join(texts, "\n---\n"), "--set=allowHosts={"+address.Host+"}")
	if namespaced {
		args = append(args, inNamespaces(append(slices.Clone(homes), "widget-system")...))
	}
	r := install(t, args...).start(t)
	for i, e := range group {
		e.stage(t, homes[i], address.Port())
	}
	for i, e := range group {
		ruleSet := load(t, texts[i]).Rules
		for _, action := range e.Actions {
			testenv.Eventually(t, fmt.Sprintf("%s succeeds with %s", e.name, action), func() bool {
				done := 0.0
				for _, rule := range ruleSet {
					done += r.controller.Metric(t, "tend_actions_total", `rule="`+rule.Name+`"`, `action="`+action+`"`, `result="success"`)
				}
				return done > 0
			})
		}
		for _, rule := range ruleSet {
			if r.controller.Metric(t, "tend_rule_state", `rule="`+rule.Name+`"`, `state="active"`) != 1 {
				t.Errorf("rule %s is not active", rule.Name)
			}
		}
	}
	r.controller.Terminate(t).OK(t)
	for _, request := range cluster.Audit(t, r.account) {
		if request.ResponseStatus.Code == http.StatusForbidden {
			t.Errorf("forbidden: %s", request)
		}
	}
}

func (e example) stage(t *testing.T, namespace, port string) {
	t.Helper()
	var uid string
	for _, manifest := range e.Objects {
		ref := cluster.Apply(t, namespace, strings.NewReplacer("$UID", uid, "$NAMESPACE", namespace, "$PORT", port).Replace(manifest))[0]
		if uid == "" && strings.Contains(strings.Join(e.Objects, ""), "$UID") {
			uid = string(cluster.Get(t, ref).GetUID())
		}
		if ref.Name != e.Delete {
			continue
		}
		if slices.Contains(e.Actions, "addFinalizer") {
			cluster.WaitFor(t, ref, "has a finalizer", func(obj *unstructured.Unstructured) bool { return len(obj.GetFinalizers()) > 0 })
		}
		if slices.Contains(e.Actions, "setCondition") {
			cluster.WaitFor(t, ref, "has a condition", func(obj *unstructured.Unstructured) bool { return testenv.Field(obj, "status", "conditions") != nil })
		}
		defer cluster.Delete(t, ref)
	}
}
