package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// mark stands in a test's text just before the character that a diagnostic must point at.
const mark = "»"

const deletes = "actions: [delete: {}]"

func load(text string) (*Set, error) {
	return Load([]Source{{Name: "rules.yaml", Data: []byte(text)}})
}

func mustLoad(t *testing.T, text string) *Set {
	t.Helper()
	set, err := load(text)
	if err != nil {
		t.Fatalf("%v\nin:\n%.2000s", err, text)
	}
	return set
}

// oneRule is a file with the rule r, on Pods and deleting them unless its lines say otherwise.
func oneRule(lines ...string) string {
	body := strings.Join(lines, "\n")
	for _, required := range []string{"resource: pods", deletes} {
		if key, _, _ := strings.Cut(required, " "); !strings.Contains("\n"+strings.ReplaceAll(body, mark, ""), "\n"+key) {
			body += "\n" + required
		}
	}
	return "rules:\n- name: r\n  " + strings.ReplaceAll(body, "\n", "\n  ") + "\n"
}

// oneAction is a file whose rule, on a custom type, has that entry and the look-up pods.
func oneAction(entry string) string {
	return oneRule("resource: widgets.example.com", "related: {pods: {resource: pods}}", "actions:", "- "+entry)
}

func mustRule(t *testing.T, lines ...string) *Rule {
	t.Helper()
	return mustLoad(t, oneRule(lines...)).Rules[0]
}

func diagnosticsOf(t *testing.T, err error) Diagnostics {
	t.Helper()
	found, ok := errors.AsType[Diagnostics](err)
	if !ok {
		t.Fatalf("error %v, want Diagnostics", err)
	}
	return found
}

// marked is a file with a mark at each place that is reported, and part of the message there.
type marked struct{ text, message string }

func (m marked) plain() string { return strings.ReplaceAll(m.text, mark, "") }

func (m marked) positions() (positions []Position) {
	for i, line := range strings.Split(m.text, "\n") {
		pieces, column := strings.Split(line, mark), 1
		for _, piece := range pieces[:len(pieces)-1] {
			column += utf8.RuneCountInString(piece)
			positions = append(positions, Position{File: "rules.yaml", Line: i + 1, Column: column})
		}
	}
	return positions
}

func (m marked) expect(t *testing.T, got Diagnostics) {
	t.Helper()
	if !slices.EqualFunc(got, m.positions(), func(d Diagnostic, want Position) bool {
		return d.Position == want && strings.Contains(d.Message, m.message)
	}) {
		t.Errorf("want %q at %v in:\n%s\ngot:\n%v", m.message, m.positions(), m.text, got)
	}
}

func wantRefused(t *testing.T, cases []marked) {
	t.Helper()
	for _, c := range cases {
		if _, err := load(c.plain()); err == nil {
			t.Errorf("want %q, but this loads:\n%s", c.message, c.text)
		} else {
			c.expect(t, diagnosticsOf(t, err))
		}
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is\n%v\nwant\n%v", what, got, want)
	}
}

func namesOf(set *Set) string {
	var names []string
	for _, r := range set.Rules {
		names = append(names, r.Name)
	}
	return strings.Join(names, " ")
}

func named(name string) string {
	return fmt.Sprintf("rules: [{name: %s, resource: pods, %s}]\n", name, deletes)
}

func TestAllErrorsAreReportedAtOnceInOrder(t *testing.T) {
	t.Parallel()
	_, err := Load([]Source{
		{Name: "z.yaml", Data: []byte(`rules:
- name: first
  actions: [delet: {}]
  when: objct.spec.done
  resource: pdos
---
rules:
- name: second
  resource: pods
  when: !has(object.spec.keep)
  actions: [delete: {}]
`)},
		{Name: "a.yaml", Data: []byte(named("second") + "---\nrules:\n\t- name: x\n")},
	})
	var got []string
	for _, d := range diagnosticsOf(t, err) {
		got = append(got, d.Position.String()+" "+d.Rule)
	}
	wantEqual(t, "the list", strings.Join(got, ", "),
		"z.yaml:3:13 first, z.yaml:4:9 first, z.yaml:5:13 first, z.yaml:10:9 second, a.yaml:1:16 second, a.yaml:4:2 ")
}

func TestADiagnosticShowsItsLineAndACaret(t *testing.T) {
	t.Parallel()
	_, err := load(oneRule("mtach: {names: [a]}"))
	wantEqual(t, "the error", fmt.Sprint(err), `rules.yaml:3:3: rule r: unknown key "mtach" in a rule; did you mean "match"?
      mtach: {names: [a]}
      ^`)

	_, err = load(oneRule("when: object.a == '" + strings.Repeat("é", 500) + "' && wrong && '" + strings.Repeat("x", 500) + "' != ''"))
	lines := strings.Split(fmt.Sprint(err), "\n")
	shown := []rune(lines[1])
	if len(shown) > 130 || !strings.HasPrefix(string(shown[strings.Index(lines[2], "^"):]), "wrong") {
		t.Errorf("a long line is not cut to what surrounds the caret:\n%v", err)
	}

	if _, err = load(oneRule("for: 1h \x1b[2J")); err == nil || strings.Contains(err.Error(), "\x1b") {
		t.Errorf("error %q, want one without control characters", err)
	}
}

func TestErrorsInExpressionsPointIntoThem(t *testing.T) {
	t.Parallel()
	wantRefused(t, []marked{
		{oneRule("when: object.a && »wrong"), "wrong"},
		{oneRule(`when: "object.a == \"é\" && »wrong"`), "wrong"},
		{oneRule(`when: 'object.a == ''b'' && »wrong'`), "wrong"},
		{oneRule("when: ${object.a && »wrong}"), "wrong"},
		{oneRule("when: >-", "  object.a &&", "  object.b && »wrong"), "wrong"},
		{oneRule("when: | # why", "  object.a &&", "", "    »wrong"), "wrong"},
		{oneRule("when: object.a &&", "  »wrong"), "wrong"},
		{oneRule("when: &anchored object.a && »wrong"), "wrong"},
		{oneAction(`event: {reason: A, message: "${object.a} and ${»wrong}"}`), "wrong"},
		{oneAction(`patch: {merge: {spec: {"${»wrong}": 1}}}`), "wrong"},
		{`{"rules": [{"name": "r", "resource": "pods", "when": "1 < 2 && »wrong", "actions": [{"delete": {}}]}]}`, "wrong"},
	})
}

func TestEveryDocumentOfEverySourceIsRead(t *testing.T) {
	t.Parallel()
	set, err := Load([]Source{
		{Name: "b.yaml", Data: []byte(named("one") + "---\n---\napiVersion: kubetend.io/v1\nkind: Rules\n" + named("two") + "...\n---\nrules: []\n---\n" + named("three"))},
		{Name: "empty.yaml"},
		{Name: "a.yaml", Data: []byte(named("four"))},
	})
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, "the rules", namesOf(set), "one two three four")
	wantEqual(t, "the position of the second", set.Rules[1].Position, Position{File: "b.yaml", Line: 6, Column: 9})
}

// A set without rules releases finalizers.
func TestOnlyAnExplicitListMeansNoRules(t *testing.T) {
	t.Parallel()
	wantEqual(t, "the number of rules", len(mustLoad(t, "rules: []").Rules), 0)
	for _, text := range []string{"", "\n", "# none\n", "---\n---\n", "null", "apiVersion: v1\nkind: Service\n", "apiVersion: v1\nkind: ConfigMap\ndata: {rules.yaml: ''}"} {
		if _, err := load(text); !strings.Contains(fmt.Sprint(err), `rules.yaml: no rules found; to run with none, write "rules: []"`) {
			t.Errorf("%q: %v", text, err)
		}
	}
	if _, err := Load(nil); err == nil {
		t.Error("no source at all loads")
	}
	wantRefused(t, []marked{
		{"rules:»", "rules is empty"},
		{"rules: »{}", "takes a list"},
		{"»{}", `needs "rules"`},
		{"»- name: r\n  resource: pods", `under the key "rules"`},
		{"»name: r\nresource: pods\n" + deletes, `under the key "rules"`},
	})
}

func TestUnknownAndDuplicateKeys(t *testing.T) {
	t.Parallel()
	wantRefused(t, []marked{
		{"»rule: []", `did you mean "rules"?`},
		{"rules: []\n»defaults: {}", `unknown key "defaults"`},
		{oneRule("»When: 'false'"), `did you mean "when"?`},
		{oneRule("»dryrun: true"), `did you mean "dryRun"?`},
		{oneRule("match: {»namespace: [a]}"), `did you mean "namespaces"?`},
		{oneRule("related: {a: {resource: pods, »selector: a=b}}"), "unknown key"},
		{oneRule("keep: {newest: 1, »oldest: 1}"), "unknown key"},
		{oneRule("window: {cron: 0 0 * * *, duration: 1h, »timezone: UTC}"), `did you mean "timeZone"?`},
		{oneAction("deleteExpired: {after: 1h, »Since: now}"), `did you mean "since"?`},
		{oneAction("delete: {»when: 'false'}"), "unknown key"},
		{oneAction("cleanup: {finalizer: a/b, steps: [»wiat: true]}"), `did you mean "wait"?`},

		{"rules: []\n»rules: []", `duplicate key "rules", first at rules.yaml:1:1`},
		{oneRule("when: 'false'", "»when: 'true'"), `duplicate key "when"`},
		{oneRule("when: 'false'", `»"when": 'true'`), `duplicate key "when"`},
		{oneRule("match: {labelSelector: {a: b, »a: c}}"), `duplicate key "a"`},
		{oneAction("patch: {merge: {spec: {a: 1, »a: 2}}}"), `duplicate key "a"`},
		{oneRule("<<: {for: 1h}", "»<<: {for: 2h}"), `duplicate key "<<"`},
		{`{"rules": [], »"rules": []}`, "duplicate key"},
	})
}
