package plan_test

import (
	"strings"
	"testing"
	"time"
)

const (
	applySet  = "apply DaemonSet a/x"
	deleteSet = "delete DaemonSet a/x"
)

func setEntry(options string) string {
	return `{id: set, apply: {replace: true, ` + options + ` object: {apiVersion: apps/v1, kind: DaemonSet,
		metadata: {name: "${object.metadata.name}", labels: {tier: "${object.data.?tier.orValue('a')}"}},
		spec: {selector: {matchLabels: {c: "${object.data.image}"}}}}}}`
}

// withSet has made the DaemonSet of ConfigMap a/x.
func withSet(t *testing.T, rule string, options ...func(*config)) *world {
	w := newWorld(t, rule, options...)
	w.create("ConfigMap a/x: {data: {image: one}}")
	w.expect(applySet)
	return w
}

func TestOnlyAnImmutableChangeReplaces(t *testing.T) {
	w := withSet(t, applying(setEntry("prune: true,")))
	w.patch("ConfigMap a/x: {data: {tier: b}}")
	w.expect(applySet)

	w.lag("DaemonSet")
	w.patch("ConfigMap a/x: {data: {image: two}}")
	w.expect(deleteSet, applySet)
	w.resync()
	w.expectNothingFor(time.Minute)
	w.catchUp()
	w.expectNoProblems()

	// So a webhook would change it.
	w.patch("DaemonSet a/x: {spec: {selector: {matchLabels: {c: mirror}}}}")
	w.expectError("ConfigMap a/x", "immutable")
	w.expectNothingFor(time.Hour)
}

func TestNothingIsReplacedByWhatTheServerWouldRefuse(t *testing.T) {
	w := withSet(t, applying(setEntry("")))
	w.patch("ConfigMap a/x: {data: {image: two, tier: 'not a label'}}")
	w.expectError("ConfigMap a/x", "replacing DaemonSet a/x: not deleted, since a dry run of the new one fails")
	w.expectNothingFor(time.Hour)
	w.patch("ConfigMap a/x: {data: {tier: b}}")
	w.expect(deleteSet, applySet)
}

func TestAReplacementIsSparedAndHoldsTheLaterEntries(t *testing.T) {
	w := newWorld(t, applying(setEntry("")+","+secretEntry("", "stringData: {image: '${object.data.image}'}")), withLedger)
	w.create("ConfigMap a/x: {data: {image: one}}")
	w.expect(applySet, applyS)
	w.patch("{DaemonSet a/x: {annotations: {kubetend.io/keep-until: '2030-01-07T13:00:00Z'}}, ConfigMap a/x: {data: {image: two}}}")
	w.expectAfter(time.Hour, deleteSet, applySet, applyS)

	w.pause("r")
	w.patch("ConfigMap a/x: {data: {image: three}}")
	w.expectNothingFor(time.Hour)
	w.resume("r")
	w.expect(deleteSet, applySet, applyS)
}

func TestAnAdoptedObjectIsNotReplaced(t *testing.T) {
	w := newWorld(t, applying(setEntry("adopt: true,")))
	w.create("{DaemonSet a/x: {spec: {selector: {matchLabels: {c: theirs}}}}, ConfigMap a/x: {data: {image: one}}}")
	w.expectError("ConfigMap a/x", "immutable")
	w.expectNeverSent("delete")
}

func TestAReplacementOnAStaleLookUpIsNotConfirmed(t *testing.T) {
	entry := strings.Replace(setEntry(""), "object.data.image", "related.source[0].metadata.labels.image", 1)
	w := newWorld(t, "[{name: r, resource: configmaps, related: {source: {resource: pods}}, actions: ["+entry+"]}]")
	w.create("{Pod a/p: {labels: {image: one}}, ConfigMap a/x: {data: {}}}")
	w.expect(applySet)
	w.patch("Pod a/p: {labels: {image: two}}")
	w.lag("Pod")
	w.patch("Pod a/p: {labels: {image: one}}")
	w.expectNothingFor(time.Minute)
	w.catchUp()
	w.expectNothingFor(time.Minute)
}

func TestHaltAboveCountsEveryReplacementBeforeTheFirst(t *testing.T) {
	rule := func(entry string) string {
		return "[{name: r, resource: configmaps, limit: {haltAbove: 1}, actions: [" + entry + "]}]"
	}
	w := withSet(t, rule(setEntry("")), withLedger)
	w.create("ConfigMap a/y: {data: {image: one}}")
	w.expect("apply DaemonSet a/y")
	w.reload(rule(strings.Replace(setEntry(""), `{c: "`, `{c: "new-`, 1)))
	w.expectNothingFor(time.Hour)
	w.expectHalted("r", "haltAbove")
	w.approve("r", w.heldList("r"))
	w.expect(deleteSet, applySet, "delete DaemonSet a/y", "apply DaemonSet a/y")
}

func TestAStatefulSetIsReplacedWithoutItsPods(t *testing.T) {
	w := newWorld(t, applying(`apply: {replace: true, object: {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {serviceName: "${object.data.service}"}}}`))
	w.create("ConfigMap a/x: {data: {service: one}}")
	w.expect("apply StatefulSet a/db")
	w.patch("ConfigMap a/x: {data: {service: two}}")
	w.expect("delete StatefulSet a/db")
	w.expectField("StatefulSet a/db", []any{"orphan"}, "metadata", "finalizers")
	w.patch("StatefulSet a/db: {finalizers: null}")
	w.expect("apply StatefulSet a/db")
}

func TestAReplacementWaitsForAJobsPodsAndSparesWhatACustomObjectOwns(t *testing.T) {
	for kind, finalizer := range map[string]string{"Job": "foregroundDeletion", "Database": "orphan"} {
		version := map[string]string{"Job": "batch/v1", "Database": "example.com/v1"}[kind]
		w := newWorld(t, applying(`apply: {replace: true, object: {apiVersion: `+version+`, kind: `+kind+`, metadata: {name: c, namespace: a}, spec: {template: {spec: {hostname: "${object.data.v}"}}}}}`))
		w.create("ConfigMap a/x: {data: {v: one}}")
		w.expect("apply " + kind + " a/c")
		w.patch("ConfigMap a/x: {data: {v: two}}")
		w.faults["apply"] = errImmutable
		w.expect("delete " + kind + " a/c")
		clear(w.faults)
		w.expectField(kind+" a/c", []any{finalizer}, "metadata", "finalizers")
		w.patch(kind + " a/c: {finalizers: null}")
		w.expect("apply " + kind + " a/c")
	}
}

func TestADryRuleReportsAReplacementOnce(t *testing.T) {
	w := withSet(t, applying(setEntry("")))
	w.reload("[{name: r, resource: configmaps, dryRun: true, actions: [" + setEntry("") + "]}]")
	w.patch("ConfigMap a/x: {data: {image: two}}")
	w.expect("would " + deleteSet)
	w.resync()
	w.expectNothing()
}

func TestACleanupPrunesInReverse(t *testing.T) {
	entry := func(kind string) string {
		return "{apply: {prune: true, object: {apiVersion: v1, kind: " + kind + ", metadata: {name: c, finalizers: [example.com/slow]}}}}, "
	}
	const release = "removeFinalizer ConfigMap a/x"
	start := func() *world {
		w := newWorld(t, applying(entry("Secret")+entry("PersistentVolumeClaim")+entry("ServiceAccount")+
			"addFinalizer: example.com/f, cleanup: {timeout: 10s, onTimeout: release}"))
		w.create("ConfigMap a/x:")
		w.expect("addFinalizer ConfigMap a/x", "apply Secret a/c", "apply PersistentVolumeClaim a/c", "apply ServiceAccount a/c")
		return w
	}
	w := start()
	w.delete("ConfigMap a/x")
	w.expect("delete ServiceAccount a/c")
	w.expectAfter(time.Minute, "delete PersistentVolumeClaim a/c", "delete Secret a/c", release)

	w = start()
	w.patch("ServiceAccount a/c: {annotations: {kubetend.io/keep-until: '2030-01-07T13:00:00Z'}}")
	w.delete("ConfigMap a/x")
	w.expect("delete PersistentVolumeClaim a/c", "delete Secret a/c")
	w.expectAfter(time.Hour, "delete ServiceAccount a/c", release)
}
