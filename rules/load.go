package rules

import "github.com/kubetend/tend/rules/yamldoc"

// Load checks and compiles sources as one set of rules. Its error is a
// Diagnostics. To load nothing, or only empty files, is an error: a set
// without rules releases finalizers, so it has to be asked for with `rules: []`.
func Load(sources []Source) (*Set, error) {
	found := &finder{embeddedTexts: map[string]bool{}}
	found.Read(sources, found.readDocument)
	for _, s := range found.settings {
		s.apply(&found.Report, found.documents)
	}
	team := found.team()
	expanded := &expander{Reader: &found.Reader, used: map[[2]string]Position{}}
	for _, d := range found.documents {
		first := len(expanded.rules)
		expanded.expand(d)
		for i := first; i < len(expanded.rules); i++ {
			expanded.rules[i].ruleSet = d.ruleSet
		}
	}
	// Every limit is applied before any time goes into compiling.
	for _, written := range expanded.rules {
		found.File = written.file
		found.checkSizes(written.node)
	}
	set, claims := &Set{Digest: yamldoc.Digest(sources), Team: team}, newSetState()
	for _, written := range expanded.rules {
		if found.OverLimit || found.Full() {
			break
		}
		found.File, found.Rule = written.file, ""
		set.Rules = append(set.Rules, readRule(&found.Report, claims, written))
	}
	var err error
	if set.Warnings, err = found.Result(); err != nil {
		return nil, err
	}
	if !found.anyRules {
		d := Diagnostic{Message: `no rules found; to run with none, write "rules: []"`}
		if len(sources) == 1 {
			d.File = sources[0].Name
		}
		return nil, Diagnostics{d}
	}
	return set, nil
}

type (
	// Source is the content of one file, or of one key of a ConfigMap.
	Source = yamldoc.Source
	// Position is a place in a rules file.
	Position = yamldoc.Position
	// Diagnostic is one error or warning about a rules file.
	Diagnostic = yamldoc.Diagnostic
	// Diagnostics is the error that Load returns.
	Diagnostics = yamldoc.Diagnostics
)
