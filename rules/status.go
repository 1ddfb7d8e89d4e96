package rules

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/expr"
	"github.com/kubetend/tend/rules/typecheck"
)

// StatusField is a field of the object's status that a rule keeps.
type StatusField struct {
	Name string
	// Entry gives a map with the field in it, or an empty one for omit().
	Entry *expr.Template
}

func statusSyntax(r *Rule) value {
	return nonEmpty(value{
		schema: func() jsonSchema { return jsonSchema{"type": "object"} },
		read: func(p *parser, n *yaml.Node) {
			if !p.is(n, yaml.MappingNode) {
				return
			}
			written := &expr.Fields{}
			for key, field := range entries(n) {
				switch name := key.Value; {
				case name == "conditions":
					p.Errorf(key, "conditions are written by reportTo and setCondition")
				case name == "observedGeneration":
					p.Errorf(key, "tend writes observedGeneration itself: leave it out")
				case strings.Contains(name, "${"):
					p.Errorf(key, "the name of a field of status cannot be computed")
				default:
					computed := p.compileTree(field, []string{"status", name})
					r.Status = append(r.Status, StatusField{name, expr.Map([]expr.Entry{{Key: expr.Literal(name), Value: computed}})})
					r.readsOf("").Add("status", name)
					written.At(name).Merge(computed.Shape())
				}
			}
			r.readsOf("").Add("status", "observedGeneration")
			r.readsOf("").Add("metadata", "generation")
			p.noteWrites(n, typecheck.Input(typecheck.Object).Field("status"), written)
		},
	}).within(withAllChildren)
}
