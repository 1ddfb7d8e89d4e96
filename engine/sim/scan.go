package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/memory"
	"github.com/kubetend/tend/engine/internal/plan"
	"github.com/kubetend/tend/engine/internal/view"
	"github.com/kubetend/tend/rules/recipe"
)

// ScanResult is what a scan found, and what it could not see.
type ScanResult struct {
	// Findings are sorted by recipe and object. They name an object once.
	Findings []Finding `json:"findings"`
	// Unverified would be findings, if tend could rule out a user of theirs. Their Reason says why it cannot.
	Unverified []Finding `json:"unverified"`
	Skipped    []Skipped `json:"skipped"`
	Warnings   []Problem `json:"-"`
	// Objects counts the objects read.
	Objects int `json:"-"`
}

// Finding is an object that a recipe takes for waste, or that is stuck deleting.
type Finding struct {
	Recipe     string `json:"recipe"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
	// Age is the time since its creation, as kubectl shows it.
	Age     string    `json:"age"`
	Created time.Time `json:"created"`
	Reason  string    `json:"reason"`
	// Size is the storage of a claim or a volume, as a quantity.
	Size string `json:"size,omitempty"`
	// Group is the value of the Namespace label to group by.
	Group string `json:"group,omitempty"`
	// Searched is set if the recipe looks for users in the whole cluster, so that it cannot run under -n.
	Searched bool `json:"-"`

	key kube.Key
}

// Object is "Kind namespace/name".
func (f Finding) Object() string { return objectName(f.Kind, f.Namespace, f.Name) }

// Skipped is a type that could not be read or, with Name, an object that could not be judged.
type Skipped struct {
	// Type is plural.group, or GROUP/VERSION for a whole API that does not answer.
	Type      string `json:"type"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	// Recipes are those that may have missed something for it.
	Recipes []string `json:"recipes"`
	Reason  string   `json:"reason"`
}

// Scan finds what the built-in recipes would delete but for their opt-ins, timers and limits, and what is stuck
// deleting. It uses those in place of in.Rules. groupBy, unless empty, is a label of Namespaces.
func Scan(ctx context.Context, in Input, groupBy string) (*ScanResult, error) {
	var err error
	if in.Rules, err = scanRules(); err != nil {
		return nil, err
	}
	in.stateless = true
	s, err := open(ctx, in)
	if err != nil {
		return nil, err
	}
	sc := &scanner{
		snapshot: s, groupBy: groupBy, checks: map[string]scanCheck{}, searching: map[string]bool{}, found: map[kube.Key]bool{},
		result: &ScanResult{Findings: []Finding{}, Unverified: []Finding{}, Skipped: []Skipped{}, Warnings: s.warnings},
	}
	for _, rule := range in.Rules.Rules {
		sc.checks[rule.Name] = checkOf(rule)
		sc.searching[rule.Recipe] = sc.searching[rule.Recipe] || rule.SearchesCluster()
	}
	s.scanning, s.widen, s.readsMore = true, sc.widen, len(in.Cluster.Namespaces) > 0
	if err := s.load(ctx, s.origin); err != nil {
		return nil, err
	}
	sc.reportUnseen()
	sc.reportAbsentNamespaces()
	if err := sc.runRecipes(ctx); err != nil {
		return nil, err
	}
	if err := sc.lookOutside(ctx); err != nil {
		return nil, err
	}
	sc.findStuck()
	sc.result.Objects = s.objects
	sc.result.Unverified = slices.DeleteFunc(sc.result.Unverified, func(f Finding) bool { return sc.found[f.key] })
	for _, findings := range [][]Finding{sc.result.Findings, sc.result.Unverified} {
		slices.SortFunc(findings, func(a, b Finding) int {
			return cmp.Or(cmp.Compare(a.Recipe, b.Recipe), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
		})
	}
	slices.SortFunc(sc.result.Skipped, func(a, b Skipped) int {
		return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Reason, b.Reason))
	})
	return sc.result, nil
}

type scanner struct {
	*snapshot
	groupBy string
	// checks are by rule.
	checks map[string]scanCheck
	// searching is by recipe.
	searching map[string]bool
	types     []*kube.Type
	// namespaceType is that of Namespaces.
	namespaceType *kube.Type
	found         map[kube.Key]bool
	// unseen has the errors of the types that could not be read.
	unseen []error
	// doubts are about the object being judged.
	doubts doubts
	result *ScanResult
}

func (sc *scanner) widen(needed needs) {
	sc.types = sc.needEveryType(needed)
	for _, t := range sc.types {
		switch fields := needed[t]; t.GroupResource() {
		case claims:
			fields.Add("status", "capacity", "storage")
			fields.Add("spec", "resources", "requests", "storage")
		case volumes:
			fields.Add("spec", "capacity", "storage")
		case namespaces:
			sc.namespaceType = t
			fields.Add("spec", "finalizers")
			fields.Add("metadata", "labels")
		}
	}
}

// skip notes that a recipe could not see something.
func (sc *scanner) skip(skipped Skipped, recipe string) {
	list := &sc.result.Skipped
	// The recipes of one thing are noted together, so it can only be the last.
	if last := len(*list) - 1; last < 0 || (*list)[last].Type != skipped.Type || (*list)[last].Name != "" || skipped.Name != "" {
		*list = append(*list, skipped)
	}
	if recipes := &(*list)[len(*list)-1].Recipes; !slices.Contains(*recipes, recipe) {
		*recipes = append(*recipes, recipe)
	}
}

// reportUnseen lists the types that could not be read. A look-up of one fails, so nothing counts as unused for want of it.
func (sc *scanner) reportUnseen() {
	standings := sc.program.Standings()
	for _, t := range sc.types {
		if err := sc.cluster.Unreadable(t); err != nil {
			sc.unseen = append(sc.unseen, err)
			skipped := Skipped{Type: t.String(), Reason: err.Error()}
			// The server's own words fill three lines for each type, and most accounts lack dozens.
			if apierrors.IsForbidden(err) {
				skipped.Reason = "listing is forbidden with these credentials"
			}
			for _, rule := range standings {
				if slices.Contains(rule.Reads, t) {
					sc.skip(skipped, sc.checks[rule.Name].recipe)
				}
			}
			sc.skip(skipped, recipe.Stuck)
		}
	}
	for _, unbound := range sc.program.Unbound() {
		// What is not installed has no objects to miss.
		if !errors.Is(unbound.Err, kube.ErrNotInstalled) {
			sc.skip(Skipped{Type: unbound.Resource.String(), Reason: unbound.Err.Error()}, sc.checks[unbound.Rule].recipe)
		}
	}
	for _, api := range sc.unanswered() {
		skipped := Skipped{Type: api, Reason: "this API does not answer, so its types are unknown"}
		for _, rule := range sc.Rules.Rules {
			if rule.Wildcard {
				sc.skip(skipped, sc.checks[rule.Name].recipe)
			}
		}
		sc.skip(skipped, recipe.Stuck)
	}
}

// reportAbsentNamespaces keeps a mistyped -n from passing for a clean namespace.
func (sc *scanner) reportAbsentNamespaces() {
	if sc.namespaceType == nil || sc.cluster.Unreadable(sc.namespaceType) != nil {
		return
	}
	for _, name := range sc.Cluster.Namespaces {
		if sc.cluster.Get(kube.Key{Type: sc.namespaceType, Name: name}) == nil {
			sc.result.Warnings = append(sc.result.Warnings, Problem{Message: "there is no Namespace " + name})
		}
	}
}

// runRecipes reconciles each object once. A dry run changes nothing, so no finding rests on another.
func (sc *scanner) runRecipes(ctx context.Context) error {
	judged, said := 0, map[plan.Problem]bool{}
	for _, t := range sc.program.Subjects() {
		for _, obj := range sc.cluster.All(t) {
			judged++
			if judged%progressEvery == 1 {
				sc.progress(fmt.Sprintf("checking object %d of %d: %d found", judged, sc.objects, len(sc.result.Findings)))
			}
			key := kube.KeyOf(t, obj)
			sc.doubts = doubts{}
			outcome := plan.Reconcile(ctx, sc.program, plan.Input{
				Key: key, Object: obj, Now: sc.Now, Memory: &plan.Memory{},
				Readers: view.Readers{Cache: sc.cluster, Unwatched: sc.cluster, Doubts: sc.doubts}, Writer: sc, Archiver: memory.NoArchive{},
			})
			if err := ctx.Err(); err != nil {
				return err
			}
			for _, problem := range outcome.Problems {
				if !problem.General || !said[problem] {
					said[problem] = true
					sc.reportProblem(key, problem)
				}
			}
		}
	}
	return nil
}

// scanPosition would mean nothing to the reader, who has not written these rules.
var scanPosition = regexp.MustCompile(scanSource + `:\d+:\d+: `)

func (sc *scanner) reportProblem(key kube.Key, problem plan.Problem) {
	check, known := sc.checks[problem.Rule]
	switch {
	case !known, slices.ContainsFunc(sc.unseen, func(err error) bool { return strings.Contains(problem.Message, err.Error()) }):
	case problem.Warning:
		sc.result.Warnings = append(sc.result.Warnings, newProblem(key, problem.Rule, problem.Message))
	default:
		skipped := Skipped{Type: key.Type.String(), Recipes: []string{check.recipe}, Reason: scanPosition.ReplaceAllString(problem.Message, "")}
		if !problem.General {
			skipped.Namespace, skipped.Name = key.Namespace, key.Name
		}
		sc.result.Skipped = append(sc.result.Skipped, skipped)
	}
}

// Apply implements guard.Writer: a delete is a finding.
func (sc *scanner) Apply(_ context.Context, c *change.Change) (change.Result, error) {
	if check := sc.checks[c.Rule]; c.Op.Effects().Destroys {
		if check.dated {
			check.reason += " (" + c.Reason + ")"
		}
		if doubt := sc.doubts[c.Rule]; doubt != nil {
			sc.addUnverified(check.recipe, c.Key, c.Object, doubt.String())
		} else {
			sc.add(check.recipe, c.Key, c.Object, check.reason)
		}
	}
	return change.Result{}, nil
}

// findStuck adds what is being deleted and is past its grace period.
func (sc *scanner) findStuck() {
	for _, t := range sc.types {
		for _, obj := range sc.cluster.All(t) {
			since := obj.Time("metadata", "deletionTimestamp")
			if obj.Deleting() && !since.After(sc.Now) {
				sc.add(recipe.Stuck, kube.KeyOf(t, obj), obj, "deleting for "+duration.HumanDuration(sc.Now.Sub(since))+", held by "+holders(t, obj))
			}
		}
	}
}

func holders(t *kube.Type, obj kube.Object) string {
	names := finalizerNames(obj.Finalizers())
	if t.IsNamespace() && (names == nil || len(obj.List("spec", "finalizers")) > 0) {
		names = append(names, "its contents")
	}
	if names == nil && t.Kind == "Pod" {
		return "its node"
	}
	return cmp.Or(strings.Join(names, ", "), "no finalizer")
}

func finalizerNames(finalizers []any) (names []string) {
	for _, finalizer := range finalizers {
		names = append(names, fmt.Sprint(finalizer))
	}
	return names
}

func (sc *scanner) add(recipe string, key kube.Key, obj kube.Object, reason string) {
	if sc.found[key] {
		return
	}
	sc.found[key] = true
	sc.result.Findings = append(sc.result.Findings, sc.finding(recipe, key, obj, reason))
}

// addUnverified names an object once. Its rules run one after the other, so it can only be the last.
func (sc *scanner) addUnverified(recipe string, key kube.Key, obj kube.Object, reason string) {
	if listed := sc.result.Unverified; len(listed) == 0 || listed[len(listed)-1].key != key {
		sc.result.Unverified = append(sc.result.Unverified, sc.finding(recipe, key, obj, reason))
	}
}

func (sc *scanner) finding(recipe string, key kube.Key, obj kube.Object, reason string) Finding {
	created := obj.Time("metadata", "creationTimestamp")
	finding := Finding{
		Recipe: recipe, APIVersion: key.Type.APIVersion(), Kind: key.Type.Kind, Namespace: key.Namespace, Name: key.Name,
		Age: duration.HumanDuration(max(sc.Now.Sub(created), 0)), Created: created.UTC(), Reason: reason, Size: storageOf(key.Type, obj),
		Searched: sc.searching[recipe], key: key,
	}
	if sc.groupBy != "" && sc.namespaceType != nil {
		finding.Group = sc.cluster.Get(kube.Key{Type: sc.namespaceType, Name: key.Home()}).Labels().Get(sc.groupBy)
	}
	return finding
}

func storageOf(t *kube.Type, obj kube.Object) string {
	switch t.GroupResource() {
	case claims:
		return cmp.Or(obj.Text("status", "capacity", "storage"), obj.Text("spec", "resources", "requests", "storage"))
	case volumes:
		return obj.Text("spec", "capacity", "storage")
	}
	return ""
}
