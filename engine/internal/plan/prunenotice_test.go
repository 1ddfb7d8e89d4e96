package plan_test

import (
	"net/url"
	"strings"
	"testing"
	"time"
)

const announcedMembers = `
- name: teams
  resource: configmaps
  match: {labelSelector: team}
  actions:
    - id: members
      forEach: object.data.members.split(' ')
      apply:
        object: {apiVersion: v1, kind: Secret, metadata: {name: "${item}"}}
        prune: {notice: {period: 1d, steps: [http: {url: "https://chat.test/${pruned.join('+')}"}]}}
    - patch: {merge: {data: {seen: "${object.data.members}"}}}`

func threeMembers(t *testing.T, rules string) *world {
	w := newWorld(t, rules)
	w.create("ConfigMap a/team: {labels: {team: a}, data: {members: ann bob cy}}")
	w.settle()
	w.changes = nil
	return w
}

func (w *world) keepMembers(members string, changes ...string) {
	w.t.Helper()
	w.patch("ConfigMap a/team: {data: {members: " + members + "}}")
	w.expect(append([]string{"patch ConfigMap a/team"}, changes...)...)
}

func toldOf(children string) string {
	return "http POST https://chat.test/" + url.QueryEscape(children)
}

func TestEachPrunedChildGetsItsWholeNotice(t *testing.T) {
	w := threeMembers(t, announcedMembers)
	w.keepMembers("ann bob", toldOf("a/cy"))
	w.advance(time.Hour)
	w.keepMembers("ann", toldOf("a/bob"))
	if shown := w.get("ConfigMap a/team").Text("metadata", "annotations", "kubetend.io/deletes-at"); shown != "" {
		t.Errorf("the parent is said to go at %s", shown)
	}
	w.restart(announcedMembers)
	w.expectAfter(day-time.Hour, "delete Secret a/cy")
	w.expectAfter(time.Hour, "delete Secret a/bob")
	w.settle()
	if annotations := w.get("ConfigMap a/team").Map("metadata", "annotations"); len(annotations) > 0 {
		t.Errorf("the parent is left with %v", annotations)
	}
}

func TestChildThatIsWantedAgainNeedsANewNotice(t *testing.T) {
	w := threeMembers(t, announcedMembers)
	w.keepMembers("ann", toldOf("a/bob+a/cy"))
	w.advance(time.Hour)
	w.keepMembers("ann bob")
	w.advance(time.Hour)
	w.keepMembers("ann", toldOf("a/bob"))
	w.expectAfter(day-2*time.Hour, "delete Secret a/cy")
	w.expectAfter(2*time.Hour, "delete Secret a/bob")
}

func TestParentThatStopsMatchingAnnouncesItsPrunes(t *testing.T) {
	w := threeMembers(t, announcedMembers)
	w.patch("ConfigMap a/team: {labels: {team: null}}")
	w.expect(toldOf("a/ann+a/bob+a/cy"))
	w.expectAfter(day, "delete Secret a/ann", "delete Secret a/bob", "delete Secret a/cy")
}

func TestPruneWaitsForANoticeThatFails(t *testing.T) {
	w := threeMembers(t, announcedMembers)
	w.faults[toldOf("a/cy")] = notYet
	w.patch("ConfigMap a/team: {data: {members: ann bob}}")
	w.settle()
	w.patch("ConfigMap a/team: {data: {members: ann}}")
	w.advance(2 * day)
	w.expectNeverSent("delete")
	w.changes = nil
	delete(w.faults, toldOf("a/cy"))
	w.resync()
	w.expect(toldOf("a/cy"), toldOf("a/bob"))
	w.expectAfter(day, "delete Secret a/bob", "delete Secret a/cy")
}

func TestCleanupPrunesWithoutANotice(t *testing.T) {
	w := threeMembers(t, strings.Replace(announcedMembers, "  actions:\n", "  actions:\n    - addFinalizer: a.io/b\n", 1)+"\n    - cleanup: {}")
	w.delete("ConfigMap a/team")
	w.expect("delete Secret a/ann", "delete Secret a/bob", "delete Secret a/cy", "removeFinalizer ConfigMap a/team")
}

func TestPruneWaitsForItsCopy(t *testing.T) {
	w := threeMembers(t, strings.Replace(announcedMembers, "prune: {notice: {period: 1d, steps", "prune: {archive: {keepFor: 1d, secrets: true}, notice: {period: 1d, steps", 1))
	w.faults["copy Secret a/cy"] = notYet
	w.keepMembers("ann bob", toldOf("a/cy"))
	w.advance(2 * day)
	w.expectNeverSent("delete")
	delete(w.faults, "copy Secret a/cy")
	w.resync()
	w.expect("delete Secret a/cy")
}
