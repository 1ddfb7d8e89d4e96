package parity

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"testing"
	"time"
	"unsafe"

	gocmp "github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	decoder "github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/manifest"
	"github.com/kubetend/tend/engine/internal/memory"
	"github.com/kubetend/tend/engine/internal/plan"
	"github.com/kubetend/tend/engine/internal/ruletest"
	"github.com/kubetend/tend/engine/internal/view"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
	"github.com/kubetend/tend/test/testenv"
)

// situation is where a comparison starts.
type situation struct {
	rules   *rules.Set
	catalog kube.Catalog
	objects []kube.Item
	// began is when the rules came into force.
	began, now time.Time
}

// lens is the planner's Reader and Writer. Its cluster holds whole objects, as a
// server does, and the planner gets what the watches' decoder keeps of them.
// memory.Driver would not do: it keeps more fields than the planner asks for.
type lens struct {
	t         rapid.TB
	cluster   *memory.Cluster
	keep      map[*kube.Type]*expr.Fields
	narrowing func(*kube.Type) kube.Narrowing
	packer    kube.Packer
	// decoded goes by the address of the whole object, which never changes in place.
	decoded map[unsafe.Pointer]kube.Object
	now     time.Time
	lines   []string
	actions []change.Kind
}

func (l *lens) see(of *kube.Type, obj kube.Object) kube.Object {
	if obj == nil || l.keep == nil {
		return obj
	}
	at := reflect.ValueOf(obj).UnsafePointer()
	if l.decoded[at] == nil {
		text, err := json.Marshal(obj)
		must(l.t, err)
		l.decoded[at], err = decoder.Decode(text, l.keep[of])
		must(l.t, err)
		l.decoded[at] = l.packer.Pack(l.narrowing(of).Apply(l.decoded[at])).Unpack()
	}
	return l.decoded[at]
}

// Find selects among what it sees, so that the fields which indexes read are tested too.
func (l *lens) Find(_ context.Context, query index.Query) ([]kube.Object, error) {
	store := index.NewStore()
	for _, obj := range l.cluster.All(query.Type) {
		store.Put(l.see(query.Type, obj))
	}
	return store.Find(query), nil
}

func (l *lens) Apply(ctx context.Context, c *change.Change) (change.Result, error) {
	sent, err := json.Marshal([]any{c.Op, c.CallKey, c.Due, c.Confirmed, c.Object.ResourceVersion()})
	must(l.t, err)
	l.lines = append(l.lines, fmt.Sprint(line(l.now, c.Rule, string(c.Kind), c.Key.String()), ": ", c.Reason, " ", string(sent)))
	l.actions = append(l.actions, c.Kind)
	l.cluster.SetTime(l.now)
	result, err := l.cluster.Apply(ctx, c)
	result.Object = l.see(c.Key.Type, result.Object)
	return result, err
}

// play visits every object at the first few instants at which anything is due, and notes every change and outcome.
// Without keep, the planner sees whole objects.
func (s situation) play(t rapid.TB, keep func(*bind.Program) map[*kube.Type]*expr.Fields) *lens {
	const instants, rounds = 4, 3
	program := bind.Bind(s.rules, s.catalog, bind.Config{Instance: ruletest.Instance, StateNamespace: ruletest.StateNamespace, Live: true, Now: s.began})
	l := &lens{t: t, cluster: memory.NewCluster(s.now), now: s.now}
	if keep != nil {
		l.keep, l.narrowing, l.decoded = keep(program), program.Narrowing, map[unsafe.Pointer]kube.Object{}
	}
	memories := map[kube.Key]*plan.Memory{}
	for _, entry := range s.objects {
		l.cluster.Load(entry.Key.Type, entry.Object)
		memories[entry.Key] = &plan.Memory{}
	}
	keys := slices.SortedFunc(maps.Keys(memories), kube.Key.Compare)
	for range instants {
		var wakes []time.Time
		for round, changes := 0, -1; round < rounds && changes < len(l.actions); round++ {
			changes, wakes = len(l.actions), nil
			for _, key := range keys {
				outcome := plan.Reconcile(context.Background(), program, plan.Input{
					Key: key, Object: l.see(key.Type, l.cluster.Get(key)), Now: l.now, Memory: memories[key],
					Readers: view.Readers{Cache: l, Live: l, Unwatched: l}, Writer: l, Archiver: memory.NoArchive{},
				})
				program.Invalidate(key)
				for _, verdict := range outcome.Verdicts {
					for i, held := range verdict.Held {
						// The change points to the object, which is trimmed.
						verdict.Held[i] = plan.Held{Cause: fmt.Sprint(held.Change.Kind, held.Change.Key, held.Change.Reason, held.Cause), Approvable: held.Approvable}
					}
				}
				l.lines = append(l.lines, fmt.Sprintf("%s: %+v", key, outcome))
				if !outcome.Wake.IsZero() {
					wakes = append(wakes, outcome.Wake)
				}
			}
		}
		if len(wakes) == 0 {
			break
		}
		l.now = slices.MinFunc(wakes, time.Time.Compare)
	}
	for i, line := range l.lines {
		l.lines[i] = generatedPassword.ReplaceAllString(line, "random")
	}
	return l
}

var generatedPassword = regexp.MustCompile(`"password":"[[:alnum:]]{32}"`)

// compare returns the kinds of change that both plans agree on.
func (s situation) compare(t rapid.TB) []change.Kind {
	whole, trimmed := s.play(t, nil), s.play(t, (*bind.Program).Needs)
	if !slices.Equal(whole.lines, trimmed.lines) {
		t.Fatalf("the plans differ (-whole +trimmed):\n%s", gocmp.Diff(whole.lines, trimmed.lines))
	}
	return whole.actions
}

// comparing compares the situations that a rule test passes through.
type comparing struct {
	ruletest.Cluster
	t       *testing.T
	setup   ruletest.Setup
	keys    map[kube.Key]bool
	actions *[]change.Kind
}

func (c comparing) Create(ctx context.Context, key kube.Key, obj kube.Object, at time.Time) error {
	c.keys[key] = true
	return c.Cluster.Create(ctx, key, obj, at)
}

func (c comparing) Settle(ctx context.Context, now time.Time) (time.Time, error) {
	s := situation{rules: c.setup.Rules, catalog: c.setup.Catalog, began: c.setup.Start, now: now}
	for key := range c.keys {
		obj, err := c.Get(ctx, key)
		if must(c.t, err); obj != nil {
			s.objects = append(s.objects, kube.Item{Key: key, Object: obj})
		}
	}
	*c.actions = append(*c.actions, s.compare(c.t)...)
	return c.Cluster.Settle(ctx, now)
}

func TestTrimmingChangesNoPlanOfTheExamples(t *testing.T) {
	t.Parallel()
	paths, err := ruletest.Find([]string{filepath.Join(testenv.Root(), "examples"), "testdata"})
	must(t, err)
	for _, path := range paths {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			t.Parallel()
			file, err := ruletest.Load(path)
			must(t, err)
			var actions []change.Kind
			for _, test := range file.Tests {
				mustPass(t, test.Name, test.Run(t.Context(), func(ctx context.Context, setup ruletest.Setup) (ruletest.Cluster, error) {
					backend, err := ruletest.InMemory(ctx, setup)
					return comparing{backend, t, setup, map[kube.Key]bool{}, &actions}, err
				}))
			}
			if len(actions) == 0 {
				t.Error("no change was compared")
			}
		})
	}
}

func situationOf(t rapid.TB, s scenario) situation {
	set, err := rules.Load([]rules.Source{{Name: "rules.yaml", Data: []byte(s.rules)}})
	must(t, err)
	items, err := manifest.Parse("objects.yaml", []byte(s.objects))
	must(t, err)
	catalog, err := manifest.NewCatalog(items, set)
	must(t, err)
	everything := map[*kube.Type]*expr.Fields{}
	for _, of := range catalog.Types() {
		everything[of] = &expr.Fields{All: true}
	}
	objects, err := catalog.Load(items, everything, start)
	must(t, err)
	return situation{set, catalog, objects, start, start}
}

func TestTrimmingTooMuchIsNoticed(t *testing.T) {
	s := situationOf(t, scenario{
		`rules: [{name: unkept, resource: pods, when: "!has(object.spec.priority)", actions: [{delete: {}}]}]`,
		`{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {priority: 1}}`,
	})
	careless := s.play(t, func(program *bind.Program) map[*kube.Type]*expr.Fields {
		needs := program.Needs()
		delete(needs[program.Subjects()[0]].At("spec").Children, "priority")
		return needs
	})
	if right := s.compare(t); len(right) > 0 || !slices.Contains(careless.actions, change.KindDelete) {
		t.Errorf("the plan has %v, and with a field lost %v", right, careless.actions)
	}
}

func TestTrimmingChangesNoPlanOfGeneratedRules(t *testing.T) {
	var seen []change.Kind
	check(t, 100, func(rt *rapid.T) {
		generated := rapid.SampledFrom([]func(*rapid.T) scenario{generateReads, generateReads, generateReads, generate}).Draw(rt, "generator")(rt)
		rt.Logf("\n%s%s", generated.rules, generated.objects)
		seen = append(seen, situationOf(rt, generated).compare(rt)...)
	})
	for _, action := range []change.Kind{
		change.KindAddFinalizer, change.KindRemoveFinalizer, change.KindDelete, change.KindSetCondition, change.KindRemoveCondition,
		change.KindPatch, change.KindCreate, change.KindEvent, change.KindHTTP, change.KindJob, change.KindBookkeeping,
	} {
		if !slices.Contains(seen, action) {
			t.Errorf("no generated case had a %s", action)
		}
	}
}
