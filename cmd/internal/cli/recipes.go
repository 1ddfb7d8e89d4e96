package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/cmd/internal/printers"
	"github.com/kubetend/tend/rules/recipe"
	"github.com/kubetend/tend/rules/yamldoc"
)

func newRecipesCommand() *cobra.Command {
	var expand bool
	cmd := &cobra.Command{
		Use:   "recipes [NAME...]",
		Short: "List the built-in recipes, or print a rules file that uses some",
		Long: `List the built-in recipes, or print a rules file that uses some, with each parameter
explained. Each has dryRun set, so it only reports until you remove that line.`,
		Example: `  tend recipes
  tend recipes finished-jobs ttl-markers > rules.yaml
  tend recipes finished-jobs --expand`,
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return recipe.Names(), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, names []string) error {
			switch {
			case len(names) == 0 && expand:
				return fmt.Errorf("--expand needs the name of a recipe; `%s` lists them", cmd.CommandPath())
			case len(names) == 0:
				return listRecipes(cmd)
			}
			var texts []string
			for i, name := range names {
				r, err := recipe.Find(name)
				switch {
				case err != nil:
					return err
				case slices.Index(names, name) < i:
				case expand:
					texts = append(texts, string(r.Text))
				default:
					texts = append(texts, useForm(r))
				}
			}
			text := "rules:\n" + strings.Join(texts, "\n")
			if expand {
				text = strings.Join(texts, "---\n")
			}
			_, err := io.WriteString(cmd.OutOrStdout(), text)
			return err
		},
	}
	cmd.Flags().BoolVar(&expand, "expand", false, "print the recipes' own rules, to read or to change")
	return cmd
}

// useForm is the entry of `rules` that uses a recipe. It starts with the comments at the top of the recipe's file.
func useForm(r *recipe.Recipe) string {
	text := "  # " + r.Description + "\n"
	for line := range strings.Lines(string(r.Text)) {
		if !strings.HasPrefix(line, "#") {
			break
		}
		text += "  " + line
	}
	text += "  - use: " + r.Name + "\n    dryRun: true\n    with:\n"
	for _, p := range r.Params() {
		note := p.Description
		if p.Default == nil {
			note = "Required. " + note + " For example: " + p.Example.Value
		}
		value := yamldoc.Copy(cmp.Or(p.Default, yamldoc.Text("", r.Root)))
		value.Style = value.Style&yaml.DoubleQuotedStyle | yaml.FlowStyle
		written, _ := yaml.Marshal(value) // It has been parsed from YAML.
		text += fmt.Sprintf("      # %s\n      %s: %s", note, p.Name, written)
	}
	return text
}

func listRecipes(cmd *cobra.Command) error {
	rows := [][]string{{"RECIPE", "IN SCAN", "DOES"}}
	for _, r := range recipe.Library() {
		scanned := "no"
		if len(r.Waste) > 0 {
			scanned = "yes"
		}
		rows = append(rows, []string{r.Name, scanned, strings.TrimSpace(r.Description)})
	}
	var r report
	r.Table(printers.Table{Rows: rows, Width: terminalWidth(cmd.OutOrStdout())})
	r.Line("")
	r.Line("To use some: %s NAME... > rules.yaml", cmd.CommandPath())
	return r.Flush(cmd.OutOrStdout())
}
