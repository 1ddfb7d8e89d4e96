package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/kubetend/tend/cmd/internal/printers"
)

// outputFormat is the value of -o.
type outputFormat string

// register adds -o, with the formats of every command and then its own. Any other is refused before the command runs.
func (o *outputFormat) register(cmd *cobra.Command, own ...string) {
	formats := append([]string{"table", "json", "yaml"}, own...)
	choice := strings.Join(formats[:len(formats)-1], ", ") + " or " + formats[len(formats)-1]
	cmd.Flags().StringVarP((*string)(o), "output", "o", "table", choice)
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)) // The flag is there.
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if !slices.Contains(formats, string(*o)) {
			return fmt.Errorf("-o %s: want %s", *o, choice)
		}
		return nil
	}
}

// print writes data as JSON or YAML, or else what describe makes of it.
func (o outputFormat) print(cmd *cobra.Command, data any, describe func(*report)) error {
	if o == "json" || o == "yaml" {
		return o.printData(cmd.OutOrStdout(), data)
	}
	var r report
	describe(&r)
	return r.Flush(cmd.OutOrStdout())
}

// printData writes JSON or YAML.
func (o outputFormat) printData(out io.Writer, data any) error {
	if o == "json" {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(data)
	}
	text, err := yaml.Marshal(data)
	if err == nil {
		_, err = out.Write(text)
	}
	return err
}

// report is the output of a command, to which each command adds its own sections.
type report struct{ printers.Text }

// firstFew joins some names, and counts the rest.
func firstFew(names []string, shown int) string {
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:shown], ", ") + " and " + counted(len(names)-shown, "other")
}

// counted is "1 change" or "2 changes".
func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
