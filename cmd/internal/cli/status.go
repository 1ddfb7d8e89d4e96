package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubetend/tend/cmd/internal/printers"
	"github.com/kubetend/tend/engine"
)

func newStatusCommand(g *globals) *cobra.Command {
	var format outputFormat
	var exitCode bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show where each rule of a running instance stands",
		Long: `Show where each rule of a running instance stands: its state, how many objects
match, the next expiry, the last error, and the cleanups that hold a deletion.

It reads the instance's state ConfigMap, and its Lease or a team's RuleSets.

With --exit-code the exit status is 2 if there is no leader, rules are refused,
a RuleSet is stalled, or a rule is halted, forbidden or has a stuck cleanup.`,
		Example: `  tend status --state-namespace tend
  tend status --state-namespace tend --instance previews-tend -o json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cluster, err := g.wholeInstance(cmd)
			if err != nil {
				return err
			}
			status, err := engine.ReadStatus(cmd.Context(), cluster)
			if err != nil {
				return err
			}
			err = format.print(cmd, status, func(r *report) {
				r.statusHeading(status)
				r.statusTable(status)
			})
			if err == nil && exitCode && status.NeedsAttention() {
				return exitStatus(2)
			}
			return err
		},
	}
	format.register(cmd)
	cmd.Flags().BoolVar(&exitCode, "exit-code", false, "exit with status 2 if the instance needs attention")
	return cmd
}

func (r *report) statusTable(status *engine.Status) {
	if len(status.Rules) == 0 {
		r.Line("No rules are in force.")
		return
	}
	rows := [][]string{{"RULE", "STATE", "MATCHES", "FAILING", "CLEANUPS", "NEXT EXPIRY"}}
	for _, rule := range status.Rules {
		phase, cleanups, expiry := string(rule.State), fmt.Sprint(rule.Cleaning), "-"
		if rule.Paused && phase != "paused" {
			phase += ", paused"
		}
		if rule.DryRun {
			phase += " (dry run)"
		}
		if rule.Stuck > 0 {
			cleanups += fmt.Sprintf(" (%d stuck)", rule.Stuck)
		}
		if !rule.NextExpiry.IsZero() {
			expiry = rule.NextExpiry.UTC().Format(time.RFC3339)
		}
		rows = append(rows, []string{rule.Name, phase, fmt.Sprint(rule.Matches), fmt.Sprint(rule.Failing), cleanups, expiry})
	}
	r.Line("")
	r.Table(printers.Table{Rows: rows, Aligned: true})

	for _, rule := range status.Rules {
		if notes := ruleStatusNotes(rule); len(notes) > 0 {
			r.Line("")
			r.Line("%s", rule.Name)
			for _, note := range notes {
				r.Line("  %s", note)
			}
		}
	}
}

func (r *report) statusHeading(status *engine.Status) {
	heading := fmt.Sprintf("Instance %s in %s", status.Instance, status.StateNamespace)
	switch status.Leader {
	case "":
		heading += " has no leader. What follows is the last report, and may be out of date."
	case status.ReportedBy:
		heading += " is led by " + status.Leader + "."
	default:
		heading += " is led by " + status.Leader + ", which has not reported yet."
	}
	r.Line("%s", heading)
	for _, warning := range slices.Concat(status.Stalled, status.Warnings) {
		r.Line("Warning: %s", warning)
	}
	for _, note := range status.Notes {
		r.Line("Note: %s", note)
	}
	if status.Retained.Count > 0 {
		r.Line("Kept for a restore: %s. `tend history` says until when.", status.Retained)
	}
	if status.RulesError != "" {
		r.Line("The latest rules were refused, and the ones before them are in force:")
		for line := range strings.Lines(status.RulesError) {
			r.Line("  %s", strings.TrimSuffix(line, "\n"))
		}
	}
}

func ruleStatusNotes(rule engine.RuleStatus) []string {
	var notes []string
	if rule.Detail != "" {
		notes = append(notes, rule.Detail)
	}
	listedBelow := slices.ContainsFunc(rule.Cleanups, func(cleanup engine.Cleanup) bool {
		return rule.LastError == cleanup.Object+": stuck: "+cleanup.Step
	})
	if rule.LastError != "" && !listedBelow {
		notes = append(notes, "last error: "+rule.LastError)
	}
	for _, hold := range rule.Holds {
		notes = append(notes, fmt.Sprintf("held: %s: %s", hold.Object, hold.Cause))
	}
	if unlisted := rule.Held - len(rule.Holds); unlisted > 0 {
		notes = append(notes, fmt.Sprintf("held and not listed: %d; `tend plan` lists all", unlisted))
	}
	for _, cleanup := range rule.Cleanups {
		standing := "cleaning up"
		if cleanup.Stuck {
			standing = "stuck"
		}
		notes = append(notes, fmt.Sprintf("%s: %s: %s", standing, cleanup.Object, cmp.Or(cleanup.Step, "not started")))
	}
	if unlisted := rule.Cleaning - len(rule.Cleanups); unlisted > 0 {
		notes = append(notes, fmt.Sprintf("cleanups not listed: %d", unlisted))
	}
	return notes
}
