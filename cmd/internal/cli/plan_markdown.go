package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubetend/tend/engine/sim"
)

// planMarkdown writes a comment for a pull request. What matters most comes first, since the length is bounded.
func (r *report) planMarkdown(options sim.Options, result *sim.Result) {
	r.Line("### tend plan")
	r.Paragraph("**" + planTotal(options, result) + "**")
	if total := cascadeTotal(result.Changes); total != "" {
		r.Paragraph(total)
	}
	if !options.Until.IsZero() {
		r.Paragraph(forecastCaveat)
	}
	r.markdownProblems("Errors", result.Errors)
	r.MarkdownTable("Consequences of the edit", []string{"what", "detail"}, consequences(result))
	var removals, others []sim.Change
	for _, change := range result.Changes {
		if change.Action == "delete" || change.Action == "evict" {
			removals = append(removals, change)
		} else {
			others = append(others, change)
		}
	}
	r.markdownChanges("Deletes", removals, options)
	r.MarkdownTable("Deleted along with them", []string{"object", "with", "note"}, dependentRows(removals))
	r.markdownChanges("Held back", result.Held, options)
	r.markdownChanges("Other changes", others, options)
	r.MarkdownTable("Fields written", []string{"object", "field", "from", "to"}, editRows(others))
	r.markdownProblems("Cleanups that wait", result.Waiting)
	r.markdownProblems("Warnings", slices.Concat(result.Warnings, result.Notes))
}

func (r *report) markdownChanges(heading string, changes []sim.Change, options sim.Options) {
	columns := []string{"time (UTC)", "action", "object", "rule", "reason"}
	var rows [][]string
	for _, change := range changes {
		rows = append(rows, []string{change.At.Format(time.DateTime), actionLabel(change), change.Object(), change.Rule, reasonOf(change)})
	}
	if options.Until.IsZero() {
		columns = columns[1:]
		for i := range rows {
			rows[i] = rows[i][1:]
		}
	}
	r.MarkdownTable(fmt.Sprintf("%s (%d)", heading, len(changes)), columns, rows)
}

func (r *report) markdownProblems(heading string, problems []sim.Problem) {
	var rows [][]string
	for _, problem := range problems {
		rows = append(rows, []string{problem.String()})
	}
	// Many objects tend to share one problem, which must not crowd out the changes.
	const shown = 10
	if len(rows) > shown {
		heading, rows = fmt.Sprintf("%s (the first %d of %d)", heading, shown, len(rows)), rows[:shown]
	}
	r.MarkdownTable(heading, []string{"message"}, rows)
}

// dependentRows has the hazards first.
func dependentRows(changes []sim.Change) (rows [][]string) {
	for _, change := range changes {
		for _, c := range change.Cascade {
			if change.Delta != "removed" {
				rows = append(rows, []string{c.Object(), change.Object(), hazard(c)})
			}
		}
	}
	slices.SortStableFunc(rows, func(a, b []string) int { return strings.Compare(b[2], a[2]) })
	return rows
}

func editRows(changes []sim.Change) (rows [][]string) {
	text := func(value any) string {
		if value == nil {
			return ""
		}
		return oneLineJSON(value)
	}
	for _, change := range changes {
		for _, edit := range change.Diff {
			rows = append(rows, []string{strings.TrimSpace(change.Delta + " " + change.Object()), edit.Path, text(edit.From), text(edit.To)})
		}
	}
	return rows
}
