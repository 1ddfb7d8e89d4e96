package teams

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules/expr"
)

var errBlankSuspend = errors.New("suspend is empty; give it a value or leave it out")

// writtenSpec is a RuleSet's spec with the nulls that `kubectl apply` has dropped.
// Without them a blank dryRun would be live, and a patch would remove no field.
func writtenSpec(obj kube.Object) map[string]any {
	var applied map[string]any
	_ = utiljson.Unmarshal([]byte(appliedWithNulls(obj)), &applied) // What cannot be read restores nothing.
	spec, _ := withNulls(obj.Field("spec"), applied["spec"]).(map[string]any)
	return maps.Clone(spec)
}

func appliedWithNulls(obj kube.Object) string {
	if text := obj.Text("metadata", "annotations", corev1.LastAppliedConfigAnnotation); strings.Contains(text, "null") {
		return text
	}
	return ""
}

// withNulls leaves alone an element of a list that has been edited since it was applied.
func withNulls(stored, applied any) any {
	switch applied := applied.(type) {
	case map[string]any:
		if entries, is := stored.(map[string]any); is {
			entries = maps.Clone(entries)
			for key, value := range applied {
				if old, has := entries[key]; has || value == nil {
					entries[key] = withNulls(old, value)
				}
			}
			return entries
		}
	case []any:
		if elements, is := stored.([]any); is {
			elements = slices.Clone(elements)
			for _, value := range applied {
				bare := withoutNulls(value)
				if at := slices.IndexFunc(elements, func(old any) bool { return reflect.DeepEqual(old, bare) }); at >= 0 {
					elements[at] = value
				}
			}
			return elements
		}
	}
	return stored
}

func withoutNulls(value any) any {
	switch value := value.(type) {
	case map[string]any:
		entries := map[string]any{}
		for key, below := range value {
			if below != nil {
				entries[key] = withoutNulls(below)
			}
		}
		return entries
	case []any:
		elements := make([]any, len(value))
		for i, below := range value {
			elements[i] = withoutNulls(below)
		}
		return elements
	}
	return value
}

// nulls lets the watch see a blank come or go, which need not change the generation.
type nulls struct{}

func (nulls) Summarize(whole map[string]any) string { return state.Hash(appliedWithNulls(whole)) }

// sameText reports whether two RuleSets from the watch are one, as written.
func sameText(a, b kube.Object) bool {
	return a.UID() == b.UID() && generation(a) == generation(b) && a[expr.SummaryKey] == b[expr.SummaryKey]
}
