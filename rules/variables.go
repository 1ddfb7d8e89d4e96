package rules

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/expr"
)

var identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// definitions is a map of variables, look-ups or saved values, which expressions read as GROUP.NAME.
func definitions(group string, each func() jsonSchema, read func(p *parser, all, key, written *yaml.Node)) value {
	return value{
		schema: func() jsonSchema {
			return jsonSchema{"type": "object", "propertyNames": jsonSchema{"pattern": identifier.String()}, "additionalProperties": each()}
		},
		read: func(p *parser, n *yaml.Node) {
			p.field = group
			if !p.is(n, yaml.MappingNode) {
				return
			}
			for key, written := range entries(n) {
				if !identifier.MatchString(key.Value) || slices.Contains([]string{"true", "false", "null", "in"}, key.Value) {
					p.Errorf(key, "%s cannot be written as %s.NAME in an expression: use letters, digits and _, and no CEL keyword", quoted(key.Value), group)
				}
				read(p, n, key, written)
			}
		},
	}
}

func variablesSyntax() value {
	started := map[string]bool{}
	return definitions("variables", nonEmptyScalar, func(p *parser, all, key, _ *yaml.Node) { p.compileVariable(all, key.Value, started) })
}

// compileVariable compiles the variables that name uses, and then name itself.
func (p *parser) compileVariable(all *yaml.Node, name string, started map[string]bool) {
	n := child(all, name)
	if n == nil || p.scope.Variables[name] != nil {
		return
	}
	if !started[name] {
		started[name] = true
		for _, reference := range expr.References(n.Value) {
			if used, is := strings.CutPrefix(reference, "variables."); is {
				p.compileVariable(all, used, started)
			}
		}
		p.field = "variables." + name
		p.scope.Variables[name] = p.compile(n, expr.Any)
		if p.scope.Variables[name] != nil {
			return
		}
	}
	// The variable is wrong or in a cycle, and that is reported. What uses it need not be.
	p.scope.Variables[name], _ = expr.Compile("dyn(0)", expr.Scope{}, expr.Any, "")
}

// definition is a variable or look-up, as a vertex of the graph of what uses what.
type definition struct {
	key     *yaml.Node
	uses    []string
	visited bool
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
		if p.hashes.expressions[n] {
			define("variables", key).uses = expr.References(n.Value)
		}
	}
	for key, lookup := range entries(child(rule, "related")) {
		if p.rule.Related[key.Value] == nil {
			continue
		}
		d := define("related", key)
		walk(lookup, func(n *yaml.Node) {
			if n == child(lookup, "where") {
				d.uses = append(d.uses, expr.References(n.Value)...)
			} else {
				d.uses = append(d.uses, expr.TemplateReferences(n.Value)...)
			}
		})
	}
	var visit func(path []string, name string)
	visit = func(path []string, name string) {
		d := graph[name]
		if start := slices.Index(path, name); start >= 0 {
			p.Errorf(d.key, "%s depends on itself: %s -> %s", name, strings.Join(path[start:], " -> "), name)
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
