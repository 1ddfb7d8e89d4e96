package progress

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

// Memory is what one object's records remember between reconciles. The zero value will do.
type Memory struct {
	// void has the timers and notices that count as ended, although the write that says so may be lost.
	void map[voidKey]bool
	// dry has the progress of dry rules.
	dry map[string]state.Progress
}

// voidKey names a rule's timer or, with an action's ID, a notice.
type voidKey struct{ rule, action string }

// Clone returns a memory that can change by itself.
func (m Memory) Clone() Memory { return Memory{maps.Clone(m.void), maps.Clone(m.dry)} }

// Blank reports whether the zero value would do as well.
func (m Memory) Blank() bool { return len(m.void)+len(m.dry) == 0 }

// Record is one rule's progress on one object.
type Record struct {
	Annotation *Annotation
	Subject    Subject
	Store      Store
	Memory     *Memory
	Sign       Sign
}

func (r *Record) rule() string { return r.Annotation.KnownAs[0] }

// update stores the progress if edit reports that it has changed it.
func (r *Record) update(reason string, edit func(*state.Progress) bool) change.Attempt {
	progress, err := r.Store.load(r)
	if err != nil || !edit(&progress) {
		return change.Failure(err)
	}
	return r.Store.save(r, progress, reason)
}

// TakeOver stores the progress under today's names, so that renamedFrom can go and an action with a new id can be edited.
// It also ends an absence, and says whose the progress is where that is missing.
func (r *Record) TakeOver() change.Attempt {
	obj := r.Subject.Item().Object
	keys := r.Annotation.keys(obj)
	if len(keys) == 0 || r.Annotation.DryTimers != nil {
		return change.Attempt{}
	}
	raw, err := state.Decode[state.Progress](obj.Text("metadata", "annotations", keys[0]))
	unclaimed := err == nil && raw.In == "" && r.Annotation.Owner.StateNamespace != "" && !Foreign(obj, keys[0])
	if errors.Is(err, state.ErrNewer) || !unclaimed && !r.Annotation.renumber(&raw) && raw.Absent.IsZero() && slices.Equal(keys, []string{r.Annotation.key(obj)}) {
		return change.Attempt{}
	}
	return r.update("taken over", func(p *state.Progress) bool {
		p.Absent = time.Time{}
		return true
	})
}

// StartTimer returns when the `for` timer began, and starts it if need be.
func (r *Record) StartTimer(now time.Time) (since time.Time, res change.Attempt) {
	timer := voidKey{rule: r.rule()}
	res = r.update("timer started", func(p *state.Progress) bool {
		starts := p.Condition == "" || r.Memory.void[timer]
		if starts {
			// Rounding up keeps it from ending early, and lets timers that start together trip haltAbove together.
			p.Since, p.Condition = kube.Later(kube.RoundUp(now), r.Annotation.ActiveSince).UTC(), r.Annotation.Condition
		}
		since = p.Since
		return starts
	})
	if res.Done() {
		delete(r.Memory.void, timer)
	}
	return since, res
}

// VoidTimer has the timer start again when the object next qualifies.
func (r *Record) VoidTimer() { put(&r.Memory.void, voidKey{rule: r.rule()}, true) }

// StopTimer ends the timer of an object that does not qualify.
func (r *Record) StopTimer() change.Attempt {
	return r.update("timer stopped", func(p *state.Progress) bool {
		if p.Since.IsZero() {
			return false
		}
		r.VoidTimer()
		p.Since, p.Condition = time.Time{}, ""
		return true
	})
}

// Step reports whether a step has succeeded. If not, started tells this run of it from the next, or is empty if it has not begun.
func (r *Record) Step(id string) (done bool, started string, err error) {
	progress, err := r.Store.load(r)
	return slices.Contains(progress.Done, id), progress.Started[id], err
}

// StartStep notes that a step has begun.
func (r *Record) StartStep(id, started string) change.Attempt {
	return r.update("call started", func(p *state.Progress) bool {
		put(&p.Started, id, started)
		return true
	})
}

// Save stores the values of an answer. With an id, it also notes that this step has succeeded.
func (r *Record) Save(id string, values map[string]json.RawMessage) change.Attempt {
	progress, err := r.Store.load(r)
	if err != nil {
		return change.Failure(err)
	}
	changed, reason := false, "answer saved"
	for name, value := range values {
		changed = changed || !bytes.Equal(progress.Saved[name], value)
		put(&progress.Saved, name, value)
	}
	if r.Annotation.Registers && !r.Subject.Item().Object.Deleting() {
		progress.MatchedUnder = r.Annotation.Condition
	}
	if id != "" {
		delete(progress.Started, id)
		noteWhen(&progress, ActionOf(id), r.Annotation.Whens[ActionOf(id)])
		progress.Done, changed, reason = append(progress.Done, id), true, "step done"
	}
	if err := state.CheckSaved(progress.Saved); err != nil || !changed {
		return change.Failure(err)
	}
	return r.Store.save(r, progress, reason)
}

// Forget drops steps, so that they run again when they next apply, and saved values.
func (r *Record) Forget(step, value func(string) bool) change.Attempt {
	return r.update("no longer applies", func(p *state.Progress) bool {
		before := len(p.Saved)
		maps.DeleteFunc(p.Saved, func(name string, _ json.RawMessage) bool { return value(name) })
		return dropSteps(p, step) || len(p.Saved) < before
	})
}

func dropSteps(p *state.Progress, drop func(id string) bool) (changed bool) {
	before := len(p.Done) + len(p.Started)
	p.Done = slices.DeleteFunc(p.Done, drop)
	maps.DeleteFunc(p.Started, func(id, _ string) bool { return drop(id) })
	return len(p.Done)+len(p.Started) < before
}

// FirstAttempt is when the steps of a cleanup were first attempted; zero if they have not been. A now that is not zero is an attempt.
func (r *Record) FirstAttempt(finalizer string, now time.Time) (first time.Time, res change.Attempt) {
	res = r.update("cleanup attempted", func(p *state.Progress) bool {
		first = p.Attempted[finalizer]
		if !first.IsZero() || now.IsZero() {
			return false
		}
		first = kube.RoundUp(now)
		put(&p.Attempted, finalizer, first)
		return true
	})
	if !res.Done() {
		return time.Time{}, res
	}
	return first, res
}

// put sets an entry of a map that may not exist yet.
func put[K comparable, V any](entries *map[K]V, key K, value V) {
	if *entries == nil {
		*entries = map[K]V{}
	}
	(*entries)[key] = value
}
