package restore

import (
	"slices"
	"strings"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

// originAnnotation has the UID that a restored object had. It tells an earlier restore from a clash.
const originAnnotation = "kubetend.io/restored-from"

// marks are the annotations that a restored object gets. keepUntil is zero for one that no rule removed.
func marks(archived kube.Object, keepUntil time.Time) map[string]any {
	annotations := map[string]any{originAnnotation: archived.UID()}
	if !archived.Time("metadata", "creationTimestamp").IsZero() {
		annotations[kube.FirstCreatedAnnotation] = archived.FirstCreatedMark()
	}
	// Its own keep-until stays if that holds for longer, as one that does not parse does.
	if own, err := archived.KeepUntil(); err == nil && own.Before(keepUntil) {
		annotations[kube.KeepUntilAnnotation] = kube.Timestamp(keepUntil)
	}
	return annotations
}

// instanceOf names the instance that keeps its state under an annotation's key, if one does.
func instanceOf(key string) (string, bool) {
	instance, _, found := strings.Cut(key, state.AnnotationPrefix(""))
	return instance, found
}

// isAppliedMark reports whether an annotation ties a child to its parent.
func isAppliedMark(key string) bool {
	instance, found := instanceOf(key)
	return found && strings.HasPrefix(key, state.AppliedPrefix(instance))
}

// record is what a rule knew of an object, and is to know again.
type record struct {
	instance, rule string
	// suffix follows the UID in the key of an instance that shares its name, and the object, with another.
	suffix   string
	progress state.Progress
}

// records returns the finished steps and saved values that still hold. A cleanup has undone those of its rule.
func (it *item) records(instance, stateNamespace string) (records []record) {
	for key, value := range it.obj.Map("metadata", "annotations") {
		of, _ := instanceOf(key)
		text, _ := value.(string)
		stored, _ := state.Decode[state.Progress](text) // One that cannot be read counts as none.
		suffix := ""
		rule, own := state.AnnotationRule(of, key, it.obj.UID())
		if !own {
			suffix = "/" + stored.In
			rule, own = state.AnnotationRule(of, key, it.obj.UID()+suffix)
		}
		if !own || !writtenByTend(it.obj, key) {
			continue
		}
		// The copy knows only its own instance's rules, and none if it is of format 1.
		known := of == instance && !state.OfAnother(text, stateNamespace) && it.copy.Finalizers != nil
		cleanedUp := slices.ContainsFunc(it.obj.Finalizers(), func(element any) bool {
			finalizer, _ := element.(string)
			return known && slices.Contains(it.copy.Finalizers[finalizer], rule) || !known && !isKubernetesFinalizer(finalizer)
		})
		if kept := (state.Progress{In: stored.In, Done: stored.Done, Saved: stored.Saved}); !cleanedUp && !kept.Empty() {
			records = append(records, record{of, rule, suffix, kept})
		}
	}
	return records
}

func isKubernetesFinalizer(name string) bool {
	domain, _, qualified := strings.Cut(name, "/")
	return !qualified || strings.HasSuffix("."+domain, ".kubernetes.io")
}

// writtenByTend is false for an annotation that a rollback or a saved manifest brought back, which had no effect.
func writtenByTend(obj kube.Object, annotation string) bool {
	writers := slices.DeleteFunc(obj.Objects("metadata", "managedFields"), func(entry kube.Object) bool {
		return entry.Field("fieldsV1", "f:metadata", "f:annotations", "f:"+annotation) == nil
	})
	return len(writers) == 0 || slices.ContainsFunc(writers, func(entry kube.Object) bool { return state.MayBeTend(entry.Text("manager")) })
}

// recordsPatch stores records under the new UID, and lets rules see the object.
func recordsPatch(records []record, uid string) kube.Object {
	annotations := map[string]any{}
	for _, r := range records {
		annotations[state.AnnotationKey(r.instance, r.rule, uid+r.suffix)] = r.progress.Annotation()
	}
	return kube.Object{"metadata": map[string]any{"annotations": annotations, "labels": map[string]any{kube.RestoringLabel: nil}}}
}
