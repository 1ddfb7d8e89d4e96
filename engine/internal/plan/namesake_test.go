package plan_test

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/kubetend/tend/engine/internal/state"
)

// installations takes turns between instances of one name, each with its own state.
type installations map[string]state.State

func (all installations) run(w *world, stateNamespace, ruleList string) {
	all[w.config.StateNamespace] = w.config.State
	w.config.StateNamespace, w.config.State = stateNamespace, all[stateNamespace]
	w.restart(ruleList)
}

func waitsThenCalls(name, wait, path string) string {
	return "[{name: " + name + ", resource: configmaps, for: " + wait + `, actions: [http: {url: "https://hooks.test/` + path + `"}]}]`
}

func TestNamesakesKeepTheirOwnTimersAndSteps(t *testing.T) {
	for _, name := range []string{"r", "other"} {
		first, second := waitsThenCalls("r", "1h", "first"), waitsThenCalls(name, "2h", "last")
		w, all := newWorld(t, first), installations{}
		w.create("ConfigMap a/x:")
		w.expectNothingFor(30 * time.Minute)
		all.run(w, "elsewhere", second)
		w.expectNothingFor(10 * time.Minute)
		all.run(w, "tend-system", first)
		w.expectAfter(20*time.Minute, firstCall)
		all.run(w, "elsewhere", second)
		w.expectAfter(90*time.Minute, lastCall)

		all.run(w, "tend-system", "[]")
		w.expectNothingFor(30 * 24 * time.Hour)
		all.run(w, "elsewhere", second)
		w.expectNothingFor(3 * time.Hour)
	}
}

// before makes the marks of a release that named no state namespace.
func before(c *config) { c.Anywhere = true }

func TestAnUpgradeClaimsTheMarksThatNameNoNamespace(t *testing.T) {
	rule := `[{name: r, resource: configmaps, for: 1h, actions: [http: {url: "https://hooks.test/first"}, ` + secretEntry("", "type: Opaque") + "]}]"
	w := newWorld(t, rule, before)
	w.create("ConfigMap a/x:")
	w.expectAfter(time.Hour, firstCall, applyS)

	w.config.Anywhere = false
	w.restart(rule)
	w.expect(applyS)
	w.expectNothingFor(2 * time.Hour)
	w.expectNoProblems()
	for _, name := range []string{"ConfigMap a/x", "Secret a/s"} {
		marks := maps.Clone(w.get(name).Map("metadata", "annotations"))
		maps.DeleteFunc(marks, func(key string, _ any) bool { return !strings.HasPrefix(key, "tend.kubetend.io/") })
		for key, text := range marks {
			if len(marks) != 1 || !state.OfAnother(text.(string), "elsewhere") {
				t.Errorf("%s has %s: %s", name, key, text)
			}
		}
	}

	// A plan of exported objects may not know the namespace.
	w.config.Anywhere = true
	w.restart(rule)
	w.expectNothingFor(2 * time.Hour)
}

func TestANamesakeNeitherChangesNorPrunesAChild(t *testing.T) {
	rule := func(names string) string {
		return applying(`{id: e, forEach: "` + names + `", apply: {prune: true, object: {apiVersion: v1, kind: Secret, metadata: {name: "${item}"}}}}`)
	}
	w, all := newWorld(t, rule("['s']")), installations{}
	w.create("ConfigMap a/x:")
	w.expect(applyS)
	all.run(w, "elsewhere", rule("['t']"))
	w.expect("apply Secret a/t")
	all.run(w, "tend-system", rule("['s']"))
	w.expectNothing()
	all.run(w, "third", rule("['s']"))
	w.expectNothing()
	w.expectError("ConfigMap a/x", "the instance tend in tend-system manages it")
}
