package sim

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/kubetend/tend/engine/internal/kube"
)

const (
	hidden = "(hidden)"
	// Hiding a shorter value wherever it occurs would garble other text.
	minHiddenPart = 4
)

// secrets hides the values of the Secrets that rules read, wherever a rule may have copied them.
type secrets struct {
	values map[string]bool
	parts  *strings.Replacer
}

func isSecret(t *kube.Type) bool { return t.Group == "" && t.Resource == "secrets" }

func (s *snapshot) secrets() *secrets {
	found := &secrets{values: map[string]bool{}}
	for t := range s.program.Needs() {
		if !isSecret(t) {
			continue
		}
		for _, secret := range s.cluster.All(t) {
			for key := range secret.Map("data") {
				encoded := secret.Text("data", key)
				plain, _ := base64.StdEncoding.DecodeString(encoded) // What does not decode is hidden as it is.
				found.add(encoded, string(plain))
			}
			for key := range secret.Map("stringData") {
				found.add(secret.Text("stringData", key))
			}
		}
	}
	var parts, pairs []string
	for value := range found.values {
		if len(value) >= minHiddenPart {
			parts = append(parts, value)
		}
	}
	// The longest goes first, so that one that starts with another is hidden whole.
	slices.SortFunc(parts, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, part := range parts {
		pairs = append(pairs, part, hidden)
	}
	found.parts = strings.NewReplacer(pairs...)
	return found
}

func (s *secrets) add(values ...string) {
	for _, value := range values {
		if quoted := strconv.Quote(value); value != "" {
			s.values[value], s.values[quoted[1:len(quoted)-1]] = true, true
		}
	}
}

func (s *secrets) text(text string) string {
	switch {
	case len(s.values) == 0:
		return text
	case s.values[text]:
		return hidden
	}
	return s.parts.Replace(text)
}

// within returns a copy of plain JSON with the values hidden.
func (s *secrets) within(value any) any {
	switch value := value.(type) {
	case string:
		return s.text(value)
	case []any:
		safe := make([]any, len(value))
		for i, element := range value {
			safe[i] = s.within(element)
		}
		return safe
	case map[string]any:
		safe := make(map[string]any, len(value))
		for key, entry := range value {
			safe[s.text(key)] = s.within(entry)
		}
		return safe
	}
	return value
}
