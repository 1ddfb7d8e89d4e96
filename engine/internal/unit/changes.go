package unit

import (
	"reflect"
	"slices"

	"github.com/kubetend/tend/engine/internal/kube"
)

// changed queues the objects that a change concerns.
func (s *session) changed(of *kube.Type, before, after kube.Object) {
	b := s.inForce.binding.Load()
	if b == nil {
		return
	}
	key := kube.KeyOf(of, after)
	if after == nil {
		key = kube.KeyOf(of, before)
	}
	s.settleReceipt(key, before.UID(), after)
	if s.options.Probe != nil {
		defer s.options.Probe.Noticed(key, after)
	}
	if !b.program.ReadsVersion(of) && sameButForVersion(before, after) {
		if record := s.records.Get(key); record != nil && record.Work.awaitsCache.Load() {
			s.queue.Add(key)
		}
		return
	}
	concerned := s.subscriptions.Concerned(of, before, after)
	// In the order in which it stores them, the API server takes writes faster.
	slices.SortFunc(concerned, kube.Key.Compare)
	if b.program.Reconciles(of) {
		concerned = append(concerned, key)
	}
	// All are marked before any is reconciled, so that haltAbove counts the whole change.
	for _, subject := range concerned {
		b.program.Invalidate(subject)
	}
	for _, subject := range concerned {
		s.queue.Add(subject)
	}
}

func sameButForVersion(before, after kube.Object) bool {
	return before != nil && after != nil &&
		reflect.DeepEqual(before.Merged(kube.Nest(after.ResourceVersion(), "metadata", "resourceVersion")), after)
}
