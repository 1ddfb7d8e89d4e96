package plan

import (
	"slices"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
)

// cacheLag is how long an apply's result stands in for a cache that does not show it.
// It is short because an object that was made and deleted at once looks the same.
const cacheLag = 500 * time.Millisecond

// applied has the results of applies, until the cache has them too.
type applied map[kube.Key]appliedResult

type appliedResult struct {
	obj kube.Object
	// of is set if obj is known to be just what those inputs ask for.
	of inputs
	// superseded are the resourceVersions that it has replaced; an empty one stands for no object.
	superseded []string
	// until is set when it is first needed.
	until time.Time
	// fresh is set during the reconcile that has made it.
	fresh bool
}

func (a *applied) note(made *change.Change, result kube.Object) {
	if *a == nil {
		*a = applied{}
	}
	superseded := append(slices.Clip((*a)[made.Key].superseded), made.Object.ResourceVersion())
	(*a)[made.Key] = appliedResult{obj: result, superseded: superseded, fresh: true}
}

// vouch notes that the latest result is just what the inputs ask for.
func (a applied) vouch(key kube.Key, of inputs) {
	if known, found := a[key]; found {
		known.of = of
		a[key] = known
	}
}

// echoes reports whether a child is still the result of an apply that the same inputs have asked for.
func (a applied) echoes(child kube.Item, of inputs) bool {
	known := a[child.Key]
	return known.of.same(of) && child.Object != nil && known.obj.ResourceVersion() == child.Object.ResourceVersion()
}

// over returns the result of an apply in place of what it has superseded, so that nothing is sent twice, and until when.
func (a applied) over(key kube.Key, cached kube.Object, now time.Time) (kube.Object, time.Time) {
	known := a[key]
	if !slices.Contains(known.superseded, cached.ResourceVersion()) {
		return cached, time.Time{}
	}
	if known.until.IsZero() {
		known.until = now.Add(cacheLag)
		a[key] = known
	}
	if !now.Before(known.until) {
		return cached, time.Time{}
	}
	return known.obj, known.until
}

// expire drops the results that a reconcile has neither made nor needed.
func (a applied) expire(now time.Time) {
	for key, known := range a {
		if known.fresh {
			known.fresh = false
			a[key] = known
		} else if !now.Before(known.until) {
			delete(a, key)
		}
	}
}
