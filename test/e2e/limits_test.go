package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/kubetend/tend/test/testenv"
)

// widgets creates n widgets, named and ranked from 0 up.
func (w *world) widgets(prefix string, n int, spec string) (refs []testenv.Ref) {
	w.Helper()
	for i := range n {
		refs = append(refs, w.widget(fmt.Sprintf("%s-%02d", prefix, i), "", fmt.Sprintf("rank: %d, %s", i, spec)))
	}
	return refs
}

func sweep(when, haltAbove string) string {
	return `
- name: sweep
  resource: widgets.e2e.test
  when: ` + when + `
  limit: {haltAbove: ` + haltAbove + `}
  actions:
    - delete: {}`
}

func TestHaltAboveAtStartUp(t *testing.T) {
	w := newWorld(t)
	refs := w.widgets("w", 30, "")
	w.rules(sweep("'!has(object.spec.pinned)'", "28"))
	tend := w.run()
	w.metric(tend, 1, "tend_rule_state", `state="halted"`)
	w.problem(tend, "sweep", "halt")
	w.settlesAt(0, refs...)

	w.patch(refs[0], "spec: {pinned: true}")
	w.settlesAt(0, refs...)
	w.patch(refs[1], "spec: {pinned: true}")
	w.settlesAt(0, refs...)
	w.reload(tend, sweep("'!has(object.spec.pinned)'", "29"))
	w.gone(refs[2:]...)
	w.metric(tend, 1, "tend_rule_state", `state="active"`)
	w.spared(refs[:2]...)
}

func TestHaltAboveOnReload(t *testing.T) {
	w := newWorld(t)
	refs := w.widgets("w", 30, "")
	w.rules(sweep("object.spec.rank < 2", "50%"))
	tend := w.run()
	w.gone(refs[:2]...)

	w.reload(tend, sweep("object.spec.rank > 2", "50%"))
	w.metric(tend, 1, "tend_rule_state", `state="halted"`)
	w.settlesAt(0, refs[2:]...)

	w.reload(tend, sweep("object.spec.rank > 20", "50%"))
	w.gone(refs[21:]...)
	w.settlesAt(0, refs[2:21]...)
}

func TestHaltAboveCountsObjectsThatExpireTogether(t *testing.T) {
	w := newWorld(t)
	refs := w.widgets("w", 10, "")
	clock := w.configMap("clock", "annotations: {expires: "+at(time.Hour)+"}")
	w.rules(`
- name: sweep
  resource: widgets.e2e.test
  related:
    clock: {resource: configmaps, name: clock}
  limit: {haltAbove: 9}
  actions:
    - deleteExpired:
        at: related.clock[0].metadata.annotations.expires`)
	tend := w.run()
	w.metric(tend, 10, "tend_rule_matches")
	w.patch(clock, "metadata: {annotations: {expires: "+at(2*time.Second)+"}}")
	w.metric(tend, 1, "tend_rule_state", `state="halted"`)
	w.settlesAt(0, refs...)
}

const keepThree = `
- name: retain
  resource: widgets.e2e.test
  keep: {newest: 3, per: object.spec.group, by: object.spec.rank}
  actions:
    - delete: {}`

func TestKeepLeavesTheNewestUnderConcurrentDeletes(t *testing.T) {
	w := newWorld(t)
	a, b, few := w.widgets("a", 25, "group: a"), w.widgets("b", 25, "group: b"), w.widgets("few", 2, "group: few")
	w.rules(keepThree)
	tend := w.run()
	newer := w.widget("a-new", "", "group: a, rank: 99")
	w.gone(slices.Concat(a[:23], b[:22])...)
	w.settlesAt(0, slices.Concat(a[23:], b[22:], few, []testenv.Ref{newer})...)
	w.noProblems(tend)
}

func TestKeepCountsOnlyWhatTheServerStillHas(t *testing.T) {
	w := newWorld(t)
	proxy := w.proxy()
	refs := w.widgets("a", 4, "group: a")
	gate := w.configMap("closed", "")
	w.rules(`
- name: retain
  resource: widgets.e2e.test
  related:
    gate: {resource: configmaps, name: closed}
  keep: {newest: 3, by: object.spec.rank}
  actions:
    - wait: size(related.gate) == 0
    - delete: {}`)
	tend := w.run()
	w.metric(tend, 1, "tend_rule_matches")

	release := proxy.HoldWatches("widgets")
	w.delete(refs[3])
	w.delete(gate)
	w.spared(refs[:3]...)
	release()
	w.settlesAt(0, refs...)
	w.widget("newer", "", "rank: 9")
	w.gone(refs[0])
}

func TestErrorOnOneMemberHoldsItsGroup(t *testing.T) {
	w := newWorld(t)
	held, free := w.widgets("held", 5, "group: held"), w.widgets("free", 5, "group: free")
	unranked := w.widget("unranked", "", "group: held")
	w.rules(keepThree)
	tend := w.run()
	w.gone(free[:2]...)
	w.problem(tend, unranked.Name)
	w.spared(held...)
	w.patch(unranked, "spec: {rank: 9}")
	w.gone(held[:3]...)
}

func TestLimitSpacesDeletes(t *testing.T) {
	w := newWorld(t)
	refs := w.widgets("w", 6, "")
	w.rules(`
- name: slowly
  resource: widgets.e2e.test
  limit: {deletes: 2, per: 2s}
  actions:
    - delete: {}`)
	started := time.Now()
	w.run()
	w.gone(refs...)
	w.settlesAt(len(refs), refs...)
	// Requests can be held up on the way, so only the distance from the start is certain.
	for i, request := range w.writes(refs...) {
		if earliest := started.Add(time.Duration(i/2) * 2 * time.Second); request.Received.Before(earliest) {
			t.Errorf("delete %d came %s early", i+1, earliest.Sub(request.Received))
		}
	}
}

func TestLimitCoversTargetsAndSurvivesAReload(t *testing.T) {
	w := newWorld(t)
	w.configMap("trigger", "")
	refs := w.widgets("w", 5, "")
	const rule = `
- name: slowly
  resource: configmaps
  related:
    all: {resource: widgets.e2e.test}
  limit: {deletes: 2, per: 1h}
  actions:
    - delete: {target: all}`
	w.rules(rule)
	tend := w.run()
	w.settlesAt(2, refs...)
	w.reload(tend, rule+"\n  description: edited")
	w.settlesAt(2, refs...)
}
