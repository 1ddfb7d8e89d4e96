package progress

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/state"
)

// maxDryTimers keeps the stored timers of dry rules to about 120 KB.
const maxDryTimers = 5000

// InMemory is the Store of a dry rule. It begins with what the object says, and calls itself after each change.
type InMemory func()

func (InMemory) load(r *Record) (state.Progress, error) {
	progress, known := r.Memory.dry[r.rule()]
	if !known {
		return r.Annotation.read(r.Subject.Item().Object)
	}
	if progress.Condition != r.Annotation.Condition {
		progress.Condition = ""
	}
	progress.Started, progress.Done, progress.Whens = maps.Clone(progress.Started), slices.Clone(progress.Done), maps.Clone(progress.Whens)
	progress.Notices, progress.Attempted, progress.Saved = maps.Clone(progress.Notices), maps.Clone(progress.Attempted), maps.Clone(progress.Saved)
	return progress, nil
}

func (changed InMemory) save(r *Record, progress state.Progress, _ string) change.Attempt { //nolint:unparam // It implements Store.
	put(&r.Memory.dry, r.rule(), progress)
	changed()
	return change.Attempt{}
}

// DryTimers stand in for the annotations that a dry rule does not write, where its ranking and a restart need them.
type DryTimers struct {
	// Stored is what an earlier process has left.
	Stored state.DryTimer
	// running maps a kube.Key to a dryTimer.
	running sync.Map
}

// dryTimer has a zero since if it has stopped.
type dryTimer struct {
	uid   string
	since time.Time
}

func (d *DryTimers) restore(progress *state.Progress, condition, uid string) {
	if d.Stored.Condition != condition {
		return
	}
	if since, known := d.Stored.Since[state.ShortUID(uid)]; known {
		progress.Since, progress.Condition = time.Unix(since, 0).UTC(), condition
	}
}

// ShareDryTimer tells the DryTimers of the object's timer, or that the object is gone.
func (r *Record) ShareDryTimer() {
	timers, item := r.Annotation.DryTimers, r.Subject.Item()
	if item.Object == nil {
		timers.running.Delete(item.Key)
		return
	}
	progress, _ := r.Store.load(r) // Starting the timer reports what is wrong with it.
	timers.running.Store(item.Key, dryTimer{item.Object.UID(), timerStart(progress)})
}

// OldestDryTimers returns the running timers to store.
func OldestDryTimers(annotations []*Annotation) state.DryTimers {
	type running struct {
		dryTimer
		rule, condition string
	}
	var all []running
	for _, a := range annotations {
		if a.DryTimers == nil {
			continue
		}
		for _, value := range a.DryTimers.running.Range {
			if timer := value.(dryTimer); !timer.since.IsZero() {
				all = append(all, running{timer, a.KnownAs[0], a.Condition})
			}
		}
	}
	slices.SortFunc(all, func(a, b running) int {
		return cmp.Or(a.since.Compare(b.since), cmp.Compare(a.uid, b.uid), cmp.Compare(a.rule, b.rule))
	})
	timers := state.DryTimers{Version: 1, Rules: map[string]state.DryTimer{}}
	for _, timer := range all[:min(len(all), maxDryTimers)] {
		if _, known := timers.Rules[timer.rule]; !known {
			timers.Rules[timer.rule] = state.DryTimer{Condition: timer.condition, Since: map[string]int64{}}
		}
		timers.Rules[timer.rule].Since[state.ShortUID(timer.uid)] = timer.since.Unix()
	}
	return timers
}
