package holds

import (
	"maps"
	"slices"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/rank"
	"github.com/kubetend/tend/engine/internal/state"
)

const (
	// maxIntents and maxSettled bound what one rule stores.
	maxIntents = 1000
	maxSettled = 120
	// idleIntent is how long an intent is kept for an object that is no longer due.
	idleIntent = time.Minute
)

// deletes is what limit.within counts of the past. A delete is first an intent, which is stored so that
// no crash loses it. Then it is sent. It is settled once the ranking no longer counts its object as due.
type deletes struct {
	// intents and sent are by UID.
	intents map[string]*intent
	sent    map[string]time.Time
	settled []state.Deleted
	// crowded has the objects for whose intent there was no room.
	crowded map[kube.Key]struct{}
}

type intent struct {
	key    kube.Key
	at     time.Time
	stored bool
}

// CountDelete counts a delete that is about to be sent, and returns how to take that back.
// It returns nil if the delete has to wait, until Stored returns its key.
func (l *Ledger) CountDelete(rule string, key kube.Key, uid string, now time.Time) (undo func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	d := &l.entry(rule).deletes
	if d.intents == nil {
		d.intents, d.crowded = map[string]*intent{}, map[kube.Key]struct{}{}
	}
	if d.sent == nil {
		d.sent = map[string]time.Time{}
	}
	if _, again := d.sent[uid]; again {
		d.sent[uid] = now
		return func() {}
	}
	known := d.intents[uid]
	switch {
	case l.Changed == nil, known != nil && known.stored:
	case known != nil:
		known.key = key
		return nil
	case len(d.intents) >= maxIntents:
		d.crowded[key] = struct{}{}
		return nil
	default:
		d.intents[uid] = &intent{key: key, at: now}
		l.changed()
		return nil
	}
	delete(d.intents, uid)
	d.sent[uid] = now
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if _, unsettled := d.sent[uid]; unsettled && known != nil {
			d.intents[uid] = known
		}
		delete(d.sent, uid)
	}
}

// count returns the ranking's count, and the recent deletes that it does not include.
func (d *deletes) count(ranking *rank.Ranking, within time.Duration, now time.Time) (count rank.Count, deleted int) {
	count, gone := ranking.CountAndMissing(maps.Keys(d.sent))
	if !count.Complete {
		return count, 0
	}
	for _, uid := range gone {
		d.settle(d.sent[uid])
		delete(d.sent, uid)
	}
	for len(d.settled) > 0 && !now.Before(d.settled[0].At.Add(within)) {
		d.settled = d.settled[1:]
	}
	for _, settled := range d.settled {
		deleted += settled.Count
	}
	return count, deleted
}

// settle rounds times up, so a delete may count for a little too long but never too short.
func (d *deletes) settle(at time.Time) {
	at = kube.RoundUp(at)
	if last := len(d.settled) - 1; last >= 0 && !at.After(d.settled[last].At) {
		d.settled[last].Count++
		return
	}
	if d.settled = append(d.settled, state.Deleted{At: at, Count: 1}); len(d.settled) <= maxSettled {
		return
	}
	// Judged by the span that the merged entry may come to cover.
	span := func(i int) time.Duration { return d.settled[i+1].At.Sub(d.settled[i-1].At) }
	closest := 1
	for i := 2; i < len(d.settled)-1; i++ {
		if span(i) < span(closest) {
			closest = i
		}
	}
	d.settled[closest+1].Count += d.settled[closest].Count
	d.settled = slices.Delete(d.settled, closest, closest+1)
}

// add counts another rule's deletes too.
func (d *deletes) add(other deletes) {
	d.settled = slices.Concat(d.settled, other.settled)
	slices.SortStableFunc(d.settled, func(a, b state.Deleted) int { return a.At.Compare(b.At) })
	if d.sent == nil {
		d.sent = map[string]time.Time{}
	}
	maps.Copy(d.sent, other.sent)
}

func (d *deletes) dropIdle(ranking *rank.Ranking, now time.Time) {
	if count, gone := ranking.CountAndMissing(maps.Keys(d.intents)); count.Complete {
		for _, uid := range gone {
			if now.Sub(d.intents[uid].at) > idleIntent {
				delete(d.intents, uid)
			}
		}
	}
}

func (d *deletes) unsettled(withIntents bool) []string {
	uids := slices.Collect(maps.Keys(d.sent))
	if withIntents {
		uids = slices.AppendSeq(uids, maps.Keys(d.intents))
	}
	slices.Sort(uids)
	return uids
}

func (d *deletes) stored(uids []string) (wake []kube.Key) {
	for _, uid := range uids {
		if known := d.intents[uid]; known != nil && !known.stored {
			known.stored, wake = true, append(wake, known.key)
		}
	}
	room := maxIntents - len(d.intents)
	for key := range d.crowded {
		if room--; room < 0 {
			break
		}
		delete(d.crowded, key)
		wake = append(wake, key)
	}
	return wake
}

// restore takes every stored intent to have been sent.
func (d *deletes) restore(kept state.RuleHolds, now time.Time) {
	*d = deletes{settled: kept.Deleted, sent: map[string]time.Time{}}
	for _, uid := range kept.Deleting {
		d.sent[uid] = now
	}
}
