package rules

import (
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/expr"
	"github.com/kubetend/tend/rules/yamldoc"
)

// expression is bare CEL that the rule evaluates.
func expression(into **expr.Expr, want expr.Kind) value {
	return value{nonEmptyScalar, func(p *parser, n *yaml.Node) {
		*into = p.compile(n, want)
		if *into == nil {
			return
		}
		reads := (*into).Reads()
		p.rule.Reads.Merge(reads)
		if reads.Inexact {
			p.Warnf(n, "%s uses now other than in a linear comparison, so it is re-evaluated every minute, not at the instant it changes", p.field)
		}
	}}
}

// compile returns nil after reporting an error.
func (p *parser) compile(n *yaml.Node, want expr.Kind) *expr.Expr {
	if p.params != nil && !p.Succeeds(func() { p.params.InExpression(n) }) {
		return nil
	}
	if !p.isText(n) {
		return nil
	}
	p.hashes.expressions[n] = true
	compiled, err := expr.Compile(celSource(n), p.scope, want, p.Position(n).String())
	if err != nil {
		p.compileError(n, err)
		return nil
	}
	p.noteUses(n, compiled.Uses())
	return compiled
}

// celSource is a scalar's text, with YAML's True and FALSE spelled as CEL wants them.
func celSource(n *yaml.Node) string {
	if n.Tag == "!!bool" {
		return strings.ToLower(n.Value)
	}
	return n.Value
}

func (p *parser) compileError(n *yaml.Node, err error) {
	line, column, message := n.Line, n.Column, err.Error()
	if cause := new(expr.CompileError); errors.As(err, &cause) {
		message = cause.Message
		line, column = p.File.Within(n, cause.Offset)
	}
	if n.Style == 0 && expr.Unfinished(n.Value) {
		switch rest, _ := strings.CutPrefix(p.File.Written(n), n.Value); {
		case p.File.CommentAfter(n) != "":
			message = `YAML takes " #" for the start of a comment, which cuts this value short: ` + yamldoc.QuoteIt
		case strings.HasPrefix(rest, ","):
			message = "between { and }, YAML ends a value at a comma, which cuts this one short: quote it"
		}
	}
	p.ErrorAt(line, column, p.field+": "+message)
}
