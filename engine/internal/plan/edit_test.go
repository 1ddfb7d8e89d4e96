package plan_test

import (
	"strings"
	"testing"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
)

func TestAnEditPrunesNothingByItself(t *testing.T) {
	rule := membersRule("name: r", cleanedUp)
	for name, slip := range map[string]string{
		"in the selector": strings.Replace(rule, "labelSelector: team", "labelSelector: teem", 1),
		"in the list":     strings.Replace(rule, "split(',')", "split(',').filter(m, m == 'x')", 1),
		"behind a wait":   strings.NewReplacer("split(',')", "split(',').filter(m, m == 'x')", "{id:", "wait: \"now > timestamp('2030-01-07T12:30:00Z')\", {id:").Replace(rule),
		"behind a timer":  strings.NewReplacer("split(',')", "split(',').filter(m, m == 'x')", "name: r", "name: r, for: 1m").Replace(rule),
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, rule, withLedger)
			w.create(`ConfigMap a/x: {labels: {team: a}, data: {members: "ann,bob"}}`)
			w.expect("addFinalizer ConfigMap a/x", "apply Secret a/ann", "apply Secret a/bob")
			w.reload(slip)
			w.expectNothingFor(time.Hour)
			w.expectEvent(w.expectWarning("ConfigMap a/x", "an edit of the rule would prune it; undo the edit, or run `tend approve r`"), "PruneHeld")
			w.restartOn(w.storedHolds(), slip)
			w.expectNothingFor(time.Hour)
			w.reload(strings.Replace(slip, "name: r", "name: new, renamedFrom: [r]", 1))
			w.expectNothingFor(time.Hour)

			w.reload(rule)
			w.expectNoProblems()
			w.patch(bobLeaves)
			w.expect(pruneBob)
			w.reload(slip)
			w.advance(time.Hour)
			w.approve("r", w.heldList("r"))
			w.settle()
			if w.get("Secret a/ann") != nil {
				t.Error("the approval has not let the prune go")
			}
		})
	}
}

func TestOtherPrunesGoOnBesideThoseThatAnEditHolds(t *testing.T) {
	w := team(t, membersRule("name: r", members))
	w.reload(membersRule("name: r", strings.Replace(members, "split(',')", "split(',').filter(m, m != 'ann' || has(object.data.ann))", 1)))
	w.expectNothing()
	w.patch(bobLeaves)
	w.expect(pruneBob)
	w.patch("ConfigMap a/x: {data: {ann: back}}")
	w.expectNoProblems()
	w.patch("ConfigMap a/x: {data: {ann: null}}")
	w.expect(pruneAnn)
}

func TestOnEditLetsAnEditPrune(t *testing.T) {
	listed := func(names string) string {
		return applying(`{id: listed, forEach: "` + names + `", apply: {prune: {onEdit: true}, object: {apiVersion: v1, kind: Secret, metadata: {name: "${item}"}}}}`)
	}
	w := team(t, listed("['ann', 'bob']"))
	w.reload(listed("['ann']"))
	w.expect(pruneBob)
}

func TestAChildThatAnotherParentWantsIsHeldAndBothSayWhy(t *testing.T) {
	w := team(t, membersRule("name: r", cleanedUp), "addFinalizer ConfigMap a/x")
	w.create("ConfigMap a/y: {labels: {team: a}, data: {members: bob}}")
	w.delete("ConfigMap a/x")
	w.expect(pruneAnn, "addFinalizer ConfigMap a/y")
	w.expectNothingFor(time.Hour)
	w.expectError("ConfigMap a/x", "yields it now for ConfigMap a/y")
	w.expectError("ConfigMap a/y", "did not make it (it was made for ConfigMap a/x)")
	w.patch("ConfigMap a/y: {data: {members: cy}}")
	w.expect(pruneBob, released, "apply Secret a/cy")
}

func TestARuleThatIsSplitHandsItsChildrenOver(t *testing.T) {
	half := func(name, selector string) string {
		return "\n- {name: " + name + ", resource: configmaps, match: {labelSelector: '" + selector + "'}, actions: [" + strings.Replace(members, "prune:", "adopt: true, owned: true, prune:", 1) + "]}"
	}
	w := team(t, half("r", "team"))
	uid := w.get("Secret a/bob").UID()
	w.reload(half("r", "team,team!=a") + half("other", "team=a"))
	w.expect("apply Secret a/ann", "apply Secret a/bob")
	w.expectNoProblems()
	if bob := w.get("Secret a/bob"); bob.UID() != uid || len(bob.Map("metadata", "annotations")) != 1 || len(bob.List("metadata", "ownerReferences")) != 1 {
		t.Errorf("the child is %v", bob)
	}
	w.patch(bobLeaves)
	w.expect(pruneBob)
}

const registersOnce = `[{name: r, resource: configmaps, match: {labelSelector: team}, actions: [
	addFinalizer: example.com/f, http: {url: "https://hooks.test/first", save: {id: response.body.id}},
	cleanup: {steps: [http: {url: "https://hooks.test/${saved.id}"}]}]}]`

func registered(t *testing.T) *world {
	w := newWorld(t, registersOnce)
	w.bodies["first"] = `{"id": "last"}`
	w.create("ConfigMap a/x: {labels: {team: a}}")
	w.expect("addFinalizer ConfigMap a/x", firstCall)
	return w
}

func TestNoSlipMakesASecondRegistrationOrLeavesTheFirst(t *testing.T) {
	regroup := func(manager string) func(*world) {
		return func(w *world) {
			key, obj := w.key("ConfigMap a/x"), w.get("ConfigMap a/x")
			fields := map[string]any{}
			for annotation := range obj.Map("metadata", "annotations") {
				fields["f:"+annotation] = map[string]any{}
			}
			entry := kube.Nest(fields, "fieldsV1", "f:metadata", "f:annotations").Merged(kube.Object{"manager": manager, "operation": "Update", "apiVersion": "v1"})
			w.server.Load(key.Type, obj.Merged(kube.Object{"metadata": map[string]any{"managedFields": []any{map[string]any(entry)}, "resourceVersion": "regrouped"}}))
		}
	}
	for name, slip := range map[string]func(*world){
		"the rule is absent":      func(w *world) { w.reload("[]") },
		"the type is another":     func(w *world) { w.reload(strings.Replace(registersOnce, "configmaps", "secrets", 1)) },
		"the selector has a typo": func(w *world) { w.reload(strings.Replace(registersOnce, "team}", "teem}", 1)) },
		"a rename is rolled back": func(w *world) {
			w.reload(strings.Replace(registersOnce, "name: r", "name: new, renamedFrom: [r]", 1))
			w.settle()
			w.restart(strings.Replace(registersOnce, "name: r", "name: new", 1))
		},
		"managers are merged":  regroup("ancient-changes"),
		"managers are dropped": regroup("before-first-apply"),
	} {
		t.Run(name, func(t *testing.T) {
			w := registered(t)
			for range 2 {
				slip(w)
				w.advance(6 * day)
				w.restart(registersOnce)
				w.settle()
			}
			w.changes = nil
			w.delete("ConfigMap a/x")
			w.expect(lastCall, released)
			w.expectSentAt(firstCall, 0)
		})
	}
}

func TestAnEditOfAnEntrysWhenRepeatsNoCallButAChangeOfTheObjectDoes(t *testing.T) {
	under := func(label string) string {
		entry := `{id: first, when: "'` + label + `' in object.metadata.labels", http: {url: "https://hooks.test/first", save: {id: response.body.id}}}`
		return strings.Replace(registersOnce, `http: {url: "https://hooks.test/first", save: {id: response.body.id}}`, entry, 1)
	}
	w := newWorld(t, under("on"))
	w.bodies["first"] = `{"id": "last"}`
	w.create(`ConfigMap a/x: {labels: {team: a, "on": a, also: a}}`)
	w.expect("addFinalizer ConfigMap a/x", firstCall)
	for _, label := range []string{"typo", "on", "typo", "also", "later"} {
		w.reload(under(label))
		w.expectNothingFor(time.Minute)
	}
	for range 2 {
		w.patch("ConfigMap a/x: {labels: {later: a}}")
		w.expect(firstCall)
		w.patch("ConfigMap a/x: {labels: {later: null}}")
		w.expectNothing()
	}
}

func TestARuleThatNamesAnotherTypeLeavesItsFinalizerWhereItHasRegistered(t *testing.T) {
	retyped := strings.Replace(registersOnce, "configmaps", "secrets", 1)
	w := registered(t)
	w.reload(retyped)
	w.expectNothingFor(day)
	w.delete("ConfigMap a/x")
	w.expectNothingFor(time.Minute)
	w.reload(registersOnce)
	w.expect(lastCall, released)

	w = registered(t)
	w.reload(retyped)
	w.expectNothingFor(7*day - time.Second)
	w.expectAfter(time.Second, released)
}

func TestWhatAnAbsentRuleOrAnEditHasLeftGoesAfterSevenDays(t *testing.T) {
	for _, edited := range []string{"[]", strings.Replace(registersOnce, "team}", "teem}", 1)} {
		w := registered(t)
		w.reload(edited)
		w.advance(7*day - time.Second)
		if len(w.get("ConfigMap a/x").Map("metadata", "annotations")) != 1 {
			t.Errorf("under %s the record has gone early", edited)
		}
		w.advance(time.Second)
		if obj := w.get("ConfigMap a/x"); len(obj.Map("metadata", "annotations"))+len(obj.Finalizers()) > 0 {
			t.Errorf("under %s this is left: %v", edited, obj)
		}
	}
}

func TestChildrenFollowTheRollbackOfARename(t *testing.T) {
	w := team(t, membersRule("name: old", members))
	w.reload(membersRule("name: new, renamedFrom: [old]", members))
	w.expect("apply Secret a/ann", "apply Secret a/bob")
	w.restart(membersRule("name: old", members))
	w.expect("apply Secret a/ann", "apply Secret a/bob")
	w.patch(bobLeaves)
	w.expect(pruneBob)
	w.expectNoProblems()
}

func TestChildrenFollowAnEditOfTheirEntrysID(t *testing.T) {
	mistyped := strings.Replace(members, "id: members", "id: membres", 1)
	for name, edited := range map[string]string{
		"a typo":           membersRule("name: r", mistyped),
		"no id":            membersRule("name: r", strings.Replace(members, "id: members, ", "", 1)),
		"a rename with it": membersRule("name: s, renamedFrom: [r]", mistyped),
	} {
		t.Run(name, func(t *testing.T) {
			w := team(t, membersRule("name: r", members))
			uid := w.get("Secret a/ann").UID()
			w.reload(edited)
			w.expect("apply Secret a/ann", "apply Secret a/bob")
			w.expectNoProblems()
			w.patch(bobLeaves)
			w.expect(pruneBob)

			w.reload(membersRule("name: r", members))
			w.expect("apply Secret a/ann")
			w.expectNothingFor(time.Hour)
			if ann := w.get("Secret a/ann"); ann.UID() != uid || len(ann.Map("metadata", "annotations")) != 1 {
				t.Errorf("the child is now %v", ann)
			}
			w.patch("ConfigMap a/x: {labels: null}")
			w.expect(pruneAnn)
		})
	}
}

func TestAnEditOfAnIDTakesNoChildOfAnotherRuleOrParent(t *testing.T) {
	mistyped := strings.Replace(members, "id: members", "id: membres", 1)
	w := team(t, membersRule("name: r", members))
	w.reload(membersRule("name: other", mistyped))
	w.expectError("ConfigMap a/x", "did not make it")
	w.delete("ConfigMap a/x")
	w.create("ConfigMap a/y: {labels: {team: a}, data: {members: bob}}")
	w.reload(membersRule("name: r", mistyped))
	w.expectError("ConfigMap a/y", "did not make it")
	w.expectNothing()
}
