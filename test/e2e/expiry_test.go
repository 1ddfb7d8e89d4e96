package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/kubetend/tend/test/testenv"
)

const expireWidgets = `
- name: expire
  resource: widgets.e2e.test
  actions:
    - deleteExpired: {at: "object.spec.?expires"}`

func TestDeletesAtExpiryAndNeverBefore(t *testing.T) {
	w := newWorld(t)
	overdue := w.widget("overdue", "", "expires: "+at(-time.Hour))
	distant := w.widget("distant", "", "expires: "+at(time.Hour))
	forever := w.widget("forever", "", "")
	w.rules(expireWidgets + `
- name: after-creation
  resource: configmaps
  actions:
    - deleteExpired: {after: 3s}
- name: by-age
  resource: secrets
  when: age(object.metadata.creationTimestamp) > duration('3s')
  actions:
    - delete: {}`)
	tend := w.run()
	w.gone(overdue)

	expiry := time.Now().Add(2500 * time.Millisecond)
	due := map[testenv.Ref]time.Time{w.widget("soon", "", "expires: "+testenv.JSON(t, expiry)): expiry}
	for _, kind := range []string{"ConfigMap", "Secret"} {
		ref := w.create("v1", kind, "young", "finalizers: ["+foreign+"]", "")
		due[ref] = w.get(ref).GetCreationTimestamp().Add(3 * time.Second)
	}
	for ref, instant := range due {
		request := w.answered(ref, "delete", http.StatusOK)
		if request.Received.Before(instant) {
			t.Errorf("%s was deleted %s early", ref, instant.Sub(request.Received))
		}
		if guard := w.deleteOptions(request).Preconditions; guard == nil || guard.UID == nil || guard.ResourceVersion == nil {
			t.Errorf("the delete lacks a precondition: %s", request)
		}
	}
	w.spared(distant, forever)
	for ref := range due {
		w.equal("writes to "+ref.String(), len(w.writes(ref)), 1)
	}

	w.patch(distant, "spec: {expires: "+at(time.Second)+"}")
	w.gone(distant)
	w.noProblems(tend)
}

func TestLastMomentChangesSurvive(t *testing.T) {
	w := newWorld(t)
	proxy := w.proxy()
	extended := w.widget("extended", "", "expires: "+at(-time.Hour))
	replaced := w.widget("replaced", "", "expires: "+at(-time.Hour))
	touched := w.widget("touched", "", "expires: "+at(-time.Hour))
	deleteOf := func(ref testenv.Ref) func(func()) { return w.pause(proxy, testenv.On("delete", "").Named(ref.Name)) }
	beforeExtended, beforeReplaced, beforeTouched := deleteOf(extended), deleteOf(replaced), deleteOf(touched)
	w.rules(expireWidgets)
	tend := w.run()

	beforeExtended(func() { w.patch(extended, "spec: {expires: "+at(time.Hour)+"}") })
	beforeReplaced(func() {
		w.delete(replaced)
		w.widget("replaced", "", "")
	})
	beforeTouched(func() { w.patch(touched, "spec: {unread: true}") })

	w.answered(extended, "delete", http.StatusConflict)
	w.answered(replaced, "delete", http.StatusConflict)
	w.gone(touched)
	w.spared(extended, replaced)
	w.noProblems(tend)
}

func TestDeletedJobTakesItsPods(t *testing.T) {
	w := newWorld(t)
	job := w.create("batch/v1", "Job", "build", "", "spec: {template: {spec: "+podSpec+"}}")
	pod := w.create("v1", "Pod", "build-a", w.ownedBy(job), "spec: "+podSpec)
	orphaning := w.create("batch/v1", "Job", "orphaning", "", "spec: {template: {spec: "+podSpec+"}}")
	orphan := w.create("v1", "Pod", "orphaning-a", w.ownedBy(orphaning), "spec: "+podSpec)
	w.rules(`
- name: by-default
  resource: jobs.batch
  match: {names: [build]}
  actions:
    - deleteExpired: {after: 1s}
- name: orphan
  resource: jobs.batch
  match: {names: [orphaning]}
  actions:
    - delete: {propagation: Orphan}`)
	w.run()
	w.gone(job, pod, orphaning)
	w.spared(orphan)
}

func TestFailedDeleteWarnsAndIsRetried(t *testing.T) {
	w := newWorld(t)
	proxy := w.proxy()
	refused := w.widget("refused", "", "expires: "+at(0))
	throttled := w.widget("throttled", "", "expires: "+at(0))
	unanswered := w.widget("unanswered", "", "expires: "+at(0))
	repair := proxy.Inject(testenv.On("delete", "").Named(refused.Name), testenv.Answer(http.StatusInternalServerError))
	proxy.Inject(testenv.On("delete", "").Named(throttled.Name).First(2), testenv.Answer(http.StatusTooManyRequests))
	proxy.Inject(testenv.On("delete", "").Named(unanswered.Name).First(1), testenv.LoseReply())
	w.rules(expireWidgets)
	tend := w.run()

	w.warned(refused)
	w.problem(tend, "expire", refused.String())
	w.gone(throttled, unanswered)
	repair()
	w.gone(refused)
	w.metric(tend, 0, "tend_rule_failing_objects")
}

func TestEndlessConflictIsReported(t *testing.T) {
	w := newWorld(t)
	repair := w.proxy().Inject(testenv.On("delete", "widgets"), testenv.Answer(http.StatusConflict))
	widget := w.widget("a", "", "expires: "+at(0))
	w.rules(expireWidgets)
	w.problem(w.run(), "keep conflicting", widget.String())
	repair()
	w.patch(widget, "spec: {expires: "+at(0)+"}")
	w.gone(widget)
}

func TestForcedDeleteOfATerminatingPodIsSentOnce(t *testing.T) {
	w := newWorld(t)
	const bound = "spec: {nodeName: lost, containers: [{name: app, image: app}]}"
	stuck := w.create("v1", "Pod", "stuck", "", bound)
	finalized := w.create("v1", "Pod", "finalized", "finalizers: ["+foreign+"]", bound)
	live := w.create("v1", "Pod", "live", "", bound)
	w.delete(stuck)
	w.delete(finalized)
	w.rules(`
- name: force
  resource: pods
  when: has(object.metadata.deletionTimestamp)
  actions:
    - patch: {merge: {metadata: {labels: {never: written}}}}
    - delete: {gracePeriodSeconds: 0}`)
	w.run()
	w.gone(stuck)
	w.settlesAt(2, stuck, finalized, live)
	w.finalizers(finalized, foreign)
}

func TestEvaluationErrorIsReportedOnceAndStopsNothingElse(t *testing.T) {
	w := newWorld(t)
	broken := w.widget("broken", "", "expires: tomorrow")
	sound := w.widget("sound", "", "expires: "+at(0))
	w.rules(expireWidgets + `
- name: label
  resource: widgets.e2e.test
  match: {names: [broken]}
  actions:
    - patch: {merge: {spec: {seen: true}}}`)
	tend := w.run()

	w.gone(sound)
	w.field(broken, "spec.seen", true)
	w.problem(tend, `"rule":"expire"`, broken.String(), "rules.yaml:")
	w.spared(broken)
	w.equal("reports", len(tend.Problems()), 1)

	w.patch(broken, "spec: {expires: "+at(0)+"}")
	w.gone(broken)
}
