package plan_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/removal"
)

// removers has an action for each way in which a rule on Pods removes something. NOTICE is where a notice may go.
var removers = map[string]string{
	"delete":        "delete: {NOTICE}",
	"deleteExpired": "deleteExpired: {after: 5h, NOTICE}",
	"evict":         "evict: {NOTICE}",
	"target":        "{delete: {target: secrets}, when: \"item.metadata.name != 's3'\"}",
	"replace":       "apply: {replace: true, object: {apiVersion: v1, kind: Secret, metadata: {name: 'of-${object.metadata.name}'}, immutable: true, stringData: {of: '${object.metadata.annotations.claims} ${hash(object.metadata.labels)} ${size(related.secrets)}'}}}",
	"prune":         "{forEach: \"object.metadata.annotations.claims.split(',')\", apply: {prune: true, object: {apiVersion: v1, kind: ServiceAccount, metadata: {name: '${object.metadata.name}-${item}'}}}}",
}

// story is a generated rule, and people who change its objects.
type story struct {
	*world
	random *rand.Rand
	rule   string
	made   int
}

func (s *story) oneOf(choices ...string) string { return choices[s.random.IntN(len(choices))] }

func newStory(t *testing.T, seed uint64, remover, limit, notice string) *story {
	s := &story{random: rand.New(rand.NewPCG(seed, 2))}
	actions := s.oneOf("", "", "wait: object.metadata.labels.ready == 'y', ") + strings.Replace(removers[remover], "NOTICE", notice, 1)
	switch remover {
	case "prune":
		actions += s.oneOf("", ", addFinalizer: example.com/f, cleanup: {}")
	case "target":
		actions += s.oneOf("", ", addFinalizer: example.com/f, cleanup: {steps: [delete: {target: secrets}]}")
	}
	s.rule = fmt.Sprintf("[{name: r, resource: pods, match: {labelSelector: app}, related: {secrets: {resource: secrets, labelSelector: {team: '${object.metadata.labels.team}'}}}, %s %s %s %s %s actions: [%s]}]",
		s.oneOf("", "when: object.metadata.labels.idle == 'y',"), s.oneOf("", "", "for: 3h,"), s.oneOf("", "", "keep: {newest: 1},"),
		s.oneOf("", "", "window: {cron: '0 */6 * * *', duration: 2h},"), limit, actions)
	s.world = newWorld(t, s.rule, withLedger)
	return s
}

func (s *story) objects(kinds ...string) (items []kube.Item) {
	for _, kind := range kinds {
		of := s.key(kind + " a/x").Type
		for _, obj := range s.server.All(of) {
			items = append(items, kube.Item{Key: kube.KeyOf(of, obj), Object: obj})
		}
	}
	slices.SortFunc(items, func(a, b kube.Item) int { return a.Key.Compare(b.Key) })
	return items
}

// happen makes one thing happen, and lets the rule react.
func (s *story) happen() {
	defer s.settle()
	pods, all := s.objects("Pod"), s.objects("Pod", "Secret", "ServiceAccount")
	flag := func() string { return s.oneOf("'y'", "'y'", "'n'") }
	switch event := s.random.IntN(10); {
	case event < 2 || len(pods) == 0:
		s.made++
		team := s.oneOf("red", "blue")
		s.create(fmt.Sprintf("{Pod a/p%d: {labels: {app: a, idle: %s, ready: %s, team: %s}, annotations: {claims: 'a,b,c'}}, Secret a/s%[1]d: {labels: {team: %[4]s}}}", s.made, flag(), flag(), team))
	case event < 5:
		s.patch(pods[s.random.IntN(len(pods))].Key.String() + ": " + s.oneOf(
			"{labels: {idle: "+flag()+"}}", "{labels: {ready: "+flag()+"}}", "{labels: {app: null}}", "{labels: {app: a}}", "{annotations: {claims: a}}", "{annotations: {claims: 'b,d'}}"))
	case event < 7:
		s.patch(all[s.random.IntN(len(all))].Key.String() + ": {annotations: {" + s.oneOf(
			"kubetend.io/keep-until: '"+kube.Timestamp(s.now.Add(4*time.Hour))+"'", "kubetend.io/keep-until: soon", "kubetend.io/keep-until: null",
			"kubetend.io/ignore: 'true'", "kubetend.io/ignore: 'yes'", "kubetend.io/ignore: null") + "}}")
	case event < 8:
		s.delete(pods[s.random.IntN(len(pods))].Key.String())
	default:
		s.advance(time.Duration(1+s.random.IntN(4)) * time.Hour)
	}
}

// foreseen has the earliest of the wanted removals of each object, by UID.
func (s *story) foreseen() map[string]removal.Removal {
	first := map[string]removal.Removal{}
	for _, pod := range s.objects("Pod") {
		for _, r := range s.foresee(pod) {
			uid := r.Item.Object.UID()
			if known, found := first[uid]; r.Possible() && (!found || known.Dormant && !r.Dormant || known.Dormant == r.Dormant && r.At.Before(known.At)) {
				first[uid] = r
			}
		}
	}
	return first
}

// removedDuring returns when each object was removed while something ran, by UID.
func (s *story) removedDuring(run func()) map[string]time.Time {
	before, removed := len(s.requests), map[string]time.Time{}
	run()
	for _, sent := range s.requests[before:] {
		if sent.removes != "" {
			removed[sent.removes] = sent.at
		}
	}
	return removed
}

func forEachStory(t *testing.T, test func(t *testing.T, remover string, seed uint64) (removed int)) {
	for remover := range removers {
		t.Run(remover, func(t *testing.T) {
			t.Parallel()
			removed := 0
			for seed := range uint64(20) {
				removed += test(t, remover, seed)
			}
			if removed < 10 {
				t.Errorf("the stories remove only %d objects", removed)
			}
		})
	}
}

func TestWhatIsForeseenAndCountedIsWhatAnApprovalRemoves(t *testing.T) {
	forEachStory(t, func(t *testing.T, remover string, seed uint64) (total int) {
		s := newStory(t, seed, remover, "limit: {haltAbove: 0},", "")
		for range 25 {
			if early := s.removedDuring(s.happen); len(early) > 0 {
				t.Fatalf("seed %d: %v went uncounted under %s", seed, early, s.rule)
			}
			due := s.foreseen()
			maps.DeleteFunc(due, func(_ string, r removal.Removal) bool { return r.Dormant || r.At.After(s.now) })
			list := s.heldList("r")
			removed := s.removedDuring(func() {
				s.approve("r", list)
				s.settle()
			})
			if list.Due != len(due) || !slices.Equal(slices.Sorted(maps.Keys(due)), slices.Sorted(maps.Keys(removed))) {
				t.Fatalf("seed %d: %v foreseen, %d counted, %v removed under %s", seed, slices.Sorted(maps.Keys(due)), list.Due, removed, s.rule)
			}
			total += len(removed)
		}
		return total
	})
}

func TestWhatIsForeseenAndAnnouncedIsWhatGoes(t *testing.T) {
	forEachStory(t, func(t *testing.T, remover string, seed uint64) int {
		notice := ""
		if seed%2 == 0 && strings.Contains(removers[remover], "NOTICE") {
			notice = "notice: {period: 2h, steps: [http: {url: 'https://chat.test/${object.metadata.uid}/${int(deletesAt)}'}]}"
		}
		s := newStory(t, seed, remover, "", notice)
		for range 15 {
			s.happen()
		}
		// What falls due during the pause piles up.
		s.pause("r")
		for range 10 {
			s.happen()
		}
		foreseen, resumed, sentBefore := s.foreseen(), s.now, len(s.sent("http"))
		removed := s.removedDuring(func() {
			s.resume("r")
			s.advance(3 * day)
		})
		if !slices.Equal(slices.Sorted(maps.Keys(foreseen)), slices.Sorted(maps.Keys(removed))) {
			t.Fatalf("seed %d: %v foreseen, %v removed under %s", seed, slices.Sorted(maps.Keys(foreseen)), removed, s.rule)
		}
		for uid, at := range removed {
			want := kube.Later(foreseen[uid].At, resumed)
			if exact := notice == "" && !strings.Contains(s.rule, "window"); at.Before(want) || exact && !at.Equal(want) {
				t.Fatalf("seed %d: %s was foreseen for %s and went at %s under %s", seed, uid, want, at, s.rule)
			}
			if notice != "" && len(s.sent("http POST https://chat.test/"+uid+"/")) == 0 {
				t.Fatalf("seed %d: %s went unannounced under %s", seed, uid, s.rule)
			}
		}
		for _, sent := range s.sent("http")[sentBefore:] {
			uid, told, _ := strings.Cut(strings.TrimPrefix(sent.text, "http POST https://chat.test/"), "/")
			if fmt.Sprint(removed[uid].Unix()) != told {
				t.Fatalf("seed %d: %s was announced for %s and went at %d under %s", seed, uid, told, removed[uid].Unix(), s.rule)
			}
		}
		return len(removed)
	})
}
