package rules

import (
	"strings"
	"testing"
)

const aSecret = "object: {apiVersion: v1, kind: Secret, metadata: {name: a}}"

func loadFields(fields string) (*Set, error) {
	return Load([]Source{{Name: "rules.yaml", Data: []byte("rules: [{name: r, " + fields + "}]")}})
}

func TestRefusedIdentitiesListsAndApplies(t *testing.T) {
	t.Parallel()
	for fields, want := range map[string]string{
		"renamedFrom: [r], actions: [delete: {}]":                                              "already the name",
		"renamedFrom: [Old], actions: [delete: {}]":                                            "not a DNS label",
		"actions: [{id: a, wait: 'true'}, {id: a, delete: {}}]":                                "another entry of the rule has this id",
		"actions: [{forEach: '[1]', delete: {}}]":                                              "the rule's own object, not the elements",
		"actions: [{forEach: '[1]', cleanup: {finalizer: a.io/b}}]":                            "cannot take forEach",
		"related: {a: {resource: pods}}, actions: [{forEach: '[1]', delete: {target: a}}]":     "use one of them",
		"actions: [{forEach: '[1]', wait: 'item == 1'}, wait: 'item == 1']":                    "item",
		"actions: [cleanup: {finalizer: a.io/b, steps: [apply: {" + aSecret + "}]}]":           "cannot be a step",
		"actions: [apply: {object: {apiVersion: v1, kind: Pod, metadata: {name: a, uid: b}}}]": "the API server's to set",
		"rbac: {bind: [edit]}, actions: [delete: {}]":                                          "is not Role/NAME",
	} {
		if _, err := loadFields("resource: pods, " + fields); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", fields, err, want)
		}
	}
}

// These are stored on objects, and in the names of field managers.
func TestTheIDsOfAppliesAndNamedEntriesNeverChange(t *testing.T) {
	t.Parallel()
	actions := mustRule(t, "actions: [{id: a, wait: 'true'}, apply: {"+aSecret+"}]").Actions
	wantEqual(t, "IDs", actions[0].ID+" "+actions[1].ID, "afe6778447 4c6ed46643")
}
