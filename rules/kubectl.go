package rules

import (
	"regexp"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/params"
)

// A RuleSet reaches tend as JSON, in which kubectl has turned no into false and 1.10 into 1.1.
// So its file may have neither, and its JSON may not have a boolean or a number where text selects.

var booleanToKubectl = regexp.MustCompile(`^([yYnN]|[yY]es|YES|[nN]o|NO|[oO]n|ON|[oO]ff|OFF)$`)

func isConverted(n *yaml.Node) bool {
	return n.Tag == "!!bool" || n.Tag == "!!float" || n.Tag == "!!int"
}

// refuseRespelt refuses what would arrive in the cluster as something else.
func (d *finder) refuseRespelt(spec *yaml.Node) {
	walk(spec, func(n *yaml.Node) {
		switch {
		case d.File.JSON || n.Kind != yaml.ScalarNode:
		case n.Style == 0 && booleanToKubectl.MatchString(n.Value):
			d.Errorf(n, "kubectl reads %s as a boolean: quote it, or write true or false", n.Value)
		case n.Tag == "!!int" || n.Tag == "!!float":
			_, whole := strconv.ParseInt(n.Value, 10, 64)
			number, _ := strconv.ParseFloat(n.Value, 64)
			if plain := strconv.FormatFloat(number, 'f', -1, 64); plain != n.Value && (whole != nil || len(plain) != len(n.Value)) {
				d.Errorf(n, "kubectl does not keep the spelling of %s: quote it, or write it in plain decimal without extra zeros", n.Value)
			}
		}
	})
}

// refuseConvertedParams covers the values that reach a selection by way of a parameter.
func (d *finder) refuseConvertedParams(spec *yaml.Node) {
	s, declared := spelling{Report: &d.Report, ofTeam: true}, params.Read(child(spec, "params"))
	var values []*yaml.Node
	for _, p := range declared {
		values = append(values, p.Default)
	}
	for _, rule := range child(spec, "rules").Content {
		for _, value := range entries(child(rule, "with")) {
			values = append(values, value)
		}
		if match := child(rule, "match"); match != nil {
			for _, name := range membersIn(match, "params") {
				if p := declared.Find(name); p != nil && p.Default != nil {
					s.check(p.Default, true)
				}
			}
		}
	}
	// A list of whole numbers is taken to be meant. Any other is of names or values.
	for _, list := range values {
		if list != nil && list.Kind == yaml.SequenceNode && slices.ContainsFunc(list.Content, func(n *yaml.Node) bool { return n.Tag != "!!int" }) {
			for _, n := range list.Content {
				if isConverted(n) {
					s.refuse(n)
				}
			}
		}
	}
}
