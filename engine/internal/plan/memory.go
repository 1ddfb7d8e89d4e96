package plan

import (
	"maps"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/progress"
)

// Memory is what reconciles of one object remember. Losing it may repeat an Event
// or a request, and nothing worse.
type Memory struct {
	uid       string
	histories map[guard.Origin]map[kube.Key]history
	progress  progress.Memory
	overruns  int
	applied   applied
	siblings  map[guard.Origin]*siblings
	graces    graces
	// reconciling is still set after a reconcile that has panicked.
	reconciling bool
}

// history is what has become of one action on one item.
type history struct {
	// done identifies the event, call or dry change that must not be repeated.
	done string
	// answer is that call's, until it is stored.
	answer *change.Answer
	// settled identifies an intent and what the server made of it, where the two differ.
	settled string
	// failure is the last of the failures.
	failure  change.Attempt
	failures int
	retryAt  time.Time
	// failedOn is the resourceVersion or call that failed; another is tried at once.
	failedOn string
}

// Blank reports whether the zero value would do as well.
func (m *Memory) Blank() bool {
	return len(m.histories) == 0 && m.progress.Blank() && m.overruns == 0 && len(m.applied) == 0 && len(m.siblings) == 0 && len(m.graces) == 0
}

// clone returns a memory that can change without a trace in this one.
func (m *Memory) clone() *Memory {
	histories := maps.Clone(m.histories)
	for origin, known := range histories {
		histories[origin] = maps.Clone(known)
	}
	return &Memory{m.uid, histories, m.progress.Clone(), m.overruns, maps.Clone(m.applied), maps.Clone(m.siblings), maps.Clone(m.graces), m.reconciling}
}

// belongTo forgets all about an earlier object of the same name.
func (m *Memory) belongTo(uid string) {
	if m.uid != uid {
		*m = Memory{uid: uid}
	}
}

func (m *Memory) recall(origin guard.Origin, key kube.Key) history { return m.histories[origin][key] }

func (m *Memory) remember(origin guard.Origin, key kube.Key, known history) {
	if known.done == "" && known.settled == "" && known.failures == 0 {
		delete(m.histories[origin], key)
		return
	}
	if m.histories == nil {
		m.histories = map[guard.Origin]map[kube.Key]history{}
	}
	if m.histories[origin] == nil {
		m.histories[origin] = map[kube.Key]history{}
	}
	m.histories[origin][key] = known
}

// forget drops the histories of some of a rule's actions and elements.
func (m *Memory) forget(rule string, lapsed func(id string) bool) {
	maps.DeleteFunc(m.histories, func(origin guard.Origin, _ map[kube.Key]history) bool {
		return origin.Rule == rule && lapsed(origin.ID)
	})
}

// keepOnly drops an action's histories of the items that it no longer has.
func (m *Memory) keepOnly(origin guard.Origin, items []kube.Item) {
	if len(m.histories[origin]) == 0 {
		return
	}
	present := map[kube.Key]bool{}
	for _, item := range items {
		present[item.Key] = true
	}
	maps.DeleteFunc(m.histories[origin], func(key kube.Key, _ history) bool { return !present[key] })
}

func (m *Memory) keepSiblings(origin guard.Origin, known *siblings) {
	if m.siblings == nil {
		m.siblings = map[guard.Origin]*siblings{}
	}
	known.fresh, m.siblings[origin] = true, known
}

// begin drops the lists that the last reconcile may have left unsubscribed.
func (m *Memory) begin() {
	if m.reconciling {
		clear(m.siblings)
	}
	m.reconciling = true
}

// expire drops, at the end of a reconcile, what that has neither made nor needed.
func (m *Memory) expire(now time.Time) {
	m.reconciling = false
	m.applied.expire(now)
	for origin, known := range m.siblings {
		if !known.fresh {
			delete(m.siblings, origin)
		}
		known.fresh = false
	}
}
