package offline

import (
	"bytes"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"github.com/kubetend/tend/test/testenv"
)

func TestMarkdownIsBoundedAndKeepsNamesAsText(t *testing.T) {
	t.Parallel()
	names := []string{"a|b", "`x` ``y``", "@everyone #1", "<img src=x>", "[a](b) **c** www.example.com", "end`"}
	var objects strings.Builder
	for i := range 3000 {
		name := fmt.Sprint("z", strings.Repeat("-long", 45), i)
		if i < len(names) {
			name = names[i]
		}
		fmt.Fprintf(&objects, `{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": %q}}`+"\n", name)
	}
	const rules = `rules:
  - {name: tell, resource: clusterroles.rbac.authorization.k8s.io, actions: [event: {type: Normal, reason: Seen, message: "\n# ${object.metadata.name}"}, delete: {}]}`
	text := testenv.Offline(t).Tend(t, "plan", "-o", "markdown", "--diff",
		"-f", testenv.TempFile(t, "rules.yaml", rules), "--objects", testenv.TempFile(t, "objects.json", objects.String())).OK(t)
	if !strings.HasPrefix(text, "### tend plan\n\n**6000 changes: 3000 delete, 3000 event.") || !strings.Contains(text, "2900 of 3000 are not shown") || len(text) > 60_000 {
		t.Errorf("want a summary first, and at most 60,000 bytes; got %d:\n%.500s", len(text), text)
	}
	var page bytes.Buffer
	testenv.Must(t, goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert([]byte(text), &page))
	for _, name := range names {
		if want := "<td><code>ClusterRole " + html.EscapeString(name) + "</code></td>"; !strings.Contains(page.String(), want) {
			t.Errorf("no %s in:\n%.2000s", want, &page)
		}
	}
	for _, tag := range regexp.MustCompile(`<([\w!]+)`).FindAllStringSubmatch(page.String(), -1) {
		if !slices.Contains(strings.Fields("h3 h4 p strong code table thead tbody tr th td"), tag[1]) {
			t.Fatalf("the page has a <%s>", tag[1])
		}
	}
}

func TestManyTimersOnOneObjectComeToRest(t *testing.T) {
	t.Parallel()
	rules, objects := "rules:\n", ""
	for i := range 160 {
		rules += fmt.Sprintf("  - {name: r%d, resource: configmaps, for: 1h, actions: [delete: {}]}\n", i)
	}
	for i := range 100 {
		objects += fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c%d"}}`+"\n", i)
	}
	out := testenv.Offline(t).Tend(t, "plan", "-f", testenv.TempFile(t, "rules.yaml", rules), "--objects", testenv.TempFile(t, "objects.json", objects)).OK(t)
	if !strings.Contains(out, "Next: delete ConfigMap default/c0 by rule r0") {
		t.Errorf("got:\n%s", out)
	}
}

func TestAScanFitsATerminal(t *testing.T) {
	t.Parallel()
	var objects strings.Builder
	for i := range 30 {
		fmt.Fprintf(&objects, `{"apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": "team-data-platform-staging", "name": "registry-%d"}}
			{"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"namespace": "team-data-platform-staging", "name": "data-postgres-%[1]d",
			"deletionTimestamp": "2020-01-01T00:00:00Z", "finalizers": ["kubernetes.io/pvc-protection", "snapshot.storage.kubernetes.io/pvc-as-source-protection"]}}`, i)
	}
	out := onTerminal(t, "xterm", "scan", "--objects", testenv.TempFile(t, "objects.json", objects.String()))
	end := strings.LastIndex(out, eraseLine)
	if end < 0 || strings.Contains(out[:end], "\n") {
		t.Fatalf("want progress on one line, erased before the table; got %.500q", out)
	}
	table, _, _ := strings.Cut(out[end+len(eraseLine):], "  tend recipes ")
	for line := range strings.Lines(table) {
		if utf8.RuneCountInString(strings.TrimSuffix(line, "\n")) > 100 {
			t.Errorf("this line wraps: %s", line)
		}
	}
	if strings.Count(table, "and 20 more") != 2 || !strings.Contains(table, "\nFound 60 in 61 objects.") {
		t.Errorf("want ten findings of each recipe, and totals; got:\n%s", table)
	}
}
