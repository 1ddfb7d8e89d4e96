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

// outputFormats are those of every command, and then a command's own.
func outputFormats(own []string) []string { return append([]string{"table", "json", "yaml"}, own...) }

func anyOf(words []string) string {
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

func (o *outputFormat) register(cmd *cobra.Command, own ...string) {
	cmd.Flags().StringVarP((*string)(o), "output", "o", "table", anyOf(outputFormats(own)))
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(outputFormats(own), cobra.ShellCompDirectiveNoFileComp)) // The flag is there.
}

func (o outputFormat) check(own ...string) error {
	if !slices.Contains(outputFormats(own), string(o)) {
		return fmt.Errorf("-o %s: want %s", o, anyOf(outputFormats(own)))
	}
	return nil
}

// printData writes JSON or YAML. Each command has a table of its own.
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
