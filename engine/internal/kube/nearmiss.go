package kube

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubetend/tend/rules/suggest"
)

// MarkerPrefix starts the labels and annotations by which people speak to tend.
const MarkerPrefix = "kubetend.io/"

// NearMiss describes a label or annotation that was surely meant to spare the object, and is not
// written so that it does. It is empty if there is none.
func (o Object) NearMiss() string {
	for _, section := range []string{"annotations", "labels"} {
		entries, found := o.Map("metadata", section), map[string]string{}
		for key, value := range entries {
			meant := meantFor(key)
			exact := section == "annotations" && key == meant && (meant == KeepUntilAnnotation || value == "true")
			if meant != "" && !exact && value != "false" {
				found[key] = meant
			}
		}
		if len(found) == 0 {
			continue
		}
		key := slices.Min(slices.Collect(maps.Keys(found)))
		meant := found[key]
		if meant == IgnoreAnnotation {
			meant += `: "true"`
		}
		return fmt.Sprintf("the %s %s: %q is taken as a wish to keep it; write the annotation %s",
			strings.TrimSuffix(section, "s"), key, Truncate(fmt.Sprint(entries[key]), 60), meant)
	}
	return ""
}

// meantFor returns the sparing annotation that a key is, or looks like.
func meantFor(key string) string {
	name, ours := strings.CutPrefix(key, MarkerPrefix)
	switch name = strings.ToLower(name); {
	case !ours:
		return ""
	case strings.Contains(name, "ignor"):
		return IgnoreAnnotation
	case strings.HasPrefix(name, "keep"):
		return KeepUntilAnnotation
	}
	return suggest.Within(2, key, []string{IgnoreAnnotation, KeepUntilAnnotation})
}
