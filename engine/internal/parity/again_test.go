package parity

import (
	"flag"
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/manifest"
	"github.com/kubetend/tend/engine/internal/memory"
	"github.com/kubetend/tend/rules"
)

// check runs a property on a fixed sample, unless -rapid.seed or -rapid.checks ask for another.
func check(t *testing.T, cases int, property func(*rapid.T)) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": strconv.Itoa(cases), "rapid.nofailfile": "true"} {
		if setting := flag.Lookup(name).Value; setting.String() == flag.Lookup(name).DefValue {
			defer setting.Set(setting.String()) //nolint:errcheck // It had this value before.
			must(t, setting.Set(value))
		}
	}
	rapid.Check(t, property)
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPlanningAgainChangesNothing(t *testing.T) {
	var seen []change.Kind
	check(t, 80, func(rt *rapid.T) {
		s := generate(rt)
		set, err := rules.Load([]rules.Source{{Name: "rules.yaml", Data: []byte(s.rules)}})
		must(rt, err)
		items, err := manifest.Parse("objects.yaml", []byte(s.objects))
		must(rt, err)
		catalog, err := manifest.NewCatalog(items, set)
		must(rt, err)
		config := bind.Config{Instance: "tend", StateNamespace: "tend-system", Now: start}
		program := bind.Bind(set, catalog, config)
		entries, err := catalog.Load(items, memory.Needs(program), start)
		must(rt, err)
		cluster := memory.NewCluster(start)
		for _, entry := range entries {
			cluster.Load(entry.Key.Type, entry.Object)
		}
		config.State = program.State()

		// Each plan is a new process, which knows only what is stored.
		planAt := func(now time.Time, made func(*change.Change)) {
			config.Now = now
			driver := memory.NewDriver(cluster, bind.Bind(set, catalog, config), memory.Hooks{Intercept: func(c *change.Change) (change.Result, error) {
				made(c)
				return change.Result{}, nil
			}})
			cluster.SetTime(now)
			must(rt, driver.Settle(t.Context()))
		}
		for now := start; now.Before(start.Add(12 * time.Hour)); now = now.Add(time.Duration(rapid.IntRange(60, 300).Draw(rt, "minutes")) * time.Minute) {
			planAt(now, func(c *change.Change) { seen = append(seen, c.Kind) })
			planAt(now, func(c *change.Change) {
				// An Event leaves no mark, so a new process may raise it again.
				if c.Kind != change.KindEvent {
					rt.Errorf("the second plan at %s has %s %s by %s\n%s%s", now, c.Kind, c.Key, c.Rule, s.rules, s.objects)
				}
			})
		}
	})
	for _, action := range []change.Kind{change.KindAddFinalizer, change.KindRemoveFinalizer, change.KindDelete, change.KindSetCondition, change.KindPatch, change.KindCreate, change.KindHTTP} {
		if !slices.Contains(seen, action) {
			t.Errorf("no generated case had a %s", action)
		}
	}
}
