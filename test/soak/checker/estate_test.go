package checker

import "testing"

// kubernetes removes an object as a controller does, which leaves nothing in the audit log.
func (s *story) kubernetes(second int, resource, name string) {
	s.user(second, resource, name, "")
	s.Requests = s.Requests[:len(s.Requests)-1]
}

func (s *story) registry(second int, step, registration string) {
	s.Calls = append(s.Calls, Call{Step: step, UID: "a", Registration: registration, At: at(second), OK: true})
}

// Each story is told twice, and differs in one fact.
func TestCheckerSeesLossesAndLeaks(t *testing.T) {
	const due, owned = "labels: {doomed: 'true'}", "ownerReferences: [{kind: StatefulSet, name: db, uid: db}], "
	either := func(wrong bool, bad, good string) string { return map[bool]string{true: bad, false: good}[wrong] }
	mark := func(wrong bool) string {
		return "annotations: {" + KeepUntil + ": '" + either(wrong, "2031", "2029") + "-01-01T00:00:00Z'}"
	}
	for name, test := range map[string]struct {
		breaks Invariant
		tell   func(s *story, wrong bool)
	}{
		"a Namespace takes a spared object": {NothingSparedLost, func(s *story, wrong bool) {
			s.user(0, Namespaces, "work", due)
			s.user(0, ConfigMaps, "a", mark(wrong))
			s.tend(1, Namespaces, "work", due+", deletionTimestamp: '2030-01-01T00:00:01Z'")
			s.kubernetes(2, ConfigMaps, "a")
		}},
		"an owner takes a spared claim": {NothingSparedLost, func(s *story, wrong bool) {
			s.user(0, StatefulSets, "db", due)
			s.user(0, VolumeClaims, "a", owned+mark(wrong))
			s.tend(1, StatefulSets, "db", "")
			s.kubernetes(2, VolumeClaims, "a")
		}},
		"a delete in a spared Namespace": {RightDeletes, func(s *story, wrong bool) {
			s.user(0, Namespaces, "work", mark(wrong))
			s.user(0, Tickets, "a", ticket)
			s.tend(10, Tickets, "a", "")
		}},
		"a child that another parent wants": {SameChildren, func(s *story, wrong bool) {
			s.user(0, Desks, "a", ";")
			s.user(0, Projects, "other", "; spec: {members: ["+either(wrong, "a", "b")+"]}")
			s.tend(1, Desks, "a", "")
		}},
		"a second registration": {NoLeak, func(s *story, wrong bool) {
			s.user(0, Accounts, "a", ";")
			s.registry(1, Register, "1")
			s.registry(2, Register, either(wrong, "2", "1"))
			s.registry(3, Unregister, "1")
			s.registry(3, Unregister, "2")
			s.user(4, Accounts, "a", "")
		}},
		"a registration left behind": {NoLeak, func(s *story, wrong bool) {
			s.user(0, Accounts, "a", ";")
			s.registry(1, Register, "1")
			s.registry(2, Unregister, either(wrong, "2", "1"))
			s.user(3, Accounts, "a", "")
		}},
		"an old answer": {RightDeletes, func(s *story, wrong bool) {
			s.user(0, Previews, "a", "labels: {ends: poll}"+expiry)
			s.call(0, Closed, true)
			s.call(10, either(wrong, "open", Closed), true)
			s.tend(15, Previews, "a", "")
		}},
		"a short notice": {RightDeletes, func(s *story, wrong bool) {
			s.user(0, Previews, "a", "labels: {ends: notice}"+expiry)
			s.call(5, Notice, !wrong)
			s.call(6, Notice, true)
			s.tend(10, Previews, "a", "")
		}},
	} {
		for _, wrong := range []bool{false, true} {
			s := &story{t: t, world: World{}}
			test.tell(s, wrong)
			found := Check(s.Record).Violations
			if wrong && (len(found) != 1 || found[0].Invariant != test.breaks) || !wrong && len(found) > 0 {
				t.Errorf("%s, told wrong: %t: %v", name, wrong, found)
			}
		}
	}
}
