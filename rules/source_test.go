package rules

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/kubetend/tend/rules/yamldoc"
)

const cleanFile = `rules:
- name: first
  description: Räumt auf ✓
  resource: jobs.batch
  match:
    namespaces: [ci-*]
    labelSelector: {temporary: "True", since: "2026-01-01"}
  when: |
    !has(object.spec.keep) &&
    object.status.succeeded > 0
  actions:
  - setCondition: {type: Old, status: "True"}
  - deleteExpired: {after: 1h}
- name: second
  resource: jobs.batch
  match:
    namespaces: [ci-*]
  actions:
  - deleteExpired: {after: 1h}
`

// meaning is all of a set that does not depend on where in a file it stands.
func meaning(set *Set) string {
	var text strings.Builder
	for _, r := range set.Rules {
		fmt.Fprintln(&text, r.Name, r.Description, r.Resources, r.Match, r.ConditionHash)
		for _, a := range r.Actions {
			fmt.Fprintln(&text, " ", a.Verb.Name(), a.ID)
		}
	}
	return text.String()
}

func indented(text string, by int) string {
	margin := strings.Repeat(" ", by)
	return margin + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+margin) + "\n"
}

const configMapHeading = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: rules}\n"

func inConfigMap(text string) string {
	return configMapHeading + "data:\n  rules.yaml: |\n" + indented(text, 4)
}

func inHook(text string) string {
	return strings.Replace(inConfigMap(text), "name: rules", "name: next, annotations: {helm.sh/hook: pre-upgrade}", 1)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	crlf := strings.ReplaceAll(cleanFile, "\n", "\r\n")
	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy, text string) string {
		return must(unicode.UTF16(order, bom).NewEncoder().String(text))
	}
	asJSON := func(text string) string { return string(must(yaml.YAMLToJSON([]byte(text)))) }
	first, second, _ := strings.Cut(cleanFile, "- name: second")
	second = "rules:\n- name: second" + second
	fromKubectl := "apiVersion: v1\ndata:\n  notes.txt: ask ops\n  rules.yaml: " + strconv.Quote(crlf) + `
kind: ConfigMap
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      ` + asJSON(inConfigMap(cleanFile)) + `
  creationTimestamp: "2026-01-01T00:00:00Z"
  name: rules
  resourceVersion: "7"
`
	list := "apiVersion: v1\nkind: List\nmetadata: {resourceVersion: ''}\nitems:\n- " + strings.TrimSpace(indented(fromKubectl, 2)) +
		"\n- {apiVersion: v1, kind: ConfigMap, metadata: {name: other}, data: {app.yaml: 'port: 80'}}\n"

	want := meaning(mustLoad(t, cleanFile))
	for name, text := range map[string]string{
		"CRLF":                   crlf,
		"CR":                     strings.ReplaceAll(cleanFile, "\n", "\r"),
		"BOM":                    "\ufeff" + crlf,
		"two files with a BOM":   "\ufeff" + first + "---\n\ufeff" + second,
		"UTF-16 from PowerShell": utf16(unicode.LittleEndian, unicode.UseBOM, crlf),
		"UTF-16 big-endian":      utf16(unicode.BigEndian, unicode.UseBOM, cleanFile),
		"UTF-16 without a BOM":   utf16(unicode.LittleEndian, unicode.IgnoreBOM, cleanFile),
		"no final line break":    strings.TrimSpace(cleanFile),
		"trailing blanks":        strings.ReplaceAll(cleanFile, "\n", "  \n\n"),
		"indented":               indented(cleanFile, 4),
		"comments":               "# yaml-language-server: $schema=s.json\n" + strings.NewReplacer("1h}", "1h} # why: !not", "  actions:", "  # when: false\n  actions:").Replace(cleanFile),
		"empty documents":        "%YAML 1.1\n---\n# none\n---\n" + first + "---\n\n---\n" + second + "...\n---\n",
		"unquoted True and date": strings.ReplaceAll(cleanFile, `"`, ""),
		"anchors and merge keys": strings.NewReplacer("- name: first", "- name: first\n  <<: &both {resource: jobs.batch}", "  resource: jobs.batch\n", "",
			"[ci-*]", "&ci [ci-*]", "- deleteExpired", "- &expire\n    deleteExpired").Replace(first) +
			"- <<: *both\n  name: second\n  match: {namespaces: *ci}\n  actions: [*expire]\n",
		"JSON":                   asJSON(cleanFile),
		"JSON indented by tabs":  strings.ReplaceAll(asJSON(cleanFile), `,"`, ",\n\t\""),
		"JSON with escaped /":    strings.Replace(asJSON(cleanFile), "{", `{"apiVersion": "kubetend.io\/v1", `, 1),
		"a ConfigMap":            inConfigMap(cleanFile),
		"keys of a ConfigMap":    configMapHeading + "data:\n  b.yml: |\n" + indented(second, 4) + "  a.json: " + strconv.Quote(asJSON(first)),
		"kubectl get -o yaml":    fromKubectl,
		"kubectl get -o json":    asJSON(fromKubectl),
		"a List in YAML":         list,
		"a List from PowerShell": utf16(unicode.LittleEndian, unicode.UseBOM, asJSON(list)),
		"helm template": `---
# Source: tend/templates/alerts.yaml
---
# Source: tend/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: tend}
rules:
- {apiGroups: [batch], resources: [jobs], verbs: [delete]}
---
# Source: tend/templates/rules.yaml
` + inConfigMap(cleanFile) + "---\n# Source: tend/templates/hooks.yaml\n" + inHook(cleanFile),
	} {
		if set, err := load(text); err != nil {
			t.Errorf("%s: %v", name, err)
		} else {
			wantEqual(t, name, meaning(set), want)
		}
	}
}

// Python and PowerShell write JSON so.
func TestJSONEscapes(t *testing.T) {
	t.Parallel()
	const file = `{"rules": [{"name": "r", "description": "\ud83e\uddf9 \u00e9 a\/b \\/ \\ud83e", "resource": "pods", "actions": [{"delete": {}}]}]}`
	wantEqual(t, "description", mustLoad(t, file).Rules[0].Description, `🧹 é a/b \/ \ud83e`)
}

func TestNumbersInJSONAreNeverAmbiguous(t *testing.T) {
	t.Parallel()
	set := mustLoad(t, `{"rules": [{"name": "r", "resource": "pods", "actions": [{"patch": {"merge": {"a": [1.10, 2.0, 1.5E+00, 1e3]}}}]}]}`)
	got, _ := set.Rules[0].Actions[0].Verb.(*Patch).Merge.Constant()
	wantEqual(t, "the patch", fmt.Sprintf("%#v", got), fmt.Sprintf("%#v", map[string]any{"a": []any{1.1, int64(2), 1.5, int64(1000)}}))
}

func TestOtherEncodingsAreRefusedByName(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"rules:\n- description: R\xe4umt\n": "line 2 is not valid UTF-8",
		"\xff\xfe\x00\x00r\x00\x00\x00":     "UTF-32",
		"\xff\xfer\x00u":                    "starts as UTF-16",
	} {
		if _, err := load(text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: %v, want %q", text, err, want)
		}
	}
}

func TestErrorsInAConfigMapPointIntoTheManifest(t *testing.T) {
	t.Parallel()
	wantRefused(t, []marked{
		{inConfigMap(oneRule("when: object.a && »wrong")), "wrong"},
		{"---\n" + inConfigMap(oneRule("when: »! has(object.a)")), "quote it"},
	})
	_, err := load(configMapHeading + "data: {a.yaml: " + strconv.Quote(oneRule("for: soon")) + "}")
	wantEqual(t, "the position in a quoted value", diagnosticsOf(t, err)[0].Position, Position{File: "rules.yaml[rules/a.yaml]", Line: 3, Column: 8})
}

func TestRulesAreNeverPassedOverInSilence(t *testing.T) {
	t.Parallel()
	good := named("good") + "---\n"
	wantEqual(t, "the rules with a hook's own", namesOf(mustLoad(t, inConfigMap(named("a"))+"---\n"+inHook(named("b")))), "a b")
	wantRefused(t, []marked{
		{good + configMapHeading + "data:\n  »rules: |\n" + indented(named("a"), 4), "only keys that end in .yaml"},
		{good + configMapHeading + "data:\n  rules.yaml:\n    »" + named("a"), "must be text"},
		{good + configMapHeading + "binaryData: {»rules.yaml: //5yAA==}", "binaryData"},
		{good + configMapHeading + "»" + named("a"), "seems to hold rules"},
		{good + "apiVersion: v1\nkind: Secret\n»stringData:\n  rules.yaml: |\n" + indented(named("a"), 4), "seems to hold rules"},
		{good + "apiVersion: example.com/v1\nkind: Policy\n»spec:\n  " + named("a"), "seems to hold rules"},
		{good + "apiVersion: kubetend.io/v1\nkind: »Rule\n" + named("a"), `did you mean "Rules"?`},
		{good + "apiVersion: »kubetend.io/v2\nkind: Rules\n" + named("a"), "apiVersion cannot be"},
	})
}

func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	folder := t.TempDir()
	for name, text := range files {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func TestReadPaths(t *testing.T) {
	t.Parallel()
	folder := writeFiles(t, map[string]string{
		"b.yml": named("b"), "a.yaml": named("a"), "c.JSON": named("c"), "apart/d.txt": named("d"),
		"a_test.yaml": "tests: []", ".a.yaml": "x", "a.yaml~": "x", "old.yaml/e.yaml": named("e"), "none/README.md": "",
	})
	sources := must(yamldoc.ReadPaths([]string{"-", folder, filepath.Join(folder, "apart/d.txt")}, strings.NewReader(named("piped"))))
	wantEqual(t, "the rules", namesOf(must(Load(sources))), "piped a b c d")

	for path, want := range map[string]string{"none": "no .yaml, .yml or .json file", "missing.yaml": "no such file"} {
		if _, err := yamldoc.ReadPaths([]string{folder, filepath.Join(folder, path)}, nil); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v, want %q", path, err, want)
		}
	}
}

func TestAMountedConfigMapIsReadAtOneVersion(t *testing.T) {
	t.Parallel()
	folder := writeFiles(t, map[string]string{"..2026_01/a.yaml": named("old"), "..2026_02/a.yaml": named("a"), "..2026_02/b.yaml": named("b")})
	// The kubelet has swapped ..data, and has yet to link b.yaml.
	for link, target := range map[string]string{"..data": "..2026_02", "a.yaml": "..data/a.yaml"} {
		if err := os.Symlink(target, filepath.Join(folder, link)); err != nil {
			t.Fatal(err)
		}
	}
	set := must(Load(must(yamldoc.ReadPaths([]string{folder}, nil))))
	wantEqual(t, "the rules", namesOf(set), "a b")
	wantEqual(t, "the file of the second", set.Rules[1].Position.File, filepath.Join(folder, "b.yaml"))
}
