package restore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubetend/tend/engine/internal/archive"
	"github.com/kubetend/tend/engine/internal/kube"
)

// Choice collects the copies to restore: the newest of each object that is asked for.
type Choice struct {
	// Wanted says whether an object is asked for.
	Wanted func(kube.Object) bool
	// Single is set if objects are asked for one by one, which also finds them inside other copies.
	Single bool

	byUID map[string]archive.Copy
	// cleanedUp has, by the UID of an object, the copies of what its cleanup removed.
	cleanedUp map[string][]archive.Copy
}

// Note keeps a copy in mind that comes back if the object does whose cleanup removed it.
func (c *Choice) Note(offered archive.Copy) {
	if offered.CleanupOf == "" {
		return
	}
	if c.cleanedUp == nil {
		c.cleanedUp = map[string][]archive.Copy{}
	}
	c.cleanedUp[offered.CleanupOf] = append(c.cleanedUp[offered.CleanupOf], offered)
}

// withCleanedUp adds what the cleanups of the chosen objects removed. Their rules would otherwise make it anew, without its data.
func (c *Choice) withCleanedUp(chosen []archive.Copy) []archive.Copy {
	for i := 0; i < len(chosen); i++ {
		for _, obj := range append([]kube.Object{chosen[i].Object}, chosen[i].Contents...) {
			// Of several copies of one object, the first counts.
			chosen = append(chosen, slices.SortedFunc(slices.Values(c.cleanedUp[obj.UID()]), func(a, b archive.Copy) int { return b.At.Compare(a.At) })...)
			delete(c.cleanedUp, obj.UID())
		}
	}
	return chosen
}

// Offer considers a copy.
func (c *Choice) Offer(offered archive.Copy) {
	if c.Wanted(offered.Object) {
		c.take(offered)
	}
	for _, obj := range offered.Contents {
		if c.Single && c.Wanted(obj) {
			c.take(part(offered, obj))
		}
	}
}

func (c *Choice) take(offered archive.Copy) {
	if c.byUID == nil {
		c.byUID = map[string]archive.Copy{}
	}
	if uid := offered.Object.UID(); !offered.At.Before(c.byUID[uid].At) {
		c.byUID[uid] = offered
	}
}

// part is the copy of one object of a larger copy, with all that it needs.
func part(whole archive.Copy, obj kube.Object) archive.Copy {
	all := itemsOf([]archive.Copy{whole})
	link(all)
	taken := []*item{all[slices.IndexFunc(all, func(it *item) bool { return it.obj.UID() == obj.UID() })]}
	whole.Object, whole.Contents, whole.LeftOut = obj, nil, nil
	whole.Generated = slices.DeleteFunc(slices.Clone(whole.Generated), func(generated kube.Object) bool {
		return generated.Labels().Get(kube.GeneratedLabel) != kube.GeneratedFor(obj)
	})
	for i := 0; i < len(taken); i++ {
		for _, needed := range taken[i].needs {
			if !slices.Contains(taken, needed) {
				taken, whole.Contents = append(taken, needed), append(whole.Contents, needed.obj)
			}
		}
	}
	return whole
}

// Copies returns what has been collected, oldest first.
func (c *Choice) Copies() []archive.Copy {
	return slices.SortedFunc(maps.Values(c.byUID), func(a, b archive.Copy) int {
		return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Object.UID(), b.Object.UID()))
	})
}

// OnePerName fails with a list where several objects of one name were deleted, since the newest may be an empty successor.
// Among many deletes, a name that is taken leaves no choice to make.
func (r *Restorer) OnePerName(ctx context.Context, choice *Choice) (chosen []archive.Copy, err error) {
	byName := map[string][]archive.Copy{}
	for _, c := range choice.Copies() {
		name := describe(c.Object) + " " + kindOf(c.Object)
		byName[name] = append(byName[name], c)
	}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		copies := byName[name]
		newest := copies[len(copies)-1]
		if len(copies) == 1 {
			chosen = append(chosen, newest)
			continue
		}
		found, err := r.openNamesake(ctx, newest.Object)
		if err == nil && found.live != nil && !choice.Single {
			restored := slices.IndexFunc(copies, func(c archive.Copy) bool { return (&item{obj: c.Object}).standsFor(found.live) })
			if restored >= 0 {
				newest = copies[restored]
			}
			chosen = append(chosen, newest)
			continue
		}
		for _, c := range copies {
			line := "  " + summary(c)
			if found, _ := r.storageOf(ctx, &item{obj: c.Object, copy: &c}, nil); found.retained { // The list is of use without this.
				line += ", has its data"
			}
			lines = append(lines, line)
		}
	}
	if len(lines) > 0 {
		return nil, errors.New("nothing was restored, since a name has several copies; first restore one of each name with --uid:\n" + strings.Join(lines, "\n"))
	}
	return choice.withCleanedUp(chosen), nil
}

func summary(c archive.Copy) string {
	text := fmt.Sprintf("%s  --uid %s  created %s, copied %s by %s", describe(c.Object), c.Object.UID(),
		c.Object.Text("metadata", "creationTimestamp"), kube.Timestamp(c.At), c.Rule)
	if len(c.Contents) > 0 {
		text += fmt.Sprintf(", objects with it: %d", len(c.Contents))
	}
	return text
}
