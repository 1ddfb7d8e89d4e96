package progress

import (
	"cmp"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

// Subject is the object whose progress a Record keeps.
type Subject interface {
	// Item is the object after all writes so far.
	Item() kube.Item
	// Annotate sends a patch of its annotations. It is not done if the object turns out to be gone.
	Annotate(annotations map[string]any, reason string) change.Attempt
}

// Store is where a Record keeps its progress.
type Store interface {
	load(*Record) (state.Progress, error)
	save(r *Record, progress state.Progress, reason string) change.Attempt
}

// OnObject is the Store of a live rule. It has the annotations of all rules of the object's type, which share deletes-at.
type OnObject struct{ All []*Annotation }

func (*OnObject) load(r *Record) (state.Progress, error) {
	return r.Annotation.read(r.Subject.Item().Object)
}

func (*OnObject) save(r *Record, progress state.Progress, reason string) change.Attempt {
	obj := r.Subject.Item().Object
	key, annotations := r.Annotation.key(obj), r.Annotation.Erased(obj)
	progress.In = cmp.Or(r.Annotation.Owner.StateNamespace, progress.In)
	if !progress.Empty() {
		annotations[key] = progress.Annotation()
	}
	// To write the same text over another writer's would leave it theirs.
	if Foreign(obj, key) && obj.Field("metadata", "annotations", key) == annotations[key] {
		if res := r.Subject.Annotate(r.Annotation.Erased(obj), ForeignReason); !res.Done() {
			return res
		}
	}
	r.Sign.addTo(&annotations, obj, r.Annotation, progress)
	return r.Subject.Annotate(annotations, reason)
}

// Stale returns a patch that sets aside, or removes, those of the instance's annotations which no rule reads. It is nil
// if there is nothing to do before the time returned.
func (*OnObject) Stale(owner Owner, obj kube.Object, now time.Time, stale func(rule, key string) bool) (annotations map[string]any, next time.Time) {
	for key, stored := range obj.Map("metadata", "annotations") {
		if rule, ours := owner.RuleOf(obj, key); !ours || !stale(rule, key) {
			continue
		}
		value, until := setAside(obj, key, now)
		next = kube.Soonest(now, next, until)
		if value != stored {
			put(&annotations, key, value)
		}
	}
	return annotations, next
}
