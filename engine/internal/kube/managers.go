package kube

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// Manager is one entry of metadata.managedFields.
type Manager struct {
	Name string
	// Applies tells server-side apply from other writes.
	Applies                 bool
	APIVersion, Subresource string
	Time                    string
	Fields                  *fieldpath.Set
}

// Managers reads metadata.managedFields.
func (o Object) Managers() ([]Manager, error) {
	var managers []Manager
	for _, element := range o.List("metadata", "managedFields") {
		fields, _ := element.(map[string]any)
		entry, set := Object(fields), &fieldpath.Set{}
		if err := readFields(entry.Map("fieldsV1"), set); err != nil {
			return nil, fmt.Errorf("metadata.managedFields: %w", err)
		}
		managers = append(managers, Manager{
			Name: entry.Text("manager"), Applies: entry.Text("operation") == "Apply", Fields: set,
			APIVersion: entry.Text("apiVersion"), Subresource: entry.Text("subresource"), Time: entry.Text("time"),
		})
	}
	return managers, nil
}

// readFields fills a set from its decoded form. Set.FromJSON takes only text, and costs several times as much.
func readFields(fields map[string]any, set *fieldpath.Set) error {
	for key, value := range fields {
		if key == "." {
			continue
		}
		element, err := fieldpath.DeserializePathElement(key)
		if errors.Is(err, fieldpath.ErrUnknownPathElementType) {
			continue
		} else if err != nil {
			return err
		}
		parts, _ := value.(map[string]any)
		_, isMember := parts["."]
		if isMember || len(parts) == 0 {
			set.Members.Insert(element)
		}
		if len(parts) > 1 || len(parts) == 1 && !isMember {
			if err := readFields(parts, set.Children.Descend(element)); err != nil {
				return err
			}
		}
	}
	return nil
}

// HasApplier reports whether the field manager of that name has applied fields that the object still has.
func (o Object) HasApplier(name string) bool {
	return slices.ContainsFunc(o.List("metadata", "managedFields"), func(element any) bool {
		entry, _ := element.(map[string]any)
		return entry["manager"] == name && entry["operation"] == "Apply"
	})
}

// ManagedFields writes metadata.managedFields. It leaves out managers that have no field.
func ManagedFields(managers []Manager) []any {
	var list []any
	for _, m := range managers {
		if m.Fields.Empty() {
			continue
		}
		// A set that was read from JSON, or made from an object, goes back to JSON.
		var fields map[string]any
		text, _ := m.Fields.ToJSON()
		_ = json.Unmarshal(text, &fields)
		entry := map[string]any{"manager": m.Name, "operation": "Update", "apiVersion": m.APIVersion, "fieldsType": "FieldsV1", "fieldsV1": fields}
		if m.Applies {
			entry["operation"] = "Apply"
		}
		if m.Subresource != "" {
			entry["subresource"] = m.Subresource
		}
		if m.Time != "" {
			entry["time"] = m.Time
		}
		list = append(list, entry)
	}
	return list
}

// WritersOf returns the entries of metadata.managedFields that own a key of the labels or the annotations.
func (o Object) WritersOf(section, key string) []Object {
	return slices.DeleteFunc(o.Objects("metadata", "managedFields"), func(entry Object) bool {
		return entry.Field("fieldsV1", "f:metadata", "f:"+section, "f:"+key) == nil
	})
}
