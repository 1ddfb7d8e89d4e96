package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubetend/tend/cmd/internal/printers"
	"github.com/kubetend/tend/engine/sim"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
	"github.com/kubetend/tend/rules/yamldoc"
)

const forecastCaveat = "This forecast assumes that HTTP calls and Jobs succeed, and that no other controller or person acts."

type planFlags struct {
	inputFlags
	output                  outputFormat
	until                   string
	only                    []string
	base                    []string
	diff, exitCode, cascade bool
}

func newPlanCommand(g *globals) *cobra.Command {
	var p planFlags
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Print what run would do, now or over the coming days",
		Long: `Print what run would do, and exit. It needs read access only, calls no endpoint,
and with --objects needs no cluster.

The exit status is 1 if a rule fails on any object or type, and with --exit-code
it is 2 if there are changes.`,
		Example: `  tend plan -f rules.yaml
  tend plan -f rules.yaml --until 7d --diff
  git show main:rules.yaml | tend plan -f rules.yaml --base - --until 30d --cascade -o markdown
  kubectl get jobs -A -o json | tend plan -f rules.yaml --objects -`,
		Args: noPathArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// A dump of a cluster is held whole, and the default would double it.
			letHeapGrow(70)
			return p.run(cmd, g)
		},
	}
	p.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&p.until, "until", "", "forecast for a duration, such as 7d, or to an RFC 3339 time")
	flags.StringArrayVar(&p.only, "rule", nil, "show only this rule's changes; the others still run (repeatable)")
	flags.BoolVar(&p.diff, "diff", false, "show the fields that each change writes")
	flags.BoolVar(&p.exitCode, "exit-code", false, "exit with status 2 if there are changes")
	flags.StringArrayVar(&p.base, "base", nil, "show only what differs from these rules: a file, a folder or - (repeatable)")
	flags.BoolVar(&p.cascade, "cascade", false, "show what Kubernetes deletes along with each object")
	p.output.register(cmd, "markdown")
	_ = cmd.RegisterFlagCompletionFunc("rule", p.completeRule) // The flag is there.
	offerNoFiles(cmd, "until")
	return cmd
}

// completeRule offers the rules of the files named so far. It waits for neither stdin nor a cluster.
func (p *planFlags) completeRule(*cobra.Command, []string, string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	// Cobra parses the flags twice to complete one. Files that do not load offer nothing.
	sources, _ := yamldoc.ReadPaths(slices.Compact(slices.Sorted(slices.Values(p.rules.paths))), nil)
	if set, err := rules.Load(sources); err == nil {
		for _, rule := range set.Rules {
			names = append(names, cobra.CompletionWithDesc(rule.Name, printers.Printable(rule.Description)))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (p *planFlags) run(cmd *cobra.Command, g *globals) error {
	base, err := p.loadBase(cmd)
	if err != nil {
		return err
	}
	input, err := p.input(cmd, g)
	if err != nil {
		return err
	}
	table := p.output == "table"
	options := sim.Options{Input: input, Only: p.only, Diff: p.diff, FindNext: table, InOrder: table, Base: base, Cascade: p.cascade}
	if cmd.Flags().Changed("until") {
		if options.Until, err = parseUntil(p.until, input.Now); err != nil {
			return err
		}
	}
	progress := newProgressLine(cmd.ErrOrStderr())
	options.Progress = progress.show
	result, err := sim.Plan(cmd.Context(), options)
	progress.clear()
	if err != nil {
		return err
	}
	if err := p.print(cmd, options, result); err != nil {
		return err
	}
	switch {
	case len(result.Errors) > 0:
		return exitStatus(1)
	case p.exitCode && differs(result):
		return exitStatus(2)
	}
	return nil
}

// loadBase returns nil without --base.
func (p *planFlags) loadBase(cmd *cobra.Command) (*rules.Set, error) {
	if len(p.base) == 0 {
		return nil, nil
	}
	if slices.Contains(p.base, "-") && slices.Contains(slices.Concat(p.rules.paths, p.objects), "-") {
		return nil, errors.New("standard input can hold only one of the rules, the base and the objects")
	}
	sources, err := yamldoc.ReadPaths(p.base, cmd.InOrStdin())
	if err != nil {
		return nil, fmt.Errorf("--base: %w", err)
	}
	base, err := rules.Load(sources)
	if err != nil {
		return nil, fmt.Errorf("the rules of --base do not load:\n%w", err)
	}
	return base, nil
}

func parseUntil(text string, now time.Time) (time.Time, error) {
	if duration, err := expr.ParseDuration(text); err == nil {
		return now.Add(duration), nil
	}
	if until, ok := parseTime(text); ok {
		return until, nil
	}
	return time.Time{}, fmt.Errorf("--until %q: want a duration such as 12h or 7d, or a time such as 2026-01-31T09:00:00Z", text)
}

func (p *planFlags) print(cmd *cobra.Command, options sim.Options, result *sim.Result) error {
	printProblems(cmd.ErrOrStderr(), "warning", result.Warnings)
	printProblems(cmd.ErrOrStderr(), "error", result.Errors)
	if p.output == "table" {
		return printPlanTable(cmd.OutOrStdout(), options, result)
	}
	if p.output == "markdown" {
		var r report
		r.planMarkdown(options, result)
		return r.Flush(cmd.OutOrStdout())
	}
	if !options.Until.IsZero() {
		cmd.PrintErrln(forecastCaveat)
	}
	return p.output.printData(cmd.OutOrStdout(), result)
}

// printProblems names the first few objects that share a problem, and counts the rest.
func printProblems(out io.Writer, level string, problems []sim.Problem) {
	const shown = 5
	type cause struct{ rule, message string }
	total, printed := map[cause]int{}, map[cause]int{}
	for _, problem := range problems {
		total[cause{problem.Rule, problem.Message}]++
	}
	for _, problem := range problems {
		same := cause{problem.Rule, problem.Message}
		printed[same]++
		if printed[same] > shown {
			continue
		}
		line := level + ": " + printers.Printable(problem.String())
		if !problem.At.IsZero() {
			line += " (from " + problem.At.Format(time.RFC3339) + ")"
		}
		if printed[same] == shown && total[same] > shown {
			line += fmt.Sprintf("\n%s: the same for %s", level, counted(total[same]-shown, "more object"))
		}
		_, _ = fmt.Fprintln(out, line) // There is nowhere to report that diagnostics cannot be written.
	}
}
