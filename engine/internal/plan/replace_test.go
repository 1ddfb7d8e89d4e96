package plan_test

import (
	"strings"
	"testing"
	"time"
)

const (
	applyJob  = "apply Job a/x"
	deleteJob = "delete Job a/x"
)

func jobEntry(options string) string {
	return `{id: job, apply: {replace: true, ` + options + ` object: {apiVersion: batch/v1, kind: Job,
		metadata: {name: "${object.metadata.name}", labels: {tier: "${object.data.?tier.orValue('a')}"}},
		spec: {template: {spec: {containers: [{name: c, image: "${object.data.image}"}]}}}}}}`
}

// withJob has made the Job of ConfigMap a/x.
func withJob(t *testing.T, rule string, options ...func(*config)) *world {
	w := newWorld(t, rule, options...)
	w.create("ConfigMap a/x: {data: {image: one}}")
	w.expect(applyJob)
	return w
}

func TestOnlyAnImmutableChangeReplaces(t *testing.T) {
	w := withJob(t, applying(jobEntry("prune: true,")))
	w.patch("ConfigMap a/x: {data: {tier: b}}")
	w.expect(applyJob)

	w.lag("Job")
	w.patch("ConfigMap a/x: {data: {image: two}}")
	w.expect(deleteJob, applyJob)
	w.resync()
	w.expectNothingFor(time.Minute)
	w.catchUp()
	w.expectNoProblems()

	// So a webhook would change it.
	w.patch("Job a/x: {spec: {template: {spec: {containers: [{name: c, image: mirror}]}}}}")
	w.expectError("ConfigMap a/x", "immutable")
	w.expectNothingFor(time.Hour)
}

func TestNothingIsReplacedByWhatTheServerWouldRefuse(t *testing.T) {
	w := withJob(t, applying(jobEntry("")))
	w.patch("ConfigMap a/x: {data: {image: two, tier: 'not a label'}}")
	w.expectError("ConfigMap a/x", "replacing Job a/x: not deleted, since a dry run of the new one fails")
	w.expectNothingFor(time.Hour)
	w.patch("ConfigMap a/x: {data: {tier: b}}")
	w.expect(deleteJob, applyJob)
}

func TestAReplacementIsSparedAndHoldsTheLaterEntries(t *testing.T) {
	w := newWorld(t, applying(jobEntry("")+","+secretEntry("", "stringData: {image: '${object.data.image}'}")), withLedger)
	w.create("ConfigMap a/x: {data: {image: one}}")
	w.expect(applyJob, applyS)
	w.patch("{Job a/x: {annotations: {kubetend.io/keep-until: '2030-01-07T13:00:00Z'}}, ConfigMap a/x: {data: {image: two}}}")
	w.expectAfter(time.Hour, deleteJob, applyJob, applyS)

	w.pause("r")
	w.patch("ConfigMap a/x: {data: {image: three}}")
	w.expectNothingFor(time.Hour)
	w.resume("r")
	w.expect(deleteJob, applyJob, applyS)
}

func TestAnAdoptedObjectIsNotReplaced(t *testing.T) {
	w := newWorld(t, applying(jobEntry("adopt: true,")))
	w.create("{Job a/x: {spec: {template: {spec: {containers: [{name: c, image: theirs}]}}}}, ConfigMap a/x: {data: {image: one}}}")
	w.expectError("ConfigMap a/x", "immutable")
	w.expectNeverSent("delete")
}

func TestAReplacementOnAStaleLookUpIsNotConfirmed(t *testing.T) {
	entry := strings.Replace(jobEntry(""), "object.data.image", "related.source[0].metadata.labels.image", 1)
	w := newWorld(t, "[{name: r, resource: configmaps, related: {source: {resource: pods}}, actions: ["+entry+"]}]")
	w.create("{Pod a/p: {labels: {image: one}}, ConfigMap a/x: {data: {}}}")
	w.expect(applyJob)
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
	w := withJob(t, rule(jobEntry("")), withLedger)
	w.create("ConfigMap a/y: {data: {image: one}}")
	w.expect("apply Job a/y")
	w.reload(rule(strings.Replace(jobEntry(""), "name: c", "name: renamed", 1)))
	w.expectNothingFor(time.Hour)
	w.expectHalted("r", "haltAbove")
	w.approve("r", w.heldList("r"))
	w.expect(deleteJob, applyJob, "delete Job a/y", "apply Job a/y")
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

func TestADryRuleReportsAReplacementOnce(t *testing.T) {
	w := withJob(t, applying(jobEntry("")))
	w.reload("[{name: r, resource: configmaps, dryRun: true, actions: [" + jobEntry("") + "]}]")
	w.patch("ConfigMap a/x: {data: {image: two}}")
	w.expect("would " + deleteJob)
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
