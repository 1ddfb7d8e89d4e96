package plan_test

import (
	"strings"
	"testing"
	"time"
)

func TestAChildThatAnotherEntryYieldsIsNotDeletedAndMadeAgain(t *testing.T) {
	tier := func(name, options string) string {
		return `{id: ` + name + `, when: "object.data.tier == '` + name + `'", ` + secretEntry("prune: true,"+options, "stringData: {tier: "+name+"}")[1:]
	}
	w := newWorld(t, applying(tier("small", "")+","+tier("large", "")))
	w.create("ConfigMap a/x: {data: {tier: small}}")
	w.expect(applyS)
	w.patch("ConfigMap a/x: {data: {tier: large}}")
	w.expectNothingFor(time.Hour)
	w.expectWarning("ConfigMap a/x", "Secret a/s yet: not pruned, since the entry apply large yields it now")
	w.expectError("ConfigMap a/x", "did not make it")

	w.reload(applying(tier("small", "") + "," + tier("large", "adopt: true,")))
	w.expect(applyS)
	w.patch("ConfigMap a/x: {data: {tier: none}}")
	w.expect("delete Secret a/s")
}

func TestAChildThatAnotherParentHasAdoptedChangesHands(t *testing.T) {
	w := team(t, membersRule("name: r", strings.Replace(cleanedUp, "prune:", "adopt: true, prune:", 1)), "addFinalizer ConfigMap a/x")
	w.create("ConfigMap a/y: {labels: {team: a}, data: {members: bob}}")
	w.expect("addFinalizer ConfigMap a/y", "apply Secret a/bob")
	w.patch(bobLeaves)
	w.expect("apply Secret a/bob")
	w.expectNoProblems()
	w.delete("ConfigMap a/x")
	w.expect(pruneAnn, released)
	w.delete("ConfigMap a/y")
	w.expect(pruneBob, "removeFinalizer ConfigMap a/y")
}

func TestAnOrphanDoesNotGetItsOwnerBackFromAStaleCache(t *testing.T) {
	const orphan = "Secret a/s: {metadata: {ownerReferences: null}}"
	w := newWorld(t, applying(secretEntry("owned: true,", "")))
	w.create("ConfigMap a/x:")
	w.expect(applyS)
	w.patch(orphan)
	w.expect(applyS)

	w.lag("ConfigMap")
	w.delete("ConfigMap a/x")
	w.patch(orphan)
	w.expectNothingFor(time.Minute)
	w.expectField("Secret a/s", nil, "metadata", "ownerReferences")
}
