package teams

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func TestRuleSetsPastTheirNumberWaitForAPlace(t *testing.T) {
	inWorld(t, func(w *world) {
		first := w.ruleSet("shop", "set-00")
		for i := 1; i < maxRuleSets; i++ {
			w.ruleSet("shop", fmt.Sprintf("set-%02d", i))
		}
		extra, done := w.ruleSet("shop", "tidy", sweep), w.configMap("shop", "done", "done", "")
		w.shows(extra, overBudget, "more than 20 RuleSets")
		w.shows(first, active, "")
		w.stays(done)
		w.put(first, nil)
		w.shows(extra, active, "")
		w.goes(done)
	})
}

func TestAnEditPastTheTypesOrTheSizeLeavesTheLastGoodRules(t *testing.T) {
	watching := func(count int) (rules []string) {
		for i := range count {
			rules = append(rules, fmt.Sprintf(`{name: rule-%d, resource: kind%[1]ds.example.com, actions: [{wait: "true"}]}`, i))
		}
		return rules
	}
	inWorld(t, func(w *world) {
		tidy := w.ruleSet("shop", "tidy", sweep)
		w.shows(tidy, active, "")
		// With ConfigMaps, and the Namespace that a delete reads, these are 25.
		w.shows(w.ruleSet("shop", "wide", watching(23)...), waiting, "")
		w.shows(w.ruleSet("shop", "wide", watching(24)...), overBudget, "the last good rules stay in force: 26 types")
		w.shows(tidy, active, "")

		w.ruleSet("shop", "tidy", `{name: long, resource: configmaps, description: `+strings.Repeat("a", maxText)+`, actions: [{wait: "true"}]}`)
		w.shows(tidy, overBudget, "128 KiB")
		w.goes(w.configMap("shop", "done", "done", ""))
	})
}

func TestShortExpressionsAddUpToTheBudget(t *testing.T) {
	inWorld(t, func(w *world) {
		// Each comparison counts as less than a millisecond.
		var rules []string
		for i := range 100 {
			rules = append(rules, fmt.Sprintf(`{name: rule-%d, resource: configmaps, match: {labelSelector: costly}, when: "object.data.key < 'a'", actions: [{wait: "true"}]}`, i))
		}
		greedy, modest := w.ruleSet("shop", "greedy", rules...), w.ruleSet("bank", "tidy", sweep)
		w.shows(greedy, active, "")
		for i := range 25 {
			w.configMap("shop", fmt.Sprint("costly-", i), "costly", strings.Repeat("b", 500_000))
		}
		w.shows(greedy, overBudget, "a tenth of a core")
		w.goes(w.configMap("bank", "done", "done", ""))
		if why, _ := w.ready(modest); why != active {
			t.Errorf("the other team is %s", why)
		}
		w.showsWithin(time.Minute, greedy, active, "")
	})
}

func TestWorkIsHeldUpInProportion(t *testing.T) {
	inWorld(t, func(w *world) {
		for _, slice := range []time.Duration{25 * time.Microsecond, time.Second} {
			spender, began := &tenant{wake: func() {}, evaluation: newEvaluationLimit()}, time.Now()
			for range 3 * time.Second / slice {
				spender.Spent(w.Context(), slice)
			}
			// The first second is free.
			if took := time.Since(began).Round(time.Second); took != 20*time.Second {
				t.Errorf("3s of work in slices of %s took %s", slice, took)
			}
		}
	})
}

func TestAFullArchiveHoldsDeletesUntilThereIsRoom(t *testing.T) {
	inWorld(t, func(w *world) {
		set := w.ruleSet("shop", "tidy", strings.Replace(archive3d, "3d", "40s", 1))
		w.shows(set, active, "")
		noise, source := make([]byte, 750_000), rand.NewChaCha8([32]byte{})
		large := func(i int) address {
			_, _ = source.Read(noise)
			return w.configMap("shop", fmt.Sprint("large-", i), "done", base64.StdEncoding.EncodeToString(noise))
		}
		for i := range archiveBytes / len(noise) {
			w.goes(large(i))
		}
		last := large(-1)
		w.shows(set, overBudget, "full at 4 MiB")
		w.stays(last)
		w.showsWithin(2*time.Minute, set, active, "")
		w.goes(last)
	})
}

const reads = `{name: reads, resource: configmaps, when: "object.?data.key.orValue('') == 'a'", actions: [{wait: "true"}]}`

// holding is a team whose rules read so many MiB.
func (w *world) holding(namespace string, mebibytes int) address {
	for i := range mebibytes {
		w.configMap(namespace, fmt.Sprint("large-", i), "large", strings.Repeat("a", 1<<20))
	}
	return w.ruleSet(namespace, "tidy", sweep, reads)
}

func TestTheLargestTeamGivesWayWhenAllHaveUsedUpTheMemory(t *testing.T) {
	inWorld(t, func(w *world) {
		const limit = 10 << 20
		w.restart(limit)
		large := w.holding("large", 5)
		w.shows(large, active, "")
		smaller := w.holding("smaller", 4)
		w.shows(large, overBudget, "the memory for all teams")
		w.shows(smaller, active, "")
		done := w.configMap("large", "done", "done", "")

		if w.within(2*overBudgetRetry+time.Minute, func() bool {
			why, _ := w.ready(smaller)
			return why != active || w.held() > limit
		}) {
			t.Fatalf("trying again has put the smaller team out, or taken %d bytes", w.held())
		}
		w.stays(done)
		w.put(smaller, nil)
		w.showsWithin(overBudgetRetry+time.Minute, large, active, "")
		w.goes(done)
		w.put(large, nil)
		if !w.within(time.Minute, func() bool { return w.held() == 0 }) {
			t.Errorf("with no team left, %d bytes are held", w.held())
		}
	})
}

func TestTeamsWithNoObjectsCountAgainstTheMemoryToo(t *testing.T) {
	inWorld(t, func(w *world) {
		const limit, count = 4 << 20, 20
		w.restart(limit)
		var sets []address
		for i := range count {
			sets = append(sets, w.ruleSet(fmt.Sprint("team-", i), "tidy", sweep))
		}
		time.Sleep(time.Minute)
		reasons := map[reason]int{}
		for _, set := range sets {
			why, _ := w.ready(set)
			reasons[why]++
		}
		if reasons[active] == 0 || reasons[overBudget] == 0 || reasons[active]+reasons[overBudget] != count || w.held() > limit {
			t.Errorf("%d bytes are held, by %v", w.held(), reasons)
		}
	})
}

func TestTheDefaultMemoryFits200TeamsWithFiveTypes(t *testing.T) {
	inWorld(t, func(w *world) {
		var rules []string
		for _, resource := range []string{"configmaps", "secrets", "services", "events", "serviceaccounts"} {
			rules = append(rules, fmt.Sprintf(`{name: %s, resource: %[1]s, match: {labelSelector: team}, actions: [{deleteExpired: {after: 30d}}]}`, resource))
		}
		for i := range 10 {
			w.configMap("shop", fmt.Sprint("object-", i), "team", "")
		}
		w.shows(w.ruleSet("shop", "tidy", rules...), active, "")
		time.Sleep(time.Minute)
		if 200*w.held() > DefaultMemory {
			t.Errorf("one counts as %d bytes", w.held())
		}
	})
}
