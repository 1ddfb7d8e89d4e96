package plan_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestReloadConcernsOnlyTheTypesOfRulesThatChanged(t *testing.T) {
	const (
		mark   = "\n- {name: mark, resource: secrets, actions: [event: {reason: Marked}]}"
		sweep  = "\n- {name: sweep, resource: secrets, when: has(object.data), actions: [delete: {}]}"
		nodes  = "\n- {name: nodes, resource: nodes, actions: [event: {reason: Seen}]}"
		before = idleForAnHour + mark + sweep
	)
	edit := func(from, to string) string { return strings.Replace(before, from, to, 1) }
	for name, c := range map[string]struct {
		after          string
		refilled, want []string
	}{
		"nothing changes":                {after: before},
		"a comment is added":             {after: before + " # Only those with data."},
		"rules of two types swap":        {after: mark + sweep + idleForAnHour},
		"rules of one type swap":         {after: idleForAnHour + sweep + mark, want: []string{"Secret"}},
		"a condition is edited":          {after: edit("has(object.data)", "has(object.type)"), want: []string{"Secret"}},
		"an entry is edited":             {after: edit("Marked", "Noted"), want: []string{"Secret"}},
		"a duration is edited":           {after: edit("for: 1h", "for: 2h"), want: []string{"ConfigMap"}},
		"a look-up is edited":            {after: edit("resource: pods", "resource: pods, name: web"), want: []string{"ConfigMap"}},
		"a limit is added":               {after: edit("name: sweep", "name: sweep, limit: {haltAbove: 5}"), want: []string{"Secret"}},
		"a rule is renamed":              {after: edit("name: mark", "name: note"), want: []string{"Secret"}},
		"a rule goes dry":                {after: edit("name: sweep", "name: sweep, dryRun: true"), want: []string{"Secret"}},
		"a rule moves to another type":   {after: edit("resource: secrets", "resource: nodes"), want: []string{"Node", "Secret"}},
		"a rule is added":                {after: before + nodes, want: []string{"Node"}},
		"a rule is removed":              {after: idleForAnHour + sweep, want: []string{"Secret"}},
		"a type's last rule is removed":  {after: idleForAnHour, want: []string{"Secret"}},
		"a subject's cache is refilled":  {after: before, refilled: []string{"Secret"}, want: []string{"Secret"}},
		"a look-up's cache is refilled":  {after: before, refilled: []string{"Pod"}, want: []string{"ConfigMap"}},
		"an unrelated cache is refilled": {after: before, refilled: []string{"Node"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, before)
			w.advance(time.Minute)
			if got := w.reload(c.after, c.refilled...); !slices.Equal(got, c.want) {
				t.Errorf("%v are reconciled again, want %v", got, c.want)
			}
		})
	}
}

func TestRefilledNamespacesConcernTheRulesThatReadThem(t *testing.T) {
	const ruleList = `
- {name: greet, resource: secrets, actions: [event: {reason: Seen}]}
- {name: tidy, resource: configmaps, match: {namespaceSelector: tidy}, actions: [delete: {}]}`
	if got := newWorld(t, ruleList).reload(ruleList, "Namespace"); !slices.Equal(got, []string{"ConfigMap"}) {
		t.Errorf("%v are reconciled again, want ConfigMaps alone", got)
	}
}

func TestUnchangedRuleKeepsItsHaltWithoutCountingAgain(t *testing.T) {
	w := newWorld(t, haltAboveTwo)
	w.create(threeDue)
	w.expectHalted("old", "3 of 3")

	reads := map[string]int{}
	w.beforeRead = func(kind string) { reads[kind]++ }
	w.reload(haltAboveTwo + secretsRule)
	w.create("Secret a/x:")
	w.expect("delete Secret a/x")
	w.expectHalted("old", "3 of 3")

	if !maps.Equal(reads, map[string]int{"Namespace": 1}) {
		t.Errorf("the reload has led to the reads %v, want only that of the Secret's Namespace", reads)
	}
	w.beforeRead = nil
	w.resync()
	w.expectNothingFor(time.Hour)
}

func TestEditedRuleCountsAgain(t *testing.T) {
	w := newWorld(t, haltAboveTwo)
	w.create(threeDue)
	w.expectHalted("old", "3 of 3")
	w.reload(strings.Replace(haltAboveTwo, "haltAbove: 2", "haltAbove: 3", 1))
	w.expect("delete ConfigMap a/1", "delete ConfigMap a/2", "delete ConfigMap a/3")

	w = newWorld(t, haltAboveTwo)
	w.create("{ConfigMap a/1: , ConfigMap a/2: , ConfigMap a/3: }")
	w.expectHalted("old", "")
	w.reload(strings.Replace(haltAboveTwo, "has(object.data)", `"!has(object.data)"`, 1))
	w.expectNothing()
	w.expectHalted("old", "3 of 3")
}

func TestRefilledCacheIsCountedAgain(t *testing.T) {
	w := newWorld(t, haltAboveTwo)
	w.create("ConfigMap a/spared:")
	w.expectNothing()

	// A new cache brings its objects with no watch event.
	w.create(threeDue)
	configMaps := w.key("ConfigMap a/1").Type
	for _, obj := range w.server.All(configMaps) {
		w.cache.Load(configMaps, obj)
	}
	w.reload(haltAboveTwo, "ConfigMap")
	w.expectNothing()
	w.expectHalted("old", "3 of 4")
}

func TestAParentThatHasStoppedMatchingIsPrunedOnceItsChildrenAreListed(t *testing.T) {
	rule := membersRule("name: r", members)
	w := team(t, rule)
	w.patch("ConfigMap a/x: {labels: {team: null}}")
	w.faults["cache Secret"] = errForbidden
	w.restart(rule)
	w.expectNothing()
	clear(w.faults)
	w.reload(rule, "Secret")
	w.expect(pruneAnn, pruneBob)
}

func TestWhatHasStoppedMatchingDuringADrySpellIsSeenToAfterIt(t *testing.T) {
	rule := membersRule("name: r", members)
	w := team(t, rule)
	w.reload(strings.Replace(rule, "name: r", "name: r, dryRun: true", 1))
	w.patch("ConfigMap a/x: {labels: {team: null}}")
	w.settle()
	w.changes = nil
	w.reload(rule)
	w.expect(pruneAnn, pruneBob)

	const reporting = "[{name: r, resource: deployments, match: {labelSelector: team}, reportTo: Synced, actions: [wait: 'true']}]"
	w = newWorld(t, reporting)
	w.create("Deployment a/x: {labels: {team: a}}")
	w.expect("setCondition Deployment a/x")
	w.reload(strings.Replace(reporting, "name: r", "name: r, dryRun: true", 1))
	w.patch("Deployment a/x: {labels: {team: null}}")
	w.settle()
	w.changes = nil
	w.reload(reporting)
	w.expect("removeCondition Deployment a/x")
}

func TestAPruneGoesOnOnceAnotherRulesParentsCanBeRead(t *testing.T) {
	const other = "{name: other, resource: nodes, actions: [apply: {object: {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: a}}}]}, "
	both := "[" + other + strings.TrimPrefix(membersRule("name: r", members), "[")
	for name, after := range map[string]string{"its cache fills": both, "it is removed": membersRule("name: r", members)} {
		t.Run(name, func(t *testing.T) {
			w := team(t, both)
			w.faults["cache Node"] = errForbidden
			w.reload(both, "Node")
			w.patch(bobLeaves)
			w.expectError("ConfigMap a/x", "cannot tell what rule other yields")
			clear(w.faults)
			w.reload(after, "Node")
			w.advance(time.Minute)
			w.expect(pruneBob)
		})
	}
}

func TestAChildStaysWhileARuleThatMayYieldItCannotLookUp(t *testing.T) {
	const other = `{name: other, resource: nodes, related: {pods: {resource: pods, namespace: a}},
		actions: [{when: size(related.pods) > 0, apply: {object: {apiVersion: v1, kind: Secret, metadata: {name: bob, namespace: a}}}}]}, `
	both := "[" + other + strings.TrimPrefix(membersRule("name: r", members), "[")
	w := team(t, both)
	w.create("{Node n: , Pod a/p: }")
	w.settle()
	w.faults["cache Pod"] = errForbidden
	w.reload(both, "Pod")
	w.patch(bobLeaves)
	w.expectNothingFor(time.Hour)
	w.expectError("ConfigMap a/x", "cannot tell what rule other yields")

	clear(w.faults)
	w.reload(both, "Pod")
	w.expectNothingFor(time.Hour)
	w.delete("Pod a/p")
	w.advance(time.Minute)
	w.expect(pruneBob)
}
