package printers

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// minLastWidth is the least room in which a last cell is worth starting on its row.
const minLastWidth = 20

// Table is rows in columns. Only the last column gives way to a narrow terminal: names are never cut.
type Table struct {
	Rows   [][]string
	Indent string
	// Width is that of the terminal, or zero for no limit. The last column is wrapped to fit.
	Width int
	// Aligned widens every column to its longest cell. Otherwise a few long cells stick out.
	Aligned bool
	// Folded has the last column cut, not wrapped. It gives the second line of a row that has no room,
	// which stands for its last two cells. The first row is then a heading, and has none.
	Folded func(row int) string
	// Below adds lines under each row but the heading.
	Below func(row int)
}

// Table adds a table.
func (t *Text) Table(table Table) {
	for _, row := range table.Rows {
		for i := range row {
			row[i] = Printable(row[i])
		}
	}
	widths := table.columnWidths()
	last, foldAll := len(widths), table.Folded != nil && table.crowded(widths)
	for i, row := range table.Rows {
		start := table.padded(row, widths)
		switch fits := table.fits(row, widths); {
		case table.Width == 0 || table.Folded == nil && fits:
			t.Wrapped(start, row[last], table.Width)
		case table.Folded == nil:
			t.Line("%s", strings.TrimRight(start, " "))
			t.Wrapped(table.Indent+"    ", row[last], table.Width)
		case fits && !foldAll:
			t.Line("%s%s", start, Shorten(row[last], table.Width-utf8.RuneCountInString(start)))
		default:
			t.Line("%s%s", table.padded(row, widths[:last-2]), row[last-2])
			if i > 0 {
				t.Line("    %s", Shorten(Printable(table.Folded(i)), table.Width-4))
			}
		}
		if i > 0 && table.Below != nil {
			table.Below(i)
		}
	}
}

// columnWidths fits 19 cells in 20 of all but the last column, so that a few long names do not widen every row.
func (t Table) columnWidths() []int {
	widths := make([]int, len(t.Rows[0])-1)
	lengths := make([]int, len(t.Rows))
	for column := range widths {
		for i, row := range t.Rows {
			lengths[i] = utf8.RuneCountInString(row[column])
		}
		slices.Sort(lengths)
		widths[column] = lengths[len(t.Rows)-1]
		if usual := lengths[len(t.Rows)*19/20]; !t.Aligned && widths[column] > usual+10 {
			widths[column] = max(usual, len(t.Rows[0][column]))
		}
	}
	return widths
}

// padded joins as many cells as there are widths.
func (t Table) padded(row []string, widths []int) string {
	line := t.Indent
	for column, width := range widths {
		line += fmt.Sprintf("%-*s  ", width, row[column])
	}
	return line
}

func (t Table) fits(row []string, widths []int) bool {
	room := t.Width - utf8.RuneCountInString(t.padded(row, widths))
	return room >= min(minLastWidth, utf8.RuneCountInString(row[len(widths)]))
}

// crowded reports whether so many rows would be folded that the table reads better if all are.
func (t Table) crowded(widths []int) bool {
	fitting := 0
	for _, row := range t.Rows[1:] {
		if t.fits(row, widths) {
			fitting++
		}
	}
	return fitting == 0 || fitting < len(t.Rows[1:])*3/4
}
