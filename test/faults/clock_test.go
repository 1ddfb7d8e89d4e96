package faults

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubetend/tend/test/testenv"
)

const timedRules = `
rules:
  - name: expiry
    resource: configmaps
    match: {names: [expiry]}
    actions: [deleteExpired: {at: object.metadata.annotations.at}]
  - name: age
    resource: configmaps
    match: {names: [age]}
    when: now >= timestamp(object.metadata.annotations.at)
    actions: [delete: {}]
  - name: timeout
    resource: configmaps
    match: {names: [timeout]}
    actions:
      - addFinalizer: example.com/hold
      - cleanup: {timeout: 1s, onTimeout: release, steps: [wait: "false"]}` + bystander

func (s *scene) dueAt(name string, at time.Time) testenv.Ref {
	return s.configMap(name, fmt.Sprintf("annotations: {at: %q}", at.UTC().Format(time.RFC3339)))
}

func hasFinalizer(obj *unstructured.Unstructured) bool { return len(obj.GetFinalizers()) > 0 }

func TestClockFarAheadHoldsTimedDeletesAndSaysSo(t *testing.T) {
	s := newScene(t)
	mend := s.proxy.Inject(testenv.On("", ""), testenv.SkewDate(-10*time.Minute))
	// By the server's clock, as tend is told it, these have minutes to live.
	held := []testenv.Ref{s.dueAt("expiry", time.Now()), s.dueAt("age", time.Now()), s.configMap("timeout", "")}
	tend := s.start(timedRules).WaitLeading(t)
	cluster.WaitFor(t, held[2], "has the finalizer", hasFinalizer)
	cluster.Delete(t, held[2])

	s.checkBystander()
	s.waitStatus("clock")
	if len(tend.Problems("clock")) == 0 {
		t.Error("the log does not mention the clock")
	}
	if skew := tend.Metric(t, "tend_clock_skew_seconds"); skew < 540 || skew > 660 {
		t.Errorf("tend_clock_skew_seconds is %v, want about 600", skew)
	}
	testenv.Consistently(t, 3*time.Second, "nothing that rests on the time is deleted or released", func() bool {
		return s.exists(held[0])() && s.exists(held[1])() && s.exists(held[2])()
	})

	mend()
	s.checkBystander() // Its reply shows tend the right time.
	cluster.WaitGone(t, held...)
}

func TestClockSlightlyAheadDoesNotDeleteEarly(t *testing.T) {
	const skew = 10 * time.Second
	s := newScene(t)
	s.proxy.Inject(testenv.On("", ""), testenv.SkewDate(-skew))
	s.start(timedRules).WaitLeading(t)
	// Past by tend's own clock, and five seconds off by the server's.
	due := time.Now().Add(5*time.Second - skew).Truncate(time.Second)
	cluster.WaitGone(t, s.dueAt("expiry", due), s.dueAt("age", due))
	for _, name := range []string{"expiry", "age"} {
		testenv.Eventually(t, "the delete is in the audit log", func() bool { return len(s.writes(name)) > 0 })
		// A Date header has whole seconds, so that much of the skew cannot be seen.
		if early := due.Sub(s.writes(name)[0].Received.Add(-skew)); early > time.Second {
			t.Errorf("%s was deleted %s early by the server's clock", name, early)
		}
	}
}
