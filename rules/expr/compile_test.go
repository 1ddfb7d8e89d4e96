package expr

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

// wantCompileError takes the source with a ^ before the byte that the error must point at.
func wantCompileError(t *testing.T, marked, message string, compile func(string) error) {
	t.Helper()
	var got *CompileError
	if err := compile(strings.Replace(marked, "^", "", 1)); !errors.As(err, &got) {
		t.Errorf("%.80s: error %v, want a CompileError", marked, err)
	} else if got.Offset != strings.Index(marked, "^") || !strings.Contains(got.Message, message) {
		t.Errorf("%.80s: %q at %d, want %q at %d", marked, got.Message, got.Offset, message, strings.Index(marked, "^"))
	}
}

func TestCompileErrors(t *testing.T) {
	scope := scopeWith(t, "count", "size(related.pods)", "maybe", "object.metadata.labels[?'a']")
	for _, c := range []struct {
		want            Kind
		marked, message string
	}{
		{Any, "^ ", "empty"},
		{Any, "^" + strings.Repeat("1+", 8<<10) + "1", "16 KiB"},
		{Any, "'é' == 'é' &&\n  'é' == ^objct.x", "undeclared reference to 'objct'"},
		{Any, " ${ 1 + ^}", "Syntax error"},
		{Any, "1 == ^${object.x}", "CEL already"},
		{Bool, " ^size(object)", "gives int, not true or false"},
		{Bool, "^object.?spec.paused", "add .orValue(false)"},
		{Time, "^duration('1h')", "not a timestamp"},
		{Time, "^optional.of(1)", "not a timestamp"},
		{Any, "variables.count ^== 'a'", "cannot apply '==' to (int, string)"},
		{Any, "1 + ^variables.cuont", `did you mean "count"`},
		{Any, "size(^related.pod)", `did you mean "pods"`},
		{Any, "^item.x", "item exists only"},
		{Any, "secret^('a')", "secret() must be"},
		{Any, "duration(^'1y')", "is not a duration"},
		{Any, "timestamp(^'today')", "is not an RFC 3339 time"},
		{Any, "quantity(^'1e999999')", "out of range"},
		{Any, "'a'.matches(^'(')", "invalid matches argument"},
		{Any, "expiry(object, ['tend', ^'kyvreno'])", `did you mean "kyverno"`},
		{Any, "expiry(object, ^[])", "at least one marker"},

		// Each of these would turn a failed look-up into "absent".
		{Any, "has(^related.pods)", "always present"},
		{Any, "^related.?pods", "always present"},
		{Any, "^related[?'pods']", "always present"},
		{Any, "^related[object.kind]", "cannot be computed"},
		{Any, "'pods' in ^related", "write related.NAME"},
		{Any, "has(^variables.count)", "always present"},

		// Each of these would be true whatever the optional holds.
		{Any, "object.metadata.annotations[?'k'] ^!= '3'", "unwrap the optional"},
		{Any, "object.?metadata.annotations['k'] ^!= '3'", "unwrap the optional"},
		{Any, "variables.maybe ^!= '3'", "unwrap the optional"},
		{Any, "object.?spec ^!= null", "never null"},
	} {
		wantCompileError(t, c.marked, c.message, func(source string) error {
			_, err := Compile(source, scope, c.want, "")
			return err
		})
	}
}

func TestReferences(t *testing.T) {
	got := References(`${variables.b + .variables['a-1'] + related.x.map(variables, variables.local + 'related.text') + variables.b}`)
	if !slices.Equal(got, []string{"variables.a-1", "variables.b", "related.x"}) {
		t.Errorf("References = %q", got)
	}
	got = TemplateReferences(`variables.text ${variables.a} $${variables.escaped} ${size(related.y)} ${(}`)
	if !slices.Equal(got, []string{"variables.a", "related.y"}) {
		t.Errorf("TemplateReferences = %q", got)
	}
}

func TestUsesItem(t *testing.T) {
	for source, want := range map[string]bool{"item.x": true, "related.pods.all(item, item.x)": false} {
		if got := mustCompile(t, source, Scope{Related: []string{"pods"}, Item: "pods"}, Any).UsesItem(); got != want {
			t.Errorf("%s: UsesItem = %t", source, got)
		}
	}
}
