package progress

import (
	"slices"
	"strings"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

// KeptFor is how long finished steps and saved values outlast their rule, its type, or an edit that leaves their object out.
const KeptFor = 7 * 24 * time.Hour

// worthKeeping reports whether losing the progress would repeat a call.
func worthKeeping(p state.Progress) bool {
	return len(p.Done)+len(p.Saved)+len(p.Started)+len(p.Attempted) > 0
}

// setAside returns what becomes of an annotation whose rule is absent, nil if it goes, and until when it stays.
// Its timer and notices go at once: nobody sees whether the object still qualifies.
func setAside(obj kube.Object, key string, now time.Time) (value any, until time.Time) {
	text := obj.Text("metadata", "annotations", key)
	progress, err := state.Decode[state.Progress](text)
	if err != nil || Foreign(obj, key) || !worthKeeping(progress) {
		return nil, until
	}
	if progress.Absent.IsZero() {
		progress.Absent, progress.Since, progress.Condition, progress.Notices = kube.RoundUp(now), time.Time{}, "", nil
		text = progress.Annotation()
	}
	if until = progress.Absent.Add(KeptFor); !now.Before(until) {
		return nil, time.Time{}
	}
	return text, until
}

// KeepsAside reports whether an object still has the steps and values of a rule that has left it.
func (o Owner) KeepsAside(obj kube.Object, rule string, now time.Time) bool {
	value, _ := setAside(obj, o.keyOf(obj, rule), now)
	return value != nil
}

// Matches notes that the object passes this version of the rule's selection.
func (r *Record) Matches() change.Attempt {
	if !r.Annotation.Registers {
		return change.Attempt{}
	}
	return r.update("still matches", func(p *state.Progress) bool {
		changed := len(p.Done)+len(p.Saved) > 0 && (p.MatchedUnder != r.Annotation.Condition || !p.LeftOut.IsZero())
		p.MatchedUnder, p.LeftOut = r.Annotation.Condition, time.Time{}
		return changed
	})
}

// LeftOutByEdit is for an object that fails the rule's selection. If it has passed an earlier version, and what was
// registered for it would be forgotten, this returns until when that must wait: the edit may be a slip.
func (r *Record) LeftOutByEdit(now time.Time) (until time.Time, res change.Attempt) {
	res = r.update("left out by an edit", func(p *state.Progress) bool {
		if len(p.Done)+len(p.Saved) == 0 || p.MatchedUnder == r.Annotation.Condition {
			return false
		}
		first := p.LeftOut.IsZero()
		if first {
			p.LeftOut = kube.RoundUp(now)
		}
		until = p.LeftOut.Add(KeptFor)
		return first
	})
	return until, res
}

// SkippedByEdit is for an entry whose when is false. If its calls have succeeded under another when, they stay done: the edit may be a slip.
func (r *Record) SkippedByEdit(action string) (stays bool, res change.Attempt) {
	when, tracked := r.Annotation.Whens[action]
	if !tracked {
		return false, res
	}
	res = r.update("skipped by an edit", func(p *state.Progress) bool {
		known := p.Whens[action]
		stays = known.Held != when && hasDone(p, action)
		put(&p.Whens, action, state.When{Held: known.Held, Failed: when})
		return stays && known.Failed != when
	})
	return stays || !res.Done(), res
}

// Applies is for an entry whose when is true. If it is the very when that was false, the object has changed, and the calls run again.
func (r *Record) Applies(action string) change.Attempt {
	when, tracked := r.Annotation.Whens[action]
	if !tracked {
		return change.Attempt{}
	}
	return r.update("applies", func(p *state.Progress) bool {
		known := p.Whens[action]
		if known == (state.When{Held: when}) || !hasDone(p, action) {
			return false
		}
		if known.Failed != "" && known.Failed == when {
			dropSteps(p, func(id string) bool { return ActionOf(id) == action })
		}
		noteWhen(p, action, when)
		return true
	})
}

func hasDone(p *state.Progress, action string) bool {
	return slices.ContainsFunc(p.Done, func(id string) bool { return ActionOf(id) == action })
}

func noteWhen(p *state.Progress, action, when string) {
	if when == "" {
		delete(p.Whens, action)
	} else {
		put(&p.Whens, action, state.When{Held: when})
	}
}

// Began returns when some steps began to apply, and stores now for those that are new. A step begins again in each new period.
func (r *Record) Began(ids []string, now time.Time, period string) (began map[string]time.Time, res change.Attempt) {
	began = map[string]time.Time{}
	res = r.update("began to apply", func(p *state.Progress) (changed bool) {
		for _, id := range ids {
			stamp, within, _ := strings.Cut(p.Started[id], "@")
			at, err := time.Parse(time.RFC3339Nano, stamp)
			if err != nil || within != period {
				at, changed = now.UTC(), true
				put(&p.Started, id, at.Format(time.RFC3339Nano)+"@"+period)
			}
			began[id] = at
		}
		return changed
	})
	return began, res
}
