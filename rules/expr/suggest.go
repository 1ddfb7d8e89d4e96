package expr

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// nearest is the candidate that word is most likely a misspelling of, if any.
func nearest(word string, candidates []string) (best string) {
	limit := 3
	for _, candidate := range candidates {
		if distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); distance < limit {
			best, limit = candidate, distance
		}
	}
	return best
}

func suggestion(word string, candidates []string) string {
	if best := nearest(word, candidates); best != "" {
		return fmt.Sprintf("; did you mean %q?", best)
	}
	return ""
}
