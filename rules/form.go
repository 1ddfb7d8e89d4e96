package rules

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/expr"
	"github.com/kubetend/tend/rules/suggest"
	"github.com/kubetend/tend/rules/yamldoc"
)

// value is the syntax of one YAML value, bound to the place where it is to be
// stored. The loader and the JSON Schema both come from it, so they cannot drift.
type value struct {
	schema func() jsonSchema
	read   func(*parser, *yaml.Node)
}

// then adds a check that runs if the value was read without error.
func (v value) then(check func(*parser, *yaml.Node)) value {
	return value{v.schema, func(p *parser, n *yaml.Node) {
		if p.Succeeds(func() { v.read(p, n) }) {
			check(p, n)
		}
	}}
}

// describedBy replaces the schema.
func (v value) describedBy(schema jsonSchema) value {
	return value{func() jsonSchema { return schema }, v.read}
}

// within lets the value's expressions see more than the scope around them does.
func (v value) within(widen func(*expr.Scope)) value {
	return value{v.schema, func(p *parser, n *yaml.Node) {
		outer := p.scope
		widen(&p.scope)
		v.read(p, n)
		p.scope = outer
	}}
}

// form takes the declarations of a mapping's keys. With a node it reads each
// key as it is declared; without, it collects their schema.
type form struct {
	p     *parser
	node  *yaml.Node
	names []string
	// missing are the required keys that are absent.
	missing []string
	// deferred run once every key has been read without error.
	deferred []func(*parser, *yaml.Node)

	properties, constraints jsonSchema
}

func (f *form) optional(name, doc string, v value) { f.declare(name, doc, v, false) }

func (f *form) declare(name, doc string, v value, required bool) {
	f.names = append(f.names, name)
	if f.node == nil {
		f.properties[name] = v.schema().orParam().with("description", doc)
	} else if n := child(f.node, name); n != nil {
		outer, outerRequired := f.p.field, f.p.required
		f.p.field, f.p.required = name, required
		v.read(f.p, n)
		f.p.field, f.p.required = outer, outerRequired
	}
}

func (f *form) required(name, doc string, v value) {
	f.declare(name, doc, v, true)
	if !f.has(name) {
		f.missing = append(f.missing, name)
	}
}

func (f *form) has(name string) bool { return child(f.node, name) != nil }

// check adds a test of several keys together.
func (f *form) check(test func(*parser, *yaml.Node)) { f.deferred = append(f.deferred, test) }

// exactlyOne requires one, and only one, of some keys.
func (f *form) exactlyOne(names ...string) {
	if f.node == nil {
		var choices []jsonSchema
		for _, name := range names {
			choices = append(choices, jsonSchema{"required": []string{name}})
		}
		f.constraints["oneOf"] = choices
	}
	f.check(func(p *parser, n *yaml.Node) {
		switch present := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !f.has(name) }); {
		case len(present) == 0:
			p.Errorf(n, "%s needs one of: %s", p.field, strings.Join(names, ", "))
		case len(present) > 1:
			p.Errorf(n, "%s takes only one of: %s", p.field, strings.Join(present, ", "))
		}
	})
}

// needs allows a key only together with another.
func (f *form) needs(name, other string) {
	if f.node == nil {
		dependencies, _ := f.constraints["dependencies"].(jsonSchema)
		f.constraints["dependencies"] = dependencies.with(name, []string{other})
	}
	f.check(func(p *parser, n *yaml.Node) {
		if f.has(name) && !f.has(other) {
			p.Errorf(child(n, name), "%s needs %s", name, other)
		}
	})
}

// mapping is a map with the keys that declare names, and no others.
func mapping(declare func(*form)) value {
	return value{
		schema: func() jsonSchema {
			f := &form{properties: jsonSchema{}, constraints: jsonSchema{"type": "object", "additionalProperties": false}}
			declare(f)
			if len(f.missing) > 0 {
				f.constraints["required"] = f.missing
			}
			return f.constraints.with("properties", f.properties)
		},
		read: func(p *parser, n *yaml.Node) {
			if !p.is(n, yaml.MappingNode) {
				return
			}
			f := &form{p: p, node: n}
			valid := p.Succeeds(func() {
				declare(f)
				f.reportKeys()
			})
			if valid {
				for _, test := range f.deferred {
					test(p, n)
				}
			}
		},
	}
}

func (f *form) reportKeys() {
	for key, value := range entries(f.node) {
		switch {
		case slices.Contains(f.names, key.Value):
		case f.p.Full():
			f.p.Errorf(key, "unknown key") // It is not shown, so no time goes into a suggestion.
		case f.node.Style&yaml.FlowStyle != 0 && isNull(value) && value.Value == "":
			f.p.Errorf(key, `unknown key %s in %s; between { and }, a comma ends a value and a key needs ": ", so if this is part of a value, quote it`, quoted(key.Value), f.p.field)
		default:
			f.p.Errorf(key, "unknown key %s in %s%s", quoted(key.Value), f.p.field, didYouMean(key.Value, f.names))
			// A misspelt key is one mistake, not two.
			meant := suggest.Nearest(key.Value, f.names)
			f.missing = slices.DeleteFunc(f.missing, func(name string) bool { return name == meant })
		}
	}
	for _, name := range f.missing {
		f.p.Errorf(f.node, "%s needs %q", f.p.field, name)
	}
}

// nonEmpty refuses a map or list with nothing in it.
func nonEmpty(v value) value {
	return value{
		schema: func() jsonSchema {
			s := v.schema()
			if s["type"] == "array" {
				return s.with("minItems", 1)
			}
			return s.with("minProperties", 1)
		},
		read: func(p *parser, n *yaml.Node) {
			if n.Kind != yaml.ScalarNode && len(n.Content) == 0 {
				p.refuseEmpty(n)
				return
			}
			v.read(p, n)
		},
	}
}

// list is a sequence. Elements with errors are kept, half read, for the checks that follow.
func list[T any](into *[]T, element func(*T) value) value {
	return value{
		schema: func() jsonSchema { return jsonSchema{"type": "array", "items": element(new(T)).schema()} },
		read: func(p *parser, n *yaml.Node) {
			if !p.is(n, yaml.SequenceNode) {
				return
			}
			for _, item := range n.Content {
				if p.Full() {
					return
				}
				var read T
				element(&read).read(p, item)
				*into = append(*into, read)
			}
		},
	}
}

// either reads a node of one kind as first, and any other as second.
func either(kind yaml.Kind, first, second value) value {
	return value{
		schema: func() jsonSchema { return jsonSchema{"anyOf": []jsonSchema{first.schema(), second.schema()}} },
		read: func(p *parser, n *yaml.Node) {
			if n.Kind == kind {
				first.read(p, n)
			} else {
				second.read(p, n)
			}
		},
	}
}

// pointer stores a new T, so that nil means that the key was absent.
func pointer[T any](into **T, syntax func(*T) value) value {
	return value{
		schema: func() jsonSchema { return syntax(new(T)).schema() },
		read: func(p *parser, n *yaml.Node) {
			*into = new(T)
			syntax(*into).read(p, n)
		},
	}
}

var kindNames = map[yaml.Kind]string{yaml.ScalarNode: "a single value", yaml.MappingNode: "a map", yaml.SequenceNode: "a list"}

// is reports an error unless n is of this kind and not null.
func (p *parser) is(n *yaml.Node, kind yaml.Kind) bool {
	switch {
	case p.Flawed(n):
	case isNull(n) && kind == yaml.MappingNode:
		p.Errorf(n, "%s is empty; it takes a map, indented below it or written as {...}", p.field)
	case isNull(n) && kind == yaml.SequenceNode:
		p.Errorf(n, "%s is empty; it takes a list, indented below it or written as [...]", p.field)
	case isNull(n):
		p.refuseEmpty(n)
	case n.Kind == kind:
		return true
	case kind == yaml.ScalarNode:
		p.Errorf(n, "%s takes a single value, but YAML reads this as %s; if it is one value, %s", p.field, kindNames[n.Kind], yamldoc.QuoteIt)
	default:
		p.Errorf(n, "%s takes %s, not %s", p.field, kindNames[kind], kindNames[n.Kind])
	}
	return false
}

func (p *parser) refuseEmpty(n *yaml.Node) {
	if p.required {
		p.Errorf(n, "%s is empty, and needs a value", p.field)
		return
	}
	p.Errorf(n, "%s is empty; give it a value or leave it out", p.field)
}

// forbidden declares a key that is known, but not allowed here.
func (f *form) forbidden(name, why string) {
	for key := range entries(f.node) {
		if key.Value == name {
			f.names = append(f.names, name)
			f.p.Errorf(key, "%s %s", name, why)
		}
	}
}
