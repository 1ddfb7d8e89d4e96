package params

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/expr"
	"github.com/kubetend/tend/rules/yamldoc"
)

const group = "params"

// Substitution puts the values of parameters in one rule. The rule is then as if they had been written there,
// so its hashes change with the values that it reads, and with no others.
type Substitution struct {
	Params List
	Reader *yamldoc.Reader
	// Dry lets an example stand in for a value.
	Dry bool
	// BlameGiven has errors point at the value that was given, and not at the place that reads it.
	BlameGiven bool

	// whole has the nodes that were one ${params.NAME}.
	whole map[*yaml.Node]bool
}

// fixedKeys hold types and identities, which permissions and stored state rest on. dataKeys hold the user's own keys.
var (
	fixedKeys = []string{"resource", "id", "renamedFrom", "use", "rbac"}
	dataKeys  = []string{"merge", "object", "body", "headers", "spec", "labelSelector", "namespaceSelector", "variables", "save", "with"}
)

// InRule replaces each ${params.NAME} in a rule, and each params.NAME within another ${}.
func (s *Substitution) InRule(rule *yaml.Node) {
	for key, value := range yamldoc.Entries(rule) {
		if key.Value == "related" {
			for _, lookup := range yamldoc.Entries(value) {
				s.inTree(lookup, false)
			}
		} else if key.Value != "name" {
			s.inEntry(key, value, false)
		}
	}
}

func (s *Substitution) inEntry(key, value *yaml.Node, isData bool) {
	if !isData && slices.Contains(fixedKeys, key.Value) {
		return
	}
	s.inText(key)
	if isData || key.Value != "object" || value.Kind != yaml.MappingNode {
		s.inTree(value, isData || slices.Contains(dataKeys, key.Value))
		return
	}
	for field, below := range yamldoc.Entries(value) {
		if field.Value != "apiVersion" && field.Value != "kind" {
			s.inEntry(field, below, true)
		}
	}
}

func (s *Substitution) inTree(n *yaml.Node, isData bool) {
	switch n.Kind {
	case yaml.MappingNode:
		for key, value := range yamldoc.Entries(n) {
			s.inEntry(key, value, isData)
		}
	case yaml.SequenceNode:
		for _, element := range n.Content {
			s.inTree(element, isData)
		}
	default:
		name, whole := expr.SoleMember(n.Value, group)
		if !whole {
			s.inText(n)
			return
		}
		value, blamed := s.valueOf(name, n)
		*n = *yamldoc.CopyTo(value, blamed)
		if s.whole == nil {
			s.whole = map[*yaml.Node]bool{}
		}
		s.whole[n] = true
	}
}

func (s *Substitution) inText(n *yaml.Node) { s.replace(n, expr.ReplaceTemplateMembers) }

// InExpression replaces each params.NAME in a node that turns out to be CEL. There, ${params.NAME} is a value too, and never code.
func (s *Substitution) InExpression(n *yaml.Node) {
	if s.whole[n] {
		delete(s.whole, n)
		*n = *yamldoc.Text(literal(n), n)
		return
	}
	s.replace(n, expr.ReplaceMembers)
}

func (s *Substitution) replace(n *yaml.Node, replaceAll func(text, group string, replace func(expr.Member) string) string) {
	if !strings.Contains(n.Value, group) {
		return
	}
	var at *yaml.Node
	text := replaceAll(n.Value, group, func(member expr.Member) string {
		value, blamed := s.valueOf(member.Name, n)
		if at == nil || blamed != n {
			at = blamed
		}
		switch {
		case !member.Alone:
			return literal(value)
		case value.Kind != yaml.ScalarNode:
			s.Reader.Errorf(blamed, "params.%s is %s, which cannot be part of a text", member.Name, typeNames[typeOf(value)])
		}
		return value.Value
	})
	if at != nil {
		*n = *yamldoc.Text(text, at)
	}
}

// valueOf returns a stand-in after reporting an error. What is wrong with the value is reported at blamed.
func (s *Substitution) valueOf(name string, at *yaml.Node) (value, blamed *yaml.Node) {
	p := s.Params.Find(name)
	if p == nil {
		s.Reader.Errorf(at, "%s", s.Params.Unknown(name))
		return yamldoc.Text("", at), at
	}
	value, blamed = cmp.Or(p.Given, p.Default), at
	switch {
	case value == nil && s.Dry && p.Example != nil:
		s.Reader.Warnf(at, "the parameter %s is not set, so this dry rule takes the example %s", name, yamldoc.Quoted(p.Example.Value))
		value = p.Example
	case value == nil:
		s.Reader.Errorf(at, "the parameter %s has no default and must be set. %s", name, p.Description)
	case p.Given != nil && s.BlameGiven:
		blamed = p.Given
	}
	if value == nil || !s.Reader.Grow(value, at) {
		return yamldoc.Text("", at), at
	}
	return value, blamed
}

// literal spells a value in CEL.
func literal(n *yaml.Node) string {
	var parts []string
	switch typeOf(n) {
	case Array:
		for _, element := range n.Content {
			parts = append(parts, literal(element))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case Object:
		for key, value := range yamldoc.Entries(n) {
			parts = append(parts, strconv.Quote(key.Value)+": "+literal(value))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case Integer, Number:
		// The brackets keep a sign from joining the operator before it.
		if strings.HasPrefix(n.Value, "-") {
			return "(" + n.Value + ")"
		}
		return strings.TrimPrefix(n.Value, "+")
	case Boolean:
		return strings.ToLower(n.Value)
	case null:
		return "null"
	}
	return strconv.Quote(n.Value)
}
