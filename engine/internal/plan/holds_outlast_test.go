package plan_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kubetend/tend/engine/internal/holds"
	"github.com/kubetend/tend/engine/internal/state"
)

// namedNew renames the rule "old", with or without renamedFrom.
func namedNew(rule string, declared bool) string {
	if declared {
		rule += "\n  renamedFrom: [old]"
	}
	return strings.Replace(rule, "name: old", "name: new", 1)
}

// restartOnRequests starts a new process on the stored holds and requests.
func (w *world) restartOnRequests(ruleList string) {
	stored, requests := w.storedHolds(), *w.config.Holds.Requests()
	requests.Version = state.Version
	w.config.Holds = &holds.Ledger{}
	w.must(w.config.Holds.Restore(stored, w.now))
	w.config.Holds.Request(state.Encode(requests))
	w.restart(ruleList)
}

// reloadOrRestart has the two ways in which new rules come into force.
var reloadOrRestart = map[string]func(*world, string){"reload": func(w *world, list string) { w.reload(list) }, "restart": (*world).restartOnRequests}

func TestPauseFollowsARename(t *testing.T) {
	const rule = "\n- name: old\n  resource: configmaps\n  actions: [delete: {}]"
	for name, c := range map[string]struct{ then, resumed string }{
		"renamedFrom stays":   {namedNew(rule, true), "new"},
		"renamedFrom goes":    {namedNew(rule, false), "new"},
		"it is rolled back":   {rule, "old"},
		"everything resumes":  {rule, state.AllRules},
		"it is renamed again": {strings.Replace(rule, "name: old", "name: newer\n  renamedFrom: [new]", 1), "newer"},
	} {
		for how, load := range reloadOrRestart {
			t.Run(name+"/"+how, func(t *testing.T) {
				w := newWorld(t, rule, withLedger)
				w.pause("old")
				w.create("ConfigMap a/x:")
				for _, list := range []string{namedNew(rule, true), c.then} {
					load(w, list)
					w.expectNothingFor(time.Hour)
				}
				w.resume(c.resumed)
				w.expect("delete ConfigMap a/x")
			})
		}
	}
}

func TestCleanupTimeoutCountsFromAResumeUnderAFormerName(t *testing.T) {
	const rule = `
- name: old
  resource: configmaps
  actions:
    - addFinalizer: example.com/guard
    - cleanup: {timeout: 10m, onTimeout: release, steps: [wait: has(object.data)]}`
	w := newWorld(t, rule, withLedger)
	w.create("ConfigMap a/x:")
	w.expect("addFinalizer ConfigMap a/x")
	w.delete("ConfigMap a/x")
	w.pause("old")
	w.expectNothingFor(time.Hour)
	w.resume("old")
	w.reload(namedNew(rule, true))
	w.expectAfter(10*time.Minute, "removeFinalizer ConfigMap a/x")
}

func TestHaltFollowsARenameAndItsRollback(t *testing.T) {
	for _, declared := range []bool{true, false} {
		for how, load := range reloadOrRestart {
			t.Run(fmt.Sprint(how, declared), func(t *testing.T) {
				w := halted(t, haltAboveTwo)
				for range 2 {
					load(w, namedNew(haltAboveTwo, declared))
					w.expectNothingFor(time.Hour)
					w.expectHalted("new", stays)
					load(w, haltAboveTwo)
					w.expectNothingFor(time.Hour)
					w.expectHalted("old", stays)
				}
			})
		}
	}
}

func TestWorkersOnTheRulesBeforeARenameStayHeld(t *testing.T) {
	pausedOnly := func(t *testing.T, rule string) *world {
		w := newWorld(t, rule, withLedger)
		w.pause("old")
		w.create(twoDue)
		return w
	}
	for _, held := range []func(*testing.T, string) *world{halted, pausedOnly} {
		w := held(t, haltAboveTwo)
		before := w.program
		w.reload(namedNew(haltAboveTwo, true))
		w.program = before
		for _, name := range []string{"ConfigMap a/1", "ConfigMap a/2"} {
			w.reconcile(w.key(name), &objectMemory{})
		}
		w.expectNeverSent("delete")
	}
}

func TestHaltOutlastsTimersThatStartAgain(t *testing.T) {
	rule := haltAboveTwo + "\n  for: 1d"
	for name, meanwhile := range map[string]string{"absent": "[]", "dry": rule + "\n  dryRun: true"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, rule, withLedger)
			w.create(threeDue)
			w.advance(day)
			w.expectHalted("old", "3 of 3")
			w.patch("ConfigMap a/1: {data: null}")
			w.reload(meanwhile)
			w.advance(time.Hour)
			w.reload(rule)
			w.advance(2 * day)
			w.expectNeverSent("delete")
			w.expectHalted("old", stays)
			w.patch("{ConfigMap a/2: {data: null}, ConfigMap a/3: {data: null}}")
			w.expectHalted("old", "")
		})
	}
}

func TestNoticeFromBeforeASpellAsADryRuleIsGivenAgain(t *testing.T) {
	w := newWorld(t, deleting(""))
	w.create(preview)
	w.expect(told(day))
	w.reload(deleting("dryRun: true,"))
	w.patch("ConfigMap a/x: {labels: {preview: null}}")
	w.advance(30 * day)
	w.patch(preview)
	w.reload(deleting(""))
	w.expect(told(31 * day))
	w.expectAfter(day, previewOut)
}

func TestNoticeOutlastsARenameAndANewID(t *testing.T) {
	w := newWorld(t, deleting(""))
	w.create(preview)
	w.expect(told(day))
	w.advance(time.Hour)
	w.reload(strings.NewReplacer("name: previews", "name: new, renamedFrom: [previews]", "[delete:", "[{id: out, delete:").Replace(
		strings.TrimSuffix(deleting(""), "]}]")) + "}]}]")
	w.expectAfter(day-time.Hour, previewOut)
}

func TestSparingAnObjectSparesItsTargets(t *testing.T) {
	const rule = "[{name: release, resource: secrets, related: {parts: {resource: configmaps}}, actions: [delete: {target: parts}, delete: {}]}]"
	for _, annotation := range []string{"kubetend.io/keep-until: '2031-01-01'", "kubetend.io/keep-until: soon", "kubetend.io/ignore: 'True'"} {
		w := newWorld(t, rule)
		w.create("{ConfigMap a/part: , Secret a/release: {annotations: {" + annotation + "}}}")
		w.expectNothingFor(day)
		if held := w.outcomes[w.key("Secret a/release")].Verdicts[0].Held; len(held) != 1 || !strings.Contains(held[0].Cause, "because of Secret a/release") {
			t.Errorf("under %s it holds %+v", annotation, held)
		}
		w.patch("Secret a/release: {annotations: null}")
		w.expect("delete ConfigMap a/part", "delete Secret a/release")
	}
}

func TestKeepUntilHoldsNoTargetOfACleanup(t *testing.T) {
	w := newWorld(t, `[{name: release, resource: secrets, related: {parts: {resource: configmaps}},
  actions: [addFinalizer: example.com/parts, cleanup: {steps: [delete: {target: parts}]}]}]`)
	w.create("{ConfigMap a/part: , Secret a/release: {annotations: {kubetend.io/keep-until: '2031-01-01'}}}")
	w.expect("addFinalizer Secret a/release")
	w.delete("Secret a/release")
	w.expect("delete ConfigMap a/part", "removeFinalizer Secret a/release")
}

func TestANearMissOnAParentHoldsItsPrunes(t *testing.T) {
	w := team(t, membersRule("name: r", members))
	w.patch("ConfigMap a/x: {annotations: {kubetend.io/ignore: 'True'}}")
	w.patch(bobLeaves)
	w.expectNothingFor(day)
	w.expectWarning("ConfigMap a/x", "kubetend.io/ignore")
	w.patch("ConfigMap a/x: {annotations: {kubetend.io/ignore: null}}")
	w.expect(pruneBob)
}
