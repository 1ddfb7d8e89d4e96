package children

import (
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

// drifted returns the paths of an applied manifest that another writer has since changed or removed.
// The server takes such a field from its manager. It does not when it defaults, normalises or mutates
// what was applied, so ownership tells the two apart where values cannot.
func drifted(op change.Apply, stored kube.Object, managers []kube.Manager) []string {
	wanted := op.Object.Merged(kube.Object{"apiVersion": nil, "kind": nil})
	metadata := map[string]any{}
	for _, field := range []string{"labels", "annotations", "finalizers", "ownerReferences"} {
		metadata[field] = op.Object.Field("metadata", field)
	}
	wanted["metadata"] = metadata

	if len(managers) == 0 {
		if covers(map[string]any(stored), map[string]any(wanted)) {
			return nil
		}
		return []string{"its fields"}
	}
	own, d := &fieldpath.Set{}, drift{others: &fieldpath.Set{}}
	for _, m := range managers {
		if m.Applies && m.Name == op.Manager {
			own = m.Fields
		} else {
			d.others = d.others.Union(m.Fields)
		}
	}
	lost := d.within(nil, map[string]any(wanted), map[string]any(stored), own)
	for path := range writtenAsText(d.others).All() {
		if key := *path[1].FieldName; wanted.Field("data", key) != nil && wanted.Text("data", key) != stored.Text("data", key) {
			lost = append(lost, "data."+key)
		}
	}
	return lost
}

// writtenAsText returns the keys of a Secret's data that were applied as stringData. The server moves their values, but not their managers.
func writtenAsText(fields *fieldpath.Set) *fieldpath.Set {
	data := &fieldpath.Set{}
	fields.WithPrefix(fieldpath.FieldNameElement("stringData")).Members.Iterate(func(key fieldpath.PathElement) {
		if key.FieldName != nil {
			data.Insert(fieldpath.MakePathOrDie("data", key))
		}
	})
	return data
}

type drift struct{ others *fieldpath.Set }

// within looks into a map or list, of whose parts the action owns those in own.
func (d drift) within(path fieldpath.Path, wanted, stored any, own *fieldpath.Set) (lost []string) {
	switch wanted := wanted.(type) {
	case map[string]any:
		fields, _ := stored.(map[string]any)
		for key, part := range wanted {
			lost = append(lost, d.at(path, fieldpath.FieldNameElement(key), part, fields[key], own)...)
		}
	case []any:
		var keys []fieldpath.PathElement
		own.Members.Iterate(func(key fieldpath.PathElement) { keys = append(keys, key) })
		elements, _ := stored.([]any)
		kept := func(element any) bool {
			return slices.ContainsFunc(keys, func(key fieldpath.PathElement) bool {
				var counterpart any
				if i := slices.IndexFunc(elements, func(other any) bool { return hasKey(other, key) }); i >= 0 {
					counterpart = elements[i]
				}
				return hasKey(element, key) && len(d.at(path, key, element, counterpart, own)) == 0
			})
		}
		if len(keys) < len(wanted) || slices.ContainsFunc(wanted, func(element any) bool { return !kept(element) }) {
			lost = append(lost, strings.TrimPrefix(path.String(), "."))
		}
	}
	return lost
}

// at looks at one part of a map or list.
func (d drift) at(parent fieldpath.Path, key fieldpath.PathElement, wanted, stored any, own *fieldpath.Set) []string {
	path := append(slices.Clip(parent), key)
	if inner, granular := own.Children.Get(key); granular {
		return d.within(path, wanted, stored, inner)
	}
	if own.Members.Has(key) && !d.emptied(path, wanted, stored) || isHollow(wanted) && (stored == nil || !isEmptyList(wanted) && !d.replaced(path)) {
		return nil
	}
	return []string{strings.TrimPrefix(path.String(), ".")}
}

// emptied tells a map of which the action has lost every field from one that it owns whole. managedFields show both alike.
func (d drift) emptied(path fieldpath.Path, wanted, stored any) bool {
	entries, isMap := wanted.(map[string]any)
	if !isMap || covers(stored, wanted) {
		return false
	}
	fields, _ := stored.(map[string]any)
	for key := range entries {
		if fields[key] == nil {
			return true
		}
	}
	return d.hasPartsOfOthers(path)
}

// replaced reports whether another writer has filled a map that the server replaces whole, such as a podSelector.
// The cache keeps nothing of what is in it.
func (d drift) replaced(path fieldpath.Path) bool {
	return d.others.Has(path) && !d.hasPartsOfOthers(path)
}

func (d drift) hasPartsOfOthers(path fieldpath.Path) bool {
	others := d.others
	for _, key := range path {
		others = others.WithPrefix(key)
	}
	return !others.Empty()
}

// hasKey reports whether a list's element has that key. A part of the key that it lacks is the server's to default.
func hasKey(element any, key fieldpath.PathElement) bool {
	if key.Value != nil {
		return state.EqualJSON(element, (*key.Value).Unstructured())
	}
	fields, _ := element.(map[string]any)
	return key.Key != nil && !slices.ContainsFunc(*key.Key, func(part value.Field) bool {
		return fields[part.Name] != nil && !state.EqualJSON(fields[part.Name], part.Value.Unstructured())
	})
}

func isEmptyList(v any) bool {
	elements, isList := v.([]any)
	return isList && len(elements) == 0
}

// isHollow reports whether a value sets no field.
func isHollow(v any) bool {
	entries, isMap := v.(map[string]any)
	for _, entry := range entries {
		if !isHollow(entry) {
			return false
		}
	}
	return isMap || v == nil || isEmptyList(v)
}

// covers reports whether stored has all the wanted values. It may have more fields, and lack zeros.
func covers(stored, wanted any) bool {
	switch wanted := wanted.(type) {
	case nil:
		return true
	case map[string]any:
		fields, _ := stored.(map[string]any)
		for key, part := range wanted {
			if !covers(fields[key], part) {
				return false
			}
		}
		return true
	case []any:
		elements, _ := stored.([]any)
		return slices.EqualFunc(elements, wanted, covers)
	}
	return state.EqualJSON(stored, wanted) || stored == nil && reflect.ValueOf(wanted).IsZero()
}
