package status

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/plan"
	"github.com/kubetend/tend/engine/internal/state"
)

func TestTallyAgreesWithACountOfTheLatestOutcomes(t *testing.T) {
	random, rules := rand.New(rand.NewPCG(1, 2)), []string{"a", "b"}
	var records Records[struct{}]
	latest := map[kube.Key]plan.Outcome{}
	for step := range 3000 {
		key := kube.Key{Type: kube.Jobs, Name: strconv.Itoa(random.IntN(12))}
		var outcome plan.Outcome
		for _, rule := range rules[:random.IntN(3)] {
			verdict := plan.Verdict{Rule: rule, Matched: random.IntN(4) > 0, Step: []string{"", "", "wait"}[random.IntN(3)]}
			if random.IntN(2) == 0 {
				verdict.Expiry = time.Unix(random.Int64N(5)<<32, random.Int64N(3))
			}
			outcome.Verdicts = append(outcome.Verdicts, verdict)
			if random.IntN(4) == 0 {
				outcome.Problems = append(outcome.Problems, plan.Problem{Rule: rule, Message: "broken"})
			}
		}
		records.Open(key)
		records.Update(key, outcome, false)
		latest[key] = outcome
		if random.IntN(5) == 0 {
			records.Forget(key)
			delete(latest, key)
		}
		for i, rule := range rules {
			var want state.RuleStatus
			for _, outcome := range latest {
				for _, problem := range outcome.Problems {
					if problem.Rule == rule {
						want.Failing++
					}
				}
				if i >= len(outcome.Verdicts) {
					continue
				}
				verdict := outcome.Verdicts[i]
				if verdict.Matched {
					want.Matches++
				}
				if verdict.Step != "" {
					want.Cleaning++
				}
				if !verdict.Expiry.IsZero() && (want.NextExpiry.IsZero() || verdict.Expiry.Before(want.NextExpiry)) {
					want.NextExpiry = verdict.Expiry
				}
			}
			got := records.Tally()[rule]
			if got.Matches != want.Matches || got.Cleaning != want.Cleaning || got.Failing != want.Failing || !got.NextExpiry.Equal(want.NextExpiry) {
				t.Fatalf("step %d, rule %s: got %+v, want %+v", step, rule, got, want)
			}
		}
	}
}
