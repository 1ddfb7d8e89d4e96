package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubetend/tend/cmd/internal/printers"
	"github.com/kubetend/tend/rules/recipe"
	"github.com/kubetend/tend/rules/suggest"
)

func newRecipesCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "recipes [NAME]",
		Short: "List the built-in recipes, or print one as a rules file",
		Long: `List the built-in recipes, or print one as a rules file. Each rule has dryRun set,
so it only reports until you remove that line.`,
		Example: `  tend recipes
  tend recipes finished-jobs > rules.yaml`,
		Args: cobra.MaximumNArgs(1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
			library, _ := recipe.Library() // A completion has no way to fail.
			return recipeNames(library), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			library, err := recipe.Library()
			if err != nil {
				return err
			}
			if len(args) == 0 {
				return listRecipes(cmd, library)
			}
			for _, r := range library {
				if r.Name == args[0] {
					_, err := cmd.OutOrStdout().Write(r.Text)
					return err
				}
			}
			if near := suggest.Nearest(args[0], recipeNames(library)); near != "" {
				return fmt.Errorf("there is no recipe %q; did you mean %s?", args[0], near)
			}
			return fmt.Errorf("there is no recipe %q; `%s` lists them", args[0], cmd.CommandPath())
		},
	}
}

func recipeNames(library []recipe.Recipe) (names []string) {
	for _, r := range library {
		names = append(names, r.Name)
	}
	return names
}

func listRecipes(cmd *cobra.Command, library []recipe.Recipe) error {
	rows := [][]string{{"RECIPE", "IN SCAN", "DOES"}}
	for _, r := range library {
		scanned := "no"
		if len(r.Checks) > 0 {
			scanned = "yes"
		}
		rows = append(rows, []string{r.Name, scanned, strings.TrimSpace(r.Description)})
	}
	var r report
	r.Table(printers.Table{Rows: rows, Width: terminalWidth(cmd.OutOrStdout())})
	r.Line("")
	r.Line("To use one: %s NAME > rules.yaml", cmd.CommandPath())
	return r.Flush(cmd.OutOrStdout())
}
