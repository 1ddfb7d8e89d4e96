package checker

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// KeepUntil spares an object until the time in it.
const KeepUntil = "kubetend.io/keep-until"

// spared reports whether an object exists and has a mark against its removal, or a near miss of one.
func spared(o *Object, now time.Time) bool {
	if o == nil {
		return false
	}
	annotations := o.GetAnnotations()
	until, err := time.Parse(time.RFC3339, annotations[KeepUntil])
	return !slices.Contains([]string{"", "false"}, annotations[Ignore]) || o.GetLabels()[Ignore] != "" ||
		annotations[KeepUntil] != "" && (err != nil || now.Before(until))
}

func (w World) namespaceOf(key Key) *Object { return w[Key{Resource: Namespaces, Name: key.Namespace}] }

func (r *replay) sparedObjection(s step) string {
	switch revoked := s.Resource == Desks || s.Resource == Seats || s.Resource == Volumes; {
	case spared(s.Old, s.latest):
		return "it was spared"
	case !revoked && spared(r.world.namespaceOf(s.Key), s.latest):
		return "its Namespace was spared"
	}
	return ""
}

// judgeLoss looks at every delete, whoever sent it. What Kubernetes deletes because of a delete of tend's is tend's doing.
func (r *replay) judgeLoss(s step) {
	if s.verb() != "delete" {
		return
	}
	if r.world.wants(s.Key) {
		r.violate(SameChildren, s, "it went while a project listed its member")
	}
	cause, cascaded := r.causeOf(s)
	switch {
	case s.byTend:
		r.removed[string(s.Old.GetUID())] = s.Key
	case cascaded:
		r.removed[string(s.Old.GetUID())] = cause
		r.Judged["cascade from "+cause.Resource]++
		if spared(s.Old, s.latest) {
			r.violate(NothingSparedLost, s, "it went along with %s, which tend deleted", cause)
		}
	}
}

// causeOf finds the delete of tend's that has taken the object's Namespace or one of its owners.
func (r *replay) causeOf(s step) (cause Key, found bool) {
	if namespace := r.world.namespaceOf(s.Key); namespace != nil {
		cause, found = r.removed[string(namespace.GetUID())]
	}
	for _, owner := range s.Old.GetOwnerReferences() {
		if !found {
			cause, found = r.removed[string(owner.UID)]
		}
	}
	return cause, found
}

// orphaned reports whether an object has owners, and all are gone.
func (w World) orphaned(key Key) bool {
	if w[key] == nil {
		return false
	}
	owners := w[key].GetOwnerReferences()
	return len(owners) > 0 && !slices.ContainsFunc(owners, func(owner metav1.OwnerReference) bool {
		current := w[Key{strings.ToLower(owner.Kind) + "s", key.Namespace, owner.Name}]
		return current != nil && current.GetUID() == owner.UID
	})
}
