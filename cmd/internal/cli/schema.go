package cli

import (
	"github.com/spf13/cobra"

	"github.com/kubetend/tend/rules"
)

func newSchemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of a rules file, for editors",
		Long: `Print the JSON Schema of a rules file. It gives an editor completion and checks
a file's shape; only validate checks expressions and types.

For the YAML language server, start a rules file with:

  # yaml-language-server: $schema=tend.schema.json`,
		Example: "  tend schema > tend.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := cmd.OutOrStdout().Write(rules.Schema())
			return err
		},
	}
}
