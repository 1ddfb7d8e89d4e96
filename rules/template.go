package rules

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/expr"
)

// template is text in which ${} is substituted. It may be empty.
func template(into **expr.Template) value {
	return value{anyScalar, func(p *parser, n *yaml.Node) {
		if p.is(n, yaml.ScalarNode) {
			*into = p.compileText(n)
		}
	}}
}

// nonEmptyTemplate is a template for a name or a word.
func nonEmptyTemplate(into **expr.Template) value {
	return value{nonEmptyScalar, func(p *parser, n *yaml.Node) {
		if !p.isText(n) {
			return
		}
		// A name that ended in a block scalar's line break would find nothing.
		trimmed := *n
		trimmed.Value = strings.TrimRight(n.Value, "\n")
		*into = p.compileText(&trimmed)
	}}
}

// templateOneOf is a template that, where it has no ${}, is one of some words.
func templateOneOf(into **expr.Template, choices ...string) value {
	return nonEmptyTemplate(into).then(func(p *parser, n *yaml.Node) {
		if text, ok := constantText(*into); ok {
			p.isOneOf(n, text, choices)
		}
	}).describedBy(jsonSchema{"anyOf": []jsonSchema{{"enum": choices}, computedSchema()}})
}

func computedSchema() jsonSchema { return jsonSchema{"type": "string", "pattern": `\$\{`} }

func constantText(t *expr.Template) (string, bool) {
	constant, _ := t.Constant()
	text, ok := constant.(string)
	return text, ok
}

// meantAsText matches a "comment" such as #42 or #${n}, which is the rest of the text.
var meantAsText = regexp.MustCompile(`^#(\d|\S*\$\{)`)

// compileText returns a stand-in after reporting an error.
func (p *parser) compileText(n *yaml.Node) *expr.Template {
	if meantAsText.MatchString(p.File.CommentAfter(n)) {
		p.Errorf(n, `YAML takes " #" for the start of a comment, which cuts this value short: quote it, or put a space after # if it is a comment`)
		return expr.Literal("")
	}
	if !strings.Contains(n.Value, "${") {
		return expr.Literal(n.Value)
	}
	compiled, err := expr.CompileText(n.Value, p.scope, p.Position(n).String())
	if err != nil {
		p.compileError(n, err)
		return expr.Literal("")
	}
	p.rule.Reads.Merge(compiled.Reads())
	p.noteUses(n, compiled.Uses())
	return compiled
}

// tree is any JSON, with ${} in its strings and keys.
func tree(into **expr.Template) value {
	return value{
		schema: func() jsonSchema { return jsonSchema{"not": jsonSchema{"type": "null"}} },
		read: func(p *parser, n *yaml.Node) {
			if isNull(n) {
				p.refuseEmpty(n)
				return
			}
			*into = p.compileTree(n, nil)
		},
	}
}

// objectTree is a tree that gives a map: written out, or one ${}.
func objectTree(into **expr.Template) value {
	return nonEmpty(value{
		schema: func() jsonSchema { return jsonSchema{"anyOf": []jsonSchema{{"type": "object"}, computedSchema()}} },
		read: func(p *parser, n *yaml.Node) {
			if source, computed := expr.Sole(n.Value); computed {
				// A block scalar's final line break would turn the map into text.
				trimmed := *n
				trimmed.Value = "${" + source + "}"
				*into = p.compileText(&trimmed)
			} else if p.is(n, yaml.MappingNode) {
				*into = p.compileTree(n, nil)
			}
		},
	})
}

// compileTree compiles the value at path, which has the keys that lead to it.
func (p *parser) compileTree(n *yaml.Node, path []string) *expr.Template {
	switch n.Kind {
	case yaml.SequenceNode:
		elements := make([]*expr.Template, len(n.Content))
		for i, element := range n.Content {
			elements[i] = p.compileTree(element, path)
		}
		return expr.List(elements)
	case yaml.MappingNode:
		var compiled []expr.Entry
		for key, value := range entries(n) {
			compiled = append(compiled, expr.Entry{Key: p.compileText(key), Value: p.compileTree(value, append(path, key.Value))})
		}
		return expr.Map(compiled)
	}
	switch {
	case isNull(n) && n.Value == "":
		// In a patch, an unset Helm value or a stray comma would remove a field.
		p.Errorf(n, `a value is missing in %s: write null, "" or {} if that is meant, and if a comma cut the value before it short, quote it`, p.field)
		return expr.Literal(nil)
	case isNull(n):
		return expr.Literal(nil)
	case p.field != "body" && takesText(path):
	case n.Tag == "!!bool":
		return expr.Literal(strings.EqualFold(n.Value, "true"))
	case n.Tag == "!!int", n.Tag == "!!float":
		return p.number(n)
	case n.Style == 0 && slices.Contains([]string{"yes", "no", "on", "off"}, strings.ToLower(n.Value)):
		p.Warnf(n, "%s is text here, though kubectl reads it as a boolean: write true or false, or quote it", n.Value)
	}
	return p.compileText(n)
}

// takesText reports whether Kubernetes takes only strings at path.
func takesText(path []string) bool {
	endsWith := func(keys ...string) bool {
		return len(path) >= len(keys) && slices.Equal(path[len(path)-len(keys):], keys)
	}
	if len(path) < 2 {
		return false
	}
	switch key := path[len(path)-1]; {
	case endsWith("metadata", "labels", key), endsWith("metadata", "annotations", key),
		endsWith("matchLabels", key), endsWith("nodeSelector", key):
		return true
	}
	return endsWith("metadata", "name") || endsWith("metadata", "namespace") || endsWith("conditions", "status") ||
		endsWith("env", "value") || endsWith("containers", "args") || endsWith("containers", "command") ||
		endsWith("initContainers", "args") || endsWith("initContainers", "command") ||
		len(path) == 2 && (path[0] == "data" || path[0] == "stringData")
}

// number takes, in YAML, only spellings that lose nothing: 1.10 may be a version, and 010 may be 8 or 10.
func (p *parser) number(n *yaml.Node) *expr.Template {
	if whole, err := strconv.ParseInt(n.Value, 10, 64); err == nil && strconv.FormatInt(whole, 10) == n.Value {
		return expr.Literal(whole)
	}
	fraction, err := strconv.ParseFloat(n.Value, 64)
	switch {
	case err != nil || math.IsInf(fraction, 0):
	case p.File.JSON && fraction == math.Trunc(fraction) && math.Abs(fraction) < 1<<53:
		// The server stores 2.0 as 2, and the patch must then be seen to be in place.
		return expr.Literal(int64(fraction))
	case p.File.JSON && strings.ContainsAny(n.Value, ".eE"), strconv.FormatFloat(fraction, 'f', -1, 64) == n.Value:
		return expr.Literal(fraction)
	}
	p.Errorf(n, "%s is ambiguous: quote it if it is text, or write the number in plain decimal without extra zeros", quoted(n.Value))
	return expr.Literal(nil)
}
