package rules

import (
	"cmp"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/expr"
	"github.com/kubetend/tend/rules/yamldoc"
)

// parser is the state of one Load.
type parser struct {
	file             *file
	errors, warnings report

	// overLimit ends the load early: what is past a limit is not worth more time.
	overLimit bool
	estimated int
	expanded  yamldoc.Size
	// flaws are faults of the YAML itself. They wait to be reported until the
	// rule they are in is known; dropped keeps flawed keys attached to their mapping.
	flaws   map[*yaml.Node]*flaw
	dropped map[*yaml.Node][]*yaml.Node

	// written is every rule's node; anyRules is set by a list of rules, even an empty one.
	written  []writtenRule
	anyRules bool
	// embeddedTexts are the values of ConfigMaps that were read.
	embeddedTexts map[string]bool

	ruleState
	setState
}

// ruleState is what the parser knows of the rule it is in.
type ruleState struct {
	rule  *Rule
	scope expr.Scope
	// field is the key whose value is being read, for messages; required is whether it must be there.
	field    string
	required bool
	// expressions are the scalars that were read as CEL.
	expressions map[*yaml.Node]bool
	// nodes has the entry that each action came from.
	nodes map[*Action]*yaml.Node
	// actionTexts counts the entries with each text so far.
	actionTexts map[string]int
}

type writtenRule struct {
	file *file
	node *yaml.Node
}

type flaw struct {
	file     *file
	message  string
	reported bool
}

// report collects diagnostics, each once.
type report struct {
	order map[Diagnostic]int
	list  Diagnostics
	// count includes repeats and those past maxDiagnostics.
	count   int
	omitted bool
}

func (r *report) add(d Diagnostic, source int) {
	r.count++
	if len(r.list) == maxDiagnostics {
		r.omitted = true
		return
	}
	key := d
	key.Source = ""
	if _, repeated := r.order[key]; repeated {
		return
	}
	if r.order == nil {
		r.order = map[Diagnostic]int{}
	}
	r.order[key] = source
	r.list = append(r.list, d)
}

func (r *report) sorted() Diagnostics {
	slices.SortStableFunc(r.list, func(a, b Diagnostic) int {
		a.Source, b.Source = "", ""
		return cmp.Or(cmp.Compare(r.order[a], r.order[b]), cmp.Compare(a.File, b.File),
			cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	if r.omitted {
		return append(r.list, Diagnostic{Message: fmt.Sprintf("and more: only %d are shown", maxDiagnostics)})
	}
	return r.list
}

func (p *parser) position(n *yaml.Node) Position {
	position, _ := p.file.locate(n.Line, n.Column)
	return position
}

func (p *parser) diagnostic(line, column int, message string) Diagnostic {
	d := Diagnostic{Message: message}
	d.Position, d.Source = p.file.locate(line, column)
	if p.rule != nil {
		d.Rule = p.rule.Name
	}
	return d
}

func (p *parser) errorAt(line, column int, message string) {
	p.errors.add(p.diagnostic(line, column, message), p.file.order)
}

// errorf reports an error at n, unless the YAML there is at fault: that is then the cause.
func (p *parser) errorf(n *yaml.Node, format string, args ...any) {
	if p.flaws[n] != nil {
		p.errors.count++
		return
	}
	p.errorAt(n.Line, n.Column, fmt.Sprintf(format, args...))
}

func (p *parser) warnf(n *yaml.Node, format string, args ...any) {
	p.warnings.add(p.diagnostic(n.Line, n.Column, fmt.Sprintf(format, args...)), p.file.order)
}

// succeeds reports whether read found no error, so that checks which build on it can be skipped.
func (p *parser) succeeds(read func()) bool {
	before := p.errors.count
	read()
	return p.errors.count == before
}

func (p *parser) exceed(n *yaml.Node, message string) {
	if !p.overLimit {
		p.errorAt(n.Line, n.Column, message)
	}
	p.overLimit = true
}

func (p *parser) flaw(n *yaml.Node, message string) {
	if len(p.flaws) < maxDiagnostics {
		p.flaws[n] = &flaw{file: p.file, message: message}
	}
}

// reportFlaws reports the flaws within root as the current rule's.
func (p *parser) reportFlaws(root *yaml.Node) {
	if len(p.flaws) == 0 {
		return
	}
	walk(root, func(n *yaml.Node) {
		p.reportFlaw(n)
		for _, key := range p.dropped[n] {
			p.reportFlaw(key)
		}
	})
}

func (p *parser) reportFlaw(n *yaml.Node) {
	if f := p.flaws[n]; f != nil && !f.reported {
		f.reported, p.file = true, f.file
		p.errorAt(n.Line, n.Column, f.message)
	}
}
