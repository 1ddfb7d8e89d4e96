package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/test/testenv"
)

const joinRules = `
rules:
  - name: join
    dryRun: true
    resource: configmaps
    related:
      secrets: {resource: secrets, where: item.metadata.labels.app == object.metadata.name}
    when: size(related.secrets) == 0
    for: 1d
    actions: [{delete: {}}]
`

// recipe is a rules file, and what it costs with few objects and with ten times as many.
type recipe struct {
	name, text string
	few, many  sample
}

func loadRecipes() []*recipe {
	recipes := []*recipe{{name: "a join by `where`", text: joinRules}}
	for _, path := range must(filepath.Glob(filepath.Join(testenv.Root(), "examples", "library", "*", "rules.yaml"))) {
		recipes = append(recipes, &recipe{name: filepath.Base(filepath.Dir(path)), text: string(must(os.ReadFile(path)))})
	}
	return recipes
}

// reads reports whether the recipe's rules or look-ups cover a type.
func (r *recipe) reads(of specimen) bool {
	for _, rule := range must(rules.Load([]rules.Source{{Name: r.name, Data: []byte(r.text)}})).Rules {
		named, all := slices.Clone(rule.Resources), rule.Wildcard
		for lookup := range maps.Values(rule.Related) {
			named, all = append(named, lookup.Resources...), all || lookup.Wildcard()
		}
		if all || slices.ContainsFunc(named, func(resource rules.Resource) bool { return resource.Resource == of.plural }) {
			return true
		}
	}
	return false
}

func reportRecipes(command string, recipes []*recipe, few int) {
	for _, r := range recipes {
		table{fmt.Sprintf("%s in `%s`, %d objects of each type", r.name, command, 10*few), fmt.Sprint("with ", few)}.
			line("CPU seconds", r.many, r.few, ratioAtMost(12))
	}
}

func recipesPlanRow(b *bench) {
	recipes, few := loadRecipes(), b.scaled(500)
	home := b.file("home.json", string(must(json.Marshal(specimenHome()))))
	for _, count := range []int{few, 10 * few} {
		files := map[specimen]string{}
		for _, s := range specimens {
			var text bytes.Buffer
			for i := range count {
				check(json.NewEncoder(&text).Encode(s.build(i)))
			}
			files[s] = b.file(s.plural+".json", text.String())
		}
		for _, r := range recipes {
			args := []string{"plan", "-f", b.file("rules.yaml", r.text), "-o", "json", "--objects", home}
			for _, s := range specimens {
				if r.reads(s) {
					args = append(args, "--objects", files[s])
				}
			}
			var figures planFigures
			b.alternate(func() { figures.run(b.tend, args...) })
			if r.few == nil {
				r.few = figures.cpu
			} else {
				r.many = figures.cpu
			}
		}
	}
	reportRecipes("plan", recipes, few)
}

// recipesRunRow measures from the start until a few more objects of each type have been dealt with. The recipes are
// dry, so they run side by side.
func recipesRunRow(b *bench) {
	const added = 3
	c, recipes, few := b.startCluster(testenv.Options{StreamingEtcd: true, APIServerFlags: []string{"--service-cluster-ip-range=10.0.0.0/16"}}), loadRecipes(), b.scaled(100)
	for _, s := range specimens {
		if s.custom {
			c.install(s.definition(), s.resource())
		}
	}
	must(c.Dynamic.Resource(specimens[0].resource()).Create(ctx, specimenHome(), metav1.CreateOptions{}))
	created := 0
	grow := func(count int) {
		for _, s := range specimens {
			inParallel(count-created, func(i int) error {
				obj := s.build(created + i)
				_, err := c.Dynamic.Resource(s.resource()).Namespace(obj.GetNamespace()).Create(ctx, obj, metav1.CreateOptions{})
				return err
			})
		}
		created = max(created, count)
	}
	measure := func(figures func(*recipe) *sample) {
		running := make([]*controller, len(recipes))
		for i, r := range recipes {
			running[i] = b.startTend(c.Admin, "", r.text)
		}
		for _, p := range running {
			p.await("tend is ready", func() bool { _, ready := p.get("/readyz"); return ready })
		}
		settleAll(running)
		grow(created + added)
		settleAll(running)
		for i, p := range running {
			figures(recipes[i]).add(p.cpuSeconds())
			p.Kill()
		}
	}
	grow(few)
	b.alternate(func() { measure(func(r *recipe) *sample { return &r.few }) })
	grow(10 * few)
	b.alternate(func() { measure(func(r *recipe) *sample { return &r.many }) })
	reportRecipes("run", recipes, few)
}

// settleAll waits until no controller has reconciled anything for a second.
func settleAll(running []*controller) {
	visits := func() (sum float64) {
		for _, p := range running {
			sum += p.visits()
		}
		return sum
	}
	running[0].await("all controllers are idle", func() bool {
		before := visits()
		time.Sleep(time.Second)
		return visits() == before
	})
}
