package rules

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/expr"
)

var identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func definitionsSchema(each jsonSchema) jsonSchema {
	return jsonSchema{"type": "object", "propertyNames": jsonSchema{"pattern": identifier.String()}, "additionalProperties": each}
}

// areDefinitions checks the names in a map of variables or look-ups.
func (p *parser) areDefinitions(n *yaml.Node) bool {
	if !p.is(n, yaml.MappingNode) {
		return false
	}
	for key := range entries(n) {
		if !identifier.MatchString(key.Value) || slices.Contains([]string{"true", "false", "null", "in"}, key.Value) {
			p.errorf(key, "%s cannot be written as %s.NAME in an expression: use letters, digits and _, and no CEL keyword", quoted(key.Value), p.field)
		}
	}
	return true
}

func variablesSyntax() value {
	return value{
		schema: func() jsonSchema { return definitionsSchema(nonEmptyScalar()) },
		read: func(p *parser, n *yaml.Node) {
			if !p.areDefinitions(n) {
				return
			}
			started := map[string]bool{}
			for key := range entries(n) {
				p.compileVariable(n, key.Value, started)
			}
		},
	}
}

// compileVariable compiles the variables that name uses, and then name itself.
func (p *parser) compileVariable(all *yaml.Node, name string, started map[string]bool) {
	n := child(all, name)
	if n == nil || p.scope.Variables[name] != nil {
		return
	}
	if !started[name] {
		started[name] = true
		uses, _ := references(n, expr.References)
		for _, used := range uses {
			p.compileVariable(all, used, started)
		}
		p.field = "variables." + name
		if p.scope.Variables[name] = p.compile(n, expr.Any); p.scope.Variables[name] != nil {
			return
		}
	}
	// The variable is wrong or in a cycle, and that is reported. What uses it need not be.
	p.scope.Variables[name], _ = expr.Compile("dyn(0)", expr.Scope{}, expr.Any, "")
}

func references(n *yaml.Node, find func(string) (variables, related []string)) (variables, related []string) {
	if !strings.Contains(n.Value, "variables") && !strings.Contains(n.Value, "related") {
		return nil, nil
	}
	return find(n.Value)
}

// definition is a variable or look-up, as a vertex of the graph of what uses what.
type definition struct {
	key     *yaml.Node
	uses    []string
	visited bool
}

func (d *definition) use(variables, related []string) {
	for _, name := range variables {
		d.uses = append(d.uses, "variables."+name)
	}
	for _, name := range related {
		d.uses = append(d.uses, "related."+name)
	}
}

func (p *parser) refuseCycles(rule *yaml.Node) {
	graph := map[string]*definition{}
	var names []string
	define := func(section string, key *yaml.Node) *definition {
		name := section + "." + key.Value
		graph[name], names = &definition{key: key}, append(names, name)
		return graph[name]
	}
	for key, n := range entries(child(rule, "variables")) {
		if p.expressions[n] {
			define("variables", key).use(references(n, expr.References))
		}
	}
	for key, lookup := range entries(child(rule, "related")) {
		if p.rule.Related[key.Value] == nil {
			continue
		}
		d := define("related", key)
		walk(lookup, func(n *yaml.Node) {
			if n == child(lookup, "where") {
				d.use(references(n, expr.References))
			} else {
				d.use(references(n, expr.TemplateReferences))
			}
		})
	}
	var visit func(path []string, name string)
	visit = func(path []string, name string) {
		d := graph[name]
		if start := slices.Index(path, name); start >= 0 {
			p.errorf(d.key, "%s depends on itself: %s -> %s", name, strings.Join(path[start:], " -> "), name)
		} else if d != nil && !d.visited {
			d.visited = true
			for _, used := range d.uses {
				visit(append(path, name), used)
			}
		}
	}
	for _, name := range names {
		visit(nil, name)
	}
}
