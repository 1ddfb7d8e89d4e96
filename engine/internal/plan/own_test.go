package plan_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/labels"
)

func TestNoRuleChangesTheRules(t *testing.T) {
	w := newWorld(t, `
- {name: direct, resource: configmaps, actions: [delete: {}]}
- {name: by-target, resource: secrets, related: {all: {resource: configmaps}}, actions: [delete: {target: all}]}`,
		func(c *config) { c.RulesSelector = labels.SelectorFromSet(labels.Set{"rules": "tend"}) })
	w.create("{ConfigMap tend-system/rules: {labels: {rules: tend}}, ConfigMap a/lookalike: {labels: {rules: tend}}, Secret tend-system/x: }")
	w.expect("delete ConfigMap a/lookalike")
	w.expectWarning("Secret tend-system/x", "holds the rules")
}

func TestTheStateNamespaceIsDeletedOnlyByName(t *testing.T) {
	w := newWorld(t, "[{name: all, resource: namespaces, match: {labelSelector: '!kept'}, actions: [delete: {}]}]")
	w.create("{Namespace tend-system: , Namespace a: }")
	w.expect("delete Namespace a")
	w.expectError("Namespace tend-system", "tend's own rules or state")

	w.reload("[{name: all, resource: namespaces, match: {namespaces: [tend-system]}, actions: [delete: {}]}]")
	w.expect("delete Namespace tend-system")
}

func TestAnEditConcernsOnlyWhatTheRuleMatchedOrMatches(t *testing.T) {
	rules := func(namespace string) string {
		return `
- {name: theirs, resource: configmaps, match: {namespaces: [other]}, for: 1h, actions: [addFinalizer: example.com/f, cleanup: {}, delete: {}]}
- {name: ours, resource: configmaps, match: {namespaces: [` + namespace + `]}, for: 1h, actions: [delete: {}]}`
	}
	w := newWorld(t, rules("old"))
	w.create("{ConfigMap old/x: , ConfigMap new/x: , ConfigMap other/x: , ConfigMap nobody/x: }")
	w.settle()
	w.reload(rules("new"))
	for name, want := range map[string]bool{"ConfigMap old/x": true, "ConfigMap new/x": true, "ConfigMap other/x": false, "ConfigMap nobody/x": false} {
		if got := w.program.Concerns(w.key(name), w.get(name)); got != want {
			t.Errorf("%s is concerned: %t", name, got)
		}
	}
}
