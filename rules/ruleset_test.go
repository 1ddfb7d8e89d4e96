package rules_test

import (
	"strings"
	"testing"

	"github.com/kubetend/tend/rules"
)

func ruleSet(name, namespace string) string {
	return "---\n{apiVersion: kubetend.io/v1alpha1, kind: RuleSet, metadata: {name: " + name + ", namespace: " + namespace +
		"}, spec: {suspend: true, rules: [{use: finished-jobs, name: " + name + "}]}}\n"
}

func TestRuleSetsLoadOnlyWithThoseOfTheirNamespace(t *testing.T) {
	load := func(text string) (*rules.Set, error) {
		return rules.Load([]rules.Source{{Name: "sets.yaml", Data: []byte(text)}})
	}
	set, err := load(ruleSet("a", "shop") + ruleSet("b", "shop"))
	if err != nil {
		t.Fatal(err)
	}
	if first, last := set.Rules[0], set.Rules[len(set.Rules)-1]; set.Team.Namespace != "shop" || first.RuleSet != "a" || last.RuleSet != "b" {
		t.Errorf("the team is %v, and the rules are of %s and %s", set.Team, first.RuleSet, last.RuleSet)
	}
	for _, other := range []string{ruleSet("b", "bank"), "---\nrules: []\n"} {
		if _, err := load(ruleSet("a", "shop") + other); err == nil || !strings.Contains(err.Error(), "only with other RuleSets of its namespace") {
			t.Errorf("beside %s: %v", other, err)
		}
	}
}

func TestAMisspeltRuleSetIsNotTakenForARulesFile(t *testing.T) {
	for old, misspelt := range map[string]string{"RuleSet": "Ruleset", "v1alpha1": "v1"} {
		_, err := rules.Load([]rules.Source{{Name: "set.yaml", Data: []byte(strings.Replace(ruleSet("a", "shop"), old, misspelt, 1))}})
		if err == nil || !strings.Contains(err.Error(), "a RuleSet has apiVersion kubetend.io/v1alpha1 and kind RuleSet") || strings.Contains(err.Error(), "rules file") {
			t.Errorf("with %s: %v", misspelt, err)
		}
	}
}
