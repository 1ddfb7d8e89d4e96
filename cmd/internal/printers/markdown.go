package printers

import (
	"fmt"
	"strings"
)

const (
	// markdownBudget is the bytes that rows may fill. It leaves room for headings within the 65,536 characters of a GitHub comment.
	markdownBudget = 50_000
	// markdownRows bounds one table, and markdownCell one cell.
	markdownRows, markdownCell = 100, 300
)

// pipes keeps a cell from ending early. Some renderers end it at a pipe behind two backslashes.
var pipes = strings.NewReplacer(`\|`, `\x5c\|`, "|", `\|`)

// Code makes text a code span, in which nothing is markup, a link or a mention.
func Code(text string) string {
	text = Shorten(Printable(text), markdownCell)
	if strings.TrimSpace(text) == "" {
		return ""
	}
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}

// MarkdownTable writes a section, as far as the budget goes, and counts the rows that it leaves out. Every cell stays text.
func (t *Text) MarkdownTable(heading string, columns []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	t.Line("")
	t.Line("#### %s", heading)
	shown := 0
	for ; shown < min(len(rows), markdownRows) && t.lines.Len() < markdownBudget; shown++ {
		if shown == 0 {
			t.Line("")
			t.Line("| %s |", strings.Join(columns, " | "))
			t.Line("|%s", strings.Repeat("---|", len(columns)))
		}
		cells := make([]string, len(columns))
		for i := range cells {
			cells[i] = pipes.Replace(Code(rows[shown][i]))
		}
		t.Line("| %s |", strings.Join(cells, " | "))
	}
	if shown < len(rows) {
		t.Paragraph(fmt.Sprintf("%d of %d are not shown. `-o json` has them all.", len(rows)-shown, len(rows)))
	}
}

// Paragraph adds a line after an empty one. Its text is taken as Markdown.
func (t *Text) Paragraph(text string) {
	t.Line("")
	t.Line("%s", text)
}
