package checker

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// judgeForeignData asserts that an update by tend changed only what is tend's.
func (r *replay) judgeForeignData(s step) {
	r.Judged["update"]++
	if s.New == nil {
		if others := foreignFinalizers(s.Old); len(others) > 0 {
			r.violate(NothingLost, s, "removed along with the finalizers %v", others)
		}
		return
	}
	if len(foreignFinalizers(s.Old)) > 0 || len(foreignConditions(s.Old)) > 0 {
		r.Judged["update beside a rival"]++
	}
	if before, after := foreignPart(s.Old), foreignPart(s.New); before != after {
		r.violate(NothingLost, s, "%s became %s", before, after)
	}
}

func foreignFinalizers(o *Object) []string {
	return slices.DeleteFunc(o.GetFinalizers(), func(name string) bool { return name == Finalizer })
}

func foreignConditions(o *Object) []any {
	return slices.DeleteFunc(conditions(o), func(entry any) bool {
		condition, _ := entry.(map[string]any)
		return condition["type"] == Condition
	})
}

// foreignPart is the object as JSON, less what tend or the API server may change.
func foreignPart(o *Object) string {
	rest := o.DeepCopy()
	rest.SetResourceVersion("")
	rest.SetManagedFields(nil)
	if o.GetKind() == "Deployment" {
		rest.SetGeneration(0) // An annotation raises it.
	}
	rest.SetFinalizers(append([]string{}, foreignFinalizers(o)...))
	annotations := map[string]string{}
	maps.Copy(annotations, o.GetAnnotations())
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return strings.HasPrefix(key, statePrefix) || strings.HasPrefix(key, announcementPrefix)
	})
	rest.SetAnnotations(annotations)
	// Neither can fail on what was decoded from JSON.
	_ = unstructured.SetNestedSlice(rest.Object, append([]any{}, foreignConditions(o)...), "status", "conditions")
	text, _ := json.Marshal(rest.Object)
	return string(text)
}
