package plan_test

import (
	"testing"
	"time"
)

func TestRestoredObjectPushesNoNewerOneOutOfKeep(t *testing.T) {
	for _, by := range []string{"", ", by: timestamp(object.metadata.creationTimestamp)"} {
		w := newWorld(t, "[{name: old, resource: configmaps, keep: {newest: 1"+by+"}, actions: [delete: {}]}]")
		w.create("ConfigMap a/newest:")
		w.advance(time.Hour)
		w.create("ConfigMap a/restored: {annotations: {kubetend.io/keep-until: '2030-01-08', kubetend.io/first-created: 'ConfigMap/restored@2029-01-01T00:00:00Z'}}")
		w.expectNoProblems()
		w.expectAfter(11*time.Hour, "delete ConfigMap a/restored")

		w.create("ConfigMap a/copy: {annotations: {kubetend.io/first-created: 'ConfigMap/restored@2029-01-01T00:00:00Z'}}")
		w.expect("delete ConfigMap a/newest")
	}
}
