// Package suggest finds the word that a user probably meant.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// longestName is that of a Kubernetes object. Longer text is not worth comparing.
const longestName = 253

// Within returns the first of the closest candidates that is at most that many edits from word, in any case, or "".
func Within(edits int, word string, candidates []string) (best string) {
	if len(word) > longestName {
		return ""
	}
	for _, candidate := range candidates {
		if distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); distance <= edits {
			best, edits = candidate, distance-1
		}
	}
	return best
}

// Nearest returns the candidate that word is most likely a slip for, or "". A longer word may have more slips.
func Nearest(word string, candidates []string) string {
	return Within(min(3, 1+len(word)/4), word, candidates)
}

// DidYouMean ends a message with the nearest candidate. It is "" if none is near.
func DidYouMean(word string, candidates []string) string {
	if near := Nearest(word, candidates); near != "" {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	return ""
}
