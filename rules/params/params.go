// Package params reads the parameters of a rules file, takes the values that are set for them, and puts those in its rules.
package params

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/suggest"
	"github.com/kubetend/tend/rules/yamldoc"
)

// Param is one parameter.
type Param struct {
	Name, Description string
	// Default is nil if the parameter must be set. Example, if there is one, then stands in for it in dry rules.
	Default, Example *yaml.Node
	// Given is the value that was set, or nil.
	Given *yaml.Node
}

// List is the parameters of one file, in its order.
type List []*Param

// InLongForm reports whether a parameter is written as {default, description}, and not as its default.
func InLongForm(n *yaml.Node) bool {
	return yamldoc.Child(n, "default") != nil || yamldoc.Child(n, "description") != nil
}

// Read takes the value of the key params, whose shape is checked elsewhere.
func Read(n *yaml.Node) (list List) {
	for key, written := range yamldoc.Entries(n) {
		p := &Param{Name: key.Value, Default: written}
		if InLongForm(written) {
			p.Default, p.Example = yamldoc.Child(written, "default"), yamldoc.Child(written, "example")
		}
		if description := yamldoc.Child(written, "description"); description != nil {
			p.Description = description.Value
		}
		list = append(list, p)
	}
	return list
}

// Find returns nil for an unknown name.
func (l List) Find(name string) *Param {
	if i := slices.IndexFunc(l, func(p *Param) bool { return p.Name == name }); i >= 0 {
		return l[i]
	}
	return nil
}

// Unknown is the message for a name that is not in the list.
func (l List) Unknown(name string) string {
	var names []string
	for _, p := range l {
		names = append(names, p.Name)
	}
	advice := suggest.DidYouMean(name, names)
	switch {
	case len(names) == 0:
		advice = "; there are none"
	case advice == "" && len(names) <= 20:
		advice = "; expected one of: " + strings.Join(names, ", ")
	}
	return "unknown parameter " + yamldoc.Quoted(name) + advice
}

// Type is what a parameter takes, in the words of JSON Schema.
type Type string

// A parameter has the type of its default. Without one, it takes text.
const (
	String  Type = "string"
	Integer Type = "integer"
	Number  Type = "number"
	Boolean Type = "boolean"
	Array   Type = "array"
	Object  Type = "object"
	null    Type = "null"
)

var typeNames = map[Type]string{
	String: "text", Integer: "a whole number", Number: "a number", Boolean: "true or false", Array: "a list", Object: "a map", null: "an empty value",
}

func typeOf(n *yaml.Node) Type {
	switch {
	case n.Kind == yaml.SequenceNode:
		return Array
	case n.Kind == yaml.MappingNode:
		return Object
	case n.Tag == "!!int":
		return Integer
	case n.Tag == "!!float":
		return Number
	case n.Tag == "!!bool":
		return Boolean
	case yamldoc.IsNull(n):
		return null
	}
	return String
}

// Type is that of the parameter.
func (p *Param) Type() Type {
	if p.Default == nil {
		return String
	}
	return typeOf(p.Default)
}

// Set gives the parameter a value, or reports at that value why it cannot have it.
func (p *Param) Set(report *yamldoc.Report, value *yaml.Node) {
	fits := func(what string, want Type, n *yaml.Node) bool {
		got := typeOf(n)
		if got == want || got == Integer && want == Number {
			return true
		}
		advice := ""
		if want == String && n.Kind == yaml.ScalarNode && got != null {
			advice = "; quote it if it is text"
		}
		report.Errorf(n, "%s takes %s, not %s%s", what, typeNames[want], typeNames[got], advice)
		return false
	}
	valid := fits("the parameter "+p.Name, p.Type(), value)
	if valid && p.Type() == Array && len(p.Default.Content) > 0 {
		for _, element := range value.Content {
			valid = fits("each element of "+p.Name, typeOf(p.Default.Content[0]), element) && valid
		}
	}
	if valid && (p.Default != nil || value.Value != "") {
		p.Given = value
	}
}

// SetText is Set for a value that may come from a command line, where all is text. Text is read as YAML unless the parameter takes text.
func (p *Param) SetText(report *yamldoc.Report, value *yaml.Node) {
	if typeOf(value) == String && p.Type() != String {
		roots, err := yamldoc.Parse(strings.NewReader(value.Value))
		hasAlias := false
		for _, root := range roots {
			yamldoc.Walk(root, func(n *yaml.Node) { hasAlias = hasAlias || n.Kind == yaml.AliasNode })
		}
		if err == nil && len(roots) == 1 && !hasAlias {
			value = yamldoc.CopyTo(roots[0], value)
		}
	}
	p.Set(report, value)
}

// SettingsKey is the one key of a document that sets the parameters of the other documents of its rule set.
const SettingsKey = "set"

// Settings is such a document, as a source with a name.
func Settings(name string, values *yaml.Node) (yamldoc.Source, error) {
	text, err := yaml.Marshal(map[string]*yaml.Node{SettingsKey: values})
	return yamldoc.Source{Name: name, Data: text}, err
}
