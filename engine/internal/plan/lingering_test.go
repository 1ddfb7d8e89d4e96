package plan_test

import (
	"testing"
	"time"

	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/yamldoc"
)

func (w *world) linger(ruleList string) {
	set, err := rules.Load([]yamldoc.Source{{Name: "rules.yaml", Data: []byte("rules: " + ruleList)}})
	w.must(err)
	for _, rule := range set.Rules {
		rule.LingersUntil, rule.Digest = w.now.Add(time.Hour), "lingering"
	}
	w.bind(set, w.catalog, nil)
	w.resync()
}

func TestALingeringRuleRunsOnlyItsCleanups(t *testing.T) {
	const rule = `[{name: r, resource: configmaps, when: "!has(object.data.off)", for: 5m, actions: [addFinalizer: example.com/f,
		http: {url: "https://hooks.test/first"}, cleanup: {steps: [http: {url: "https://hooks.test/last"}]}]}]`
	w := newWorld(t, rule)
	w.create("{ConfigMap a/x: {data: {a: b}}, ConfigMap a/y: {data: {a: b}}, ConfigMap a/z: {data: {a: b}}}")
	w.expect("addFinalizer ConfigMap a/x", "addFinalizer ConfigMap a/y", "addFinalizer ConfigMap a/z")

	w.linger(rule)
	w.create("ConfigMap a/new: {data: {a: b}}")
	w.patch(`ConfigMap a/y: {data: {"off": b}}`)
	w.expectNothingFor(9 * time.Minute)
	w.delete("ConfigMap a/x", "ConfigMap a/new")
	w.expect(lastCall, released)

	// The timer of z has run on, and that of y has not.
	w.patch(`ConfigMap a/y: {data: {"off": null}}`)
	w.reload(rule)
	w.expect(firstCall)
	w.expectAfter(5*time.Minute, firstCall)
}
