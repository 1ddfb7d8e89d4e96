package rules

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/yamldoc"
)

// Load checks and compiles sources as one set of rules. Its error is a
// Diagnostics. To load nothing, or only empty files, is an error: a set
// without rules releases finalizers, so it has to be asked for with `rules: []`.
func Load(sources []Source) (*Set, error) {
	p := &parser{
		flaws: map[*yaml.Node]*flaw{}, dropped: map[*yaml.Node][]*yaml.Node{},
		embeddedTexts: map[string]bool{}, setState: newSetState(),
	}
	p.readSources(sources)
	for _, written := range p.written {
		p.file = written.file
		p.checkSizes(written.node)
	}
	if p.overLimit {
		return nil, p.errors.sorted()
	}
	set := &Set{Digest: Digest(sources)}
	for _, written := range p.written {
		if p.errors.omitted {
			break
		}
		p.file = written.file
		var rule *Rule
		if p.succeeds(func() { rule = p.readRule(written.node) }) {
			p.checkSpellings(written.node)
			p.warnOfDeletingOnly(rule)
			p.warnOfRecursion(rule)
		}
		set.Rules = append(set.Rules, rule)
	}
	p.ruleState = ruleState{}
	for n := range p.flaws {
		p.reportFlaw(n)
	}
	if p.errors.count > 0 {
		return nil, p.errors.sorted()
	}
	if !p.anyRules {
		d := Diagnostic{Message: `no rules found; to run with none, write "rules: []"`}
		if len(sources) == 1 {
			d.File = sources[0].Name
		}
		return nil, Diagnostics{d}
	}
	set.Warnings = p.warnings.sorted()
	return set, nil
}

// readSources finds the rules and applies the limits, before any time goes into compiling.
func (p *parser) readSources(sources []Source) {
	size := 0
	for order, source := range sources {
		whole := Position{File: source.Name}
		if size += len(source.Data); size > maxSetBytes {
			p.errors.add(Diagnostic{Position: whole, Message: tooManyBytes}, order)
			p.overLimit = true
		}
		if p.overLimit {
			return
		}
		text, err := DecodeText(source.Data)
		if err != nil {
			p.errors.add(Diagnostic{Position: whole, Message: err.Error()}, order)
			continue
		}
		p.readFile(newFile(source.Name, string(text), order), p.readDocument)
	}
}

func (p *parser) readFile(f *file, readDocument func(*yaml.Node)) {
	outer := p.file
	p.file = f
	defer func() { p.file = outer }()
	if p.estimated += estimateValues(f.text); p.estimated > maxValues {
		p.exceed(&yaml.Node{}, tooManyValues)
		return
	}
	roots, err := yamldoc.Parse(strings.NewReader(f.text))
	flattener := yamldoc.Flattener{Admit: p.admit, Flaw: p.flaw, BeforeMerge: p.dropFlawedKeys}
	for _, root := range roots {
		root, refusal := flattener.Flatten(root)
		if refusal != nil {
			p.exceed(refusal.At, refusal.Message)
		}
		if p.overLimit {
			return
		}
		if !isNull(root) {
			readDocument(root)
		}
	}
	if err != nil {
		p.syntaxError(err)
	}
}
