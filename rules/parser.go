package rules

import (
	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/expr"
	"github.com/kubetend/tend/rules/params"
	"github.com/kubetend/tend/rules/yamldoc"
)

// parser reads one rule.
type parser struct {
	*yamldoc.Report
	setState
	rule  *Rule
	scope expr.Scope
	// field is the key whose value is being read, for messages; required is whether it must be there.
	field    string
	required bool
	// nodes has the text that each action came from.
	nodes  map[*Action]*yaml.Node
	hashes hasher
	// params is nil if the rule's file has none.
	params *params.Substitution
}

func (p *parser) review() review { return review{p.Report, p.rule, p.nodes} }

func readRule(report *yamldoc.Report, claims setState, written writtenRule) *Rule {
	n := written.node
	r := &Rule{Position: report.Position(n), RuleSet: written.ruleSet.name}
	p := &parser{
		Report: report, setState: claims, rule: r, field: "a rule", params: written.params,
		scope:  expr.Scope{Variables: map[string]*expr.Expr{}, Related: keysOf(child(n, "related")), SecretLookups: secretLookups(n)},
		nodes:  map[*Action]*yaml.Node{},
		hashes: hasher{expressions: map[*yaml.Node]bool{}, actionTexts: map[string]int{}},
	}
	p.scope.Children = childrenOf(n)
	valid := p.Succeeds(func() {
		ruleSyntax(r).read(p, n)
		if written.use != nil && written.use.match != nil {
			p.narrowBy(written.use.match)
		}
		p.review().warnOfEscalation(n)
		p.refuseCycles(n)
		p.review().checkLookups(child(n, "related"))
		p.ReportFlaws(n)
	})
	if valid && r.RuleSet != "" {
		confinement{p.review(), written.ruleSet.namespace}.check(n)
	}
	if valid {
		spelling{report, report.File.StartsWith(helmHeader), r.RuleSet != ""}.checkRule(written)
		p.review().warnOfDeletingOnly()
		p.review().warnOfRecursion()
		p.review().refuseUnnarrowed()
		p.hashes.stamp(r, n)
		r.SavedEchoes = r.savesEchoes()
		if written.use != nil {
			p.hashes.stampUsed(r, written.use)
		}
	}
	return r
}
