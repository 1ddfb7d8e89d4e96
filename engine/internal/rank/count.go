package rank

import (
	"iter"
	"slices"

	"github.com/kubetend/tend/engine/internal/kube"
)

// Count is where a rule stands under haltAbove.
type Count struct {
	// Matching counts the objects within the rule's reach, and Soon those that fall due in the next limit.within.
	Matching, Due, Soon int
	// Selected counts the rule's own objects that pass match and when.
	Selected int
	// Complete is set once every object has been assessed. Certain adds that none is stale or Undecided.
	Complete, Certain bool
}

// uidSet counts how many candidates have each UID. Two objects can share a target, and two versions of a type share all.
type uidSet map[string]int

func (s uidSet) account(uids []string, sign int) {
	for _, uid := range uids {
		s[uid] += sign
		if s[uid] == 0 {
			delete(s, uid)
		}
	}
}

func (r *Ranking) accountDue(c *Candidate, sign int) {
	r.due.account(c.Due, sign)
	r.soon.account(c.Soon, sign)
}

// Counts reports whether an object is counted as due.
func (r *Ranking) Counts(uid string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.due[uid] > 0
}

// Count is the count as of the last refresh.
func (r *Ranking) Count() Count {
	count, _ := r.CountAndMissing(slices.Values([]string(nil)))
	return count
}

// CountAndMissing is the Count, and those of some UIDs that it does not have as due.
func (r *Ranking) CountAndMissing(uids iter.Seq[string]) (count Count, missing []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for uid := range uids {
		if r.due[uid] == 0 {
			missing = append(missing, uid)
		}
	}
	count = r.count
	count.Matching, count.Due, count.Soon = len(r.reach), len(r.due), len(r.soon)
	count.Certain = count.Complete && r.undecided == 0 && len(r.stale) == 0
	return count, missing
}

// DueKeys lists the objects on whose account something is due.
func (r *Ranking) DueKeys() (keys []kube.Key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key, c := range r.candidates {
		if len(c.Due) > 0 {
			keys = append(keys, key)
		}
	}
	return keys
}

// Listed names the types that AddType has had, in order.
func (r *Ranking) Listed() (names []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for t := range r.listed {
		names = append(names, t.String())
	}
	slices.Sort(names)
	return names
}

// CompleteIfEmpty completes the count of a rule with no objects, which no refresh would.
func (r *Ranking) CompleteIfEmpty() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.candidates)+len(r.stale) == 0 && !r.busy {
		r.count.Complete = true
	}
}
