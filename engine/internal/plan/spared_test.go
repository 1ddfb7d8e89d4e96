package plan_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/plan"
)

const (
	ignored     = `{annotations: {kubetend.io/ignore: "true"}}`
	notIgnored  = `{annotations: {kubetend.io/ignore: null}}`
	keptForADay = `{annotations: {kubetend.io/keep-until: "2030-01-08T12:00:00Z"}}`
	previews    = "[{name: r, resource: namespaces, match: {names: [pr]}, actions: [delete: {}]}]"
)

// expectHeld checks the cause for which an object's reconcile lists a change as held.
func (w *world) expectHeld(name, cause string) {
	w.t.Helper()
	w.settle()
	verdicts := w.outcomes[w.key(name)].Verdicts
	for _, verdict := range verdicts {
		if slices.ContainsFunc(verdict.Held, func(held plan.Held) bool { return strings.Contains(held.Cause, cause) }) {
			return
		}
	}
	w.t.Fatalf("%s holds nothing for %q: %+v", name, cause, verdicts)
}

func TestAMarkOnANamespaceHoldsTheDeletesInIt(t *testing.T) {
	const ruleList = `
- {name: own, resource: configmaps, limit: {haltAbove: 1}, actions: [delete: {}]}
- {name: target, resource: pods, related: {all: {resource: secrets, namespace: a}}, actions: [delete: {target: all}]}`
	for mark, removal := range map[string]string{ignored: notIgnored, `{labels: {kubetend.io/ignore: "true"}}`: "{labels: null}", keptForADay: "{annotations: null}"} {
		w := newWorld(t, ruleList)
		w.create("Namespace a: " + mark)
		w.create("{ConfigMap a/x: , Secret a/y: , Pod b/chooser: , ConfigMap b/free: }")
		w.expect("delete ConfigMap b/free")
		w.expectHeld("ConfigMap a/x", "it is in Namespace a, where")
		w.patch("Namespace a: " + removal)
		w.expect("delete ConfigMap a/x", "delete Secret a/y")
	}
}

func TestAMarkOnANamespaceHoldsNoEvictionPruneOrCleanup(t *testing.T) {
	w := team(t, `
- {name: r, resource: configmaps, related: {all: {resource: serviceaccounts}}, actions: [addFinalizer: example.com/f, cleanup: {steps: [delete: {target: all}]}, `+members+`]}
- {name: e, resource: pods, actions: [evict: {}]}`, "addFinalizer ConfigMap a/x")
	w.patch("Namespace a: " + ignored)
	w.create("{Pod a/p: , ServiceAccount a/s: }")
	w.patch(bobLeaves)
	w.expect("evict Pod a/p", pruneBob)
	w.delete("ConfigMap a/x")
	w.expect("delete ServiceAccount a/s", pruneAnn, released)
}

func TestADeleteCostsNoLiveReadUnlessItsNamespaceIsNotCachedYet(t *testing.T) {
	w := newWorld(t, deleteEveryConfigMap)
	w.create("ConfigMap a/x:")
	w.expect("delete ConfigMap a/x")
	if w.liveReads > 0 {
		t.Errorf("%d live reads", w.liveReads)
	}
	w.lag("Namespace")
	w.create("Namespace new: " + ignored)
	w.create("ConfigMap new/x:")
	w.expectNothingFor(time.Minute)
	w.faults["cache Namespace"] = errForbidden
	w.create("ConfigMap a/y:")
	w.expectNothing()
	w.expectError("ConfigMap a/y", "no permission")
}

func TestANamespaceWaitsForWhatIsSparedInIt(t *testing.T) {
	w := newWorld(t, previews)
	w.create("{PersistentVolumeClaim pr/evidence: " + keptForADay + ", Secret pr/key: " + ignored + "}")
	w.expectHeld("Namespace pr", "it would take along Secret pr/key")
	w.patch("Secret pr/key: " + notIgnored)
	w.advance(time.Minute)
	w.expectHeld("Namespace pr", "it would take along PersistentVolumeClaim pr/evidence")
	w.expectAfter(day-time.Minute, "delete Namespace pr")
}

func TestWhatCannotBeListedHoldsANamespaceUnlessItIsUnchecked(t *testing.T) {
	w := newWorld(t, previews)
	w.faults["contents"] = errForbidden
	w.create("Secret pr/key: " + ignored)
	w.expectError("Namespace pr", "cannot tell what would go with it")
	w.expectNothingFor(time.Hour)
	w.reload(strings.Replace(previews, "delete: {}", "delete: {cascade: unchecked}", 1))
	w.expect("delete Namespace pr")
}

func TestCopiedMarksAndTendsOwnHoldNoNamespace(t *testing.T) {
	const mark, owned = `annotations: {kubetend.io/ignore: "true"}`, "ownerReferences: [{apiVersion: v1, kind: X, name: x, uid: '1'}]"
	by := func(manager string) string {
		return "managedFields: [{manager: " + manager + ", operation: Update, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {'f:metadata': {'f:annotations': {'f:kubetend.io/ignore': {}}}}}]"
	}
	for object, holds := range map[string]bool{
		"ReplicaSet pr/x: {metadata: {" + owned + ", " + mark + "}}":                                                   false,
		"ReplicaSet pr/x: {metadata: {" + mark + "}}":                                                                  true,
		"Pod pr/x: {metadata: {" + owned + ", " + mark + ", " + by("kube-controller-manager") + "}}":                   false,
		"Pod pr/x: {metadata: {" + owned + ", " + mark + ", " + by("kubectl-annotate") + "}}":                          true,
		"PersistentVolumeClaim pr/x: {metadata: {" + owned + ", " + mark + ", " + by("kube-controller-manager") + "}}": true,
		"ConfigMap pr/tend-state: {metadata: {" + mark + ", " + by("tend") + "}}":                                      false,
		"ConfigMap pr/terraform-state: {metadata: {" + mark + ", " + by("terraform") + "}}":                            true,
		"Role pr/x: {" + mark + ", labels: {kubetend.io/chart: tend}}":                                                 false,
		"Role pr/x: {" + mark + "}":                                      true,
		"Job pr/x: {" + mark + ", labels: {kubetend.io/instance: tend}}": false,
	} {
		w := newWorld(t, previews)
		w.each(object, func(key kube.Key, obj kube.Object) {
			w.server.Load(key.Type, obj.Merged(kube.Object{"metadata": map[string]any{"name": key.Name, "namespace": key.Namespace}}))
		})
		w.create("Namespace pr:")
		w.settle()
		if held := len(w.sent("delete")) == 0; held != holds {
			t.Errorf("%s: held is %t", object, held)
		}
	}
}

func TestANamespaceThatWouldTakeASparedObjectGetsNoNotice(t *testing.T) {
	w := newWorld(t, "[{name: r, resource: namespaces, match: {names: [pr]}, actions: [deleteExpired: {after: 3d, "+dayNotice+"}]}]")
	w.create("Secret pr/key: " + ignored)
	w.expectNothingFor(2*day + time.Hour)
	w.patch("Secret pr/key: " + notIgnored)
	w.advance(time.Minute)
	w.expect(told(3*day + time.Hour))
}

func TestACleanupThatACascadeHoldsIsStuckAndNeverTimesOut(t *testing.T) {
	w := newWorld(t, `[{name: r, resource: configmaps, actions: [addFinalizer: example.com/f, cleanup: {timeout: 1m, onTimeout: release},
		apply: {prune: true, object: {apiVersion: v1, kind: Namespace, metadata: {name: pr}}}]}]`)
	w.create("ConfigMap a/x:")
	w.expect("addFinalizer ConfigMap a/x", "apply Namespace pr")
	w.create("Secret pr/key: " + ignored)
	w.delete("ConfigMap a/x")
	w.expectNothingFor(time.Hour)
	w.expectEvent(w.expectError("ConfigMap a/x", "stuck: pruning: it would take along Secret pr/key"), "CleanupStuck")
	w.patch("Secret pr/key: " + notIgnored)
	w.advance(time.Minute)
	w.expect("delete Namespace pr", released)
}

func TestAStatefulSetWaitsForASparedClaimThatItOwns(t *testing.T) {
	w := newWorld(t, "[{name: r, resource: statefulsets, match: {labelSelector: old}, actions: [delete: {}]}]")
	w.create("{StatefulSet a/db: , StatefulSet a/cache: , PersistentVolumeClaim a/retained: " + ignored + "}")
	w.create("PersistentVolumeClaim a/data: {metadata: {ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: " + w.get("StatefulSet a/db").UID() + "}]}}")
	w.lag("PersistentVolumeClaim")
	w.patch("{PersistentVolumeClaim a/data: " + keptForADay + ", StatefulSet a/db: {labels: {old: x}}, StatefulSet a/cache: {labels: {old: x}}}")
	w.expect("delete StatefulSet a/cache")
	w.catchUp()
	w.advance(time.Minute)
	w.expectHeld("StatefulSet a/db", "it would take along PersistentVolumeClaim a/data")
	w.expectAfter(day-time.Minute, "delete StatefulSet a/db")
}

func TestNoRuleRemovesWhatABrokenRuleMayWantToCleanUp(t *testing.T) {
	const (
		expire  = "\n- {name: expire, resource: configmaps, when: has(object.data), actions: [delete: {}]}"
		cleanup = "\n- {name: clean, resource: configmaps, match: {labelSelector: team}, actions: [addFinalizer: example.com/f, cleanup: {}]}"
	)
	for name, breaks := range map[string]func(*world){
		"its type is misspelt": func(w *world) {
			w.missing = "configmapps"
			w.reload(expire + strings.Replace(cleanup, "configmaps", "configmapps.example.com", 1))
		},
		"its look-up fails": func(w *world) {
			w.faults["cache Pod"] = errForbidden
			w.reload(expire + strings.Replace(cleanup, "actions:", "related: {pods: {resource: pods}}, when: size(related.pods) == 0, actions:", 1))
		},
		"its text cannot be read": func(w *world) {
			w.config.Unaccounted = func(rule string) bool { return rule == "clean" }
			w.reload(expire)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, expire+cleanup)
			w.create("ConfigMap a/old: {labels: {team: a}}")
			w.expect("addFinalizer ConfigMap a/old")
			breaks(w)
			w.create("ConfigMap a/x: {labels: {team: a}, data: {k: v}}")
			w.expectNothingFor(time.Hour)
			w.config.Unaccounted = nil
			w.reload(expire + cleanup)
			w.expect("addFinalizer ConfigMap a/x", "delete ConfigMap a/x", released)
		})
	}
}

func TestAVolumeWaitsForItsSparedClaim(t *testing.T) {
	w := newWorld(t, "[{name: r, resource: persistentvolumes, actions: [delete: {}]}]")
	w.create("PersistentVolumeClaim a/data: " + keptForADay)
	for name, phase := range map[string]string{"bound": "Bound", "former": "Released"} {
		w.create("PersistentVolume " + name + ": {spec: {claimRef: {namespace: a, name: data}}, status: {phase: " + phase + "}}")
	}
	w.expect("delete PersistentVolume former")
	w.expectHeld("PersistentVolume bound", "it is the volume of PersistentVolumeClaim a/data")
	w.expectAfter(day, "delete PersistentVolume bound")
}
