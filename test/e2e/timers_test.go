package e2e

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/kubetend/tend/test/testenv"
)

func idleFor(duration, when string) string {
	return `
- name: idle
  resource: [widgets.e2e.test, deployments, replicasets]
  when: "` + when + `"
  for: ` + duration + `
  actions:
    - delete: {}`
}

const isIdle = "!has(object.spec.busy)"

// timers returns the start of each of the instance's timers on an object, by annotation.
func (w *world) timers(obj *object) map[string]time.Time {
	w.Helper()
	timers := map[string]time.Time{}
	for key, value := range obj.GetAnnotations() {
		if strings.HasPrefix(key, w.ns+".kubetend.io/") {
			var progress struct{ Since time.Time }
			testenv.Must(w, json.Unmarshal([]byte(value), &progress))
			timers[key] = progress.Since
		}
	}
	return timers
}

// timerAfter waits for a timer that started after the given time, and returns its start.
func (w *world) timerAfter(ref testenv.Ref, after time.Time) (start time.Time) {
	w.Helper()
	cluster.WaitFor(w, ref, "has a new timer", func(obj *object) bool {
		for _, start = range w.timers(obj) {
			if start.After(after) {
				return true
			}
		}
		return false
	})
	return start
}

func (w *world) deletedNoEarlierThan(ref testenv.Ref, instant time.Time) {
	w.Helper()
	if deleted := w.answered(ref, "delete", http.StatusOK).Received; deleted.Before(instant) {
		w.Errorf("%s was deleted %s early", ref, instant.Sub(deleted))
	}
}

func TestTimerSurvivesARestart(t *testing.T) {
	w := newWorld(t)
	w.rules(idleFor("8s", isIdle))
	tend := w.run()
	first := w.widget("first", "", "")
	// While a cache still fills, the time of the delete is unknown, and is shown by a write of its own.
	w.eventually("the caches are full", func() bool {
		return w.get(first).GetAnnotations()["kubetend.io/deletes-at"] != ""
	})
	widget := w.widget("a", "", "")
	start := w.timerAfter(widget, time.Time{})
	tend.Kill()
	time.Sleep(time.Until(start.Add(time.Second)))
	w.run()
	w.deletedNoEarlierThan(widget, start.Add(8*time.Second))
	w.equal("writes: the timer and the delete", len(w.writes(widget)), 2)
}

func TestTimerResetsOnABreakAnEditAndARollback(t *testing.T) {
	w := newWorld(t)
	widget := w.widget("a", "", "")
	w.rules(idleFor("1h", isIdle))
	tend := w.run()
	start := w.timerAfter(widget, time.Time{})
	restarts := func(change func()) {
		t.Helper()
		time.Sleep(time.Until(start.Add(time.Second))) // timers count whole seconds
		change()
		start = w.timerAfter(widget, start)
	}

	restarts(func() {
		w.patch(widget, "spec: {busy: true}")
		w.field(widget, "metadata.annotations", nil)
		w.patch(widget, "spec: {busy: null}")
	})
	const edited = isIdle + " && !has(object.spec.pinned)"
	restarts(func() { w.reload(tend, idleFor("1h", edited)) })
	restarts(func() {
		w.reload(tend, idleFor("1h", edited)+"\n  dryRun: true")
		time.Sleep(time.Second)
		w.reload(tend, idleFor("1h", edited))
	})

	// The duration is not part of the condition.
	time.Sleep(time.Until(start.Add(time.Second)))
	before := len(w.writes(widget))
	w.reload(tend, idleFor("2s", edited))
	w.deletedNoEarlierThan(widget, start.Add(2*time.Second))
	after := w.writes(widget)[before:]
	for _, write := range after[:len(after)-1] {
		if patch := string(write.RequestObject); !strings.Contains(patch, "deletes-at") || strings.Contains(patch, "since") {
			t.Errorf("a change of duration has written more than the new time: %s", patch)
		}
	}
}

func TestErrorOnTheObjectResetsATimer(t *testing.T) {
	w := newWorld(t)
	w.rules(idleFor("1h", "object.spec.load == 0"))
	tend := w.run()
	widget := w.widget("a", "", "load: 0") // Only with full caches does deletes-at share the timer's write.
	first := w.timerAfter(widget, time.Time{})
	w.patch(widget, "spec: {load: null}")
	w.problem(tend, widget.String())
	time.Sleep(time.Until(first))
	w.patch(widget, "spec: {load: 0}")
	w.timerAfter(widget, first)
	w.settlesAt(3, widget)
}

func TestTimerIsNotInherited(t *testing.T) {
	w := newWorld(t)
	deployment := w.deployment("web")
	w.patch(deployment, "metadata: {finalizers: ["+foreign+"]}")
	w.rules(idleFor("4s", isIdle))
	w.run()
	w.timerAfter(deployment, time.Time{})
	original := w.get(deployment)
	w.answered(deployment, "delete", http.StatusOK)

	// The copies carry a timer that has run out. The Deployment controller copies annotations just so.
	inherited := "finalizers: [" + foreign + "], annotations: " + testenv.JSON(t, original.GetAnnotations())
	copied := time.Now()
	w.patch(deployment, "metadata: {finalizers: null}")
	spec := "spec: {selector: {matchLabels: {app: a}}, template: " + testenv.JSON(t, testenv.Field(original, "spec", "template")) + "}"
	replicaSet := w.create("apps/v1", "ReplicaSet", "web-1", inherited, spec)
	restored := w.create("apps/v1", "Deployment", "restored", inherited, spec)
	for _, ref := range []testenv.Ref{replicaSet, restored} {
		w.deletedNoEarlierThan(ref, copied.Add(4*time.Second))
		for key, value := range original.GetAnnotations() {
			if !strings.HasPrefix(key, "kubetend.io/deletes-") {
				w.equal("the copied annotation", w.get(ref).GetAnnotations()[key], value)
			}
		}
	}
}

func TestClosedWindowHoldsDeletesButNotFinalizers(t *testing.T) {
	w := newWorld(t)
	rules := func(opens time.Time) string {
		return guardWidgets + `
    - delete: {}
  window: {cron: "` + opens.UTC().Format("4 15") + ` * * *", duration: 2h, timeZone: UTC}`
	}
	waiting, deleted := w.widget("waiting", managed, "done: true"), w.widget("deleted", managed, "done: true")
	w.rules(rules(time.Now().Add(6 * time.Hour)))
	tend := w.run()
	w.finalizers(deleted, ours)
	w.delete(deleted)
	w.gone(deleted)
	w.spared(waiting)
	w.reload(tend, rules(time.Now().Add(-time.Hour)))
	w.gone(waiting)
}
