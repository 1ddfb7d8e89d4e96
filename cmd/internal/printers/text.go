// Package printers lays out text for terminals and Markdown. Whatever it is given stays text.
package printers

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text collects lines of output, each made safe for a terminal, and writes them at once.
type Text struct{ lines bytes.Buffer }

// Line adds one line.
func (t *Text) Line(format string, args ...any) {
	t.lines.WriteString(Printable(fmt.Sprintf(format, args...)) + "\n")
}

// Wrapped writes text after start, and breaks it between words to fit a width. Zero is no limit.
func (t *Text) Wrapped(start, text string, width int) {
	if width == 0 {
		t.Line("%s", strings.TrimRight(start+text, " "))
		return
	}
	margin := utf8.RuneCountInString(start)
	line := start
	for i, word := range strings.Split(text, " ") {
		switch {
		case i == 0:
		case utf8.RuneCountInString(line+" "+word) > width:
			t.Line("%s", line)
			line = strings.Repeat(" ", margin)
		default:
			line += " "
		}
		line += word
	}
	t.Line("%s", strings.TrimRight(line, " "))
}

// Flush writes the lines so far, and forgets them.
func (t *Text) Flush(out io.Writer) error {
	_, err := t.lines.WriteTo(out)
	return err
}

func (t *Text) String() string { return t.lines.String() }

// Printable escapes whatever could move a terminal's cursor or fake a line.
func Printable(text string) string {
	unsafe := func(r rune) bool { return r != '\t' && !unicode.IsGraphic(r) }
	if !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var safe strings.Builder
	for _, r := range text {
		if unsafe(r) {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// Shorten cuts text to width characters.
func Shorten(text string, width int) string {
	if runes := []rune(text); len(runes) > width {
		return string(runes[:max(width-1, 0)]) + "…"
	}
	return text
}
