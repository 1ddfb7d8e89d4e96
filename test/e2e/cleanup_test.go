package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/kubetend/tend/test/testenv"
)

func TestCleanupRunsItsStepsInOrder(t *testing.T) {
	w := newWorld(t)
	proxy := w.proxy()
	widget := w.widget("db", "finalizers: ["+foreign+"]", "")
	part := w.configMap("part", "labels: {of: db}, finalizers: ["+foreign+"]")
	unrelated := w.configMap("unrelated", "labels: {of: other}")
	w.rules(`
- name: teardown
  resource: widgets.e2e.test
  related:
    parts:
      resource: configmaps
      labelSelector:
        of: ${object.metadata.name}
  actions:
    - addFinalizer: ` + ours + `
    - cleanup:
        steps:
          - patch: {target: parts, merge: {data: {state: draining}}}
          - delete: {target: parts}
          - wait: size(related.parts) == 0
          - patch: {merge: {spec: {cleaned: true}}}`)
	tend := w.run()
	w.finalizers(widget, foreign, ours)

	repair := proxy.Inject(testenv.On("patch", "configmaps").Named(part.Name), testenv.Answer(http.StatusInternalServerError))
	w.delete(widget)
	w.warned(widget)
	w.problem(tend, "teardown", widget.String())
	w.spared(part)

	repair()
	w.answered(part, "delete", http.StatusOK)
	w.field(part, "data.state", "draining")
	w.held(widget, ours)
	w.field(widget, "spec.cleaned", nil)

	w.patch(part, "metadata: {finalizers: null}")
	w.finalizers(widget, foreign)
	w.field(widget, "spec.cleaned", true)
	w.spared(unrelated)
}

func TestCleanupTimeouts(t *testing.T) {
	w := newWorld(t)
	rule := func(onTimeout string) string {
		return fmt.Sprintf(`
- name: on-timeout-%[1]s
  resource: widgets.e2e.test
  match: {names: ['%[1]s*']}
  actions:
    - addFinalizer: e2e.test/%[1]s
    - cleanup:
        timeout: 3s
        onTimeout: %[1]s
        steps:
          - patch: {merge: {spec: {tried: true}}}
          - wait: has(object.spec.done)`, onTimeout)
	}
	overdue := w.widget("release-overdue", "finalizers: [e2e.test/release, "+foreign+"]", "")
	w.delete(overdue)
	time.Sleep(3 * time.Second)
	kept, released := w.widget("keep", "", ""), w.widget("release", "finalizers: ["+foreign+"]", "")
	w.rules(rule("keep") + rule("release"))
	tend := w.run()

	w.finalizers(overdue, foreign)
	w.field(overdue, "spec.tried", true) // the steps are tried, however late

	w.finalizers(kept, "e2e.test/keep")
	w.finalizers(released, foreign, "e2e.test/release")
	w.delete(kept)
	w.delete(released)
	w.finalizers(released, foreign)
	w.settlesAt(4, released) // the finalizer, the step, the record of the first attempt, and the release
	if deadline := w.get(released).GetDeletionTimestamp().Add(3 * time.Second); w.writes(released)[3].Received.Before(deadline) {
		t.Errorf("released before %s: %s", deadline, w.writes(released))
	}

	w.metric(tend, 1, "tend_rule_stuck_cleanups", `rule="on-timeout-keep"`)
	w.problem(tend, kept.String())
	w.patch(kept, "spec: {done: true}")
	w.gone(kept)
	w.metric(tend, 0, "tend_rule_stuck_cleanups")
}

func TestAdoptedFinalizer(t *testing.T) {
	w := newWorld(t)
	const theirs = "finalizers: [e2e.test/theirs, " + foreign + "]"
	adopted := w.widget("adopted", managed+", "+theirs, "")
	unmatched := w.widget("unmatched", theirs, "")
	ignored := w.widget("ignored", managed+", annotations: {kubetend.io/ignore: 'true'}, "+theirs, "")
	live, bare := w.widget("live", managed+", "+theirs, ""), w.widget("bare", managed, "")
	w.rules(`
- name: adopt
  resource: widgets.e2e.test
  match: {labelSelector: managed=yes}
  for: 2s
  actions:
    - cleanup:
        finalizer: e2e.test/theirs
        steps:
          - patch: {merge: {spec: {cleaned: true}}}`)
	tend := w.run()
	time.Sleep(3 * time.Second) // the timer must not count this time before the deletion

	for _, ref := range []testenv.Ref{adopted, unmatched, ignored} {
		w.delete(ref)
	}
	w.finalizers(adopted, foreign)
	if waited := time.Since(w.get(adopted).GetDeletionTimestamp().Time); waited < 2*time.Second {
		t.Errorf("released %s after the deletion", waited)
	}
	w.field(adopted, "spec.cleaned", true)

	w.reload(tend, "[]")
	w.held(live, "e2e.test/theirs")
	w.none(w.writes(unmatched, ignored, live, bare))
}

func TestKilledCleanupResumes(t *testing.T) {
	w := newWorld(t)
	proxy, api := w.proxy(), w.endpoint()
	widget := w.widget("db", "", "")
	part := w.configMap("part", "")
	w.rules(`
- name: teardown
  resource: widgets.e2e.test
  related:
    parts: {resource: configmaps, name: part}
  actions:
    - addFinalizer: ` + ours + `
    - cleanup:
        steps:
          - http: {url: "` + api.url + `/first"}
          - delete: {target: parts}
          - http: {url: "` + api.url + `/second"}
          - create: {object: {apiVersion: v1, kind: Secret, metadata: {name: receipt, namespace: $NS}}}
          - http: {url: "` + api.url + `/third"}`)
	tend := w.run("--allow-host", api.host)
	w.finalizers(widget, ours)
	tend.Kill()
	w.delete(widget)

	// Each life ends at the first write to take effect, before tend hears the answer.
	// Events and the state are not steps.
	step := func(r *testenv.Request) bool {
		return r.Namespace == w.ns && r.Resource != "events" && slices.Contains([]string{"create", "patch", "update", "delete"}, r.Verb)
	}
	lives := 0
	for ; cluster.Find(t, widget) != nil; lives++ {
		if lives == 20 {
			t.Fatalf("no end after %d lives: %s", lives, w.writes(widget))
		}
		applied := make(chan struct{})
		removeFirst := proxy.Inject(testenv.Match(step).First(1), func(reply http.ResponseWriter, r *http.Request, next http.Handler) {
			defer func() {
				close(applied)
				<-r.Context().Done()
			}()
			testenv.LoseReply()(reply, r, next)
		})
		tend = w.run("--allow-host", api.host)
		select {
		case <-applied:
		case <-time.After(testenv.Patience):
			t.Fatal("the cleanup did not resume")
		}
		tend.Kill()
		removeFirst()
	}

	if lives < 5 {
		t.Errorf("only %d lives for five steps", lives)
	}
	w.equal("calls", api.uris(), []string{"/first", "/second", "/third"})
	w.gone(part)
	w.get(testenv.Ref{APIVersion: "v1", Kind: "Secret", Namespace: w.ns, Name: "receipt"})
}

func TestOnlyTheCallInFlightIsRepeated(t *testing.T) {
	w := newWorld(t)
	first, second := w.endpoint(), w.endpoint()
	second.answerWith(hang)
	widget := w.widget("db", "", "")
	rules := func(inserted string) string {
		return `
- name: teardown
  resource: widgets.e2e.test
  actions:
    - addFinalizer: ` + ours + `
    - cleanup:
        steps:` + inserted + `
          - http: {url: "` + first.url + `/done"}
          - http: {url: "` + second.url + `/in-flight", timeout: 5m}`
	}
	w.rules(rules(""))
	hosts := []string{"--allow-host", first.host, "--allow-host", second.host}
	tend := w.run(hosts...)
	w.finalizers(widget, ours)
	w.delete(widget)
	w.called(second, "/", 1)
	tend.Kill()

	second.answerWith(status(http.StatusOK))
	w.rules(rules("\n          - http: {url: '" + first.url + "/inserted'}"))
	w.run(hosts...)
	w.gone(widget)
	w.equal("calls to the first endpoint", first.uris(), []string{"/done", "/inserted"})
	if calls := second.calls(""); len(calls) != 2 || calls[0].key() != calls[1].key() {
		t.Errorf("want one repeat with the same key: %v", calls)
	}
}

func TestCleanupRunsWhileItsCRDIsBeingDeleted(t *testing.T) {
	w := newWorld(t)
	crd := cluster.InstallCRD(t, testenv.CRD{Group: w.ns + ".test", Kind: "Gadget"})
	gadget, receipt := w.create("$NS.test/v1", "Gadget", "a", "", ""), w.configMap("receipt", "")
	w.rules(`
- name: teardown
  resource: gadgets.$NS.test
  related:
    receipt: {resource: configmaps, name: receipt}
  actions:
    - addFinalizer: ` + ours + `
    - cleanup:
        steps:
          - patch: {target: receipt, merge: {data: {cleaned: 'yes'}}}`)
	w.run()
	w.finalizers(gadget, ours)
	w.delete(crd)
	w.gone(crd)
	w.field(receipt, "data.cleaned", "yes")
}
