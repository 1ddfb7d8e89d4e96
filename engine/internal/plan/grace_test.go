package plan_test

import (
	"strings"
	"testing"
	"time"

	"github.com/kubetend/tend/engine/internal/plan"
)

func teamWithClaims(t *testing.T) *world {
	claims := strings.NewReplacer("kind: Secret", "kind: PersistentVolumeClaim", "prune: true", "adopt: true, prune: true").Replace(members)
	w := newWorld(t, membersRule("name: r", claims))
	w.pruneGrace = plan.PruneGrace
	w.create(`ConfigMap a/x: {labels: {team: a}, data: {members: "ann,bob"}}`)
	w.expect("apply PersistentVolumeClaim a/ann", "apply PersistentVolumeClaim a/bob")
	return w
}

func TestAClaimThatIsDroppedFirstStillChangesHands(t *testing.T) {
	w := teamWithClaims(t)
	uid := w.get("PersistentVolumeClaim a/bob").UID()
	w.patch(bobLeaves)
	w.expectNothingFor(time.Second)
	w.create(`ConfigMap a/y: {labels: {team: b}, data: {members: "bob"}}`)
	w.settle()
	w.advance(time.Minute)
	w.settle()
	if claim := w.get("PersistentVolumeClaim a/bob"); claim == nil || claim.UID() != uid {
		t.Errorf("the claim is now %v", claim)
	}
}

func TestEachDropOfAClaimHasItsWholeGrace(t *testing.T) {
	w := teamWithClaims(t)
	w.patch(bobLeaves)
	w.expectNothingFor(plan.PruneGrace - time.Second)
	w.patch(`ConfigMap a/x: {data: {members: "ann,bob"}}`)
	w.expectNothingFor(time.Second)
	w.patch(bobLeaves)
	w.expectNothingFor(plan.PruneGrace - time.Second)
	w.advance(time.Second)
	w.settle()
	if w.get("PersistentVolumeClaim a/bob") != nil {
		t.Error("the claim is not pruned")
	}
}

func TestAPruneThatLosesNoDataHasNoGrace(t *testing.T) {
	w := team(t, membersRule("name: r", members))
	w.pruneGrace = plan.PruneGrace
	w.patch(bobLeaves)
	w.expect(pruneBob)
}
