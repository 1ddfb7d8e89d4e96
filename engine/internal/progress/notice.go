package progress

import (
	"maps"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/state"
)

// Notice returns the notice that an action has given. It does not stand if it is void, or if the rule
// has been dry or away since: nothing then withdrew the notice of an object that stopped qualifying.
func (r *Record) Notice(id string) (notice state.Notice, stands bool) {
	progress, _ := r.Store.load(r) // KeepNotices reports what is wrong with it.
	notice, stands = progress.Notices[id]
	return notice, stands && !r.NoticeVoid(id) && (r.Annotation.DryTimers != nil || !notice.Given.Before(r.Annotation.ActiveSince))
}

// NoticeVoid reports whether an action's notice has yet to be withdrawn.
func (r *Record) NoticeVoid(id string) bool { return r.Memory.void[voidKey{r.rule(), id}] }

// VoidNotice ends an action's notice, if it may have given or begun one.
func (r *Record) VoidNotice(id string) {
	if progress, _ := r.Store.load(r); !progress.Empty() {
		put(&r.Memory.void, voidKey{r.rule(), id}, true)
	}
}

// StoreNotice records a notice. Its steps will run again for the next one.
func (r *Record) StoreNotice(id string, notice state.Notice, isStep func(id string) bool) change.Attempt {
	return r.update("notice given", func(p *state.Progress) bool {
		put(&p.Notices, id, notice)
		dropSteps(p, isStep)
		return true
	})
}

// WithdrawNotice takes back a notice, whether it has been given or only begun, and reports whether there was one.
func (r *Record) WithdrawNotice(id string, isStep func(id string) bool) (withdrawn bool, res change.Attempt) {
	res = r.update("notice withdrawn", func(p *state.Progress) bool {
		_, given := p.Notices[id]
		delete(p.Notices, id)
		withdrawn = dropSteps(p, isStep) || given
		if withdrawn {
			put(&r.Memory.void, voidKey{r.rule(), id}, true)
		}
		return withdrawn
	})
	if res.Done() {
		delete(r.Memory.void, voidKey{r.rule(), id})
	}
	return withdrawn, res
}

// KeepNotices withdraws all notices but those of some actions.
func (r *Record) KeepNotices(keep func(id string) bool) change.Attempt {
	return r.update("notice withdrawn", func(p *state.Progress) bool {
		before := len(p.Notices)
		maps.DeleteFunc(p.Notices, func(id string, _ state.Notice) bool { return !keep(id) })
		return len(p.Notices) < before
	})
}
