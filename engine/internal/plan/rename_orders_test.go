package plan_test

import (
	"strings"
	"testing"
	"time"
)

// renameOrders has the names that a rule takes one after the other. Each test acts before the last.
var renameOrders = map[string][]string{
	"a rollback":                       {"a", "b, renamedFrom: [a]", "a"},
	"forward again over two renames":   {"a", "b, renamedFrom: [a]", "c, renamedFrom: [b]", "a", "c, renamedFrom: [b]"},
	"forward again after renamedFrom":  {"a", "b, renamedFrom: [a]", "b", "a", "b"},
	"a new name that is thought again": {"a", "b, renamedFrom: [a]", "c, renamedFrom: [a]"},
	"and back to the first thought":    {"a", "b, renamedFrom: [a]", "c, renamedFrom: [a]", "b, renamedFrom: [a]"},
}

// inEachOrder calls before and after around the last rename, with the name that the rule has then.
func inEachOrder(t *testing.T, rule func(fields string) string, before, after func(w *world, name string)) {
	for order, names := range renameOrders {
		for how, load := range reloadOrRestart {
			t.Run(order+"/"+how, func(t *testing.T) {
				last := len(names) - 1
				w := newWorld(t, rule("name: "+names[0]), withLedger)
				for _, name := range names[1:last] {
					load(w, rule("name: "+name))
				}
				before(w, names[last-1][:1])
				load(w, rule("name: "+names[last]))
				after(w, names[last][:1])
			})
		}
	}
}

func deletingTwoAnHour(fields string) string {
	return "[{" + fields + ", resource: configmaps, limit: {haltAbove: 2, within: 1h}, actions: [delete: {}]}]"
}

func TestAPauseOutlastsRenamesInAnyOrder(t *testing.T) {
	inEachOrder(t, deletingTwoAnHour, func(w *world, name string) {
		w.pause(name)
		w.create("ConfigMap a/x:")
	}, func(w *world, name string) {
		w.expectNothingFor(time.Hour)
		w.resume(name)
		w.expect("delete ConfigMap a/x")
	})
}

func TestTheCountOfWithinOutlastsRenamesInAnyOrder(t *testing.T) {
	inEachOrder(t, deletingTwoAnHour, func(w *world, _ string) {
		w.create("{ConfigMap a/x: , ConfigMap a/y: }")
		w.expect("delete ConfigMap a/x", "delete ConfigMap a/y")
	}, func(w *world, name string) {
		w.create("ConfigMap a/z:")
		w.expectNothing()
		w.expectHalted(name, "2 were deleted")
	})
}

func TestChildrenOutlastRenamesInAnyOrder(t *testing.T) {
	inEachOrder(t, func(fields string) string { return membersRule(fields, members) }, func(w *world, _ string) {
		w.create(`ConfigMap a/x: {labels: {team: a}, data: {members: "ann,bob"}}`)
		w.expect("apply Secret a/ann", "apply Secret a/bob")
	}, func(w *world, _ string) {
		w.expect("apply Secret a/ann", "apply Secret a/bob")
		w.patch(bobLeaves)
		w.expect(pruneBob)
		w.expectNoProblems()
	})
}

func TestRulesThatAreMergedKeepTheCountOfEach(t *testing.T) {
	part := func(name string) string {
		return strings.Trim(deletingTwoAnHour("name: "+name+", match: {labelSelector: "+name+"}"), "[]")
	}
	w := newWorld(t, "["+part("a")+", "+part("b")+"]", withLedger)
	w.create("{ConfigMap a/x: {labels: {a: v}}, ConfigMap a/y: {labels: {b: v}}}")
	w.expect("delete ConfigMap a/x", "delete ConfigMap a/y")
	w.reload(deletingTwoAnHour("name: c, renamedFrom: [a, b]"))
	w.create("ConfigMap a/z:")
	w.expectNothing()
	w.expectHalted("c", "2 were deleted")
}

func TestARuleTakesNothingOverFromOneThatHasRunBesideIt(t *testing.T) {
	other := membersRule("name: c, renamedFrom: [a]", strings.Replace(members, "forEach:", "when: 'false', forEach:", 1))
	w := team(t, membersRule("name: a", members))
	w.reload(membersRule("name: b, renamedFrom: [a]", members))
	w.expect("apply Secret a/ann", "apply Secret a/bob")
	w.reload(strings.TrimSuffix(membersRule("name: b", members), "]") + ", " + other[1:])
	w.expectNothing()
	w.restart(other)
	w.expectNothingFor(time.Hour)
	w.expectNoProblems()
}
