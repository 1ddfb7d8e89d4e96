package change

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/kubetend/tend/engine/internal/kube"
)

// PatchedValues lists each scalar that a patch changes, with its old and its new value.
// It has nothing of a Secret, or where the new value is hidden: the old one is then likely to be a secret too.
func (c *Change) PatchedValues() string {
	if c.Kind != KindPatch || c.Key.Type.Is("", "secrets") {
		return ""
	}
	return strings.Join(patchedValues("", c.Content(), c.Object, c.Mask), ", ")
}

func patchedValues(prefix string, patch, old kube.Object, mask Mask) (lines []string) {
	for _, key := range slices.Sorted(maps.Keys(patch)) {
		below, hidden := mask.At(key)
		inner, nested := patch[key].(map[string]any)
		switch before, after := scalarText(old[key]), scalarText(patch[key]); {
		case hidden != nil:
		case nested:
			lines = append(lines, patchedValues(prefix+key+".", inner, old.Map(key), below)...)
		case before != "" && after != "" && before != after:
			lines = append(lines, prefix+key+": "+before+" -> "+after)
		}
	}
	return lines
}

// scalarText is empty for a list or a map.
func scalarText(value any) string {
	switch value.(type) {
	case []any, map[string]any:
		return ""
	}
	text, _ := json.Marshal(value) // It is plain JSON.
	return kube.Truncate(string(text), 100)
}
