package expr

import (
	"errors"
	"reflect"
	"strings"
	"testing"
)

func mustCompileText(t fataler, text string) *Template {
	t.Helper()
	template, err := CompileText(text, Scope{Secrets: true}, "rules.yaml:4:11")
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return template
}

func TestRender(t *testing.T) {
	for text, want := range map[string]any{
		"":                                   "",
		"$5 {a} $$ }":                        "$5 {a} $$ }",
		"$${object.kind} $$${a}":             "${object.kind} $${a}",
		"${object.spec.replicas}":            int64(3),
		"${object.spec.replicas} ":           "3 ",
		"${1}${true}${0.5}${2u}":             "1true0.52",
		"${6.0 / 2.0}":                       int64(3),
		"${object.spec.unset}":               nil,
		"${object.?kind}":                    "Job",
		"${now + duration('1.5s')}":          "2026-01-01T12:00:01Z",
		"${duration('1d90m')}":               "25h30m",
		"${quantity('1024Mi')} ${b'a'}":      "1Gi YQ==",
		"${{'a': [1, {'b': now}]}}":          map[string]any{"a": []any{int64(1), map[string]any{"b": "2026-01-01T12:00:00Z"}}},
		`${'}' + "\"}" + r'\' + '''}'x'''}!`: `}"}\}'x!`,
		"${1 // it's }\n}":                   int64(1),
		"${'$' + '{object.kind}'}":           "${object.kind}",
		"${'a: [b]'}":                        "a: [b]",
	} {
		if got, err := sampleEval(t).Render(mustCompileText(t, text), nil); !reflect.DeepEqual(got, want) || err != nil {
			t.Errorf("%s = %#v, %v; want %#v", text, got, err, want)
		}
	}
}

func TestRenderErrors(t *testing.T) {
	for text, want := range map[string]string{
		"${object.?absent}":       "empty optional",
		"a-${object.spec.unset}":  "gives null where text is needed",
		"a-${object.spec.counts}": "gives a list",
		"${{1: 2}}":               "key of type int",
		"${1.0 / 0.0}":            "not finite",
		"${type(1)}":              "JSON cannot hold",
		"${secret('token')}":      "a secret can only be",
	} {
		if got, err := sampleEval(t).Render(mustCompileText(t, text), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s = %v, %v; want %q", text, got, err, want)
		}
	}
	twice := Map([]Entry{{Literal("Job"), Literal(true)}, {mustCompileText(t, "${object.kind}"), Literal(false)}})
	if _, err := sampleEval(t).Render(twice, nil); err == nil || err.Error() != "rules.yaml:4:11: two keys of a map come out the same" {
		t.Errorf("a key twice: %v", err)
	}
}

func TestTemplateCompileErrors(t *testing.T) {
	for marked, message := range map[string]string{
		"a ^${1":                    "never closed",
		"a ^${'}":                   "never closed",
		"a ${^}":                    "empty",
		"é ${1} ${1 + ^nope}":       "undeclared reference",
		"${secret(^'../a')}":        "file name",
		"${secret(^'..')}":          "file name",
		"${'a' + secret^('token')}": "secret() must be",
	} {
		wantCompileError(t, marked, message, func(text string) error {
			_, err := CompileText(text, Scope{Secrets: true}, "")
			return err
		})
	}
	if _, err := CompileText("${secret('token')}", Scope{}, ""); err == nil {
		t.Error("secret() compiled where the scope has none")
	}
}

func TestTextKeepsItsParts(t *testing.T) {
	text, err := sampleEval(t).Text(mustCompileText(t, "https://a/${object.kind}?t=${ secret('token') }"))
	want := Text{{Text: "https://a/"}, {Text: "Job", Computed: true}, {Text: "?t="}, {Secret: "token"}}
	if err != nil || !reflect.DeepEqual(text, want) || text.String() != "https://a/Job?t=[secret token]" {
		t.Errorf("got %#v, %v", text, err)
	}
}

func TestString(t *testing.T) {
	for template, want := range map[*Template]string{nil: "", Literal(true): "true", Literal(int64(3)): "3", mustCompileText(t, "${1 > 2}"): "false"} {
		if got, err := sampleEval(t).String(template, nil); got != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestTrees(t *testing.T) {
	fixed := Map([]Entry{{Literal("list"), List([]*Template{Literal(int64(1)), Literal(nil)})}, {Literal("empty"), Map(nil)}})
	if got, ok := fixed.Constant(); !ok || !reflect.DeepEqual(got, decode(t, `{"list": [1, null], "empty": {}}`)) {
		t.Errorf("Constant = %v, %t", got, ok)
	}
	tree := Map([]Entry{
		{Literal("spec"), fixed},
		{Literal("labels"), Map([]Entry{{mustCompileText(t, "is-${object.kind}"), mustCompileText(t, "${object.status.phase}")}})},
	})
	if _, ok := tree.Constant(); ok {
		t.Error("a computed tree is constant")
	}
	want := decode(t, `{"spec": {"list": [1, null], "empty": {}}, "labels": {"is-Job": "Running"}}`)
	if got, err := sampleEval(t).Render(tree, nil); !reflect.DeepEqual(got, want) || err != nil {
		t.Errorf("Render = %v, %v", got, err)
	}
	if got := paths(tree.Reads()); got != "o.kind* o.status.phase*" {
		t.Errorf("Reads = %s", got)
	}
	if got := paths(Reads{Object: tree.Shape()}); got != "o.labels* o.spec.empty o.spec.list*" {
		t.Errorf("Shape = %s", got)
	}
}

func FuzzTemplate(f *testing.F) {
	for _, seed := range []string{
		"a $${b} ${object.kind}", `${{'a': "}"}.a}`, "${r'\\'}${'''}'''} ${1 // }\n}", "${secret('a')}",
		"${object.spec.containers.map(c, c.?name.orValue('')).join()}", "${age(object.status.completionTime) > duration('1d') || !true}",
	} {
		f.Add(seed)
	}
	object := decode(f, sample)
	f.Fuzz(func(t *testing.T, text string) {
		if got, ok := mustCompileText(t, strings.ReplaceAll(text, "${", "$${")).Constant(); !ok || got != text {
			t.Fatalf("%q, escaped, renders as %q", text, got)
		}
		template, err := CompileText(text, Scope{Secrets: true}, "")
		if err != nil {
			if fault := (*CompileError)(nil); !errors.As(err, &fault) || fault.Offset < 0 || fault.Offset > len(text) {
				t.Fatalf("%q: %#v", text, err)
			}
			return
		}
		ev := NewEval(Inputs{Object: object, Now: noon})
		if _, err := ev.Render(template, nil); err != nil && strings.HasPrefix(err.Error(), "internal error") {
			t.Fatalf("%q: %v", text, err)
		}
		for _, p := range template.parts {
			if p.expr != nil && ev.Explain(p.expr) == "" {
				t.Fatalf("%q has no explanation", text)
			}
		}
	})
}
