package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubetend/tend/engine/sim"
)

func newTestCommand() *cobra.Command {
	var pattern string
	var output outputFormat
	cmd := &cobra.Command{
		Use:   "test PATH...",
		Short: "Run *_test.yaml files against an in-memory cluster and a virtual clock",
		Long: `Run the *_test.yaml files in the given files and folders, subfolders included,
against an in-memory cluster and a virtual clock. Finding no test is an error.`,
		Example: `  tend test .
  tend test rules_test.yaml --run 'failed Job'`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return errors.New("no tests given: name a *_test.yaml file or a folder, as in `tend test .`")
			}
			for _, name := range []string{"namespace", "instance", "state-namespace"} {
				if cmd.Flags().Changed(name) {
					return fmt.Errorf("--%s does not apply to tests", name)
				}
			}
			filter, err := regexp.Compile(pattern)
			if err != nil {
				return fmt.Errorf("--run: %w", err)
			}
			return runTests(cmd, paths, filter, output)
		},
	}
	cmd.Flags().StringVar(&pattern, "run", "", "run only the tests whose names match this regular expression")
	output.register(cmd, "junit")
	return cmd
}

func runTests(cmd *cobra.Command, paths []string, filter *regexp.Regexp, output outputFormat) error {
	var r report
	var all testReport
	var file string
	var writeErr error
	err := sim.Test(cmd.Context(), paths, filter, func(result sim.TestResult) {
		all.add(result)
		if output != "table" {
			return
		}
		if result.File != file {
			file = result.File
			r.Line("%s", file)
		}
		if result.Passed {
			r.Line("  ok    %s", result.Name)
		} else {
			r.testFailure(result)
		}
		writeErr = r.Flush(cmd.OutOrStdout())
	})
	if err != nil {
		return err
	}
	switch output {
	case "table":
		r.Line("%d passed, %d failed", all.Passed, all.Failed)
		err = errors.Join(writeErr, r.Flush(cmd.OutOrStdout()))
	case "junit":
		err = all.printJUnit(cmd.OutOrStdout())
	default:
		err = output.printData(cmd.OutOrStdout(), all)
	}
	if err != nil || all.Failed == 0 {
		return err
	}
	return exitStatus(1)
}

func (r *report) testFailure(result sim.TestResult) {
	const indent = "        "
	if result.Name == "" {
		r.Line("  FAIL  it does not load")
	} else {
		r.Line("  FAIL  %s", result.Name)
	}
	for line := range strings.SplitSeq(strings.TrimRight(result.Failure, "\n"), "\n") {
		r.Line("%s%s", indent, line)
	}
	labelled := func(label string, lines []string) {
		for _, line := range lines {
			r.Line("%s  %-9s %s", indent, label, line)
			label = ""
		}
	}
	labelled("expected:", result.Expected)
	labelled("actual:", result.Actual)
}
