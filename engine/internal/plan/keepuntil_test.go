package plan_test

import (
	"testing"
	"time"
)

func keptUntil(name, value string) string {
	return name + ": {annotations: {kubetend.io/keep-until: '" + value + "'}, data: {k: v}}\n"
}

const deleteEveryConfigMap = "[{name: all, resource: configmaps, actions: [delete: {}]}]"

func TestKeepUntilHoldsADeleteUntilItsTime(t *testing.T) {
	for value, wait := range map[string]time.Duration{"2030-01-07T15:00:00+02:00": time.Hour, "2030-01-08": 12 * time.Hour} {
		w := newWorld(t, deleteEveryConfigMap)
		w.create(keptUntil("ConfigMap a/x", value))
		w.expectNoProblems()
		w.expectAfter(wait, "delete ConfigMap a/x")
	}
}

func TestKeepUntilThatDoesNotParseHoldsAndIsAnError(t *testing.T) {
	for _, value := range []string{"", "tomorrow", "7d", "2020-01-01 00:00"} {
		w := newWorld(t, deleteEveryConfigMap)
		w.create(keptUntil("ConfigMap a/x", value))
		w.expectNothingFor(time.Hour)
		w.expectError("ConfigMap a/x", "kubetend.io/keep-until")
	}
}

func TestKeepUntilHoldsATarget(t *testing.T) {
	w := newWorld(t, "[{name: all, resource: pods, related: {maps: {resource: configmaps}}, actions: [delete: {target: maps}]}]")
	w.create(keptUntil("ConfigMap a/kept", "2030-01-07T13:00:00Z") + "ConfigMap a/other:\nPod a/web:")
	w.expect("delete ConfigMap a/other")
	w.expectAfter(time.Hour, "delete ConfigMap a/kept")
}

func TestKeepUntilRestsOnTheClock(t *testing.T) {
	w := newWorld(t, deleteEveryConfigMap)
	w.clockDoubt = errClock
	w.create(keptUntil("ConfigMap a/x", "2030-01-01"))
	w.expectNothing()
}

func TestKeptObjectsAreNotCountedUntilTheirTime(t *testing.T) {
	w := newWorld(t, haltAboveTwo)
	w.create(twoDue)
	for _, name := range []string{"3", "4", "5"} {
		w.create(keptUntil("ConfigMap a/"+name, "2030-01-07T13:00:00Z"))
	}
	w.expect("delete ConfigMap a/1", "delete ConfigMap a/2")
	w.expectNothingFor(2 * time.Hour)
	w.expectHalted("old", "3 of 3")
}

func TestTheNextExpiryIsNoSoonerThanKeepUntil(t *testing.T) {
	for _, rule := range []string{"actions: [delete: {}]", "for: 1m, actions: [delete: {}]", "actions: [deleteExpired: {after: 1m}]"} {
		w := newWorld(t, "[{name: all, resource: configmaps, "+rule+"}]")
		w.create(keptUntil("ConfigMap a/x", "2030-01-08"))
		for range 2 {
			w.expectNothing()
			got := w.outcomes[w.key("ConfigMap a/x")].Verdicts[0].Expiry
			if want := time.Date(2030, 1, 8, 0, 0, 0, 0, time.UTC); !got.Equal(want) {
				t.Errorf("%s: at %s the expiry is %s, want %s", rule, w.now, got, want)
			}
			w.advance(time.Hour)
		}
	}
}
