package yamldoc

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
)

func TestRulesUnderAWrongEndingAreRefused(t *testing.T) {
	const rules = "rules:\n- name: a\n  resource: pods\n  actions: [delete: {}]\n"
	wide := "\xff\xfe"
	for _, unit := range utf16.Encode([]rune(rules)) {
		wide += string([]byte{byte(unit), byte(unit >> 8)})
	}
	for _, c := range []struct {
		name, text string
		refused    bool
	}{
		{"r.ymal", rules, true},
		{"r", rules, true},
		{"r.yaml.txt", "\ufeff" + strings.ReplaceAll(rules, "\n", "\r\n"), true},
		{"r.txt", wide, true},
		{"r.jsn", `{"params": {}, "rules": [{"use": "finished-jobs"}]}`, true},
		{"second.ymal", "other: 1\n---\n" + rules, true},
		{"broken.ymal", "# ours\n---\nrules:\n- name: [a\n", true},
		{"good.yaml~", rules, false},
		{"good.yaml.1234", rules, false},
		{"r.yaml.disabled", rules, false},
		{"README.md", "# Our rules\n\nFor example:\n\n```yaml\n" + rules + "```\n", false},
		{"install.sh", "#!/bin/sh\ncat <<END\n" + rules + "END\n", false},
		{"role.txt", "kind: Role\nrules:\n- {verbs: [get], resources: [pods]}\n", false},
		{"owners", "rules: ask the platform team\n", false},
	} {
		folder, files := t.TempDir(), map[string]string{"good.yaml": "rules: []", c.name: c.text}
		for name, text := range files {
			if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		check := func(where string) func([]Source, error) {
			return func(read []Source, err error) {
				if c.refused && !strings.Contains(fmt.Sprint(err), c.name+": it holds rules") || !c.refused && (err != nil || len(read) != 1) {
					t.Errorf("%s in %s: read %d files, with the error %v", c.name, where, len(read), err)
				}
			}
		}
		check("a folder")(ReadPaths([]string{folder}, nil))
		check("data")(ConfigMapSources("set", files, nil))
		check("binaryData")(ConfigMapSources("set", map[string]string{"good.yaml": "rules: []"}, map[string]string{c.name: c.text}))
	}
}
