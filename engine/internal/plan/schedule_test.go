package plan_test

import (
	"testing"
	"time"
)

const timed = "{name: timed, resource: configmaps, match: {labelSelector: preview}, for: 2d, actions: [delete: {}]}"

func TestATimerShowsWhenItsObjectGoes(t *testing.T) {
	w := newWorld(t, "["+timed+"]")
	w.create(preview)
	w.expectShown(2 * day)
	w.snooze(5 * day)
	w.expectShown(5 * day)
	w.patch("ConfigMap a/x: {labels: {preview: null}}")
	w.expectShown(0)
}

func TestATimerThatRemovesNothingShowsNothing(t *testing.T) {
	w := newWorld(t, "[{name: r, resource: configmaps, for: 2d, actions: [event: {reason: Old}]}, {name: ttl, resource: configmaps, actions: [deleteExpired: {after: 9d}]}]")
	w.create(preview)
	w.expectShown(0)
}

func TestTheEarliestRemovalOfAllRulesIsShown(t *testing.T) {
	w := newWorld(t, `[{name: told, resource: configmaps, actions: [delete: {notice: 1h}]},
		{name: soon, resource: configmaps, match: {labelSelector: preview}, actions: [deleteExpired: {after: 10s}]}]`)
	w.create(preview)
	w.expectShown(10 * time.Second)
	w.patch("ConfigMap a/x: {labels: {preview: null}}")
	w.expectShown(time.Hour)
}

func TestTheTimeOfAnotherInstanceOnlyMovesEarlier(t *testing.T) {
	for theirs, want := range map[time.Duration]time.Duration{day: day, 3 * day: 2 * day} {
		w := newWorld(t, "["+timed+"]")
		w.create("ConfigMap a/x: {labels: {preview: x}, annotations: {kubetend.io/deletes-by: other/tend, kubetend.io/deletes-at: '" + start.Add(theirs).Format(time.RFC3339) + "'}}")
		w.expectShown(want)
		w.patch("ConfigMap a/x: {annotations: {kubetend.io/deletes-by: null, kubetend.io/deletes-at: null}}")
		w.expectShown(2 * day)
	}
}

func TestARuleThatIsMadeDryShowsNoTime(t *testing.T) {
	w := newWorld(t, "["+timed+"]")
	w.create(preview)
	w.expectShown(2 * day)
	w.reload("[{dryRun: true, " + timed[1:] + "]")
	w.expectShown(0)
}
