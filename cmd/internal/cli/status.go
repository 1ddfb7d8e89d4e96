package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/kubetend/tend/engine"
)

func init() { commands = append(commands, newStatusCommand) }

func newStatusCommand(g *globals) *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show where each rule of a running instance stands",
		Long: `Show where each rule of a running instance stands: its state, how many objects
match, the next expiry, the last error, and the cleanups that hold a deletion.

It reads the instance's state ConfigMap and Lease, and nothing else.`,
		Example: `  tend status --state-namespace tend
  tend status --state-namespace tend --instance previews-tend -o json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !slices.Contains(statusFormats, format) {
				return fmt.Errorf("-o %s: want table, json or yaml", format)
			}
			if len(g.namespaces) > 0 {
				return fmt.Errorf("status covers a whole instance; for one that runs in %[1]s, pass --state-namespace %[1]s", g.namespaces[0])
			}
			cluster, err := g.cluster()
			if err != nil {
				return err
			}
			status, err := engine.ReadStatus(cmd.Context(), cluster)
			if err != nil {
				return err
			}
			text, err := renderStatus(status, format)
			if err == nil {
				_, err = cmd.OutOrStdout().Write(text)
			}
			return err
		},
	}
	cmd.Flags().StringVarP(&format, "output", "o", "table", "table, json or yaml")
	_ = cmd.RegisterFlagCompletionFunc("output", // The flag is there.
		cobra.FixedCompletions(statusFormats, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

var statusFormats = []string{"table", "json", "yaml"}

func renderStatus(status *engine.Status, format string) ([]byte, error) {
	switch format {
	case "json":
		text, err := json.MarshalIndent(status, "", "  ")
		return append(text, '\n'), err
	case "yaml":
		return yaml.Marshal(status)
	}
	return []byte(statusTable(status)), nil
}

func statusTable(status *engine.Status) string {
	var out strings.Builder
	for _, line := range statusHeading(status) {
		out.WriteString(printable(line) + "\n")
	}
	if len(status.Rules) == 0 {
		return out.String() + "No rules are in force.\n"
	}
	rows := "\nRULE\tSTATE\tMATCHES\tFAILING\tCLEANUPS\tNEXT EXPIRY\n"
	for _, rule := range status.Rules {
		phase, cleanups, expiry := string(rule.State), fmt.Sprint(rule.Cleaning), "-"
		if rule.DryRun {
			phase += " (dry run)"
		}
		if rule.Stuck > 0 {
			cleanups += fmt.Sprintf(" (%d stuck)", rule.Stuck)
		}
		if !rule.NextExpiry.IsZero() {
			expiry = rule.NextExpiry.UTC().Format(time.RFC3339)
		}
		rows += printable(fmt.Sprintf("%s\t%s\t%d\t%d\t%s\t%s", rule.Name, phase, rule.Matches, rule.Failing, cleanups, expiry)) + "\n"
	}
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	_, _ = table.Write([]byte(rows)) // A strings.Builder does not fail.
	_ = table.Flush()

	for _, rule := range status.Rules {
		if notes := ruleStatusNotes(rule); len(notes) > 0 {
			out.WriteString("\n" + printable(rule.Name) + "\n")
			for _, note := range notes {
				out.WriteString("  " + printable(note) + "\n")
			}
		}
	}
	return out.String()
}

func statusHeading(status *engine.Status) []string {
	heading := fmt.Sprintf("Instance %s in %s", status.Instance, status.StateNamespace)
	switch status.Leader {
	case "":
		heading += " has no leader. What follows is the last report, and may be out of date."
	case status.ReportedBy:
		heading += " is led by " + status.Leader + "."
	default:
		heading += " is led by " + status.Leader + ", which has not reported yet."
	}
	lines := []string{heading}
	for _, warning := range status.Warnings {
		lines = append(lines, "Warning: "+warning)
	}
	if status.RulesError != "" {
		lines = append(lines, "The latest rules were refused, and the ones before them are in force:")
		for line := range strings.Lines(status.RulesError) {
			lines = append(lines, "  "+strings.TrimSuffix(line, "\n"))
		}
	}
	return lines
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
