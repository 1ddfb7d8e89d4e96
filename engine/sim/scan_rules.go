package sim

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/recipe"
)

// scanSource names the rules of a scan in positions.
const scanSource = "scan"

// scanRules are the recipes' rules that find waste, with parameters that let no time pass and ask for no opt-in.
func scanRules() (*rules.Set, error) {
	text := "rules:\n"
	for _, r := range recipe.Library() {
		if len(r.Waste) == 0 {
			continue
		}
		var with []string
		for _, p := range r.Params() {
			switch {
			case slices.Contains(r.Waits, p.Name):
				with = append(with, p.Name+": 0s")
			case p.Default == nil: // Only a notice reads it.
				with = append(with, fmt.Sprintf("%s: %q", p.Name, p.Example.Value))
			}
		}
		if r.OptIn != "" {
			with = append(with, r.OptIn)
		}
		text += fmt.Sprintf("- {use: %s, with: {%s}}\n", r.Name, strings.Join(with, ", "))
	}
	set, err := rules.Load([]rules.Source{{Name: scanSource, Data: []byte(text)}})
	if err != nil {
		return nil, err
	}
	set.Warnings = nil
	set.Rules = slices.DeleteFunc(set.Rules, func(rule *rules.Rule) bool { return checkOf(rule).reason == "" })
	// A finding is what would go in the end, so nothing paces or announces it.
	for _, rule := range set.Rules {
		rule.Limit = rules.Limit{}
		for _, a := range rule.Actions {
			a.Notice = nil
		}
	}
	return set, nil
}

// scanCheck is what a scan says of the objects that a rule would delete.
type scanCheck struct {
	recipe, reason string
	dated          bool
}

func checkOf(rule *rules.Rule) scanCheck {
	r, _ := recipe.Find(rule.Recipe) // The rule has come from it.
	return scanCheck{r.Name, r.Waste[rule.Name], r.Dated}
}
