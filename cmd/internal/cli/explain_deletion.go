package cli

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubetend/tend/engine/sim"
)

// shownRemaining bounds the list of what holds up a deletion.
const shownRemaining = 20

func (r *report) deletion(d *sim.Deletion, now time.Time) {
	if d.Since.After(now) {
		r.Line("Its grace period ends %s.", relativeTo(now, d.Since))
	} else {
		r.Line("Deleting since %s (%s).", d.Since.Format(time.RFC3339), duration.HumanDuration(now.Sub(d.Since)))
	}
	for _, f := range d.Finalizers {
		var facts []string
		if len(f.AddedBy) > 0 {
			facts = append(facts, "added by "+strings.Join(f.AddedBy, ", "))
		}
		if f.WaitsFor != "" {
			facts = append(facts, "waits for "+f.WaitsFor)
		}
		r.Line("  finalizer %s: %s", f.Name, cmp.Or(strings.Join(facts, "; "), "no record says who added it"))
	}
	// What has finalizers of its own is the likeliest cause.
	remaining := slices.Clone(d.Remaining)
	slices.SortStableFunc(remaining, func(a, b sim.Remaining) int { return min(len(b.Finalizers), 1) - min(len(a.Finalizers), 1) })
	for _, left := range remaining[:min(len(remaining), shownRemaining)] {
		if len(left.Finalizers) == 0 {
			r.Line("  left: %s", left.Object())
		} else {
			r.Line("  left: %s, held by %s", left.Object(), strings.Join(left.Finalizers, ", "))
		}
	}
	if len(remaining) > shownRemaining {
		r.Line("  left: %d more, which -o json lists", len(remaining)-shownRemaining)
	}
	for _, note := range d.Notes {
		r.Line("  %s", note)
	}
}
