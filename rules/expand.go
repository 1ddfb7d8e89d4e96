package rules

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/params"
	"github.com/kubetend/tend/rules/yamldoc"
)

// document is a list of rules, and what they share.
type document struct {
	file      *yamldoc.File
	params    params.List
	variables *yaml.Node
	rules     []*yaml.Node
	// manifest is nil unless the document is a RuleSet.
	manifest *yaml.Node
	ruleSet  ruleSetName
	suspend  *bool
}

// settings are the values of a document that sets parameters.
type settings struct {
	file   *yamldoc.File
	values *yaml.Node
}

// writtenRule is a rule with all that its file or its `use` adds to it.
type writtenRule struct {
	file *yamldoc.File
	node *yaml.Node
	// params is nil if its file has none, and use unless it is a recipe's.
	params  *params.Substitution
	use     *usedRule
	ruleSet ruleSetName
}

// expander turns documents into rules that stand by themselves.
type expander struct {
	*yamldoc.Reader
	rules []writtenRule
	// used has the place of each `use`, by its name and its recipe.
	used map[[2]string]Position
}

// apply sets each parameter in every document that has it.
func (s settings) apply(report *yamldoc.Report, documents []*document) {
	report.File = s.file
	var all params.List
	for _, d := range documents {
		all = append(all, d.params...)
	}
	for key, value := range entries(s.values) {
		if all.Find(key.Value) == nil {
			report.Errorf(key, "%s", all.Unknown(key.Value))
		}
		for _, p := range all {
			if p.Name == key.Value {
				p.SetText(report, value)
			}
		}
	}
}

func (x *expander) expand(d *document) {
	for _, n := range d.rules {
		x.File, x.Rule = d.file, ""
		written := writtenRule{file: d.file, node: n}
		if n.Kind == yaml.MappingNode && (d.params != nil || d.variables != nil || child(n, "use") != nil) {
			written.node = yamldoc.Copy(n)
			x.shareVariables(d.variables, written.node)
		}
		if d.params != nil {
			written.params = &params.Substitution{Params: d.params, Reader: x.Reader, Dry: strings.EqualFold(childText(n, "dryRun"), "true")}
		}
		switch {
		case written.params != nil && !x.Succeeds(func() { written.params.InRule(written.node) }):
		case child(n, "use") != nil:
			x.expandUse(written, child(n, "variables"))
		default:
			x.add(written)
		}
	}
}

func (x *expander) add(written writtenRule) {
	if len(x.rules) == maxRules {
		x.Exceed(written.node, tooManyRules)
		return
	}
	x.rules = append(x.rules, written)
}

var memberPattern = regexp.MustCompile(`\b(variables|params)\s*(?:\.|\[\s*['"])\s*(\w+)`)

// membersIn lists each NAME that the text of a tree may read as GROUP.NAME.
func membersIn(root *yaml.Node, group string) (names []string) {
	walk(root, func(n *yaml.Node) {
		for _, parts := range memberPattern.FindAllStringSubmatch(n.Value, -1) {
			if parts[1] == group {
				names = append(names, parts[2])
			}
		}
	})
	return names
}

// shareVariables gives a rule those of its file's variables that it reads and does not define.
// It gets no others, so that an edit to them restarts none of its timers.
func (x *expander) shareVariables(shared, rule *yaml.Node) {
	if own := child(rule, "variables"); shared == nil || own != nil && own.Kind != yaml.MappingNode {
		return
	}
	for wanted := membersIn(without(rule, "description"), "variables"); len(wanted) > 0; wanted = wanted[1:] {
		name := wanted[0]
		if n := child(shared, name); n != nil && child(rule, "variables", name) == nil && x.Grow(n, rule) {
			yamldoc.Put(yamldoc.Section(rule, "variables"), name, yamldoc.Copy(n))
			wanted = slices.Concat(wanted, membersIn(n, "variables"))
		}
	}
}

// anyValue takes whatever is not empty.
func anyValue() value {
	return value{
		schema: func() jsonSchema { return jsonSchema{"not": jsonSchema{"type": "null"}} },
		read: func(p *parser, n *yaml.Node) {
			if isNull(n) {
				p.refuseEmpty(n)
			}
		},
	}
}

func paramsSyntax() value {
	long := mapping(func(f *form) {
		f.optional("default", "Its value unless it is set. This gives its type. Without one, it takes text and must be set.", anyValue())
		f.optional("description", "Free text.", freeText(new(string)))
		f.optional("example", "What a dry rule takes while a parameter without a default is not set.", freeText(new(string)))
	})
	schema := func() jsonSchema { return jsonSchema{"anyOf": []jsonSchema{long.schema(), anyValue().schema()}} }
	return fewDefinitions(definitions("params", schema, func(p *parser, _, key, written *yaml.Node) {
		p.field = "params." + key.Value
		switch {
		case params.InLongForm(written):
			long.read(p, written)
		case isNull(written):
			p.Errorf(written, "%s is empty: give it a default, or {description: ...} if it must be set", p.field)
		}
	}))
}

// sharedVariablesSyntax compiles nothing: that is done in each rule that reads the variable.
func sharedVariablesSyntax() value {
	return fewDefinitions(definitions("variables", nonEmptyScalar, func(p *parser, _, key, written *yaml.Node) {
		p.field = "variables." + key.Value
		p.isText(written)
	}))
}

func fewDefinitions(v value) value {
	return v.then(func(p *parser, n *yaml.Node) {
		if len(n.Content)/2 > maxDefinitions {
			p.Exceed(n, "this map"+tooManyNames)
		}
	})
}
