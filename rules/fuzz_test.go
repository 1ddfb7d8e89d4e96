package rules

import (
	"strings"
	"testing"
	"time"
	"unicode"
)

func FuzzLoad(f *testing.F) {
	for _, seed := range []string{
		everyField(), cleanFile, inConfigMap(cleanFile), named("a") + "---\n" + named("b"), "\xff\xfer\x00u\x00",
		oneRule("when: &a ! has(object.a)"), oneRule("<<: &a {for: 1h}", "variables: *a"), oneRule("variables: {a: variables.b, b: variables.a}"),
		oneRule("window: {cron: 30 2 * * *, duration: 1h, timeZone: Europe/Berlin}"), oneAction("patch: {merge: {a: [1.5, null, '${object.a}']}}"),
		`{"rules": [{"name": "r", "resource": "pods", "when": "'\u00e9\/' != ''", "actions": [{"delete": {}}]}]}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		set, err := load(text)
		if err != nil {
			if len(diagnosticsOf(t, err)) == 0 || strings.ContainsFunc(err.Error(), func(r rune) bool { return r != '\n' && unicode.IsControl(r) }) {
				t.Fatalf("the error is empty or has control characters: %q", err)
			}
			return
		}
		now := time.Date(2026, 3, 29, 0, 30, 0, 0, time.UTC)
		for _, r := range set.Rules {
			if !ruleName.MatchString(r.Name) || len(r.Actions) == 0 || r.Wildcard == (len(r.Resources) > 0) {
				t.Fatalf("an incomplete rule loads: %+v", r)
			}
			if r.Match.Labels != nil && r.Match.Labels.Empty() || r.Match.Fields != nil && r.Match.Fields.Empty() {
				t.Fatalf("a selector of everything loads: %+v", r.Match)
			}
			if r.Window != nil {
				if _, next := r.Window.At(now); !next.After(now) {
					t.Fatalf("the window next changes at %s", next)
				}
			}
		}
		if strings.ContainsAny(text, "\x00\r") || strings.HasPrefix(text, "\xff") || strings.HasPrefix(text, "\xfe") {
			return
		}
		wantEqual(t, "the meaning with CRLF", meaning(mustLoad(t, strings.ReplaceAll(text, "\n", "\r\n"))), meaning(set))
	})
}
