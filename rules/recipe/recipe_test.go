package recipe

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
)

func TestEveryRecipeIsBuiltInAndItsChecksCompile(t *testing.T) {
	recipes, err := Library()
	if err != nil {
		t.Fatal(err)
	}
	if folders, _ := filepath.Glob("../../examples/library/*"); len(folders) != len(recipes) {
		t.Errorf("%d recipes are built in, of the folders %v", len(recipes), folders)
	}
	for _, recipe := range recipes {
		if recipe.Description == "" {
			t.Errorf("%s has no description", recipe.Name)
		}
	}
	if _, err := Rules(recipes); err != nil {
		t.Error(err)
	}
}

func TestACheckLeavesOutOptInsTimersAndLimits(t *testing.T) {
	recipe, err := parse("sample", []byte(`rules:
  - name: warn
    description: Warns.
    match: &match
      namespaceSelector: {cleanup: "true"} # scan: opt-in
    actions: [event: {reason: Soon}]
  # scan: waste: it is idle
  - name: idle
    description: Deletes.
    dryRun: true
    match: *match
    related: {all: {resource: "*"}}
    variables:
      # scan: age
      old: age(object.metadata.creationTimestamp) > duration('1d')
      idle: >-
        size(related.all) == 0 &&
          true
    when: variables.old && variables.idle
    for: 1d
    limit: {haltAbove: 1}
    actions:
      - http: {url: "https://example.com"}
      - wait: "true"
      - evict: {notice: {period: 1d}}
      - deleteExpired: {after: 1h, archive: 7d}
  - name: overdue
    # scan: waste: it is overdue
    actions:
      - deleteExpired: {after: 3d} # scan: keep
`))
	if err != nil {
		t.Fatal(err)
	}
	type summary struct {
		Reason       string
		Dated, OptIn bool
		Rule         any
	}
	decode := func(text string) (rule any) {
		if err := yaml.Unmarshal([]byte(text), &rule); err != nil {
			t.Fatal(err)
		}
		return rule
	}
	var got []summary
	for _, check := range recipe.Checks {
		text, _ := yaml.Marshal(check.tree) // A failure shows in the comparison.
		got = append(got, summary{check.Reason, check.Dated, check.OptIn, decode(string(text))})
	}
	want := []summary{
		{"it is idle", false, true, decode(`{name: idle, description: Deletes., related: {all: {resource: "*"}},
			variables: {old: true, idle: "size(related.all) == 0 &&\n  true"}, when: variables.old && variables.idle,
			actions: [wait: "true", delete: {}, deleteExpired: {after: 0s}]}`)},
		{"it is overdue", true, false, decode(`{name: overdue, actions: [deleteExpired: {after: 3d}]}`)},
	}
	if diff := cmp.Diff(want, got); diff != "" || recipe.Description != "Deletes." {
		t.Errorf("description %q, checks:\n%s", recipe.Description, diff)
	}
}

func TestMarksThatCannotWorkAreRefused(t *testing.T) {
	const waste = "rules:\n- name: a # scan: waste: idle\n"
	for text, want := range map[string]string{
		"rules:\n- name: a # scan: waste\n":                           "line 2: after",
		"rules:\n- name: a\n  when: x # scan: opt-in\n":               "line 3: the mark",
		waste + "  for: 1d # scan: keep\n  actions: [delete: {}]\n":   "line 3: the mark",
		waste + "  actions: [event: {}]\n":                            "must delete",
		waste + "  actions: [http: {save: {a: b}}, delete: {}]\n":     "endpoint",
		waste + "  actions: [http: {expect: response}, delete: {}]\n": "endpoint",
	} {
		if _, err := parse("sample", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %q", text, err, want)
		}
	}
}
