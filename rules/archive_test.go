package rules

import (
	"strings"
	"testing"
)

func TestArchiveThatCannotWorkIsReported(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"resource: crd\nactions: [delete: {archive: 1d}]":          "cannot be used on CRDs",
		"resource: secrets\nactions: [delete: {archive: 1d}]":      "secrets: true",
		"actions: [delete: {archive: {keepFor: 1d, volumes: no}}]": "true or false",
		"actions: [delete: {archive: 0}]":                          "at least 1s",
		"actions: [delete: {archive: true}]":                       "takes a duration",
		"actions: [delete: {archive: {secrets: true}}]":            `needs "keepFor"`,
	} {
		set, err := Load([]Source{{Name: "rules.yaml", Data: []byte(oneRule(text))}})
		if err == nil {
			err = Diagnostics(set.Warnings)
		}
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %q, want %q", text, err, want)
		}
	}
}
