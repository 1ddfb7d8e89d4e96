// Package recipe holds the built-in rule library: each recipe's file, and what `use` and `scan` must know of it besides.
package recipe

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/examples"
	"github.com/kubetend/tend/rules/params"
	"github.com/kubetend/tend/rules/suggest"
	"github.com/kubetend/tend/rules/yamldoc"
)

// Stuck stands in place of a recipe for the objects that are stuck deleting.
const Stuck = "stuck-deleting"

// Prefix is the parameter that `use` sets to what it puts before the names of the rules, in a recipe that has it.
const Prefix = "prefix"

// Recipe is one rules file of the library. It is read-only.
type Recipe struct {
	Name, Description string
	Text              []byte
	// Root is the file's one document, free of aliases.
	Root *yaml.Node
	Traits
}

// Params returns the parameters that a user may set, for the caller to change.
func (r *Recipe) Params() params.List {
	return slices.DeleteFunc(params.Read(yamldoc.Child(r.Root, "params")), func(p *params.Param) bool { return p.Name == Prefix })
}

// Library returns the built-in recipes, by name.
var Library = sync.OnceValue(func() (recipes []*Recipe) {
	paths, _ := fs.Glob(examples.Library, "library/*/rules.yaml") // The pattern is valid.
	for _, file := range paths {
		recipe, err := read(file)
		if err != nil {
			panic(fmt.Sprintf("the built-in %s: %v", file, err))
		}
		recipes = append(recipes, recipe)
	}
	return recipes
})

func read(file string) (*Recipe, error) {
	text, err := examples.Library.ReadFile(file)
	if err != nil {
		return nil, err
	}
	roots, err := yamldoc.Parse(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	// The library's own tests load each file, and so find its flaws.
	flattener := yamldoc.Flattener{Admit: func(*yaml.Node, yamldoc.Size) string { return "" }, Flaw: func(*yaml.Node, string) {}}
	root, _ := flattener.Flatten(roots[0])
	name, first := path.Base(path.Dir(file)), yamldoc.Child(root, "rules").Content[0]
	return &Recipe{Name: name, Description: yamldoc.Child(first, "description").Value, Text: text, Root: root, Traits: traits[name]}, nil
}

// Names lists the recipes.
func Names() (names []string) {
	for _, r := range Library() {
		names = append(names, r.Name)
	}
	return names
}

// Find returns the recipe of a name.
func Find(name string) (*Recipe, error) {
	if i := slices.Index(Names(), name); i >= 0 {
		return Library()[i], nil
	}
	if near := suggest.Nearest(name, Names()); near != "" {
		return nil, fmt.Errorf("there is no recipe %s; did you mean %s?", yamldoc.Quoted(name), near)
	}
	return nil, fmt.Errorf("there is no recipe %s; `tend recipes` lists them", yamldoc.Quoted(name))
}
