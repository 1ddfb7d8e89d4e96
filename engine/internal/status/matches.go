package status

import (
	"cmp"
	"container/heap"
	"time"

	"github.com/kubetend/tend/engine/internal/plan"
)

// standing is what nearly every verdict comes down to. It is small, because each object has one for each rule that matches.
type standing struct {
	rule *ruleCount
	// seconds and nanos are the expiry, and index its place in the rule's heap, or -1 without one.
	seconds int64
	nanos   int32
	index   int32
	matched bool
}

// ruleCount is kept current with each standing, so that a tally does not visit the objects.
type ruleCount struct {
	name               string
	standings, matches int
	expiries           expiryHeap
}

type counts map[string]*ruleCount

// replace takes old standings out of the counts, and returns those of the verdicts.
func (c counts) replace(old []standing, verdicts []plan.Verdict) []standing {
	for i := range old {
		c.remove(&old[i])
	}
	standings := old
	if len(verdicts) != len(old) {
		standings = make([]standing, len(verdicts))
	}
	for i := range verdicts {
		c.add(&standings[i], &verdicts[i])
	}
	return standings
}

func (c counts) add(s *standing, verdict *plan.Verdict) {
	rule := c[verdict.Rule]
	if rule == nil {
		rule = &ruleCount{name: verdict.Rule}
		c[verdict.Rule] = rule
	}
	*s = standing{rule: rule, seconds: verdict.Expiry.Unix(), nanos: int32(verdict.Expiry.Nanosecond()), index: -1, matched: verdict.Matched}
	rule.standings++
	if s.matched {
		rule.matches++
	}
	if !verdict.Expiry.IsZero() {
		heap.Push(&rule.expiries, s)
	}
}

func (c counts) remove(s *standing) {
	if s.index >= 0 {
		heap.Remove(&s.rule.expiries, int(s.index))
	}
	if s.matched {
		s.rule.matches--
	}
	s.rule.standings--
	if s.rule.standings == 0 {
		delete(c, s.rule.name)
	}
}

func (r *ruleCount) nextExpiry() time.Time {
	if len(r.expiries) == 0 {
		return time.Time{}
	}
	return time.Unix(r.expiries[0].seconds, int64(r.expiries[0].nanos)).UTC()
}

type expiryHeap []*standing

func (h *expiryHeap) Len() int { return len(*h) }

func (h *expiryHeap) Less(i, j int) bool {
	a, b := (*h)[i], (*h)[j]
	return cmp.Or(cmp.Compare(a.seconds, b.seconds), cmp.Compare(a.nanos, b.nanos)) < 0
}

func (h *expiryHeap) Swap(i, j int) {
	list := *h
	list[i], list[j] = list[j], list[i]
	list[i].index, list[j].index = int32(i), int32(j)
}

func (h *expiryHeap) Push(element any) {
	element.(*standing).index = int32(len(*h))
	*h = append(*h, element.(*standing))
}

func (h *expiryHeap) Pop() any {
	last := len(*h) - 1
	popped := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return popped
}
