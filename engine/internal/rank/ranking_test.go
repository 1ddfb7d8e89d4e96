package rank

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
)

var (
	now     = time.Unix(1e9, 0)
	widgets = kube.Intern(kube.Type{Kind: "Widget"})
)

func key(i int) kube.Key { return kube.Key{Type: widgets, Name: fmt.Sprint(i)} }

func halting() *Ranking {
	return New(&rules.Rule{Limit: rules.Limit{HaltAbove: &rules.Threshold{Value: 1}}})
}

func standing(due bool) func(kube.Key) *Candidate {
	return func(key kube.Key) *Candidate {
		return &Candidate{Key: key, Matches: true, Ranked: true, Due: []string{key.Name}[:count(due)]}
	}
}

func TestAnOlderAssessmentNeverReplacesANewerOne(t *testing.T) {
	r := halting()
	r.Refresh(key(0), now, false, func(key kube.Key) *Candidate {
		r.Refresh(key, now, false, standing(true))
		return standing(false)(key)
	})
	if count := r.Count(); count.Due != 1 {
		t.Errorf("the count is %+v, want one object due", count)
	}
}

func TestWorkersWaitForALargeRefreshWithoutBlocking(t *testing.T) {
	r, late := halting(), key(100)
	for i := range 2 * fewStale {
		r.Invalidate(key(i))
	}
	wake, ok := r.Refresh(key(0), now, false, func(key kube.Key) *Candidate {
		if _, ok := r.Refresh(late, now, false, standing(false)); ok {
			t.Error("a second worker has decided on half a count")
		}
		return standing(true)(key)
	})
	if !ok || !slices.Contains(wake, late) || r.Count().Due != 2*fewStale {
		t.Errorf("ok is %t, wake %v, the count %+v; want the second worker's object woken, and all counted", ok, wake, r.Count())
	}
}

func TestAPanicLeavesTheRankingStaleAndUsable(t *testing.T) {
	r := halting()
	for i := range 2 * fewStale {
		r.Invalidate(key(i))
	}
	func() {
		defer func() { _ = recover() }()
		r.Refresh(key(0), now, false, func(kube.Key) *Candidate { panic("a fault") })
	}()
	if _, ok := r.Refresh(key(0), now, false, standing(true)); !ok || r.Count().Due != 2*fewStale {
		t.Errorf("ok is %t, and the count %+v", ok, r.Count())
	}
}

func TestCandidatesThatFallDueTogetherAreCountedTogether(t *testing.T) {
	r, deadline := halting(), now.Add(time.Hour)
	for i := range 3 {
		r.Refresh(key(i), now, false, func(key kube.Key) *Candidate {
			return &Candidate{Key: key, Matches: true, Ranked: true, Until: deadline}
		})
	}
	if r.Refresh(key(0), deadline, false, standing(true)); r.Count().Due != 3 {
		t.Errorf("the count is %+v, want three objects due", r.Count())
	}
}
