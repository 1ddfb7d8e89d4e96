package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubetend/tend/cmd/internal/printers"
	"github.com/kubetend/tend/engine"
	"github.com/kubetend/tend/rules/expr"
)

// deletesFlags choose among past deletes.
type deletesFlags struct{ rule, since string }

func (f *deletesFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.rule, "rule", "", "only the deletes of this rule")
	cmd.Flags().StringVar(&f.since, "since", "", "only the deletes of this last while, such as 24h, or since this time")
	offerNoFiles(cmd, "rule")
	offerNoFiles(cmd, "since")
}

func (f *deletesFlags) deletes(cmd *cobra.Command, args []string) (engine.Deletes, error) {
	deletes := engine.Deletes{Object: strings.Join(args, "/"), Rule: f.rule}
	if cmd.Flags().Changed("rule") && f.rule == "" {
		return deletes, errors.New("--rule is empty")
	}
	if !cmd.Flags().Changed("since") {
		return deletes, nil
	}
	if span, err := expr.ParseDuration(f.since); err == nil && span > 0 {
		deletes.Since = time.Now().Add(-span)
	} else if since, ok := parseTime(f.since); ok {
		deletes.Since = since
	} else {
		return deletes, fmt.Errorf("--since %q: want a duration such as 1h or 7d, or a time such as 2026-01-31T09:00:00Z", f.since)
	}
	return deletes, nil
}

func newHistoryCommand(g *globals) *cobra.Command {
	var flags deletesFlags
	var format outputFormat
	cmd := &cobra.Command{
		Use:   "history [TYPE/NAME]",
		Short: "Show what an instance has deleted, and why",
		Long: `Show what an instance has deleted, oldest first: when, by which rule, on which
values, and until when a copy and its volumes are kept.

It reads the instance's history ConfigMaps, and needs no rules.`,
		Example: `  tend history --state-namespace tend --since 24h
  tend history namespace/preview-42 --state-namespace tend -o json`,
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			deletes, err := flags.deletes(cmd, args)
			if err != nil {
				return err
			}
			cluster, err := g.findInstance(cmd)
			if err != nil {
				return err
			}
			receipts, damage, err := engine.ReadHistory(cmd.Context(), cluster, deletes)
			if err != nil {
				return err
			}
			data := map[string][]engine.Receipt{"deletes": append([]engine.Receipt{}, receipts...)}
			err = format.print(cmd, data, func(r *report) { r.historyTable(cluster, receipts) })
			return errors.Join(append(damage, err)...)
		},
	}
	flags.register(cmd)
	format.register(cmd)
	return cmd
}

func (r *report) historyTable(cluster engine.Cluster, receipts []engine.Receipt) {
	if len(receipts) == 0 {
		r.Line("The history of the instance %s in %s has no such delete.", cluster.Instance, cluster.StateNamespace)
		return
	}
	rows := [][]string{{"TIME", "RULE", "OBJECT", "ARCHIVED", "REASON"}}
	for _, receipt := range receipts {
		archived, reason := "no", receipt.Reason
		if receipt.Archived {
			archived = "yes"
		}
		if !receipt.KeptUntil.IsZero() {
			archived = "until " + receipt.KeptUntil.UTC().Format(time.RFC3339)
		}
		if receipt.Values != "" {
			reason += ": " + receipt.Values
		}
		if len(receipt.LeftOutSecrets) > 0 {
			reason += " (Secrets not archived: " + strings.Join(receipt.LeftOutSecrets, ", ") + ")"
		}
		for _, kept := range receipt.Volumes {
			reason += fmt.Sprintf(" (volume %s of %s kept until %s)", kept.Name, kept.Claim, kept.Until.UTC().Format(time.RFC3339))
		}
		if receipt.Unanswered {
			reason += " (gone after a request that got no answer)"
		}
		object := receipt.Kind + " " + strings.TrimPrefix(receipt.Namespace+"/"+receipt.Name, "/")
		rows = append(rows, []string{receipt.At.UTC().Format(time.RFC3339), receipt.Rule, object, archived, reason})
	}
	r.Table(printers.Table{Rows: rows, Aligned: true})
}
