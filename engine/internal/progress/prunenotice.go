package progress

import (
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/state"
)

// PruneNotices returns the notices of an action that prunes: those that stand, and last one that has only begun.
func (r *Record) PruneNotices(id string) (notices []state.Notice) {
	progress, _ := r.Store.load(r) // KeepNotices reports what is wrong with it.
	for i := 0; ; i++ {
		notice, found := progress.Notices[pruneNoticeID(id, i)]
		if !found {
			return notices
		}
		if notice.Given.IsZero() || r.Annotation.DryTimers != nil || !notice.Given.Before(r.Annotation.ActiveSince) {
			notices = append(notices, notice)
		}
	}
}

// StorePruneNotices replaces them. Unless one has only begun, the steps will run again for the next.
func (r *Record) StorePruneNotices(id string, notices []state.Notice, isStep func(id string) bool) change.Attempt {
	return r.update("notice of a prune", func(p *state.Progress) bool {
		before := maps.Clone(p.Notices)
		maps.DeleteFunc(p.Notices, func(key string, _ state.Notice) bool { return ActionOf(key) == id })
		for i, notice := range notices {
			put(&p.Notices, pruneNoticeID(id, i), notice)
		}
		begun := slices.ContainsFunc(notices, func(notice state.Notice) bool { return notice.Given.IsZero() })
		dropped := !begun && dropSteps(p, isStep)
		return dropped || !maps.EqualFunc(before, p.Notices, func(a, b state.Notice) bool { return reflect.DeepEqual(a, b) })
	})
}

func pruneNoticeID(id string, place int) string { return id + "." + strconv.Itoa(place) }
