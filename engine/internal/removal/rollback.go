package removal

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/holds"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/view"
)

// undoer matches the field manager of `rollout undo`: the name of the program's file, to which version managers add a version.
// Every other command of kubectl has a manager of its own, such as kubectl-annotate.
var undoer = regexp.MustCompile(`^(kubectl(-rollout|[^-].*|-v?\d.*)?|oc|k|k[039]s)(\.exe)?$`)

const renewIt = "; give that annotation a new value"

// rolledBack says how `kubectl rollout undo` has changed an annotation that decides a Deployment's removal, if it has, and what its owner can do.
// That command gives the Deployment the annotations of an older ReplicaSet.
func rolledBack(v *view.View, r *Removal) (string, error) {
	deployment, read := r.Item.Object, v.Rule.AnnotationsRead(r.Action)
	decides := func(key, value string) bool {
		if kube.Spares(key) {
			return guard.Marked(kube.Nest(value, "metadata", "annotations", key), v.Now) != ""
		}
		domain, _, _ := strings.Cut(key, "/")
		bookkeeping := key == state.DeletesAtAnnotation || key == state.DeletesByAnnotation || key == "kubernetes.io/change-cause" ||
			strings.HasSuffix(domain, ".kubetend.io") || domain == "deployment.kubernetes.io" || domain == "kubectl.kubernetes.io"
		return !bookkeeping && read != nil && read.Child(key) != nil
	}
	for _, key := range annotationKeys(deployment) {
		if !kube.Spares(key) && decides(key, "") && undid(deployment, key) {
			return "a rollback has brought back the annotation " + key + renewIt, nil
		}
	}
	// differing lists the annotations of a ReplicaSet that decide, and that the Deployment lacks or may have had from another.
	differing := func(set kube.Object) []string {
		return slices.DeleteFunc(annotationKeys(set), func(key string) bool {
			value := deployment.Field("metadata", "annotations", key)
			writer := len(deployment.List("metadata", "managedFields")) > 0
			return !decides(key, annotation(set, key)) || value == set.Field("metadata", "annotations", key) || value != nil && writer && !undid(deployment, key)
		})
	}
	ledger := v.Program().Guards.Ledger
	noted, wasNoted := ledger.Rollback(deployment.UID())
	sets, err := dependents(v, ownedBy(r.Item), v.Rule.ReplicaSets, func(sets []kube.Object) bool {
		return wasNoted || slices.ContainsFunc(sets, func(set kube.Object) bool { return len(differing(set)) > 0 })
	})
	if err != nil || len(sets) == 0 && !wasNoted {
		return "", err
	}
	generation, _ := deployment.Field("metadata", "generation").(int64)
	if observed, known := deployment.Field("status", "observedGeneration").(int64); known && observed < generation {
		return "", fmt.Errorf("until the Deployment's controller shows whether this was a rollback: %w", change.ErrPending)
	}
	hold := func(rollback state.Rollback) (string, error) {
		if !ledger.NoteRollback(deployment.UID(), rollback, v.Now) {
			v.Source().Journal.Warn("rollbacks hold more Deployments than can be stored, so this hold may end with its ReplicaSet at a restart; set its annotations again")
		}
		v.Source().Journal.WakeAt(v.Now.Add(holds.RollbackRenewal))
		if rollback.Annotation == "" {
			return "a rollback has undone an annotation, and too many were held to store which; set kubetend.io/ignore to keep it", nil
		}
		return "a rollback has undone the annotation " + rollback.Annotation + renewIt, nil
	}
	revisions := kube.Revisions(sets)
	slices.SortFunc(sets, func(a, b kube.Object) int { return cmp.Compare(kube.Revision(b), kube.Revision(a)) })
	for _, left := range sets {
		for _, key := range differing(left) {
			if value := annotation(deployment, key); revisions.Undid(left, key, value) {
				rollback := state.Rollback{Annotation: key, Left: state.Hash(value), Revision: kube.Revision(left) + 1}
				if kube.Spares(key) {
					rollback.Mark = annotation(left, key)
				}
				return hold(rollback)
			}
		}
	}
	switch value := annotation(deployment, noted.Annotation); {
	case !wasNoted:
	case noted.Annotation == "":
		return hold(noted)
	case state.Hash(value) != noted.Left || revisions.SetSince(noted.Revision, noted.Annotation, value):
		ledger.EndRollback(deployment.UID())
	case decides(noted.Annotation, noted.Mark):
		return hold(noted)
	}
	return "", nil
}

func annotation(obj kube.Object, key string) string { return obj.Text("metadata", "annotations", key) }

func annotationKeys(obj kube.Object) []string {
	return slices.Sorted(maps.Keys(obj.Map("metadata", "annotations")))
}

func undid(deployment kube.Object, key string) bool {
	return slices.ContainsFunc(deployment.WritersOf("annotations", key), func(entry kube.Object) bool {
		return entry["operation"] == "Update" && undoer.MatchString(entry.Text("manager"))
	})
}
