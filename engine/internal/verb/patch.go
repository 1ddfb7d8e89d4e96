package verb

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

type patch struct{ *rules.Patch }

func (v patch) Compares() *expr.Fields {
	compares := &expr.Fields{}
	compares.Merge(v.Merge.Shape())
	if v.Subresource == "scale" {
		compares.Add("metadata", "generation")
	}
	return compares
}

func (v patch) Decide(in Input) (Decision, error) {
	merge, err := in.renderMap("merge", v.Merge)
	if err != nil {
		return Decision{}, err
	}
	subresource, err := subresourceFor(v.Patch, in.Item.Key.Type, merge)
	if err != nil {
		return Decision{}, err
	}
	return decidePatch(in, change.MergePatch{Patch: merge, Subresource: subresource}, in.mask(v.Merge, merge)), nil
}

func decidePatch(in Input, op change.MergePatch, mask change.Mask) Decision {
	// A custom type may keep its replicas anywhere, so only its generation tells of a change.
	_, builtin := rules.FindBuiltin(in.Item.Key.Type.Group, in.Item.Key.Type.Resource)
	opaque := op.Subresource == "scale" && !builtin
	different := differences(op.Patch, in.Item.Object, nil)
	if len(different) == 0 && !opaque {
		in.Trace("patch: %s already has these values", in.Item.Key)
		return Decision{}
	}

	// The server may default, normalise or omit values. Sending them again would change nothing.
	outcome := func(stored kube.Object) string {
		if opaque {
			return state.HashJSON(op.Patch, stored.Field("metadata", "generation"))
		}
		if left := differences(op.Patch, stored, nil); len(left) > 0 {
			return state.HashJSON(op.Patch, left)
		}
		return ""
	}
	check := func(stored kube.Object) (string, error) {
		if left := slices.DeleteFunc(differences(op.Patch, stored, nil), difference.expected); len(left) > 0 && !opaque {
			in.Warn(fmt.Sprintf("patch: the API server stores other values than were sent for %s of %s", pathsOf(left, mask), in.Item.Key))
		}
		return outcome(stored), nil
	}
	if in.Settled != "" && in.Settled == outcome(in.Item.Object) {
		_, _ = check(in.Item.Object) // For its warning.
		return Decision{}
	}

	reason := "sets " + pathsOf(different, mask)
	if op.Subresource == "scale" {
		reason = fmt.Sprint("scales to ", mask.Over(op.Patch).Field("spec", "replicas"))
	}
	decision := in.change(change.KindPatch, reason, op)
	decision.Check, decision.Change.Mask = check, mask
	return decision
}

// subresourceFor refuses a patch that the server would accept and partly drop.
func subresourceFor(verb *rules.Patch, of *kube.Type, patch kube.Object) (string, error) {
	_, hasStatus := patch["status"]
	_, hasSpec := patch["spec"]
	switch {
	case patch.Field("metadata", "resourceVersion") != nil:
		return "", errors.New("merge may not set metadata.resourceVersion")
	case verb.Subresource == "status" && !of.HasStatus:
		return "", nil
	case verb.Subresource == "status" && hasSpec:
		return "", change.General(errors.New("a patch of the status subresource cannot change spec"))
	case verb.Subresource == "" && hasStatus && of.HasStatus:
		return "", change.General(fmt.Errorf("the status of %s is changed with `subresource: status`", of))
	}
	return verb.Subresource, nil
}

// difference is a value that a patch would change.
type difference struct {
	Path         string
	Sent, Stored any
}

// expected is true of an omitted zero and of a list, whose elements gain defaults.
func (d difference) expected() bool {
	_, isList := d.Sent.([]any)
	return isList || d.Stored == nil && (isEmptyMap(d.Sent) || reflect.ValueOf(d.Sent).IsZero())
}

func isEmptyMap(value any) bool {
	entries, ok := value.(map[string]any)
	return ok && len(entries) == 0
}

func differences(patch, obj kube.Object, path []string) (found []difference) {
	for _, key := range slices.Sorted(maps.Keys(patch)) {
		sent, stored, at := patch[key], obj[key], append(slices.Clip(path), key)
		inner, nested := sent.(map[string]any)
		switch {
		case nested && len(inner) > 0:
			found = append(found, differences(inner, obj.Map(key), at)...)
		case nested && obj.Map(key) != nil:
		case !state.EqualJSON(sent, stored):
			found = append(found, difference{strings.Join(at, "."), sent, stored})
		}
	}
	return found
}

func pathsOf(differences []difference, mask change.Mask) string {
	var paths []string
	for _, d := range differences {
		paths = append(paths, d.Path)
	}
	return mask.Paths(paths)
}
