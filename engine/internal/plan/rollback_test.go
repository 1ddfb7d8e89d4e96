package plan_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

const expireDeployments = "[{name: r, resource: deployments, when: \"object.metadata.?annotations.ttl.orValue('') == 'over'\", actions: [delete: {}]}]"

// revisions gives Deployment a/web its ReplicaSets, from the annotations of each.
func (w *world) revisions(annotations ...string) {
	for i, own := range annotations {
		w.create(fmt.Sprintf("ReplicaSet a/web-%d: {annotations: {%s}, metadata: {ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: %s}]}}",
			i, strings.NewReplacer("REV", "deployment.kubernetes.io/revision", "IGNORE", `kubetend.io/ignore: "true"`).Replace(own), w.get("Deployment a/web").UID()))
	}
}

func TestOnlyARollbackThatChangesWhatDecidesHoldsADeployment(t *testing.T) {
	for name, c := range map[string]struct {
		revisions []string
		held      bool
	}{
		"it has taken ignore away":          {[]string{"REV: '3', REV-history: '1', ttl: over", "REV: '2', ttl: over, IGNORE"}, true},
		"and there was a rollout since":     {[]string{"REV: '3', REV-history: '1', ttl: over", "REV: '2', ttl: over, IGNORE", "REV: '4', ttl: over"}, true},
		"it has taken keep-until away":      {[]string{"REV: '3', REV-history: '1', ttl: over", "REV: '2', ttl: over, kubetend.io/keep-until: '2031-01-01'"}, true},
		"it has brought an old marker back": {[]string{"REV: '3', REV-history: '1', ttl: over", "REV: '2', ttl: long"}, true},
		"that keep-until has passed":        {[]string{"REV: '3', REV-history: '1', ttl: over", "REV: '2', ttl: over, kubetend.io/keep-until: '2020-01-01'"}, false},
		"a person has removed ignore":       {[]string{"REV: '1', ttl: over", "REV: '2', ttl: over, IGNORE"}, false},
		"and has then rolled out":           {[]string{"REV: '1', ttl: over, IGNORE", "REV: '2', ttl: over"}, false},
		"ignore was set and removed since":  {[]string{"REV: '3', REV-history: '1', ttl: over, IGNORE", "REV: '2', ttl: over, IGNORE"}, false},
		"no rule reads what it has changed": {[]string{"REV: '3', REV-history: '1', ttl: over", "REV: '2', ttl: over, team: a"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, expireDeployments, withLedger)
			w.create("Deployment a/web: {annotations: {ttl: over}}")
			w.revisions(c.revisions...)
			if c.held {
				w.expectNothingFor(time.Hour)
				w.expectEvent(w.expectWarning("Deployment a/web", "a rollback has"), "RollbackHeld")
				w.approve("r", w.heldList("r"))
			}
			w.expect("delete Deployment a/web")
		})
	}
}

func TestADeploymentWaitsUntilItsControllerShowsWhetherItWasRolledBack(t *testing.T) {
	w := newWorld(t, expireDeployments)
	w.create(`Deployment a/web: {annotations: {ttl: over, kubetend.io/ignore: "true"}}`)
	w.revisions("REV: '1', ttl: over", "REV: '2', ttl: over, IGNORE")
	observe := func(generation int) {
		_, err := w.server.Patch(w.key("Deployment a/web"), kube.Nest(int64(generation), "status", "observedGeneration"), "status")
		w.must(err)
	}
	observe(1)
	w.patch("Deployment a/web: {annotations: {kubetend.io/ignore: null}, spec: {paused: false}}")
	w.expectNothingFor(time.Minute)
	w.lag("ReplicaSet")
	w.patch("ReplicaSet a/web-0: {annotations: {deployment.kubernetes.io/revision: '3', deployment.kubernetes.io/revision-history: '1'}}")
	observe(2)
	w.expectNothingFor(time.Minute)
	w.catchUp()
	w.advance(time.Minute)
	w.expectHeld("Deployment a/web", "a rollback has undone the annotation kubetend.io/ignore")
}

func TestARollbackHoldsOnWhenItsReplicaSetHasGone(t *testing.T) {
	w := newWorld(t, expireDeployments, withLedger)
	w.create("Deployment a/web: {annotations: {ttl: over}}")
	w.revisions("REV: '3', REV-history: '1', ttl: over", "REV: '2', ttl: over, IGNORE")
	w.expectNothingFor(time.Minute)
	w.delete("ReplicaSet a/web-1")
	w.expectNothingFor(30 * day)
	w.restartOn(w.storedHolds(), strings.Replace(expireDeployments, "name: r", "name: other", 1))
	w.expectNothingFor(time.Hour)
	w.expectHeld("Deployment a/web", "a rollback has undone the annotation kubetend.io/ignore")
	w.patch(`ReplicaSet a/web-0: ` + ignored) // It was set again, and then removed.
	w.expect("delete Deployment a/web")
}

func TestARollbackHoldsOnHoweverManyThereAre(t *testing.T) {
	crowded := func(others int) *world {
		w := newWorld(t, expireDeployments, withLedger)
		for i := range others {
			// These sort before every UID.
			w.config.Holds.NoteRollback(fmt.Sprint("!", i), state.Rollback{Annotation: "ttl"}, w.now)
		}
		w.create("Deployment a/web: {annotations: {ttl: over}}")
		w.revisions("REV: '3', REV-history: '1', ttl: over", "REV: '2', ttl: over, IGNORE")
		w.expectNothingFor(time.Minute)
		w.delete("ReplicaSet a/web-1")
		w.expectNothingFor(time.Minute)
		return w
	}
	w := crowded(4000)
	for range 2 {
		if stored := w.storedHolds(); len(stored) > 150_000 {
			t.Errorf("the holds take %d bytes", len(stored))
		}
		w.restartOn(w.storedHolds(), expireDeployments)
		w.expectNothingFor(30 * day)
		w.expectHeld("Deployment a/web", "a rollback has undone an annotation")
	}
	w.approve("r", w.heldList("r"))
	w.expect("delete Deployment a/web")

	crowded(5000).expectWarning("Deployment a/web", "more Deployments than can be stored")
}

func TestANamespaceWaitsForAMarkThatARollbackHasUndone(t *testing.T) {
	for history, held := range map[string]bool{"REV-history: '1'": true, "team: a": false} {
		w := newWorld(t, "[{name: r, resource: namespaces, match: {labelSelector: old}, actions: [delete: {}]}]")
		w.create("Deployment a/web:")
		w.revisions("REV: '3', "+history, "REV: '2', IGNORE")
		w.patch("Namespace a: {labels: {old: x}}")
		if held {
			w.expectNothingFor(time.Hour)
			w.expectHeld("Namespace a", "it would take along ReplicaSet a/web-1")
			w.patch("ReplicaSet a/web-1: {annotations: {kubetend.io/ignore: null}}")
			w.advance(time.Minute)
		}
		w.expect("delete Namespace a")
	}
}
