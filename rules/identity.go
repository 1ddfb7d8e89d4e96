package rules

import (
	"go.yaml.in/yaml/v3"
)

func givenIDSyntax(a *Action) value {
	return label(&a.GivenID).then(func(p *parser, n *yaml.Node) {
		for other := range p.nodes {
			if other != a && other.GivenID == a.GivenID {
				p.Errorf(n, "another entry of the rule has this id, at %s", other.Position)
				return
			}
		}
	})
}

func renamedFromSyntax(r *Rule) value {
	return nonEmpty(list(&r.RenamedFrom, func(name *string) value {
		return label(name).then(func(p *parser, n *yaml.Node) {
			if first, taken := p.names[*name]; taken {
				p.Errorf(n, "%s is already the name, or a former name, of the rule at %s", quoted(*name), first)
				return
			}
			p.names[*name] = p.Position(n)
		})
	}))
}

// label is a name that follows the same pattern as a rule's.
func label(into *string) value {
	return literal(into).then(func(p *parser, n *yaml.Node) {
		if !ruleName.MatchString(*into) {
			p.Errorf(n, "%s %s is not a DNS label of at most 50 characters: use a-z, 0-9 and -", p.field, quoted(*into))
			*into = ""
		}
	}).describedBy(anyScalar().with("pattern", ruleName.String()))
}
