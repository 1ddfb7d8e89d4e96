package plan_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
)

const (
	app        = "App a/x"
	reportApp  = "setCondition App a/x"
	applyWeb   = "apply Deployment a/web"
	webEntry   = `{id: web, apply: {object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: "${object.spec.replicas}"}}}}`
	webReplica = `status: {replicas: "${children.web.status.readyReplicas}"},`
)

// operating is a rule on the custom type App, with these keys and entries.
func operating(keys string, entries ...string) string {
	return "[{name: r, resource: apps.example.com, reportTo: Ready, " + keys + " actions: [" + strings.Join(entries, ", ") + "]}]"
}

// rollOut reports a Deployment as available at its generation.
func (w *world) rollOut(name string) {
	w.t.Helper()
	obj := w.get(name)
	w.patchStatus(fmt.Sprintf(`%s: {status: {observedGeneration: %d, replicas: %[3]d, updatedReplicas: %[3]d, readyReplicas: %[3]d, availableReplicas: %[3]d,
		conditions: [{type: Available, status: "True"}]}}`, name, obj.Field("metadata", "generation"), obj.Field("spec", "replicas")))
}

func (w *world) expectReady(status, reason, message string) {
	w.t.Helper()
	w.settle()
	got, _ := w.get(app).Condition("Ready")
	if got.Text("status") != status || got.Text("reason") != reason || !strings.Contains(got.Text("message"), message) {
		w.t.Fatalf("Ready is %v, want %s %s with %q", got, status, reason, message)
	}
}

func TestAParentWithThreeReadyChildrenCostsFourRequests(t *testing.T) {
	entry := func(verb, id string) string {
		return fmt.Sprintf("{id: %s, %s: {owned: true, object: {apiVersion: v1, kind: Secret, metadata: {name: %[1]s}}}}, wait: ready(children.%[1]s)", id, verb)
	}
	rule := operating(`status: {secret: "${children.c.metadata.name}"},`, entry("create", "a"), entry("apply", "b"), entry("apply", "c"))
	w := newWorld(t, rule)
	w.lag("Secret")
	w.create(app + ": {spec: {}}")
	w.expect("create Secret a/a", "apply Secret a/b", "apply Secret a/c", reportApp)
	w.expectField(app, "c", "status", "secret")
	w.expectField(app, int64(1), "status", "observedGeneration")
	w.catchUp()
	w.expectNothingFor(time.Hour)
	w.restart(rule)
	w.expectNothingFor(time.Hour)
	if len(w.requests) != 4 || w.liveReads != 0 {
		t.Errorf("%d writes and %d live reads, want 4 and none", len(w.requests), w.liveReads)
	}
}

func TestReadyIsNeverTrueOfAnOlderGeneration(t *testing.T) {
	w := newWorld(t, operating(webReplica, webEntry, "wait: {until: ready(children.web), message: 'starting ${object.spec.replicas}'}"))
	w.create(app + ": {spec: {replicas: 1}}")
	w.expect(applyWeb, reportApp)
	w.expectReady("False", "Waiting", "wait: starting 1")
	w.expectField(app, nil, "status", "replicas")
	w.rollOut("Deployment a/web")
	w.expect(reportApp)
	w.expectReady("True", "Reconciled", "")
	w.expectField(app, int64(1), "status", "replicas")

	// The cache goes on showing the Deployment that was ready.
	w.lag("Deployment")
	w.patch(app + ": {spec: {replicas: 2}}")
	w.expect(applyWeb, reportApp)
	w.expectNothingFor(time.Minute)
	w.expectReady("False", "Waiting", "starting 2")
	w.catchUp()
	w.rollOut("Deployment a/web")
	w.expect(reportApp)
	w.expectField(app, int64(2), "status", "observedGeneration")

	// A conflict leaves the condition as it is, so the generation must not be called observed.
	w.faults[applyWeb] = errConflict
	w.patch(app + ": {spec: {replicas: 3}}")
	w.expectNothing()
	w.expectField(app, int64(2), "status", "observedGeneration")
	w.expectNoProblems()
}

func TestAChildThatCouldNotBeUpdatedIsNotReady(t *testing.T) {
	w := newWorld(t, operating(webReplica, "{onError: continue, "+webEntry[1:], "wait: ready(children.web)", secretEntry("", `stringData: {n: "${string(object.spec.replicas)}"}`)))
	w.create(app + ": {spec: {replicas: 1}}")
	w.expect(applyWeb, reportApp)
	w.rollOut("Deployment a/web")
	w.expect(applyS, reportApp)
	w.faults[applyWeb] = errForbidden
	w.patch(app + ": {spec: {replicas: 2}}")
	w.expect(reportApp)
	w.expectReady("False", "Failed", "no permission")

	w.patchStatus("Deployment a/web: {status: {readyReplicas: null}}")
	w.expect("status App a/x")
	w.expectField(app, nil, "status", "replicas")
}

func TestAFailedChildFailsTheReport(t *testing.T) {
	w := newWorld(t, operating("", "{id: job, create: {object: {apiVersion: batch/v1, kind: Job, metadata: {name: j}}}}", "wait: ready(children.job)"))
	w.create(app + ": {spec: {}}")
	w.expectReady("False", "Waiting", "until ready(children.job)")
	w.patchStatus(`Job a/j: {status: {conditions: [{type: Failed, status: "True"}]}}`)
	w.expectReady("False", "Failed", "Job a/j has failed")
	w.delete("Job a/j")
	w.expectReady("False", "Waiting", "")
}

func TestAMissingChildOrFieldWaitsAndPrunesNothing(t *testing.T) {
	w := newWorld(t, operating("limit: {haltAbove: 0},",
		"{id: lb, when: has(object.spec.exposed), apply: {object: {apiVersion: v1, kind: Service, metadata: {name: lb}}}}",
		`{id: names, onError: continue, forEach: children.lb.status.loadBalancer.ingress, apply: {prune: true, object: {apiVersion: v1, kind: Secret, metadata: {name: "${item.hostname}"}}}}`))
	w.create(app + ": {spec: {exposed: true}}")
	w.expect("apply Service a/lb", reportApp)
	w.expectReady("False", "Waiting", "until children.lb.status is there")
	w.patchStatus("Service a/lb: {status: {loadBalancer: {ingress: [{hostname: one}]}}}")
	w.expect("apply Secret a/one", reportApp)

	w.patchStatus("Service a/lb: {status: {loadBalancer: {ingress: null}}}")
	w.expect(reportApp)
	w.patch(app + ": {spec: {exposed: null}}")
	w.expect(reportApp)
	w.expectReady("False", "Waiting", "until children.lb is there")
	w.expectNothingFor(time.Hour)
	w.expectNoProblems()
	w.expectHalted("r", "")
}

func TestChildrenOfAListAreReadWholeOrNotAtAll(t *testing.T) {
	w := newWorld(t, operating(`status: {names: "${children.parts.map(c, c.metadata.name)}"},`,
		`{id: parts, forEach: object.spec.parts, apply: {object: {apiVersion: v1, kind: Secret, metadata: {name: "${item}"}}}}`, "wait: ready(children.parts)"))
	w.faults["apply Secret a/two"] = errDown
	w.create(app + ": {spec: {parts: [two, one]}}")
	w.expect("apply Secret a/one", reportApp)
	w.expectField(app, nil, "status", "names")
	clear(w.faults)
	w.advance(time.Minute)
	w.expectReady("True", "Reconciled", "")
	w.expectField(app, []any{"two", "one"}, "status", "names")
}

func TestStatusOwnsItsFieldsWholeAndNoOthers(t *testing.T) {
	w := newWorld(t, operating(`match: {labelSelector: "!off"}, status: {copy: "${object.spec.copy}", size: "${object.spec.?size.orValue(omit())}"},`,
		"addFinalizer: example.com/f", "wait: 'true'", `cleanup: {steps: [wait: "has(object.spec.free)"]}`))
	w.create(app + ": {spec: {copy: {a: 1, b: 2}, size: 3}}")
	w.expect("addFinalizer App a/x", reportApp)
	w.patchStatus(app + ": {status: {theirs: x}}")
	w.patch(app + ": {spec: {copy: {b: null}, size: null}}")
	w.expect(reportApp)
	w.expectField(app, map[string]any{"a": int64(1)}, "status", "copy")
	w.expectField(app, nil, "status", "size")

	w.patch(app + ": {labels: {'off': x}}")
	w.expect("removeFinalizer App a/x", "removeCondition App a/x")
	w.expectField(app, nil, "status", "copy")
	w.expectField(app, "x", "status", "theirs")

	w.patch(app + ": {labels: null, spec: {copy: null}}")
	w.expectError(app, "status.copy: ")
	w.expectReady("False", "Failed", "no such key: copy")

	w.patch(app + ": {spec: {copy: {}}}")
	w.settle()
	w.delete(app)
	w.patch(app + ": {spec: {size: 4}}")
	w.settle()
	w.expectField(app, int64(4), "status", "size")
}

func TestForEachMakesTenThousandChildren(t *testing.T) {
	w := newWorld(t, applying(`{forEach: "lists.range(10000)", create: {object: {apiVersion: v1, kind: Secret, metadata: {name: "s${item}"}}}}`))
	w.lag("Secret")
	w.create("ConfigMap a/x:")
	w.expectNoProblems()
	if len(w.changes) != 10_000 {
		t.Errorf("%d changes", len(w.changes))
	}
}

func TestAGeneratedSecretIsMadeOnceAndNeverShown(t *testing.T) {
	for _, kind := range []string{"Secret", "ConfigMap"} {
		rule := operating(`variables: {made: children.made}, status: {direct: "${children.made.data.key}", indirect: "${variables.made.data.key}"},`,
			`{id: made, create: {object: {apiVersion: v1, kind: `+kind+`, metadata: {name: made}, data: {key: "${random(32)}"}}}}`,
			secretEntry("", `data: {key: "${children.made.data.key}"}`))
		w := newWorld(t, rule)
		w.lag(kind)
		w.faults[applyS] = errDown
		w.create(app + ": {spec: {}}")
		w.expect("create "+kind+" a/made", reportApp)
		made := w.get(kind+" a/made").Text("data", "key")
		if !regexp.MustCompile(`^[A-Za-z0-9]{32}$`).MatchString(made) {
			t.Fatalf("the value is %q", made)
		}
		w.expectField(app, "(hidden)", "status", "direct")
		w.expectField(app, "(hidden)", "status", "indirect")

		// A process that has not seen the object renders another value, which must go nowhere.
		clear(w.faults)
		w.restart(rule)
		w.expectNothingFor(time.Minute)
		w.catchUp()
		w.expect(applyS, reportApp)
		w.expectField(kind+" a/made", made, "data", "key")
		w.expectField("Secret a/s", made, "data", "key")
	}
}
