package plan_test

import (
	"fmt"
	"maps"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
)

// applying is a rule on ConfigMaps with these entries.
func applying(entries string) string {
	return "[{name: r, resource: configmaps, actions: [" + entries + "]}]"
}

func secretEntry(options, fields string) string {
	return "{apply: {" + options + " object: {apiVersion: v1, kind: Secret, metadata: {name: s}, " + fields + "}}}"
}

const (
	applyS   = "apply Secret a/s"
	copyData = `data: "${object.data}"`
)

func (w *world) expectField(name string, want any, path ...string) {
	w.t.Helper()
	if got := w.get(name).Field(path...); !reflect.DeepEqual(got, want) {
		w.t.Fatalf("%s has %v = %v, want %v", name, path, got, want)
	}
}

func TestApplyFollowsItsTemplateAndUndoesDrift(t *testing.T) {
	rule := applying(secretEntry("", copyData))
	w := newWorld(t, rule)
	w.create("ConfigMap a/x: {data: {one: MQ==, two: Mg==}}")
	w.expect(applyS)
	w.restart(rule)
	w.expectNothingFor(time.Hour)

	w.patch("ConfigMap a/x: {data: {two: null}}")
	w.expect(applyS)
	for _, drift := range []string{"{data: {one: eA==}}", "{data: {one: null}}", "{labels: null}", "{annotations: null}"} {
		w.patch("Secret a/s: " + drift)
		w.expect(applyS)
		w.expectField("Secret a/s", map[string]any{"one": "MQ=="}, "data")
	}
	w.patch("Secret a/s: {data: {theirs: eA==}, labels: {theirs: x}}")
	w.expectNothing()
	w.delete("Secret a/s")
	w.expect(applyS)

	w.reload(applying(secretEntry("", "data: {edited: eA==}")))
	w.expect(applyS)
	w.expectField("Secret a/s", map[string]any{"edited": "eA=="}, "data")
	w.expectNoProblems()
}

func TestExclusiveRemovesWhatOthersAddOutsideMetadata(t *testing.T) {
	w := newWorld(t, applying(secretEntry("exclusive: true,", "data: {one: MQ==}")+","+secretEntry("adopt: true,", "data: {two: Mg==}")))
	w.create("ConfigMap a/x:")
	w.expect(applyS, applyS)
	w.patch("Secret a/s: {data: {theirs: eA==}, labels: {theirs: x}}")
	w.expect(applyS)
	w.expectField("Secret a/s", map[string]any{"one": "MQ==", "two": "Mg=="}, "data")
	w.expectField("Secret a/s", "x", "metadata", "labels", "theirs")
	w.expectNoProblems()
}

func TestApplyLeavesAnotherWritersObjectAloneUnlessItAdopts(t *testing.T) {
	entry := func(options string) string {
		return applying(`{when: "!has(object.data)", ` + secretEntry("owned: true, prune: true,"+options, "data: {one: MQ==}")[1:])
	}
	w := newWorld(t, entry(""))
	w.create("{Secret a/s: {data: {theirs: eA==}}, ConfigMap a/x: {}}")
	w.expectError("ConfigMap a/x", "Secret a/s: it exists and this entry did not make it")
	w.expectNeverSent("apply")

	w.reload(entry("adopt: true,"))
	w.expect(applyS)
	w.expectField("Secret a/s", map[string]any{"one": "MQ==", "theirs": "eA=="}, "data")
	w.expectField("Secret a/s", nil, "metadata", "ownerReferences")
	w.patch("Secret a/s: {annotations: null}")
	w.expect(applyS)
	w.patch("ConfigMap a/x: {data: {off: x}}")
	w.expectNothingFor(time.Hour)
}

func TestApplyOnAStaleCacheChangesNoOtherObject(t *testing.T) {
	w := newWorld(t, applying(secretEntry("", copyData)))
	w.lag("Secret")
	w.create("{Secret a/s: {}, ConfigMap a/x: {data: {one: MQ==}}}")
	w.expectNothing()
	w.catchUp()
	w.expectError("ConfigMap a/x", "did not make it")
	w.expectField("Secret a/s", nil, "data")
}

func TestApplyIsNotSentAgainWhileTheCacheLags(t *testing.T) {
	w := newWorld(t, applying(secretEntry("", copyData)))
	w.lag("Secret")
	w.create("ConfigMap a/x: {data: {one: MQ==}}")
	w.expect(applyS)
	w.resync()
	w.expectNothing()
	w.expectSentAt("apply", 0)

	// The cache never sees this Secret at all.
	w.delete("Secret a/s")
	w.catchUp()
	w.expectAfter(500*time.Millisecond, applyS)
}

func TestAnImmutableFieldIsAnErrorUntilTheTemplateYields(t *testing.T) {
	w := newWorld(t, applying(secretEntry("prune: true,", "immutable: true, "+copyData)))
	w.create("ConfigMap a/x: {data: {one: MQ==}}")
	w.expect(applyS)
	w.patch("ConfigMap a/x: {data: {one: Mg==}}")
	w.expectNothingFor(time.Hour)
	w.expectError("ConfigMap a/x", "Secret a/s: data: field is immutable; tend does not delete")
	w.patch("ConfigMap a/x: {data: {one: MQ==}}")
	w.expectNoProblems()
}

func TestEqualSecretsHaveDifferentDigests(t *testing.T) {
	w := newWorld(t, applying(secretEntry("", "stringData: {password: hunter2}")))
	digest := func() string {
		w.create("ConfigMap a/x:")
		w.expect(applyS)
		defer w.delete("ConfigMap a/x")
		return fmt.Sprint(w.get("Secret a/s").Map("metadata", "annotations"))
	}
	if first, second := digest(), digest(); first == second || strings.Contains(first, "hunter2") {
		t.Errorf("annotations: %s and %s", first, second)
	}
}

// members yields a Secret for each name in the ConfigMap's data.
const members = `{id: members, forEach: "object.data.members.split(',')",
	apply: {prune: true, object: {apiVersion: v1, kind: Secret, metadata: {name: "${item}"}}}}`

func membersRule(fields, entries string) string {
	return "[{" + fields + ", resource: configmaps, match: {labelSelector: team}, actions: [" + entries + "]}]"
}

func team(t *testing.T, rule string, first ...string) *world {
	w := newWorld(t, rule)
	w.create(`ConfigMap a/x: {labels: {team: a}, data: {members: "ann,bob"}}`)
	w.expect(append(first, "apply Secret a/ann", "apply Secret a/bob")...)
	return w
}

const (
	bobLeaves = "ConfigMap a/x: {data: {members: ann}}"
	pruneAnn  = "delete Secret a/ann"
	pruneBob  = "delete Secret a/bob"
	cleanedUp = "addFinalizer: example.com/f, cleanup: {}, " + members
)

func TestPruneDeletesWhatTheEntryNoLongerYields(t *testing.T) {
	w := team(t, membersRule("name: r", members))
	w.patch(bobLeaves)
	w.expect(pruneBob)
	if !w.sent(pruneBob)[0].confirmed {
		t.Error("the prune was not confirmed")
	}
	w.patch("ConfigMap a/x: {labels: {team: null}}")
	w.expect(pruneAnn)

	w = team(t, membersRule("name: r", `{when: "!has(object.data.off)", `+members[1:]))
	w.patch("ConfigMap a/x: {data: {'off': x}}")
	w.expect(pruneAnn, pruneBob)
}

func TestTheFinalizerOutlastsTheChildren(t *testing.T) {
	for name, leave := range map[string]func(*world){
		"deleted":   func(w *world) { w.delete("ConfigMap a/x") },
		"unmatched": func(w *world) { w.patch("ConfigMap a/x: {labels: {team: null}}") },
	} {
		t.Run(name, func(t *testing.T) {
			w := team(t, membersRule("name: r", cleanedUp), "addFinalizer ConfigMap a/x")
			w.faults[pruneBob] = errDown
			leave(w)
			w.expect(pruneAnn)
			w.expectError("ConfigMap a/x", "pruning Secret a/bob")
			clear(w.faults)
			w.advance(time.Second)
			w.expect(pruneBob, released)
		})
	}
}

func TestACleanupPrunesWhatTheCacheHasNotSeen(t *testing.T) {
	w := team(t, membersRule("name: r", cleanedUp), "addFinalizer ConfigMap a/x")
	w.lag("Secret")
	w.patch(`ConfigMap a/x: {data: {members: "ann,bob,cy"}}`)
	w.expect("apply Secret a/cy")
	w.delete("ConfigMap a/x")
	w.expect(pruneAnn, pruneBob, "delete Secret a/cy", released)
}

func TestNothingIsPrunedInDoubt(t *testing.T) {
	for name, happen := range map[string]func(*world){
		"the list fails":      func(w *world) { w.patch("ConfigMap a/x: {data: null}") },
		"two name one object": func(w *world) { w.patch(`ConfigMap a/x: {data: {members: "ann,ann"}}`) },
		"another apply fails": func(w *world) { w.faults["apply"] = errDown; w.patch("ConfigMap a/x: {data: {members: cy}}") },
		"the cache fails":     func(w *world) { w.faults["cache Secret"] = errForbidden; w.patch(bobLeaves) },
		"the live read fails": func(w *world) { w.faults["live ConfigMap"] = errDown; w.patch(bobLeaves) },
		"the child is ignored": func(w *world) {
			w.patch(`Secret a/bob: {annotations: {kubetend.io/ignore: "true"}}`)
			w.patch(bobLeaves)
		},
		"the child is kept": func(w *world) {
			w.patch(`Secret a/bob: {annotations: {kubetend.io/keep-until: "2099-01-01"}}`)
			w.patch(bobLeaves)
		},
		"the parent is ignored": func(w *world) {
			w.patch(`ConfigMap a/x: {annotations: {kubetend.io/ignore: "true"}, labels: {team: null}}`)
		},
		"the parent is stale": func(w *world) {
			w.patch(bobLeaves)
			w.lag("ConfigMap")
			w.patch(`ConfigMap a/x: {data: {members: "ann,bob"}}`)
		},
		"the rule is renamed":  func(w *world) { w.reload(membersRule("name: other", members)); w.patch(bobLeaves) },
		"the rule is removed":  func(w *world) { w.reload("[]"); w.patch(bobLeaves) },
		"the entry is removed": func(w *world) { w.reload(membersRule("name: r", "wait: 'true'")); w.patch(bobLeaves) },
		"the marks are copied": func(w *world) {
			for _, key := range []kube.Key{w.key("Secret a/copy"), w.key("Secret b/bob")} {
				metadata := maps.Clone(w.get("Secret a/bob").Map("metadata"))
				metadata["name"], metadata["namespace"] = key.Name, key.Namespace
				_, err := w.server.Create(key.Type, kube.Object{"metadata": metadata}, w.now)
				w.must(err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := team(t, membersRule("name: r", members))
			happen(w)
			w.expectNothingFor(time.Minute)
			w.expectNeverSent("delete")
		})
	}
}

func TestAPruneThatRestsOnALookUpIsConfirmed(t *testing.T) {
	w := newWorld(t, `[{name: r, resource: configmaps, related: {pods: {resource: pods}}, actions: [{forEach: related.pods,
		apply: {prune: true, object: {apiVersion: v1, kind: Secret, metadata: {name: "${item.metadata.name}"}}}}]}]`)
	w.create("{ConfigMap a/x: {}, Pod a/bob: {}}")
	w.expect("apply Secret a/bob")
	w.delete("Pod a/bob")
	w.lag("Pod")
	w.create("Pod a/bob:")
	w.expectNothingFor(time.Minute)
	w.expectWarning("ConfigMap a/x", "not deleting Secret a/bob yet")
	w.delete("Pod a/bob")
	w.advance(time.Minute)
	w.expect(pruneBob)
}

func TestPrunesCountForLimitDeletes(t *testing.T) {
	w := team(t, membersRule("name: r, limit: {deletes: 1, per: 1m}", members))
	w.patch("ConfigMap a/x: {labels: {team: null}}")
	w.expect(pruneAnn)
	w.expectAfter(time.Minute, pruneBob)
}

func TestARestoredParentTakesItsChildrenBack(t *testing.T) {
	w := team(t, membersRule("name: r", strings.Replace(members, "prune:", "owned: true, prune:", 1)))
	w.delete("ConfigMap a/x")
	w.expectNothing()
	w.create(`ConfigMap a/x: {labels: {team: a}, data: {members: ann}}`)
	w.expect("apply Secret a/ann", pruneBob)
	w.expectField("Secret a/ann", []any{map[string]any{
		"apiVersion": "v1", "controller": true, "kind": "ConfigMap", "name": "x", "uid": w.get("ConfigMap a/x").UID(),
	}}, "metadata", "ownerReferences")
}

func TestObjectsFollowARenameAndANewID(t *testing.T) {
	withData := func(entry, data string) string {
		return strings.Replace(entry, "metadata:", "data: "+data+", metadata:", 1)
	}
	w := team(t, membersRule("name: old", withData(strings.Replace(members, "id: members,", "", 1), "{old: MQ==}")))
	w.restart(membersRule("name: new, renamedFrom: [old]", withData(members, "{new: MQ==}")))
	w.expect("apply Secret a/ann", "apply Secret a/bob")
	w.expectField("Secret a/ann", map[string]any{"new": "MQ=="}, "data")

	w.restart(membersRule("name: new", withData(members, "{new: MQ==}")))
	w.patch(bobLeaves)
	w.expect(pruneBob)
	w.expectNoProblems()
}

func TestADryRuleReportsAppliesAndPrunesOnce(t *testing.T) {
	w := team(t, membersRule("name: r", members))
	w.reload(membersRule("name: r, dryRun: true", members))
	w.patch(`ConfigMap a/x: {data: {members: "ann,cy"}}`)
	w.expect("would apply Secret a/cy", "would "+pruneBob)
	w.resync()
	w.expectNothing()
}
