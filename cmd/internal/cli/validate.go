package cli

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubetend/tend/engine"
	"github.com/kubetend/tend/rules"
)

func newValidateCommand(g *globals) *cobra.Command {
	var source ruleFlags
	var againstCluster, strict bool
	var output outputFormat
	cmd := &cobra.Command{
		Use:   "validate",
		Short: "Check rules, with or without a cluster",
		Long: `Check rules and report every error at once. No cluster is needed.
Field names and comparisons are checked against the built-in types.

With --cluster, also check that each type is served, that conditions can be
stored where rules set them, that you have the permissions to run the rules,
and that fields and comparisons fit the schemas of custom types. To check the
controller's permissions instead of yours, add --as and --state-namespace.

Errors make the exit status 1; warnings do so only with --strict.`,
		Example: `  tend validate -f rules.yaml
  helm template tend charts/tend --set-file rules=rules.yaml | tend validate -f -
  tend validate -f rules.yaml --cluster --state-namespace tend --as system:serviceaccount:tend:tend`,
		Args: noPathArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var ruleCount int
			var warnings []rules.Diagnostic
			set, err := source.load(cmd, g)
			if err == nil {
				ruleCount = len(set.Rules)
				warnings, err = checkRules(cmd, g, set, againstCluster)
				warnings = slices.Concat(warnings, set.VolumesOutOfReach(g.namespaces), set.UsersOutOfSight(g.namespaces))
			}
			failsStrict := strict && len(warnings) > 0
			if output != "table" {
				result := newValidateReport(ruleCount, warnings, err)
				result.Valid = result.Valid && !failsStrict
				if err := output.printData(cmd.OutOrStdout(), result); err != nil || result.Valid {
					return err
				}
				return exitStatus(1)
			}
			printRuleWarnings(cmd.ErrOrStderr(), warnings)
			if err == nil && failsStrict {
				err = fmt.Errorf("%s, and --strict allows none", counted(len(warnings), "warning"))
			}
			if err == nil {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), validSummary(ruleCount, len(warnings)))
			}
			return err
		},
	}
	source.register(cmd)
	cmd.Flags().BoolVar(&againstCluster, "cluster", false, "also check types, fields and permissions against the cluster")
	cmd.Flags().BoolVar(&strict, "strict", false, "exit with status 1 on warnings too")
	output.register(cmd)
	return cmd
}

// checkRules returns the loader's warnings too.
func checkRules(cmd *cobra.Command, g *globals, set *rules.Set, againstCluster bool) ([]rules.Diagnostic, error) {
	if !againstCluster {
		found, err := engine.CheckOffline(set)
		return slices.Concat(set.Warnings, found), err
	}
	cluster, err := g.cluster()
	if err != nil {
		return set.Warnings, err
	}
	found, err := engine.Check(cmd.Context(), cluster, set)
	return slices.Concat(set.Warnings, found), err
}

func noPathArguments(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q: give each file or folder its own -f", args[0])
	}
	return nil
}

func printRuleWarnings(to io.Writer, warnings []rules.Diagnostic) {
	for _, warning := range warnings {
		_, _ = fmt.Fprintln(to, "warning:", warning)
	}
}

func validSummary(ruleCount, warnings int) string {
	summary := fmt.Sprintf("%d rules are valid", ruleCount)
	if ruleCount == 1 {
		summary = "1 rule is valid"
	}
	if warnings > 0 {
		summary += ", with " + counted(warnings, "warning")
	}
	return summary
}
