package soak

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubetend/tend/test/soak/checker"
)

const rivalFinalizer = checker.Group + "/rival"

// rival is another controller, with a finalizer and a condition of its own on the objects that tend writes to.
type rival struct {
	*writer
	random *rand.Rand
}

func (r *rival) step(ctx context.Context) {
	resource := pick(r.random, []string{checker.Tickets, checker.Sessions, checker.Databases, checker.Tunnels})
	keys := slices.DeleteFunc(r.history.keys(resource), isBait)
	if len(keys) == 0 {
		return
	}
	if key := pick(r.random, keys); r.random.IntN(2) == 0 {
		_ = r.patch(ctx, key, toggleFinalizer)
	} else {
		_ = r.patch(ctx, key, r.setCondition, "status")
	}
}

// release lets go of objects that have been terminating for a moment.
func (r *rival) release(ctx context.Context) {
	for key, object := range r.history.present() {
		if checker.Deleting(object) && slices.Contains(object.GetFinalizers(), rivalFinalizer) &&
			time.Since(object.GetDeletionTimestamp().Time) > 1500*time.Millisecond && object.GetLabels()[pinned] == "" {
			_ = r.patch(ctx, key, toggleFinalizer)
		}
	}
}

func toggleFinalizer(o *checker.Object) fields {
	finalizers := o.GetFinalizers()
	if i := slices.Index(finalizers, rivalFinalizer); i >= 0 {
		finalizers = slices.Delete(finalizers, i, i+1)
	} else {
		finalizers = slices.Insert(finalizers, 0, rivalFinalizer) // In front, so that the index of tend's moves.
	}
	return fields{"metadata": fields{"finalizers": finalizers}}
}

func (r *rival) setCondition(o *checker.Object) fields {
	conditions, _, _ := unstructured.NestedSlice(o.Object, "status", "conditions")
	conditions = slices.DeleteFunc(conditions, func(entry any) bool {
		condition, _ := entry.(fields)
		return condition["type"] == "Rival"
	})
	own := fields{"type": "Rival", "status": "True", "message": r.next(), "lastHeartbeatTime": in(0)}
	return fields{"status": fields{"conditions": append([]any{own}, conditions...), "rival": r.next()}}
}
