package plan

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

func (e entry) renderMap(what string, template *expr.Template) (kube.Object, error) {
	value, err := e.view.eval().Render(template, e.celItem())
	if err != nil {
		return nil, err
	}
	rendered, ok := value.(map[string]any)
	if !ok {
		return nil, fmt.Errorf("%s must come out as a map", what)
	}
	return rendered, nil
}

func (e entry) patch(verb *rules.Patch) error {
	patch, err := e.renderMap("merge", verb.Merge)
	if err != nil {
		return err
	}
	subresource, err := e.subresourceFor(verb, patch)
	if err != nil {
		return err
	}
	// A custom type may keep its replicas anywhere, so only its generation tells of a change.
	_, builtin := rules.FindBuiltin(e.item.key.Type.Group, e.item.key.Type.Resource)
	opaque := subresource == "scale" && !builtin
	outcome := func(obj kube.Object) string {
		if opaque {
			return digest(patch, obj.Field("metadata", "generation"))
		}
		return digest(patch, differences(patch, obj, nil))
	}
	different := differences(patch, e.item.obj, nil)
	if len(different) == 0 && !opaque {
		e.trace("patch: %s already has these values", e.item.key)
		return nil
	}
	if e.Memory.recall(e.id(), e.item.key).settled != outcome(e.item.obj) {
		change := e.change(Patch, "sets "+pathsOf(different))
		if subresource == "scale" {
			change.Reason = fmt.Sprint("scales to ", patch.Field("spec", "replicas"))
		}
		change.Patch, change.Subresource = patch, subresource
		after, err := e.write(e.id(), change, nil)
		if after == nil || e.rule.dry {
			return err
		}
		// The server may default, normalise or omit values. Sending them again would change nothing.
		if different = differences(patch, after, nil); len(different) > 0 || opaque {
			e.Memory.remember(e.id(), e.item.key, attempt{settled: outcome(after)})
		}
	}
	if different = slices.DeleteFunc(different, difference.expected); len(different) > 0 && !opaque {
		e.warn(fmt.Sprintf("patch: the API server stores other values than were sent for %s of %s", pathsOf(different), e.item.key))
	}
	return nil
}

// subresourceFor refuses a patch that the server would accept and partly drop.
func (e entry) subresourceFor(verb *rules.Patch, patch kube.Object) (string, error) {
	_, hasStatus := patch["status"]
	_, hasSpec := patch["spec"]
	switch {
	case patch.Field("metadata", "resourceVersion") != nil:
		return "", errors.New("merge may not set metadata.resourceVersion")
	case verb.Subresource == "status" && !e.item.key.Type.HasStatus:
		return "", nil
	case verb.Subresource == "status" && hasSpec:
		return "", generalError{errors.New("a patch of the status subresource cannot change spec")}
	case verb.Subresource == "" && hasStatus && e.item.key.Type.HasStatus:
		return "", generalError{fmt.Errorf("the status of %s is changed with `subresource: status`", e.item.key.Type)}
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
		case !equalJSON(sent, stored):
			found = append(found, difference{strings.Join(at, "."), sent, stored})
		}
	}
	return found
}

// equalJSON takes 1 and 1.0 for the same.
func equalJSON(a, b any) bool {
	return reflect.DeepEqual(a, b) || a != nil && b != nil && digest(a) == digest(b)
}

// pathsOf names what differs, but no values: they may be a Secret's.
func pathsOf(differences []difference) string {
	paths := make([]string, len(differences))
	for i, d := range differences {
		paths[i] = d.Path
	}
	return Truncate(strings.Join(paths, ", "), 300)
}
