package cli

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/kubetend/tend/engine/sim"
	"github.com/kubetend/tend/rules/recipe"
)

func newScanCommand(g *globals) *cobra.Command {
	var (
		source  objectFlags
		output  outputFormat
		groupBy string
	)
	cmd := &cobra.Command{
		Use:   "scan",
		Short: "Find waste and stuck deletions, with no rules and read access only",
		Long: `Find what the built-in recipes take for waste now, whatever their opt-in labels,
timers and limits, and what is stuck deleting. It lists each type once and changes
nothing. It names the types that it could not read, and calls nothing unused that
one of them might use.`,
		Example: `  tend scan
  tend scan -n shop -o json
  tend scan --group-by team -o markdown`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("group-by") && len(content.IsLabelKey(groupBy)) > 0 {
				return fmt.Errorf("--group-by %q: want the key of a Namespace label, such as team", groupBy)
			}
			input, err := source.input(cmd, g)
			if err != nil {
				return err
			}
			// A scan is over in seconds, and evaluation leaves much garbage.
			letHeapGrow(300)
			progress := newProgressLine(cmd.ErrOrStderr())
			input.Progress = progress.show
			result, err := sim.Scan(cmd.Context(), input, groupBy)
			progress.clear()
			if err != nil {
				return err
			}
			printProblems(cmd.ErrOrStderr(), "warning", result.Warnings)
			summary := scanSummary{ScanResult: result, groupBy: groupBy, fromFiles: len(input.Objects) > 0}
			if summary.advice, summary.next, err = nextSteps(cmd, result, g.namespaces); err != nil {
				return err
			}
			return output.print(cmd, result, func(r *report) {
				if output == "markdown" {
					r.scanMarkdown(summary)
				} else {
					r.scanTable(summary, terminalWidth(cmd.OutOrStdout()))
				}
			})
		},
	}
	source.register(cmd)
	output.register(cmd, "markdown")
	cmd.Flags().StringVar(&groupBy, "group-by", "", "also give totals for each value of this `LABEL` of Namespaces")
	offerNoFiles(cmd, "group-by")
	return cmd
}

// nextSteps returns the commands to type after a scan, and what they are for.
func nextSteps(cmd *cobra.Command, result *sim.ScanResult, namespaces []string) (advice string, next []string, err error) {
	tend, where := cmd.Root().DisplayName(), repeatedFlags(cmd, namespaces)
	groups := byRecipe(result.Findings)
	if i := slices.IndexFunc(groups, func(g findingGroup) bool { return g.name != recipe.Stuck }); i >= 0 {
		name := groups[i].name
		found, err := recipe.Find(name)
		if err != nil {
			return "", nil, err
		}
		advice = "Next, save a recipe and see what it would delete, and when."
		if found.OptIn != "" {
			advice += " This one covers only what opts in."
		}
		planWhere := where
		if groups[i].findings[0].Searched {
			planWhere = repeatedFlags(cmd, nil)
		}
		next = []string{
			fmt.Sprintf("%s recipes %s > %[2]s.yaml", tend, name),
			fmt.Sprintf("%s plan -f %s.yaml --until 60d%s", tend, name, planWhere),
		}
	}
	if i := slices.IndexFunc(result.Findings, func(f sim.Finding) bool { return f.Recipe == recipe.Stuck }); i >= 0 {
		if next == nil {
			advice = "Next, see what holds a deletion."
		}
		next = append(next, fmt.Sprintf("%s explain %s%s", tend, shellWord(reference(result.Findings[i])), where))
	}
	switch {
	case next != nil:
		return advice, next, nil
	case len(result.Skipped) > 0 && where == "":
		return "Next, if you may read only some namespaces, name them.", []string{tend + " scan -n NAMESPACE"}, nil
	}
	return "Next, see what else the recipes do.", []string{tend + " recipes"}, nil
}

// reference names an object as explain takes it.
func reference(f sim.Finding) string {
	kind := strings.ToLower(f.Kind)
	if group, _, grouped := strings.Cut(f.APIVersion, "/"); grouped {
		kind += "." + group
	}
	return strings.Join(slices.DeleteFunc([]string{kind, f.Namespace, f.Name}, func(part string) bool { return part == "" }), "/")
}

// repeatedFlags are those that make another command read the same objects.
func repeatedFlags(cmd *cobra.Command, namespaces []string) (flags string) {
	for _, namespace := range namespaces {
		flags += " -n " + namespace
	}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains([]string{"kubeconfig", "context", "as", "as-group", "objects", "now"}, flag.Name) {
			return
		}
		values := []string{flag.Value.String()}
		if list, is := flag.Value.(pflag.SliceValue); is {
			values = list.GetSlice()
		}
		for _, value := range values {
			flags += " --" + flag.Name + " " + shellWord(value)
		}
	})
	return flags
}

var plainWord = regexp.MustCompile(`^[\w./:@=-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
