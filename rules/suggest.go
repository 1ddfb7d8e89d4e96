package rules

import (
	"fmt"
	"strings"

	"github.com/kubetend/tend/rules/suggest"
)

// didYouMean ends a message with the nearest candidate or, if there is none, with all of them.
func didYouMean(word string, candidates []string) string {
	if near := suggest.DidYouMean(word, candidates); near != "" || len(candidates) == 0 || len(candidates) > 20 {
		return near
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
