package removal

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/view"
)

const (
	revisionAnnotation = "deployment.kubernetes.io/revision"
	// historyAnnotation lists the earlier revisions of a ReplicaSet that a rollback has revived.
	historyAnnotation = "deployment.kubernetes.io/revision-history"
)

// undoers are the field managers of `rollout undo`. Every other command of kubectl adds its own name.
var undoers = []string{"kubectl", "kubectl-rollout", "kubectl.exe", "oc"}

// rolledBack says how `kubectl rollout undo` has changed an annotation that decides a Deployment's removal, if it has.
// That command gives the Deployment the annotations of an older ReplicaSet. The controller copies a Deployment's
// annotations to its current ReplicaSet, and never takes one off.
func rolledBack(v *view.View, r *Removal) (string, error) {
	deployment, read := r.Item.Object, v.Rule.AnnotationsRead(r.Action)
	decides := func(key string, on kube.Object) bool {
		if kube.Spares(key) {
			return guard.Marked(kube.Nest(on.Field("metadata", "annotations", key), "metadata", "annotations", key), v.Now) != ""
		}
		domain, _, _ := strings.Cut(key, "/")
		bookkeeping := key == state.DeletesAtAnnotation || key == state.DeletesByAnnotation || key == "kubernetes.io/change-cause" ||
			strings.HasSuffix(domain, ".kubetend.io") || domain == "deployment.kubernetes.io" || domain == "kubectl.kubernetes.io"
		return !bookkeeping && read != nil && read.Child(key) != nil
	}
	for _, key := range annotationKeys(deployment) {
		if !kube.Spares(key) && decides(key, deployment) && undid(deployment, key) {
			return "a rollback has brought back the annotation " + key, nil
		}
	}
	// differing lists the annotations of a ReplicaSet that decide, and that the Deployment lacks or may have had from another.
	differing := func(set kube.Object) []string {
		return slices.DeleteFunc(annotationKeys(set), func(key string) bool {
			value := deployment.Field("metadata", "annotations", key)
			writer := len(deployment.List("metadata", "managedFields")) > 0
			return !decides(key, set) || value == set.Field("metadata", "annotations", key) || value != nil && writer && !undid(deployment, key)
		})
	}
	sets, err := dependents(v, r.Item, v.Rule.ReplicaSets, func(sets []kube.Object) bool {
		return slices.ContainsFunc(sets, func(set kube.Object) bool { return len(differing(set)) > 0 })
	})
	if len(sets) == 0 {
		return "", err
	}
	generation, _ := deployment.Field("metadata", "generation").(int64)
	if observed, known := deployment.Field("status", "observedGeneration").(int64); known && observed < generation {
		return "", fmt.Errorf("until the Deployment's controller shows whether this was a rollback: %w", change.ErrPending)
	}
	slices.SortFunc(sets, func(a, b kube.Object) int { return cmp.Compare(revision(b), revision(a)) })
	for i, left := range sets {
		for _, key := range differing(left) {
			// A later ReplicaSet that has the annotation shows that it was set again since.
			value := deployment.Field("metadata", "annotations", key)
			setAgain := slices.ContainsFunc(sets[:i], func(later kube.Object) bool {
				had := later.Field("metadata", "annotations", key)
				return had != nil && (value == nil || had != value)
			})
			if !setAgain && revived(sets, revision(left)+1) {
				return "a rollback has undone the annotation " + key, nil
			}
		}
	}
	return "", nil
}

func annotationKeys(obj kube.Object) []string {
	return slices.Sorted(maps.Keys(obj.Map("metadata", "annotations")))
}

func undid(deployment kube.Object, annotation string) bool {
	return slices.ContainsFunc(deployment.WritersOf("annotations", annotation), func(entry kube.Object) bool {
		return entry["operation"] == "Update" && slices.Contains(undoers, entry.Text("manager"))
	})
}

func revision(set kube.Object) int {
	number, _ := strconv.Atoi(set.Text("metadata", "annotations", revisionAnnotation)) // One without a number is the oldest.
	return number
}

// revived reports whether the revision with this number was a return to an older ReplicaSet.
func revived(sets []kube.Object, number int) bool {
	return slices.ContainsFunc(sets, func(set kube.Object) bool {
		history := strings.Split(set.Text("metadata", "annotations", historyAnnotation), ",")
		return history[0] != "" && (revision(set) == number || slices.Contains(history[1:], strconv.Itoa(number)))
	})
}
