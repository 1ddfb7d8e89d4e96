package rules

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kubetend/tend/rules/recipe"
	"github.com/kubetend/tend/rules/yamldoc"
)

func TestAParameterIsAsIfWrittenInItsPlace(t *testing.T) {
	t.Parallel()
	with := mustLoad(t, `
params: {wait: 1h, where: [a, b], team: {default: 'w"eb'}, most: 3, unread: x}
variables: {ours: object.metadata.labels.team == params.team, unread: "1"}
rules:
- name: r
  resource: pods
  match: {namespaces: "${params.where}"}
  variables: {team: "${params.team}"}
  when: variables.ours && object.spec.params.most != 'params.most'
  for: ${params.wait}
  limit: {deletes: "${params.most}", per: 1m}
  actions: [event: {reason: R, message: "${params.team} $${params.team} ${params.most + 1}"}, delete: {}]
`).Rules[0]
	written := mustLoad(t, `
rules:
- name: r
  resource: pods
  match: {namespaces: [a, b]}
  variables: {team: '"w\"eb"', ours: object.metadata.labels.team == "w\"eb"}
  when: variables.ours && object.spec.params.most != 'params.most'
  for: 1h
  limit: {deletes: 3, per: 1m}
  actions: [event: {reason: R, message: 'w"eb $${params.team} ${3 + 1}'}, delete: {}]
`).Rules[0]
	wantEqual(t, "the digest", with.Digest, written.Digest)
	wantEqual(t, "the condition's hash", with.ConditionHash, written.ConditionHash)
}

func TestSettingsReachEveryDocumentThatHasTheParameter(t *testing.T) {
	t.Parallel()
	document := "params: {wait: 1h, most: 1}\nrules: [{name: %s, resource: pods, for: '${params.wait}', limit: {deletes: '${params.most}', per: 1m}, " + deletes + "}]\n---\n"
	set := mustLoad(t, fmt.Sprintf(document+document, "a", "b")+"set: {wait: 2h, most: '7'}")
	for _, r := range set.Rules {
		wantEqual(t, "for", r.For, 2*time.Hour)
		wantEqual(t, "deletes", r.Limit.Deletes, 7)
	}
}

func TestMistakesPointAtTheUsersOwnText(t *testing.T) {
	t.Parallel()
	wantRefused(t, []marked{
		{"rules: [use: »finished-job]", "did you mean finished-jobs?"},
		{"rules: [{use: finished-jobs, with: {»failedAftr: 1d}}]", `did you mean "failedAfter"`},
		{"rules: [{use: finished-jobs, with: {failedAfter: »soon}}]", "takes a duration"},
		{"rules: [{use: terminating-pods, with: {after: »soon}}]", "is not a duration"},
		{"rules: [{use: pipeline-runs, with: {keep: »'5'}}]", "takes a whole number, not text"},
		{"rules: [{use: ttl-markers, with: {markers: [»1]}}]", "each element of markers takes text"},
		{"rules: [{use: unused-pvcs, with: {namespaceSelector: »''}}]", "is empty"},
		{"rules: [use: »preview-namespaces]", "needs with.url"},
		{"rules: [{use: pending-pods, when: »objct.x}]", "objct"},
		{"rules: [{use: pending-pods, match: {namespaces: »[kube-system]}}]", "only narrows"},
		{"rules: [{use: pending-pods, »for: 1h}]", "unknown key"},
		{"rules: [{use: pending-pods, limit: {deletes: »1}}]", "needs per"},
		{"rules: [use: pending-pods, use: »pending-pods]", "a name of its own"},
		{"params: {a: 1h}\n" + oneRule("for: »${params.b}"), `unknown parameter "b"`},
		{"params: {a: pods}\n" + oneRule("resource: »${params.a}"), "must be literal"},
		{"params: {a: [x]}\n" + oneRule("description: »a ${params.a}"), "cannot be part of a text"},
		{"params: {a: {description: How long., example: 1h}}\n" + oneRule("for: »${params.a}"), "must be set"},
		{"params: {a: {»standard: 1h, description: x}}\nrules: []", "unknown key"},
		{"params: {a: 1}\nrules: []\n---\nset: {»b: 1}", "unknown parameter"},
		{"params: {a: 1}\nrules: []\n---\nset: {a: »x}", "takes a whole number"},
	})
}

func TestParametersCannotGrowTheRulesPastTheirLimit(t *testing.T) {
	t.Parallel()
	_, err := load("params: {a: " + strings.Repeat("x", 1<<20) + "}\n" + oneRule("description: "+strings.Repeat("${params.a} ", 1000)))
	if err == nil || !strings.Contains(err.Error(), "exceed the limit") {
		t.Errorf("got %.200v", err)
	}
}

func TestEveryRecipeCanBeUsedTwiceBesideAllOthers(t *testing.T) {
	t.Parallel()
	check, text := schemaChecker(t), "rules:\n"
	for _, r := range recipe.Library() {
		var with []string
		for _, p := range r.Params() {
			if p.Default == nil {
				with = append(with, fmt.Sprintf("%s: %q", p.Name, p.Example.Value))
			}
		}
		text += fmt.Sprintf("- {use: %s, with: {%s}}\n", r.Name, strings.Join(with, ", "))
		text += fmt.Sprintf("- {use: %s, name: b, match: {namespaces: [b]}, when: has(object.spec), with: {%s}}\n", r.Name, strings.ReplaceAll(strings.Join(with, ", "), "cleanup", "other"))
	}
	set := mustLoad(t, text)
	wantEqual(t, "the warnings", Diagnostics(set.Warnings).Error(), "")
	for _, r := range set.Rules {
		finishes := strings.Contains(r.Name, "morning") || strings.HasPrefix(r.Name, "b-night-scale-down-")
		if narrowed := r.Match.Namespaces != nil; r.DryRun || narrowed != (strings.HasPrefix(r.Name, "b-") && !finishes) {
			t.Errorf("%s is dry: %t, narrowed: %t", r.Name, r.DryRun, narrowed)
		}
	}
	for text, valid := range map[string]bool{
		text: true, "rules: [use: nothing]": false, "rules: [use: preview-namespaces]": false,
		"rules: [{use: finished-jobs, with: {after: 1h}}]": false, "rules: [{use: finished-jobs, resource: pods}]": false,
	} {
		if err := check(must(yamldoc.Parse(strings.NewReader(text)))[0]); (err == nil) != valid {
			t.Errorf("the schema says %v of:\n%s", err, text)
		}
	}
}

func TestWhatStandsBesideUseNarrowsAndMerges(t *testing.T) {
	t.Parallel()
	r := mustLoad(t, `rules: [{use: old-helm-revisions, dryRun: true, limit: {deletes: 5}, match: {names: ["*.web.*"], labelSelector: team=web}}]`).Rules[0]
	wantEqual(t, "the rule", fmt.Sprint(r.DryRun, r.Limit.Deletes, r.Limit.Per, r.Match.Names, r.Match.AlsoNames, r.Match.Labels),
		"true 5 1m0s [sh.helm.release.v1.*] [*.web.*] name,owner=helm,status=superseded,team=web,version")

	// The recipe has a variable of this name too.
	r = mustLoad(t, "variables: {abandoned: has(object.spec.mine)}\nrules: [{use: finished-jobs, when: variables.abandoned}]").Rules[1]
	if spec := r.Reads.Object.Child("spec"); spec.Child("mine") == nil || spec.Child("ttlSecondsAfterFinished") == nil {
		t.Errorf("one variable hides the other: %v", spec.Children)
	}
}

// These hashes are stored with timers and halts. No edit to a recipe may change them.
func TestHashesOfAUseRestOnlyOnWhatTheUserWrote(t *testing.T) {
	t.Parallel()
	hashes := func(entry string) string {
		r := mustLoad(t, "rules: [{use: unused-pvcs, "+entry+"}]").Rules[0]
		return r.ConditionHash + " " + r.LimitHash
	}
	plain := hashes("")
	wantEqual(t, "the condition's hash", strings.Fields(plain)[0], shortHash("use unused-pvcs[]"))
	for entry, same := range map[string]bool{
		"dryRun: true": true, "with: {after: 1d}": true, "with: {namespaceSelector: cleanup-unused=true}": true,
		`with: {namespaceSelector: "*"}`: false, "match: {names: [a]}": false, "when: has(object.spec)": false, "limit: {haltAbove: 50}": false,
	} {
		wantEqual(t, "unchanged by "+entry, hashes(entry) == plain, same)
	}
}
