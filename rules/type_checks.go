package rules

import (
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/expr"
	"github.com/kubetend/tend/rules/typecheck"
)

// noteUses finds in the file what the expressions of a scalar select and compare.
func (p *parser) noteUses(n *yaml.Node, uses []*typecheck.Use) {
	for _, use := range uses {
		use.At = p.place(p.File.Within(n, use.Offset))
	}
	p.rule.Uses = append(p.rule.Uses, uses...)
}

func (p *parser) place(line, column int) typecheck.Place {
	at, source := p.File.Locate(line, column)
	return typecheck.Place{File: at.File, Line: at.Line, Column: at.Column, Source: source}
}

// noteWrites adds the fields that a patch writes: the server would drop one that it does not know.
func (p *parser) noteWrites(n *yaml.Node, holder *typecheck.Value, written *expr.Fields) {
	for _, name := range slices.Sorted(maps.Keys(written.Children)) {
		at, field := n, holder.Field(name)
		for key := range entries(n) {
			if key.Value == name {
				at = key
			}
		}
		p.rule.Uses = append(p.rule.Uses, &typecheck.Use{At: p.place(at.Line, at.Column), Field: field})
		if below := child(n, name); below != nil {
			p.noteWrites(below, field, written.Children[name])
		}
	}
}

// changed is the input that an action writes to.
func (a *Action) changed() *typecheck.Value {
	if a.Target != "" {
		return typecheck.Input(typecheck.Lookup(a.Target))
	}
	return typecheck.Input(typecheck.Object)
}
