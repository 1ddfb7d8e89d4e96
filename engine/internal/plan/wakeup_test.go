package plan_test

import (
	"reflect"
	"strings"
	"testing"
)

// No resync exists to make up for an object that a new binding has left out.
func TestANewBindingQueuesEveryObjectThatHasWork(t *testing.T) {
	forEachStory(t, func(t *testing.T, remover string, seed uint64) int {
		s := newStory(t, seed, remover, "", "")
		if seed%2 == 0 {
			s.rule = strings.Replace(s.rule, "name: r,", "name: r, reportTo: Synced,", 1)
			s.reload(s.rule)
		}
		return len(s.removedDuring(func() {
			for range 8 {
				spell, refilled := s.rule, s.oneOf("", "", "", "Secret", "ServiceAccount", "Namespace")
				if refilled == "" {
					spell = s.oneOf(strings.Replace(s.rule, "name: r,", "name: r, dryRun: true,", 1), strings.Replace(s.rule, "labelSelector: app", "labelSelector: apq", 1), "[]")
				} else {
					s.faults["cache "+refilled] = errForbidden
				}
				s.reload(spell, refilled)
				s.expectNoWorkLeft(seed)
				s.happen()
				s.happen()
				clear(s.faults)
				s.reload(s.rule, refilled)
				s.expectNoWorkLeft(seed)
				s.happen()
			}
		}))
	})
}

func (s *story) expectNoWorkLeft(seed uint64) {
	s.t.Helper()
	s.settle()
	sent, problems := len(s.requests), s.problems()
	s.resync()
	s.settle()
	if len(s.requests) > sent || !reflect.DeepEqual(problems, s.problems()) {
		s.t.Fatalf("seed %d: a resync sends %+v, and turns the problems %+v into %+v, under %s", seed, s.requests[sent:], problems, s.problems(), s.rule)
	}
}
