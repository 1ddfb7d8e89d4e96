package plan_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
)

// Copied answers by the fault "copy KIND NAMESPACE/NAME" once a copy has begun.
func (w writer) Copied(c *change.Change) (change.Result, bool, error) {
	text := "copy " + c.Key.String()
	// Only a fault puts a volume at stake.
	if c.Archive.Default && w.faults[text] == nil {
		return change.Result{}, true, nil
	}
	if !slices.ContainsFunc(w.requests, func(r request) bool { return r.text == text }) {
		return change.Result{}, false, nil
	}
	if err := w.faults[text]; !errors.Is(err, notYet) {
		return change.Result{}, true, err
	}
	return change.Result{Status: change.Running}, true, nil
}

func (w writer) Copy(c *change.Change) {
	w.requests = append(w.requests, request{text: "copy " + c.Key.String(), at: w.now})
}

const archivesConfigMaps = "[{name: all, resource: configmaps, actions: [delete: {archive: 14d}]}]"

func TestDeleteWaitsForItsCopy(t *testing.T) {
	w := newWorld(t, archivesConfigMaps)
	w.faults["copy ConfigMap a/1"] = notYet
	w.create("ConfigMap a/1:")
	w.expectNothing()
	w.resync()
	w.expectNothing()

	w.faults["copy ConfigMap a/1"] = errForbidden
	w.resync()
	w.expectNothingFor(time.Hour)
	w.expectError("ConfigMap a/1", errForbidden.Error())
	w.expectNeverSent("delete")

	delete(w.faults, "copy ConfigMap a/1")
	w.advance(time.Minute)
	w.expect("delete ConfigMap a/1")
}

func TestDeleteIsConfirmedAfterItsCopy(t *testing.T) {
	w := newWorld(t, `[{name: unused, resource: configmaps, related: {pods: {resource: pods}},
  when: size(related.pods) == 0, actions: [delete: {archive: 14d}]}]`)
	w.create("ConfigMap a/1:")
	w.expectNothing()
	w.expectSentAt("copy", 0)
	w.lag("Pod")
	w.create("Pod a/unseen:")
	w.resync()
	w.expectNothingFor(time.Hour)
}

func TestCopiesBeginAtTheRateOfTheLimit(t *testing.T) {
	w := newWorld(t, "[{name: all, resource: configmaps, limit: {deletes: 1, per: 1m}, actions: [delete: {archive: 14d}]}]")
	w.create("{ConfigMap a/1: , ConfigMap a/2: }")
	w.expectNothing()
	w.resync()
	w.expect("delete ConfigMap a/1")
	w.advance(time.Minute)
	w.resync()
	w.expect("delete ConfigMap a/2")
	w.expectSentAt("copy", 0, time.Minute)
}

func TestSecretIsArchivedOnlyWhereThatIsAllowed(t *testing.T) {
	w := newWorld(t, "[{name: all, resource: secrets, actions: [delete: {archive: 14d}]}]")
	w.create("Secret a/1:")
	w.expectNothing()
	w.expectError("Secret a/1", "secrets: true")
	w.expectNeverSent("copy")

	w.reload("[{name: all, resource: secrets, actions: [delete: {archive: {keepFor: 14d, secrets: true}}]}]")
	w.expectNothing()
	w.resync()
	w.expect("delete Secret a/1")
}

func TestDryRunStoresNoCopy(t *testing.T) {
	w := newWorld(t, archivesConfigMaps, dryRun)
	w.create("ConfigMap a/1:")
	w.expect("would delete ConfigMap a/1")
	w.expectNeverSent("copy")
}

func TestRemovalOfAClaimWaitsForTheDefaultArchive(t *testing.T) {
	const child = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: child}}"
	w := newWorld(t, `
- {name: unused, resource: pvc, match: {names: [unused]}, actions: [delete: {}]}
- {name: scratch, resource: pvc, match: {names: [scratch]}, actions: [delete: {archive: false}]}
- {name: parents, resource: configmaps, match: {labelSelector: parent}, actions: [apply: {prune: true, object: `+child+`}]}`)
	for _, name := range []string{"unused", "scratch", "child"} {
		w.faults["copy PersistentVolumeClaim a/"+name] = notYet
	}
	w.create("ConfigMap a/parent: {labels: {parent: a}}")
	w.expect("apply PersistentVolumeClaim a/child")
	w.patch("ConfigMap a/parent: {labels: {parent: null}}")
	w.create("{PersistentVolumeClaim a/unused: , PersistentVolumeClaim a/scratch: }")
	w.expect("delete PersistentVolumeClaim a/scratch")
	delete(w.faults, "copy PersistentVolumeClaim a/child")
	w.resync()
	w.expect("delete PersistentVolumeClaim a/child")
}
