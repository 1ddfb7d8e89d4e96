package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kubetend/tend/cmd/internal/printers"
	"github.com/kubetend/tend/engine/sim"
	"github.com/kubetend/tend/rules/expr"
)

// longPlan is the number of changes from which totals are also given by rule.
const longPlan = 20

func printPlanTable(out io.Writer, options sim.Options, result *sim.Result) error {
	var r report
	if len(result.Changes) > 0 {
		r.changeRows(result.Changes, timeLayout(options), terminalWidth(out))
		r.Line("")
	}
	if len(result.Held) > 0 {
		r.Line("Held back:")
		r.changeRows(result.Held, timeLayout(options), terminalWidth(out))
		r.Line("")
	}
	for _, waiting := range result.Waiting {
		r.Line("Waiting: %s", waiting)
	}
	for _, row := range consequences(result) {
		r.Line("%s: %s", row[0], row[1])
	}
	for _, note := range result.Notes {
		r.Wrapped("Note: ", note.String(), terminalWidth(out))
	}
	r.totals(options, result)
	switch next := result.Next; {
	case options.Base != nil:
		if options.Until.IsZero() {
			r.Line("This compares what is due now. Add --until to compare what falls due later.")
		}
	case next != nil:
		r.Line("Next: %s %s by rule %s, %s.", next.Action, next.Object(), next.Rule, relativeTo(options.Now, next.At))
	case !result.QuietUntil.IsZero():
		r.Line("Nothing more is scheduled before %s.", result.QuietUntil.Format(time.RFC3339))
	case len(result.Errors) == 0:
		r.Line("Nothing more is scheduled.")
	}
	if !options.Until.IsZero() {
		r.Line("%s", forecastCaveat)
	}
	return r.Flush(out)
}

// timeLayout is that of the TIME column, which only a forecast has. It spares the year while a date cannot come twice.
func timeLayout(options sim.Options) string {
	switch {
	case options.Until.IsZero():
		return ""
	case options.Until.Before(options.Now.AddDate(1, 0, 0)):
		return "Jan 02 15:04:05"
	}
	return time.DateTime
}

// relativeTo is "now", or "at TIME (in 40m)".
func relativeTo(now, at time.Time) string {
	if !at.After(now) {
		return "now"
	}
	return fmt.Sprintf("at %s (in %s)", at.Format(time.RFC3339), expr.FormatDuration(at.Sub(now)))
}

// changeRows writes a row for each change. One that has no room is folded, with its rule and reason on a second line.
func (r *report) changeRows(changes []sim.Change, layout string, width int) {
	rows := [][]string{{"TIME (UTC)", "ACTION", "OBJECT", "RULE", "REASON"}}
	for _, change := range changes {
		rows = append(rows, []string{change.At.Format(layout), actionLabel(change), change.Object(), change.Rule, reasonOf(change)})
	}
	for i := 0; layout == "" && i < len(rows); i++ {
		rows[i] = rows[i][1:]
	}
	r.Table(printers.Table{
		Rows: rows, Width: width,
		Folded: func(row int) string { return "rule " + changes[row-1].Rule + ": " + reasonOf(changes[row-1]) },
		Below: func(row int) {
			r.edits(changes[row-1].Diff)
			r.dependents(changes[row-1].Cascade)
		},
	})
}

func actionLabel(change sim.Change) string {
	label := strings.TrimSpace(change.Delta + " " + change.Action)
	if change.DryRun {
		return label + " (dry)"
	}
	return label
}

func (r *report) edits(edits []sim.Edit) {
	for _, edit := range edits {
		if edit.From != nil {
			r.Line("    - %s: %s", edit.Path, oneLineJSON(edit.From))
		}
		if edit.To != nil {
			r.Line("    + %s: %s", edit.Path, oneLineJSON(edit.To))
		}
	}
}

func oneLineJSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It is plain JSON.
	return strings.TrimSpace(text.String())
}

func (r *report) totals(options sim.Options, result *sim.Result) {
	byRule, dry := map[string][]sim.Change{}, false
	for _, change := range result.Changes {
		byRule[change.Rule] = append(byRule[change.Rule], change)
		dry = dry || change.DryRun
	}
	r.Line("%s", planTotal(options, result))
	if total := cascadeTotal(result.Changes); total != "" {
		r.Line("%s", total)
	}
	if len(result.Changes) >= longPlan && len(byRule) > 1 {
		for _, rule := range slices.Sorted(maps.Keys(byRule)) {
			r.Line("  %s: %s", rule, tally(byRule[rule]))
		}
	}
	if dry {
		r.Line("A change marked (dry) is only logged, until dryRun is removed from its rule.")
	}
}

func planTotal(options sim.Options, result *sim.Result) string {
	total := "No changes"
	if len(result.Changes) > 0 {
		total = counted(len(result.Changes), "change")
	}
	if options.Base != nil {
		total += " against the base"
	}
	if !options.Until.IsZero() {
		total += " by " + options.Until.Format(time.RFC3339)
	}
	if len(result.Changes) > 0 {
		total += ": " + tally(result.Changes)
	}
	if len(result.Held) > 0 {
		total += fmt.Sprintf(". %d held", len(result.Held))
	}
	total += ". Read " + counted(result.Objects, "object") + "."
	if len(result.Errors) > 0 {
		total += " " + counted(len(result.Errors), "error") + "."
	}
	if others := len(consequences(result)); others > 0 {
		total += " The edit has " + counted(others, "other consequence") + "."
	}
	return total
}

// tally is "2 delete, 1 patch", the commonest first.
func tally(changes []sim.Change) string {
	counts := map[string]int{}
	for _, change := range changes {
		counts[actionLabel(change)]++
	}
	return strings.Join(commonestFirst(counts), ", ")
}
