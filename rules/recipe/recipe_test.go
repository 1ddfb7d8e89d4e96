package recipe

import (
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/kubetend/tend/rules/yamldoc"
)

func TestEveryRecipeIsBuiltIn(t *testing.T) {
	if folders, _ := filepath.Glob("../../examples/library/*"); len(folders) != len(Library()) {
		t.Errorf("%d recipes are built in, of the folders %v", len(Library()), folders)
	}
	for name := range traits {
		if _, err := Find(name); err != nil {
			t.Error(err)
		}
	}
}

func TestRecipesHaveWhatUseAndScanRestOn(t *testing.T) {
	for _, r := range Library() {
		var names []string
		for _, rule := range yamldoc.Child(r.Root, "rules").Content {
			names = append(names, yamldoc.Child(rule, "name").Value)
			// The match beside use takes their place.
			if yamldoc.Child(rule, "match", "namespaces") != nil || yamldoc.Child(rule, "match", "fieldSelector") != nil {
				t.Errorf("%s matches by namespaces or fields", r.Name)
			}
		}
		for _, name := range slices.AppendSeq(slices.Clone(r.Finishing), maps.Keys(r.Waste)) {
			if !slices.Contains(names, name) {
				t.Errorf("%s has no rule %s", r.Name, name)
			}
		}
		for _, name := range r.Waits {
			if r.Params().Find(name) == nil {
				t.Errorf("%s has no parameter %s", r.Name, name)
			}
		}
		for _, p := range r.Params() {
			if p.Description == "" || (p.Default == nil) == (p.Example == nil) {
				t.Errorf("%s of %s needs a description, and a default or else an example", p.Name, r.Name)
			}
		}
	}
}
