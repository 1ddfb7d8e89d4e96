package checker

import (
	"go/build"
	"strconv"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// story writes a Record by hand. Times are in seconds from start.
type story struct {
	Record
	t     *testing.T
	world World
}

func at(second int) time.Time { return start.Add(time.Duration(second) * time.Second) }

// write stores "metadata; other fields", both in YAML without braces, or removes the object if that is empty.
func (s *story) write(second int, byTend bool, resource, name, text string) {
	key := Key{resource, "work", name}
	change := Change{Key: key, Old: s.world[key], Seen: at(second)}
	if text != "" {
		metadata, rest, _ := strings.Cut(text, ";")
		change.New = &Object{}
		document := "{kind: Thing, metadata: {creationTimestamp: '2030-01-01T00:00:00Z', namespace: work, name: " + name + ", uid: " + name + ", " + metadata + "}, " + rest + "}"
		if err := yaml.Unmarshal([]byte(document), change.New); err != nil {
			s.t.Fatal(err)
		}
		change.New.SetResourceVersion(strconv.Itoa(len(s.Changes) + 1))
	}
	request := Request{Key: key, ByTend: byTend, Verb: change.verb(), Code: 200, Received: at(second)}
	if change.Old != nil {
		request.ResourceVersion = change.Old.GetResourceVersion()
	}
	s.Requests = append(s.Requests, request)
	s.Changes = append(s.Changes, change)
	s.world.Set(key, change.New)
}

func (s *story) user(second int, resource, name, text string) {
	s.write(second, false, resource, name, text)
}
func (s *story) tend(second int, resource, name, text string) {
	s.write(second, true, resource, name, text)
}

func (s *story) read(second int, resource string) {
	s.Requests = append(s.Requests, Request{Key: Key{Resource: resource}, ByTend: true, Verb: "list", Code: 200, Received: at(second), Completed: at(second)})
}

func (s *story) call(second int, step string, ok bool) {
	s.Calls = append(s.Calls, Call{Step: step, UID: "a", IdempotencyKey: step, At: at(second), OK: ok})
}

const (
	matching = "labels: {managed: 'true'}"
	ticket   = matching + "; spec: {expires: '2030-01-01T00:00:10Z'}"
	podOfA   = "; spec: {volumes: [{configMap: {name: a}}]}"
	volumeOf = "labels: {database: a}"
	held     = matching + ", finalizers: [" + Finalizer + "]"
	deleting = held + ", deletionTimestamp: '2030-01-01T00:00:00Z'"
)

// Each story is told twice, and differs in the one fact that makes tend's last write wrong.
func TestCheckerTellsRightFromWrong(t *testing.T) {
	either := func(wrong bool, bad, good int) int { return map[bool]int{true: bad, false: good}[wrong] }
	for name, test := range map[string]struct {
		breaks Invariant
		tell   func(s *story, wrong bool)
	}{
		"before expiry": {RightDeletes, func(s *story, wrong bool) {
			s.user(0, Tickets, "a", ticket)
			s.tend(either(wrong, 9, 10), Tickets, "a", "")
		}},
		"a delete missing from the audit log is tend's": {RightDeletes, func(s *story, wrong bool) {
			s.user(0, Tickets, "a", ticket)
			s.user(1, Tickets, "a", "")
			s.Requests = s.Requests[:either(wrong, 1, 2)]
		}},
		"a user older than any confirmation": {RightDeletes, func(s *story, wrong bool) {
			s.user(0, ConfigMaps, "a", matching)
			s.user(either(wrong, 6, 9), Pods, "p", podOfA)
			s.tend(10, ConfigMaps, "a", "")
		}},
		"a user that tend's reading showed": {RightDeletes, func(s *story, wrong bool) {
			s.user(0, ConfigMaps, "a", matching)
			s.user(5, Pods, "p", podOfA)
			s.read(either(wrong, 6, 4), Pods)
			s.tend(10, ConfigMaps, "a", "")
		}},
		"a reading too old to use": {RightDeletes, func(s *story, wrong bool) {
			s.user(0, ConfigMaps, "a", matching)
			s.read(4, Pods)
			s.user(5, Pods, "p", podOfA)
			s.tend(either(wrong, 25, 23), ConfigMaps, "a", "")
		}},
		"a volume of a database that has gone": {RightDeletes, func(s *story, wrong bool) {
			s.user(0, Volumes, "v", volumeOf)
			s.user(0, Databases, "a", deleting)
			s.call(1, "drain", true)
			s.user(either(wrong, 2, 9), Databases, "a", "")
			s.tend(10, Volumes, "v", "")
		}},
		"a stall excuses only its own length": {RightDeletes, func(s *story, wrong bool) {
			s.Stalls = []Interval{{at(either(wrong, 18, 12)), at(20)}}
			s.user(0, ConfigMaps, "a", matching)
			s.user(11, Pods, "p", podOfA)
			s.tend(20, ConfigMaps, "a", "")
		}},
		"too few kept": {RightDeletes, func(s *story, wrong bool) {
			for serial, name := range []string{"a", "b", "c"}[:either(wrong, 2, 3)] {
				s.user(0, Runs, name, matching+"; spec: {serial: "+strconv.Itoa(serial)+"}")
			}
			s.tend(1, Runs, "a", "")
		}},
		"a break that tend saw": {RightDeletes, func(s *story, wrong bool) {
			s.user(0, Sessions, "a", "; spec: {idle: true}")
			s.user(2, Sessions, "a", "; spec: {idle: false}")
			s.write(2, wrong, Sessions, "a", "; spec: {idle: false}, status: {conditions: [{type: Seen}]}")
			s.user(3, Sessions, "a", "; spec: {idle: true}")
			s.tend(4, Sessions, "a", "")
		}},
		"a volume deleted before the drain": {CompleteCleanup, func(s *story, wrong bool) {
			s.user(0, Volumes, "v", volumeOf)
			s.user(0, Databases, "a", deleting)
			s.call(1, "drain", !wrong)
			s.tend(2, Volumes, "v", "")
		}},
		"released with a volume left": {CompleteCleanup, func(s *story, wrong bool) {
			s.user(0, Volumes, "v", volumeOf)
			s.user(0, Databases, "a", deleting)
			s.call(1, "drain", true)
			if !wrong {
				s.tend(1, Volumes, "v", "")
			}
			s.call(2, "finish", true)
			s.tend(3, Databases, "a", "")
		}},
		"released before the timeout": {CompleteCleanup, func(s *story, wrong bool) {
			s.user(0, Tunnels, "a", deleting)
			s.call(1, "close", false)
			s.tend(either(wrong, 3, 4), Tunnels, "a", "")
		}},
		"a rival's last finalizer goes as another write lands": {NothingLost, func(s *story, wrong bool) {
			const terminating = "finalizers: [rival], deletionTimestamp: '2030-01-01T00:00:00Z'"
			s.user(0, Tickets, "a", terminating)
			s.user(1, Tickets, "a", terminating+"; spec: {note: late}")
			s.write(1, wrong, Tickets, "a", "")
			s.Requests[2].ResourceVersion, s.Requests[2].ClearsFinalizers = "1", true
		}},
		"a foreign finalizer dropped": {NothingLost, func(s *story, wrong bool) {
			s.user(0, Databases, "a", matching+", finalizers: ["+"rival"[:either(wrong, 5, 0)]+"]")
			s.tend(1, Databases, "a", held)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, wrong := range []bool{false, true} {
				s := &story{t: t, world: World{}}
				test.tell(s, wrong)
				found := Check(s.Record).Violations
				if wrong != (len(found) > 0) || wrong && found[0].Invariant != test.breaks {
					t.Errorf("wrong: %t, but the checker found %v", wrong, found)
				}
			}
		})
	}
}

func TestOutstandingFindsAStrandedFinalizer(t *testing.T) {
	s := &story{t: t, world: World{}}
	s.user(0, Tunnels, "a", held)
	if with, without := s.world.Outstanding(start, true), s.world.Outstanding(start, false); len(with) != 0 || len(without) != 1 {
		t.Errorf("with the rule: %v; without: %v", with, without)
	}
}

func TestCheckerSharesNoCodeWithTend(t *testing.T) {
	self, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range self.Imports {
		if strings.HasPrefix(path, "github.com/kubetend/tend") {
			t.Errorf("imports %s", path)
		}
	}
}
