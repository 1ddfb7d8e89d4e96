package rules

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// nearest returns the candidate that word is most likely a slip for, or "".
func nearest(word string, candidates []string) string {
	if len(word) > 253 {
		return ""
	}
	word = strings.ToLower(word)
	best, bestDistance := "", min(3, 1+len(word)/4)+1
	for _, candidate := range candidates {
		if d := levenshtein.ComputeDistance(word, strings.ToLower(candidate)); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	return best
}

// didYouMean ends a message with the nearest candidate or, if there is none, with all of them.
func didYouMean(word string, candidates []string) string {
	if near := nearest(word, candidates); near != "" {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	if len(candidates) == 0 || len(candidates) > 20 {
		return ""
	}
	return "; expected one of: " + strings.Join(candidates, ", ")
}

// quoted is text for a message, cut short if it is long.
func quoted(text string) string {
	if len(text) > 80 {
		return fmt.Sprintf("%.80q...", text)
	}
	return fmt.Sprintf("%q", text)
}
