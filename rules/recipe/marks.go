package recipe

import (
	"fmt"
	"regexp"
	"strings"
)

// The words that can follow "# scan:".
const (
	markWaste = "waste"
	markOptIn = "opt-in"
	markAge   = "age"
	markKeep  = "keep"
)

var (
	markComment = regexp.MustCompile(`(?:^|\s)#\s*scan:(.*)`)
	markText    = regexp.MustCompile(`^(?:(opt-in|age|keep)|(waste): +(.+))$`)
)

// mark is a comment by which a recipe speaks to scan.
type mark struct {
	word, reason string
	// line is the one that it is about: its own or, if it stands alone, the next.
	line int
	used bool
}

type marks []*mark

func readMarks(text string) (marks, error) {
	var found marks
	placed := 0
	for i, line := range strings.Split(text, "\n") {
		if comment := markComment.FindStringSubmatch(line); comment != nil {
			parts := markText.FindStringSubmatch(strings.TrimSpace(comment[1]))
			if parts == nil {
				return nil, fmt.Errorf(`line %d: after "# scan:", want "waste: REASON", "opt-in", "age" or "keep"`, i+1)
			}
			found = append(found, &mark{word: parts[1] + parts[2], reason: parts[3], line: i + 1})
		}
		if content := strings.TrimSpace(line); content != "" && content[0] != '#' {
			for ; placed < len(found); placed++ {
				found[placed].line = i + 1
			}
		}
	}
	return found, nil
}

// has reports whether a line has that mark, which then counts as used.
func (all marks) has(line int, word string) bool {
	for _, m := range all {
		if m.line == line && m.word == word {
			m.used = true
			return true
		}
	}
	return false
}

// wasteBetween returns the reason of the waste mark from one line up to another, or "".
func (all marks) wasteBetween(start, end int) string {
	for _, m := range all {
		if m.word == markWaste && start <= m.line && m.line < end {
			m.used = true
			return m.reason
		}
	}
	return ""
}

func (all marks) checkUsed() error {
	for _, m := range all {
		if !m.used {
			return fmt.Errorf("line %d: the mark %q applies to nothing that is scanned", m.line, m.word)
		}
	}
	return nil
}
