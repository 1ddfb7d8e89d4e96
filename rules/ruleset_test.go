package rules_test

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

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

func TestARuleSetIsRefusedIfKubectlChangesItOrItPromisesVolumes(t *testing.T) {
	rule := func(fields string) string {
		return "rules: [{name: a, resource: configmaps, " + fields + ", actions: [{delete: {}}]}]"
	}
	notIn := func(values string) string {
		return rule("match: {labelSelector: {matchExpressions: [{key: a, operator: NotIn, values: " + values + "}]}}")
	}
	removes := func(resource, archive string) string {
		return "rules: [{name: a, resource: " + resource + ", match: {labelSelector: a}, actions: [{delete: {archive: " + archive + "}}]}]"
	}
	const quote, volume = "quote it", "can keep no volume"
	for _, c := range []struct{ spec, refusal string }{
		{notIn("[no]"), quote},
		{notIn("[1.10]"), quote},
		{notIn("[010]"), quote},
		{notIn("[1.0]"), quote},
		{notIn(`["no", "1.10"]`), ""},
		{rule("match: {labelSelector: {a: Off}}"), quote},
		{rule("match: {names: [1.10]}"), quote},
		{rule("match: {labelSelector: a}, related: {b: {resource: pods, name: 1.10}}, when: size(related.b) == 0"), quote},
		{"params: {spared: [a, no]}, " + rule("when: '!(object.metadata.name in params.spared)'"), quote},
		{"params: {spared: 1.10}, " + rule(`match: {labelSelector: "a!=${params.spared}"}`), quote},
		{"params: {ports: [80, 443], ratio: 0.5}, " + rule("when: size(object.data) in params.ports && params.ratio > 0.0"), ""},
		{removes("persistentvolumeclaims", "1d"), volume},
		{removes("statefulsets.apps", "{keepFor: 1d}"), volume},
		{removes("persistentvolumeclaims", "{keepFor: 1d, volumes: false}"), ""},
		{removes("configmaps", "1d"), ""},
	} {
		written := []byte("{apiVersion: kubetend.io/v1alpha1, kind: RuleSet, metadata: {name: a}, spec: {" + c.spec + "}}")
		applied, err := yaml.YAMLToJSON(written)
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range [][]byte{written, applied} {
			_, err := rules.Load([]rules.Source{{Name: "set.yaml", Data: text}})
			if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("%s: want %q, got %v", text, c.refusal, err)
			}
		}
	}
}
