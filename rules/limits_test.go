package rules

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubetend/tend/rules/yamldoc"
)

func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func manyRules(count int) string {
	return "rules:\n" + numbered("- {name: r%d, resource: pods, "+deletes+"}\n", count)
}

// condition is an expression of that many bytes.
func condition(length int) string {
	return "'" + strings.Repeat("a", length-len("'' != ''")) + "' != ''"
}

// nested is a file whose deepest value is that many levels down.
func nested(levels int) string {
	const aboveBody = 6
	return oneAction("http: {url: 'https://a', body: " + strings.Repeat("[", levels-aboveBody) + "0" + strings.Repeat("]", levels-aboveBody) + "}")
}

func TestInputAtTheLimitsLoads(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{
		"2,000 rules":         manyRules(2000),
		"100 levels":          nested(100),
		"16 KiB":              oneRule(`when: "` + condition(16<<10) + `"`),
		"16 KiB in a ${}":     oneAction(`event: {reason: "a ${` + condition(16<<10) + `}"}`),
		"longer text":         oneAction(`patch: {merge: {when: "$${` + condition(20<<10) + `}"}}`),
		"1,000 look-ups":      oneRule("related: {" + numbered("r%d: {resource: pods},", 1000) + "}"),
		"banners of comments": strings.Repeat(strings.Repeat("#", 199)+"\n", 2600) + "rules: []",
	} {
		if _, err := load(text); err != nil {
			t.Errorf("%s: %.300v", name, err)
		}
	}
}

func TestInputPastALimitIsRefusedBeforeAnythingIsCompiled(t *testing.T) {
	t.Parallel()
	doubling := "a0: &a0 [x, x]\n"
	for i := range 60 {
		doubling += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	long := condition(16<<10 + 1)
	for _, c := range []struct{ text, want string }{
		{strings.Repeat(" ", 4<<20), "limit of 4 MiB"},
		{manyRules(2000), "limit of 2,000 rules"},
		{nested(101), "limit of 100 levels"},
		{"a: &a " + strings.Repeat("[", 60) + strings.Repeat("]", 60) + "\nb: " + strings.Repeat("[", 60) + "*a" + strings.Repeat("]", 60), "limit of 100 levels"},
		{"[" + strings.Repeat("0,", 500_000) + "]", "limit of 500,000"},
		{"{" + strings.Repeat("a,", 250_000) + "}", "second.yaml: the rules exceed the limit of 500,000"},
		{doubling, "runaway YAML aliases"},
		{"a: &a " + strings.Repeat("x", 10_000) + "\nb: [" + strings.Repeat("*a,", 1000) + "]", "runaway YAML aliases"},
		{"a: &a [*a]", "contains itself"},
		{oneRule(`when: "` + long + `"`), "rule r: the expression exceeds the limit of 16 KiB"},
		{oneRule(`variables: {a: "` + long + `"}`), "limit of 16 KiB"},
		{oneAction(`cleanup: {finalizer: a/b, steps: [wait: "` + long + `"]}`), "limit of 16 KiB"},
		{oneAction(`patch: {merge: {a: "b ${` + long + `}"}}`), "limit of 16 KiB"},
		{oneRule("variables: {" + numbered("v%d: '1',", 1001) + "}"), "variables exceeds the limit of 1,000 names"},
		{oneRule("related: {" + numbered("r%d: {resource: pods},", 1001) + "}"), "related exceeds the limit of 1,000 names"},
	} {
		// Compiling the first file would add an error.
		_, err := Load([]Source{{Name: "first.yaml", Data: []byte(oneRule("when: wrong"))}, {Name: "second.yaml", Data: []byte(c.text)}})
		if found := diagnosticsOf(t, err); len(found) != 1 || found[0].File != "second.yaml" || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60q: %.400v, want only %q", c.text, err, c.want)
		}
	}
}

type endless struct{}

func (endless) Read(into []byte) (int, error) { return len(into), nil }

func TestReadingStopsAtTheLimit(t *testing.T) {
	t.Parallel()
	_, err := yamldoc.ReadPaths([]string{"-"}, endless{})
	wantEqual(t, "the error", fmt.Sprint(err), "<stdin>: the rules exceed the limit of 4 MiB")
}

func TestTheListOfErrorsIsBounded(t *testing.T) {
	t.Parallel()
	_, err := load("rules:\n" + numbered("- {name: r%d}\n", 600))
	found := diagnosticsOf(t, err)
	wantEqual(t, "the last of them", fmt.Sprint(len(found), " ", found[len(found)-1]), "501 and more: only 500 are shown")
}
