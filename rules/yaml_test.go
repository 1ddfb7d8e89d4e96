package rules

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/kubetend/tend/rules/expr"
)

// YAML reads a leading "!" as a tag, which leaves an empty condition or its opposite.
func TestAnUnquotedNegationIsRefused(t *testing.T) {
	t.Parallel()
	places := []func(string) string{
		func(e string) string { return oneRule("when: " + e) },
		func(e string) string { return oneRule("when:", "  "+e) },
		func(e string) string { return oneRule("variables:", "  a: "+e) },
		func(e string) string { return oneRule("related:", "  a:", "    resource: pods", "    where: "+e) },
		func(e string) string { return oneRule("keep:", "  newest: 1", "  per: "+e) },
		func(e string) string { return oneRule("match:", "  labelSelector: "+e) },
		func(e string) string { return oneAction("wait: " + e) },
		func(e string) string { return oneAction("delete: {}\n  when: " + e) },
		func(e string) string { return oneAction("{delete: {}, when: " + e + " }") },
		func(e string) string { return oneRule("<<:", "  when: "+e) },
		func(e string) string { return strings.ReplaceAll(oneRule("description: é", "when: "+e), "\n", "\r\n") },
		func(e string) string { return inConfigMap(oneRule("when: " + e)) },
	}
	for _, negation := range []string{
		"!has(object.spec.keep)", "! has(object.spec.keep)", "!  object.spec.keep", "!object.spec.keep", "!!has(object.x)",
		"!has(object.a) && object.b", "!has(object.a) || object.b", "! has(object.a) && object.b", "!object.a == true",
		"!(object.a)", "!(object.a || object.b)", "! (object.a || object.b)", "!('a' in object.b)", "! true", "!true",
		"!object.a.exists(x, x > 1)", "!object.?a.hasValue()", "!object.a['b']", "&a ! has(object.a)", "! &a has(object.a)", "!",
	} {
		for _, place := range places {
			if _, err := load(place(negation)); !strings.Contains(fmt.Sprint(err), "quote it") {
				t.Errorf("want \"quote it\" for:\n%s\ngot: %v", place(negation), err)
			}
		}
	}
	wantRefused(t, []marked{
		{oneRule("when: »!has(object.spec.keep)"), "quote it"},
		{oneRule("when: »! has(object.spec.keep)"), "quote it"},
		{oneRule("when: »!has(object.a) && object.b"), "quote it"},
	})
}

func TestAQuotedNegationKeepsItsMeaning(t *testing.T) {
	t.Parallel()
	for _, when := range []string{`"!has(object.keep)"`, `'! has(object.keep)'`, ">-\n  !has(object.keep)", "|\n  ! has(object.keep)", "${!has(object.keep)}", "true &&\n  !has(object.keep)"} {
		condition := mustRule(t, "when: "+when).When
		for key, want := range map[string]bool{"keep": false, "other": true} {
			if got, err := evalOn(map[string]any{key: true}).Bool(condition, nil); err != nil || got != want {
				t.Errorf("%s on an object with %s: %v, %v", when, key, got, err)
			}
		}
	}
}

func TestWhatYAMLTakesForSyntaxGetsAdvice(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ text, advice string }{
		{oneRule("when: object.a ? true : false"), "quote it"},
		{oneRule("when: 'a' in object.b"), "quote it"},
		{oneRule(`when: "a" in object.b`), "quote it"},
		{oneRule("when: [1, 2].exists(x, x == object.a)"), "quote it"},
		{oneRule("when: object.a == 'build #1'"), "start of a comment"},
		{oneRule("resource: *"), "quote it"},
		{oneRule("match: {names: [*-tmp]}"), "quote it"},
		{oneRule("match:", "  names:", "  - *-tmp"), "quote it"},
		{oneRule("related: {a: {resource: pods, namespace: *}}"), "quote it"},
		{oneRule("window:", "  cron: */5 * * * *", "  duration: 1m"), "quote it"},
		{oneRule("window:", "  cron: @daily", "  duration: 1m"), "quote it"},
		{oneAction("event: {reason: A, message: ${object.a}}"), "quote it"},
		{oneAction("event: {reason: A, message: one, two}"), "quote it"},
		{oneAction("event:\n    reason: A\n    message: build #${object.a}"), "start of a comment"},
		{oneAction("event:\n    reason: A\n    message: failed: ${object.a}"), "quote it"},
		{oneAction("deleteExpired: {at: expiry(object, ['tend'])}"), "quote it"},
		{oneAction("{wait: object.a.startsWith('x', 1)}"), "quote it"},
		{oneRule(`when: "object.a.matches('\d')"`), `write a backslash as \\`},
		{"```yaml\nrules: []\n```", "Markdown fence"},
		{"{\n  // none yet\n  \"rules\": []\n}", `not "//"`},
		{"rules:\n\t- name: r", "spaces, not tabs"},
		{oneRule("for: {{ .Values.ttl }}"), "Helm template"},
		{"{{- if .Values.on }}\nrules: []\n{{- end }}", "Helm template"},
		{"rules:\n- name: r\n\u00a0 resource: pods\n  " + deletes, "00a0"},
	} {
		if _, err := load(c.text); !strings.Contains(strings.ToLower(fmt.Sprint(err)), strings.ToLower(c.advice)) {
			t.Errorf("want %q for:\n%s\ngot: %v", c.advice, c.text, err)
		}
	}
}

func TestASyntaxErrorNamesItsOwnLine(t *testing.T) {
	t.Parallel()
	wantRefused(t, []marked{
		{"rules:\n- name: r\n  resource: pods\n  for: 1h\n »dryRun: true\n  " + deletes + "\n", "invalid YAML"},
		{named("a") + "---\n" + oneRule("when: »'a' in object.b"), "invalid YAML"},
	})
}

func evalOn(object map[string]any) *expr.Eval { return expr.NewEval(expr.Inputs{Object: object}) }

func constantJSON(t *testing.T, template *expr.Template) string {
	t.Helper()
	value, constant := template.Constant()
	data, err := json.Marshal(value)
	if !constant || err != nil {
		t.Fatalf("constant: %v, %v", constant, err)
	}
	return string(data)
}

func TestScalarsAreTakenAsWritten(t *testing.T) {
	t.Parallel()
	r := mustRule(t, "description: 2026-01-01", "dryRun: True", "when: True",
		"match: {names: [010, 1.10, no], labelSelector: {a: True, b: no, c: 1.10, d: 010, e: 2026-01-01, 7: 1e3}}")
	wantEqual(t, "description", r.Description, "2026-01-01")
	wantEqual(t, "dryRun", r.DryRun, true)
	wantEqual(t, "names", fmt.Sprint(r.Match.Names), "[010 1.10 no]")
	wantEqual(t, "the selector", r.Match.Labels.String(), "7=1e3,a=True,b=no,c=1.10,d=010,e=2026-01-01")
	if holds, err := evalOn(nil).Bool(r.When, nil); !holds || err != nil {
		t.Errorf("when: True gives %v, %v", holds, err)
	}

	for written, want := range map[string]string{
		`{spec: {a: True, b: "True", c: 3, d: "3", e: 1.5, f: 2026-01-01, g: null, h: ~, i: "", j: !!str 1}}`: `{"spec":{"a":true,"b":"True","c":3,"d":"3","e":1.5,"f":"2026-01-01","g":null,"h":null,"i":"","j":"1"}}`,
		`{metadata: {labels: {a: True, b: 1.10, c: null}, annotations: {d: 2026-01-01T00:00:00Z, e: no}}}`:    `{"metadata":{"annotations":{"d":"2026-01-01T00:00:00Z","e":"no"},"labels":{"a":"True","b":"1.10","c":null}}}`,
		`{data: {a: 010}}`:                                  `{"data":{"a":"010"}}`,
		`{spec: {a: "yes", on: 1, b: y}}`:                   `{"spec":{"a":"yes","b":"y","on":1}}`,
		`{status: {conditions: [{type: A, status: True}]}}`: `{"status":{"conditions":[{"status":"True","type":"A"}]}}`,
	} {
		patch := mustLoad(t, oneAction("patch: {merge: "+written+"}")).Rules[0].Actions[0].Verb.(*Patch)
		wantEqual(t, written, constantJSON(t, patch.Merge), want)
	}
	for written, want := range map[string]string{"True": "True", "true": "True", `"True"`: "True", "FALSE": "False", "Unknown": "Unknown"} {
		set := mustLoad(t, oneAction("setCondition: {type: A, status: "+written+"}")).Rules[0].Actions[0].Verb.(*SetCondition)
		wantEqual(t, "status: "+written, constantJSON(t, set.Status), `"`+want+`"`)
	}
}

func TestAmbiguousScalarsAreRefused(t *testing.T) {
	t.Parallel()
	wantRefused(t, []marked{
		{oneAction("patch: {merge: {spec: {a: »1.10, b: »010, c: »0x1F, d: »1e3, e: »1_000, f: ».inf, h: ».nan, g: »99999999999999999999}}}"), "ambiguous"},
		{oneAction("patch:\n    merge:\n      spec:»"), "a value is missing"},
		{oneRule("dryRun: »yes"), "true or false"},
		{oneRule(`dryRun: »"true"`), "true or false"},
		{oneRule("keep: {newest: »010}"), "leading zeros"},
		{oneRule("for: »90"), "a duration such as"},
		{oneAction("setCondition: {type: A, status: »no}"), "status cannot be"},
	})
}

// An unset Helm value must not mean "everything".
func TestNullAndEmptyFiltersAreRefused(t *testing.T) {
	t.Parallel()
	fields := []string{
		"match: %s", "related: %s", "when: %s", "resource: %s", "keep: %s", "for: %s", "window: %s", "limit: %s", "dryRun: %s", "actions: %s",
		"match:\n  labelSelector:\n    matchLabels: %s", "match:\n  labelSelector:\n    matchExpressions: %s",
		"match:\n  namespaces:\n  - %s", "match:\n  excludeNamespaces:\n  - %s", "match:\n  names:\n  - %s",
		"related:\n  a: %s", "related:\n  a:\n    resource: %s",
		"actions:\n- delete: {}\n  when: %s", "related: {a: {resource: pods}}\nactions:\n- delete:\n    target: %s",
	}
	for _, key := range []string{"namespaces", "excludeNamespaces", "names", "labelSelector", "namespaceSelector", "fieldSelector"} {
		fields = append(fields, "match:\n  "+key+": %s")
	}
	for _, key := range []string{"namespace", "name", "labelSelector", "owned", "uses", "where"} {
		fields = append(fields, "related:\n  a:\n    resource: pods\n    "+key+": %s")
	}
	for _, field := range fields {
		line := 3 + strings.Count(field, "\n")
		for _, empty := range []string{"", "null", "~", `""`, `" "`, "[]", "{}", "# unset"} {
			text := oneRule(fmt.Sprintf(field, empty))
			if _, err := load(text); err == nil || diagnosticsOf(t, err)[0].Line != line {
				t.Errorf("want an error on line %d of:\n%s\ngot: %v", line, text, err)
			}
		}
	}
	wantRefused(t, []marked{{oneRule("match:", "  labelSelector:", "    app:»"), "is empty"}})
}

func TestMergeKeysYieldToOwnKeysAndToEarlierMaps(t *testing.T) {
	t.Parallel()
	set := mustLoad(t, `rules:
- &first {name: a, resource: pods, for: 1h, dryRun: true, `+deletes+`}
- {name: b, <<: [{for: 2h}, *first], dryRun: false}`)
	b := set.Rules[1]
	wantEqual(t, "the merged rule", fmt.Sprint(b.Name, " ", b.Resources, b.For, b.DryRun, len(b.Actions)), "b [pods] 2h0m0s false 1")
	wantRefused(t, []marked{
		{oneRule("»<<: text"), "<< takes a map"},
		{oneRule("<<: {»unless: 'false'}"), "unknown key"},
	})
}

func TestABlockScalarAddsNoLineBreakToAName(t *testing.T) {
	t.Parallel()
	lookup := mustRule(t, "related:", "  a:", "    resource: pods", "    name: >", "      ${object.a}", "    namespace: |", "      ci").Related["a"]
	wantEqual(t, "name", must(evalOn(map[string]any{"a": "web"}).String(lookup.Name, nil)), "web")
	wantEqual(t, "namespace", constantJSON(t, lookup.Namespace), `"ci"`)
}
