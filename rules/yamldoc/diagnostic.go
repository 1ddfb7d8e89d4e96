package yamldoc

import (
	"fmt"
	"strings"
	"unicode"
)

// Position is a place in a rules file. Line and Column count from 1, in
// characters; both are 0 for what concerns a whole file.
type Position struct {
	File         string
	Line, Column int
}

// String is FILE:LINE:COLUMN.
func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Diagnostic is one error or warning about a rules file.
type Diagnostic struct {
	Position
	// Rule is empty outside a rule. Source is the line that Position is on.
	Rule, Message, Source string
}

// String is "FILE:LINE:COLUMN: rule NAME: message", then the source line and a caret.
func (d Diagnostic) String() string {
	heading := d.Message
	if d.Rule != "" {
		heading = "rule " + d.Rule + ": " + heading
	}
	if d.File != "" {
		heading = d.Position.String() + ": " + heading
	}
	heading = strings.Map(visible, heading)
	if strings.TrimSpace(d.Source) == "" {
		return heading
	}
	line, caret := excerpt(d.Source, d.Column)
	return heading + "\n    " + line + "\n    " + strings.Repeat(" ", caret) + "^"
}

// excerpt cuts a long line down to what surrounds column, and says how many characters precede that.
func excerpt(source string, column int) (line string, caret int) {
	const before, width = 80, 120
	skip := max(0, column-1-before)
	var shown []rune
	if skip > 0 {
		shown = []rune("...")
	}
	caret = max(0, column-1) - skip + len(shown)
	for _, r := range source {
		if skip > 0 {
			skip--
			continue
		}
		if len(shown) == width {
			return string(shown) + "...", caret
		}
		shown = append(shown, visible(r))
	}
	return string(shown), caret
}

// visible keeps a file's text from moving a terminal's cursor.
func visible(r rune) rune {
	switch {
	case r == '\t' || r == '\n':
		return ' '
	case !unicode.IsGraphic(r):
		return unicode.ReplacementChar
	}
	return r
}

// Diagnostics is an error that lists all that is wrong, in file order.
type Diagnostics []Diagnostic

// Error lists every diagnostic.
func (ds Diagnostics) Error() string {
	texts := make([]string, len(ds))
	for i, d := range ds {
		texts[i] = d.String()
	}
	return strings.Join(texts, "\n")
}

// Quoted is text for a message, cut short if it is long.
func Quoted(text string) string {
	if len(text) > 80 {
		return fmt.Sprintf("%.80q...", text)
	}
	return fmt.Sprintf("%q", text)
}
