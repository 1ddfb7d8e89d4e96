package teams

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/source"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/unit"
	"github.com/kubetend/tend/rules"
)

func TestWhatWasReadIsDroppedWithinFiveMinutesOfARevocation(t *testing.T) {
	// With another permission lacking all along, the reviews have grown far apart.
	for _, lacksAnother := range []bool{false, true} {
		inWorld(t, func(w *world) {
			// Only a unit that starts lists its state.
			const refusal, stateList = "refused shop/services", "list shop/configmaps/rulesets-state"
			w.deny("events", lacksAnother)
			w.put(address{"services", "shop", "a"}, kube.Nest("a", "spec", "externalName"))
			set := w.ruleSet("shop", "reads", `{name: reads, resource: services, when: "object.spec.externalName == 'a'", actions: [{wait: "true"}]}`)
			time.Sleep(10 * time.Minute)
			before := w.asked(stateList)
			w.deny("services", true)
			// A watch lasts for a random time, so what follows its end is timed by itself.
			if !w.within(5*time.Minute, func() bool { return w.asked(refusal) > 0 }) {
				t.Fatal("the watch goes on")
			}
			const slack = 5 * time.Second
			if !w.within(slack, func() bool { return w.asked(stateList) > before }) {
				t.Error("the unit has not started again with empty caches")
			}
			if longest := 2*w.clients.Reader.WatchFor + w.clients.Reader.Timeout/4; longest+slack > 5*time.Minute {
				t.Errorf("a watch may last %s", longest)
			}
			w.shows(set, forbidden, "list, watch services")
			w.deny("services", false)
			w.deny("events", false)
			w.showsWithin(2*time.Minute, set, active, "")
		})
	}
}

// archived is a RuleSet that has stored one copy, for three days, and its receipt.
func (w *world) archived() address {
	const namespace = "shop"
	set := w.ruleSet(namespace, "tidy", archive3d)
	w.shows(set, active, "")
	w.goes(w.configMap(namespace, "done", "done", ""))
	time.Sleep(5 * time.Second)
	w.shopHas(1, "rulesets-history", "rulesets-state")
	return set
}

func (w *world) shopHas(copies int, configMaps ...string) {
	w.Helper()
	if secrets, others := w.names("secrets", "shop"), w.names("configmaps", "shop"); len(secrets) != copies || !slices.Equal(others, configMaps) {
		w.Fatalf("at %s, shop has %v and %v", time.Now(), secrets, others)
	}
}

func (w *world) recorded() string {
	return w.get(address{"configmaps", "tend", "tend-state"}).Text("data", state.TeamsKey)
}

// pass lets time go by without a leader, and starts the next.
func (w *world) pass(length time.Duration) {
	w.stop()
	time.Sleep(length)
	w.start(DefaultMemory)
	time.Sleep(10 * time.Second)
}

func TestWhatADeletedRuleSetStoredGoesWhenItsTimeIsUp(t *testing.T) {
	inWorld(t, func(w *world) {
		w.put(w.archived(), nil)
		w.configMap("shop", "rulesets-history-1", "namesake", "")
		time.Sleep(3*day - time.Minute)
		w.shopHas(1, "rulesets-history", "rulesets-history-1", "rulesets-state")
		time.Sleep(2 * time.Minute)
		w.shopHas(0, "rulesets-history", "rulesets-history-1", "rulesets-state")
		w.pass(keepRecords - time.Hour)
		w.shopHas(0, "rulesets-history", "rulesets-history-1", "rulesets-state")
		time.Sleep(time.Hour)
		w.shopHas(0, "rulesets-history-1")
		if strings.Contains(w.recorded(), "shop") {
			t.Errorf("it is still recorded: %s", w.recorded())
		}
	})
}

func TestARuleSetThatWentWithNoLeaderIsClearedUpAfter(t *testing.T) {
	inWorld(t, func(w *world) {
		set := w.archived()
		w.stop()
		w.put(set, nil)
		w.start(DefaultMemory)
		w.pass(3 * day)
		w.shopHas(0, "rulesets-history", "rulesets-state")
	})
}

func TestARuleSetThatComesBackLosesNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		w.put(w.archived(), nil)
		time.Sleep(time.Hour)
		// Its rules archive no longer, so its unit leaves the copy alone.
		w.shows(w.ruleSet("shop", "tidy", sweep), active, "")
		w.shopHas(1, "rulesets-history", "rulesets-state")
		w.pass(30 * day)
		time.Sleep(besideUnit)
		w.shopHas(0, "rulesets-history", "rulesets-state")
	})
}

func TestANamespaceThatCannotBeClearedIsForgotten(t *testing.T) {
	inWorld(t, func(w *world) {
		w.put(w.archived(), nil)
		w.shows(w.ruleSet("kube-system", "tidy", sweep), refused, "")
		time.Sleep(5 * time.Second)
		w.deny("secrets", true)
		w.deny("configmaps", true)
		w.pass(keepRecords)
		if got := w.recorded(); !strings.Contains(got, "shop") || strings.Contains(got, "kube-system") {
			t.Errorf("while the account may yet get its rights back, the record is %s", got)
		}
		w.pass(3 * day)
		w.shopHas(1, "rulesets-history", "rulesets-state")
		if strings.Contains(w.recorded(), "shop") {
			t.Errorf("it is still recorded: %s", w.recorded())
		}
	})
}

func TestAPlanSeesThePausesThatApplyingWouldLeave(t *testing.T) {
	inWorld(t, func(w *world) {
		expect := func(spec, want string) {
			t.Helper()
			set, err := rules.Load([]rules.Source{{Name: "set.yaml", Data: []byte(manifest("shop", "tidy", spec+"rules: ["+sweep+"]"))}})
			w.must(err)
			pauses, err := ReadPauses(w.Context(), w.clients.Reader, "shop")
			w.must(err)
			if got := pauses.On(set)("sweep"); got != want {
				t.Errorf("with %q, the pause is %q, want %q", spec, got, want)
			}
		}
		expect("", "")
		expect("suspend: true, ", bySuspend)
		set := w.apply("shop", "tidy", "suspend: true, rules: ["+sweep+"]")
		w.shows(set, isSuspended, "")
		expect("", bySuspend)
		expect("suspend: false, ", "")
		for _, want := range []string{byPlatform, ""} {
			w.paused.Store(want != "")
			w.host.Reconsider()
			time.Sleep(time.Second)
			expect("suspend: false, ", want)
		}
	})
}

func TestRecordsThatAreInUseOrAnothersStay(t *testing.T) {
	for key, text := range map[string]string{
		state.StatusKey: `{"version":1,"aliveAt":"2000-01-07T00:00:00Z"}`,
		state.StateKey:  `{"version":1,"finalizers":[{"group":"","resource":"pods","name":"example.com/a","rule":"a"}]}`,
	} {
		inWorld(t, func(w *world) {
			w.put(w.archived(), nil)
			time.Sleep(time.Minute)
			at := address{"configmaps", "shop", "rulesets-state"}
			w.put(at, w.get(at).Merged(kube.Nest(text, "data", key)))
			w.pass(3*day + keepRecords)
			w.shopHas(0, "rulesets-history", "rulesets-state")
		})
	}
}

func TestADeletedAccountStopsTheRulesAndTheSweeper(t *testing.T) {
	inWorld(t, func(w *world) {
		set, account := w.archived(), address{"serviceaccounts", "shop", "tend-ruleset"}
		w.put(account, nil)
		synctest.Wait()
		done := w.configMap("shop", "later", "done", "")
		w.shows(set, forbidden, "does not exist")
		w.stays(done)
		w.put(account, kube.Object{})
		w.showsWithin(time.Minute, set, active, "")
		w.goes(done)

		time.Sleep(5 * time.Second)
		w.put(account, nil)
		w.put(set, nil)
		time.Sleep(time.Minute)
		w.pass(3*day + keepRecords)
		w.shopHas(2, "rulesets-history", "rulesets-state")
	})
}

func TestTimersAndNoticesEndWithTheirRuleSet(t *testing.T) {
	for _, wait := range []string{"for: 10m, actions: [{delete: {}}]", "actions: [{delete: {notice: {period: 10m, steps: [{event: {type: Normal, reason: Soon}}]}}}]"} {
		inWorld(t, func(w *world) {
			rule := "{name: sweep, resource: configmaps, match: {labelSelector: done}, " + wait + "}"
			set, done := w.ruleSet("bank", "tidy", rule), w.configMap("bank", "done", "done", "")
			w.shows(set, active, "")
			time.Sleep(5 * time.Second)
			w.deny("configmaps", true)
			w.put(set, nil)
			time.Sleep(time.Hour)
			w.deny("configmaps", false)
			w.shows(w.ruleSet("bank", "tidy", rule), active, "")
			time.Sleep(5 * time.Minute)
			w.restart(DefaultMemory)
			time.Sleep(5*time.Minute - 15*time.Second)
			w.stays(done)
			time.Sleep(5 * time.Second)
			w.goes(done)
		})
	}
}

func TestARuleSetSaysWhenNothingRunsIt(t *testing.T) {
	inWorld(t, func(w *world) {
		set, other := w.ruleSet("shop", "tidy", sweep), w.ruleSet("bank", "tidy", sweep)
		w.shows(set, active, "")
		w.stop()
		w.shows(set, stopped, "turned them off")
		if w.get(set).Field("status", "rules") != nil || w.get(set).Text("status", "lastGood") == "" {
			t.Errorf("the status is %v", w.get(set).Field("status"))
		}
		w.start(DefaultMemory)
		w.shows(set, active, "")
		w.shows(other, active, "")

		// An upgrade that then fails.
		w.must(MarkStopped(w.Context(), w.clients, nil, func(namespace string) bool { return namespace == "bank" }))
		w.shows(other, active, "")
		time.Sleep(upgradeTime - time.Second)
		w.shows(set, stopped, "")
		w.shows(set, active, "")
	})
}

func TestATeamIsToldThatNoVolumeIsKept(t *testing.T) {
	set, err := rules.Load([]rules.Source{{Name: "set.yaml", Data: []byte(manifest("shop", "tidy", "rules: ["+strings.Replace(sweep, "configmaps", "persistentvolumeclaims", 1)+"]"))}})
	if err != nil {
		t.Fatal(err)
	}
	got := standing{report: &unit.Report{Settled: true, Sets: []source.Verdict{{Good: set, GoodFiles: []rules.Source{{}}}}}}.status(kube.Object{}, status{})
	if ready := got.Conditions[0]; got.reason() != active || !strings.Contains(ready.Message, "in a RuleSet no volume can be kept") {
		t.Errorf("Ready is %v", ready)
	}
}
