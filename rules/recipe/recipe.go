// Package recipe reads the built-in rule library, and derives from it the rules that a scan runs.
package recipe

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/examples"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/yamldoc"
)

// Stuck stands in place of a recipe for the objects that are stuck deleting.
const Stuck = "stuck-deleting"

// Recipe is one rules file of the library.
type Recipe struct {
	Name, Description string
	Text              []byte
	// Checks are its rules that find waste.
	Checks []Check
}

// Check is a rule without its opt-ins, timers and limits.
type Check struct {
	Rule string
	// Reason says what is wrong with an object that the rule would delete.
	Reason string
	// Dated is set if the rule still waits for a time, which is then part of the reason.
	Dated bool
	// OptIn is set if the rule as published covers only what has opted in.
	OptIn bool

	tree *yaml.Node
}

// Library returns the built-in recipes, by name.
func Library() ([]Recipe, error) {
	paths, err := fs.Glob(examples.Library, "library/*/rules.yaml")
	if err != nil {
		return nil, err
	}
	recipes := make([]Recipe, len(paths))
	for i, file := range paths {
		text, err := examples.Library.ReadFile(file)
		if err == nil {
			recipes[i], err = parse(path.Base(path.Dir(file)), text)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	return recipes, nil
}

func parse(name string, text []byte) (Recipe, error) {
	recipe := Recipe{Name: name, Text: text}
	marks, err := readMarks(string(text))
	if err != nil {
		return recipe, err
	}
	trees, err := ruleTrees(text)
	if err != nil {
		return recipe, err
	}
	for i, tree := range trees {
		end := len(text) // No line has a higher number.
		if i+1 < len(trees) {
			end = trees[i+1].Line
		}
		reason := marks.wasteBetween(tree.Line, end)
		if description := yamldoc.Child(tree, "description"); description != nil && (i == 0 || reason != "" && recipe.Checks == nil) {
			recipe.Description = description.Value
		}
		if reason == "" {
			continue
		}
		check, err := newCheck(tree, reason, marks)
		if err != nil {
			return recipe, fmt.Errorf("line %d: %w", tree.Line, err)
		}
		recipe.Checks = append(recipe.Checks, check)
	}
	return recipe, marks.checkUsed()
}

// ruleTrees returns the rules of a file, free of aliases.
func ruleTrees(text []byte) (trees []*yaml.Node, err error) {
	roots, err := yamldoc.Parse(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	// The library's own tests load each file, and so find its flaws.
	flattener := yamldoc.Flattener{Admit: func(*yaml.Node, yamldoc.Size) string { return "" }, Flaw: func(*yaml.Node, string) {}}
	for _, root := range roots {
		root, refusal := flattener.Flatten(root)
		if refusal != nil {
			return nil, fmt.Errorf("line %d: %s", refusal.At.Line, refusal.Message)
		}
		if list := yamldoc.Child(root, "rules"); list != nil {
			trees = append(trees, list.Content...)
		}
	}
	return trees, nil
}

// Rules compiles the checks of some recipes as one set.
func Rules(recipes []Recipe) (*rules.Set, error) {
	var sources []rules.Source
	for _, recipe := range recipes {
		for _, check := range recipe.Checks {
			text, err := yaml.Marshal(map[string][]*yaml.Node{"rules": {check.tree}})
			if err != nil {
				return nil, err
			}
			sources = append(sources, rules.Source{Name: check.Rule, Data: text})
		}
	}
	return rules.Load(sources)
}
