package checker

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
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
	switch resource {
	case Deployments, Claims, Backups, Exports, Reports, Teams, Seats:
		key.Namespace = Neighbourhood
	case Projects, Desks, Accounts, Previews, StatefulSets, VolumeClaims:
		key.Namespace = Estate
	case Namespaces:
		key.Namespace = ""
	case Secrets:
		key.Namespace = StateNamespace
	}
	change := Change{Key: key, Old: s.world[key], Seen: at(second)}
	if text != "" {
		metadata, rest, _ := strings.Cut(text, ";")
		change.New = &Object{}
		document := "{kind: Thing, metadata: {creationTimestamp: '2030-01-01T00:00:00Z', namespace: " + key.Namespace + ", name: " + name + ", uid: " + name + ", " + metadata + "}, " + rest + "}"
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

// archived is a Secret with a copy of one version of the report "a".
func archived(version int) string {
	var data bytes.Buffer
	text := gzip.NewWriter(&data)
	_, _ = fmt.Fprintf(text, `{"object": {"metadata": {"uid": "a", "resourceVersion": "%d"}, "spec": {"expires": "2030-01-01T00:00:10Z"}}}`, version)
	_ = text.Close() // A buffer does not fail.
	return "; data: {" + ArchiveKey + ": '" + base64.StdEncoding.EncodeToString(data.Bytes()) + "'}"
}

const (
	expiry   = "; spec: {expires: '2030-01-01T00:00:10Z'}"
	seatOfM  = "; spec: {team: t, member: m}"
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
		"a field that vanished for a while": {RightDeletes, func(s *story, wrong bool) {
			const pod = "template: {spec: {containers: [{image: broken}]}}}"
			s.user(0, Deployments, "a", "; spec: {minReadySeconds: 1, "+pod)
			s.user(2, Deployments, "a", "; spec: {"+pod)
			s.tend(2, Deployments, "a", "; spec: {"+pod+", status: {conditions: [{type: Seen}]}")
			s.user(9, Deployments, "a", "; spec: {minReadySeconds: 1, "+pod)
			s.tend(either(wrong, 14, 15), Deployments, "a", "")
		}},
		"due since a halt": {RightDeletes, func(s *story, wrong bool) {
			s.Halts = []Halt{{Sudden, at(either(wrong, 11, 9))}}
			s.user(0, Claims, "a", "labels: {loss: sudden}"+expiry)
			s.tend(20, Claims, "a", "")
		}},
		"a halt that went with the state": {RightDeletes, func(s *story, wrong bool) {
			state := Key{ConfigMaps, StateNamespace, StateConfigMap}
			s.Halts, s.Handovers = []Halt{{Sudden, at(11)}}, []time.Time{at(either(wrong, 18, 13))}
			s.Requests = []Request{{Key: state, Verb: "delete", Received: at(12)}, {Key: state, Verb: "create", Completed: at(14)}}
			s.user(0, Claims, "a", "labels: {loss: sudden}"+expiry)
			s.tend(20, Claims, "a", "")
		}},
		"too many, one at a time": {RightDeletes, func(s *story, wrong bool) {
			for i := range HaltAbove + 1 {
				s.user(10+i*either(wrong, 10, 40), Claims, "a", "labels: {loss: gradual}"+expiry)
				s.tend(10+i*either(wrong, 10, 40), Claims, "a", "")
			}
		}},
		"a retained backup": {RightDeletes, func(s *story, wrong bool) {
			s.user(0, Backups, "a", "; spec: {retain: "+strconv.FormatBool(wrong)+"}")
			s.tend(1, Backups, "a", "")
		}},
		"a copy of another version": {RightDeletes, func(s *story, wrong bool) {
			s.user(0, Reports, "a", expiry)
			s.tend(10, Secrets, "s", archived(either(wrong, 9, 1)))
			s.tend(10, Reports, "a", "")
		}},
		"a copy that was damaged": {RightDeletes, func(s *story, wrong bool) {
			s.user(0, Reports, "a", expiry)
			s.tend(10, Secrets, "s", archived(1))
			s.user(11, Secrets, "s", "; data: {}")
			s.tend(either(wrong, 19, 17), Reports, "a", "")
		}},
		"pruned on an error": {RightDeletes, func(s *story, wrong bool) {
			s.user(0, Teams, "t", "; spec: {"+"members: []"[either(wrong, 11, 0):]+"}")
			s.user(0, Seats, "t-m", seatOfM)
			s.tend(9, Seats, "t-m", "")
		}},
		"pruned for a copied label": {RightDeletes, func(s *story, wrong bool) {
			name := CopyPrefix[:either(wrong, len(CopyPrefix), 0)] + "m"
			s.user(0, Teams, "t", "; spec: {members: []}")
			s.user(0, Seats, name, seatOfM)
			s.tend(9, Seats, name, "")
		}},
		"deleted in a pause": {StillWhilePaused, func(s *story, wrong bool) {
			s.Pauses = []Interval{{at(5), at(either(wrong, 12, 10))}}
			s.user(0, Tickets, "a", ticket)
			s.tend(11, Tickets, "a", "")
		}},
		"a timeout that ran before the first attempt": {CompleteCleanup, func(s *story, wrong bool) {
			s.user(0, Exports, "a", deleting)
			s.call(10, "hang", false)
			s.tend(either(wrong, 11, 14), Exports, "a", "")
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
