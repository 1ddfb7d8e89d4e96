package rules

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/expr"
	"github.com/kubetend/tend/rules/suggest"
)

// anyScalar is the schema of text: True, 1.10 and 2026-01-01 are taken as they are written.
func anyScalar() jsonSchema { return jsonSchema{"type": []string{"string", "number", "boolean"}} }

func nonEmptyScalar() jsonSchema { return anyScalar().with("minLength", 1) }

// isText reports an error unless n is a scalar that is not blank.
func (p *parser) isText(n *yaml.Node) bool {
	if !p.is(n, yaml.ScalarNode) {
		return false
	}
	if strings.TrimSpace(n.Value) == "" {
		p.refuseEmpty(n)
		return false
	}
	return true
}

// freeText is any text, even none.
func freeText(into *string) value {
	return value{anyScalar, func(p *parser, n *yaml.Node) {
		if p.is(n, yaml.ScalarNode) {
			*into = n.Value
		}
	}}
}

// literal is text that must be known when the rules are loaded.
func literal(into *string) value {
	return value{nonEmptyScalar, func(p *parser, n *yaml.Node) {
		switch {
		case !p.isText(n):
		case strings.Contains(n.Value, "${"):
			p.Errorf(n, "%s must be literal: ${} is not substituted here", p.field)
		default:
			*into = n.Value
		}
	}}
}

// parsed is a literal that parse stores, or says what is wrong with.
func parsed(schema jsonSchema, parse func(string) error) value {
	var text string
	return literal(&text).then(func(p *parser, n *yaml.Node) {
		if err := parse(text); err != nil {
			p.Errorf(n, "%s: %v", p.field, err)
		}
	}).describedBy(schema)
}

func oneOf[T ~string](into *T, choices ...string) value {
	var text string
	return literal(&text).then(func(p *parser, n *yaml.Node) {
		if p.isOneOf(n, text, choices) {
			*into = T(text)
		}
	}).describedBy(jsonSchema{"enum": choices})
}

func (p *parser) isOneOf(n *yaml.Node, text string, choices []string) bool {
	if !slices.Contains(choices, text) {
		p.Errorf(n, "%s cannot be %s%s", p.field, quoted(text), didYouMean(text, choices))
		return false
	}
	return true
}

// toggle is a choice of two words, the first being the default.
func toggle(into *bool, off, on string) value {
	var word string
	return oneOf(&word, off, on).then(func(*parser, *yaml.Node) { *into = word == on })
}

func boolean(into *bool) value {
	return value{
		schema: func() jsonSchema { return jsonSchema{"type": "boolean"} },
		read: func(p *parser, n *yaml.Node) {
			if !p.is(n, yaml.ScalarNode) {
				return
			}
			truth, err := strconv.ParseBool(n.Value)
			if n.Tag != "!!bool" || err != nil {
				p.Errorf(n, "%s takes true or false without quotes, not %s", p.field, quoted(n.Value))
			}
			*into = truth
		},
	}
}

func integer[T int | int64](into *T, least, most T) value {
	return value{
		schema: func() jsonSchema { return jsonSchema{"type": "integer", "minimum": least, "maximum": most} },
		read: func(p *parser, n *yaml.Node) {
			if !p.is(n, yaml.ScalarNode) {
				return
			}
			switch number, err := strconv.ParseInt(n.Value, 10, 64); {
			// YAML readers disagree on 010, so only the plain spelling passes.
			case err != nil || n.Tag != "!!int" || strconv.FormatInt(number, 10) != n.Value:
				p.Errorf(n, "%s takes a whole number, without quotes or leading zeros, not %s", p.field, quoted(n.Value))
			case number < int64(least):
				p.Errorf(n, "%s must be at least %d", p.field, least)
			case number > int64(most):
				p.Errorf(n, "%s must be at most %d", p.field, most)
			default:
				*into = T(number)
			}
		},
	}
}

func seconds(into *int64) value { return integer(into, 0, math.MaxInt32) }

func duration(into *time.Duration) value {
	var text string
	return literal(&text).then(func(p *parser, n *yaml.Node) {
		switch d, err := expr.ParseDuration(text); {
		case strings.HasPrefix(text, "-") || d < 0:
			p.Errorf(n, "%s cannot be negative", p.field)
		case err != nil:
			p.Errorf(n, "%s takes a duration such as 90s, 15m, 1d12h or 2w, not %s", p.field, quoted(text))
		default:
			*into = d
		}
	}).describedBy(jsonSchema{"anyOf": []jsonSchema{
		{"type": "string", "pattern": `^\+?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h|d|w))+)$`},
		{"const": 0},
	}})
}

func positiveDuration(into *time.Duration) value {
	return duration(into).then(func(p *parser, n *yaml.Node) {
		if *into == 0 {
			p.Errorf(n, "%s must be more than zero", p.field)
		}
	})
}

// didYouMean ends a message with the nearest candidate or, if there is none, with all of them.
func didYouMean(word string, candidates []string) string {
	if near := suggest.DidYouMean(word, candidates); near != "" || len(candidates) == 0 || len(candidates) > 20 {
		return near
	}
	return "; expected one of: " + strings.Join(candidates, ", ")
}
