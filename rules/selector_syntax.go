package rules

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/kubetend/tend/rules/expr"
)

// fixedSelector is a selector without ${}, as match has them.
func fixedSelector(into *labels.Selector) value {
	var s Selector
	return computedSelector(&s).then(func(p *parser, n *yaml.Node) {
		if s.whole != nil || len(s.terms) > 0 {
			p.Errorf(n, "%s must be literal under match: ${} is not substituted here; use when", p.field)
			return
		}
		*into = labels.NewSelector().Add(s.fixed...)
	})
}

func computedSelector(s *Selector) value {
	structured := nonEmpty(mapping(func(f *form) {
		f.optional("matchLabels", "Labels that must all be present.", labelsSyntax(s))
		f.optional("matchExpressions", "Requirements that must all hold.",
			nonEmpty(list(new([]term), func(t *term) value { return termSyntax(s, t) })))
	}))
	asMap := value{
		schema: func() jsonSchema {
			plain := labelsSyntax(s).schema().with("propertyNames", jsonSchema{"not": jsonSchema{"enum": []string{"matchLabels", "matchExpressions"}}})
			return jsonSchema{"anyOf": []jsonSchema{structured.schema(), plain}}
		},
		read: func(p *parser, n *yaml.Node) {
			nested := slices.ContainsFunc(n.Content, func(c *yaml.Node) bool { return c.Kind != yaml.ScalarNode })
			if nested || slices.ContainsFunc(keysOf(n), isSelectorKey) {
				structured.read(p, n)
			} else {
				labelsSyntax(s).read(p, n)
			}
		},
	}
	return either(yaml.MappingNode, asMap, value{nonEmptyScalar, s.readText})
}

func (s *Selector) readText(p *parser, n *yaml.Node) {
	if n.Kind == yaml.SequenceNode {
		p.Errorf(n, "%s takes text such as \"app=web,tier!=db\" or a map, not a list", p.field)
		return
	}
	if !p.isText(n) {
		return
	}
	switch _, computed := expr.Sole(n.Value); {
	case computed:
		objectTree(&s.whole).read(p, n)
	case strings.Contains(n.Value, "${"):
		p.Errorf(n, `${} cannot be part of a selector string, where a value could add requirements; write a map, such as app: "${...}"`)
	case looksLikeCEL.MatchString(n.Value):
		p.Errorf(n, "this would be taken for the name of a label; an expression goes in ${}")
	default:
		requirements, err := labels.ParseToRequirements(n.Value)
		if err != nil {
			p.Errorf(n, "%s: %v", p.field, err)
		} else if len(requirements) == 0 {
			p.refuseEmpty(n)
		}
		s.fixed = requirements
	}
}

func labelsSyntax(s *Selector) value {
	return nonEmpty(value{
		schema: func() jsonSchema { return jsonSchema{"type": "object", "additionalProperties": anyScalar()} },
		read: func(p *parser, n *yaml.Node) {
			if !p.is(n, yaml.MappingNode) {
				return
			}
			outer := p.field
			for key, written := range entries(n) {
				p.field = "label " + quoted(key.Value)
				t := term{operator: selection.Equals, values: make([]*expr.Template, 1)}
				valid := p.Succeeds(func() {
					t.key = p.compileText(key)
					template(&t.values[0]).read(p, written)
				})
				if valid {
					s.add(p, key, t)
				}
			}
			p.field = outer
		},
	})
}

var operators = map[string]selection.Operator{
	"In": selection.In, "NotIn": selection.NotIn, "Exists": selection.Exists, "DoesNotExist": selection.DoesNotExist,
}

func termSyntax(s *Selector, t *term) value {
	var operator string
	computedList := value{computedSchema, func(p *parser, n *yaml.Node) {
		if _, computed := expr.Sole(n.Value); !computed {
			p.is(n, yaml.SequenceNode)
			return
		}
		t.values = make([]*expr.Template, 1)
		objectTree(&t.values[0]).read(p, n)
	}}
	return mapping(func(f *form) {
		f.required("key", "The label.", nonEmptyTemplate(&t.key))
		f.required("operator", "How the label relates to the values.", oneOf(&operator, "In", "NotIn", "Exists", "DoesNotExist"))
		f.optional("values", "For In and NotIn.", either(yaml.SequenceNode, list(&t.values, template), computedList))
		f.check(func(p *parser, n *yaml.Node) {
			t.operator = operators[operator]
			s.add(p, n, *t)
		})
	})
}

// add checks all of a term that can be checked now, with a valid word in place of each ${}.
func (s *Selector) add(p *parser, n *yaml.Node, t term) {
	fixed := true
	sample := func(template *expr.Template) string {
		text, constant := constantText(template)
		if !constant {
			fixed = false
			return "computed"
		}
		if looksLikeCEL.MatchString(text) {
			p.Errorf(n, "%s would be taken literally; an expression goes in ${}", quoted(text))
		}
		return text
	}
	values := make([]string, len(t.values))
	for i, template := range t.values {
		values[i] = sample(template)
	}
	switch requirement, err := labels.NewRequirement(sample(t.key), t.operator, values); {
	case err != nil:
		p.Errorf(n, "invalid selector: %v", err)
	case fixed:
		s.fixed = append(s.fixed, *requirement)
	default:
		s.terms = append(s.terms, t)
	}
}
