package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/kubetend/tend/cmd/internal/printers"
	"github.com/kubetend/tend/engine/sim"
	"github.com/kubetend/tend/rules/expr"
)

func newEvalCommand(g *globals) *cobra.Command {
	var source objectFlags
	var output outputFormat
	cmd := &cobra.Command{
		Use:   "eval EXPR TYPE[/NAME]",
		Short: "Print the value of an expression for each object",
		Long: `Print the value of a CEL expression for each object of a type, or for one. It sees
object, namespaceObject and now, as a rule does. The values of Secrets are hidden.

The exit status is 1 if the expression fails on any object.`,
		Example: `  tend eval 'age(object.metadata.creationTimestamp)' jobs -n ci
  tend eval "condition(object, 'Available').status" deploy/web`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("give one expression, in quotes, and one type, as in `tend eval 'object.status.phase' pods`")
			}
			expression, err := expr.Compile(args[0], expr.Scope{}, expr.Any, "")
			if err != nil {
				return pointAt(args[0], err)
			}
			input, err := source.input(cmd, g)
			if err != nil {
				return err
			}
			progress := newProgressLine(cmd.ErrOrStderr())
			input.Progress = progress.show
			values, err := sim.Eval(cmd.Context(), input, expression, args[1])
			progress.clear()
			if err == nil {
				err = printValues(cmd, output, values)
			}
			if err == nil && slices.ContainsFunc(values, func(v sim.Value) bool { return v.Error != "" }) {
				return exitStatus(1)
			}
			return err
		},
	}
	source.register(cmd)
	output.register(cmd)
	return cmd
}

// pointAt shows where in an expression it fails to compile.
func pointAt(source string, err error) error {
	cause, placed := errors.AsType[*expr.CompileError](err)
	if !placed {
		return err
	}
	column := utf8.RuneCountInString(source[:min(cause.Offset, len(source))])
	return fmt.Errorf("%s\n    %s\n    %s^", cause.Message, strings.ReplaceAll(source, "\n", " "), strings.Repeat(" ", column))
}

func printValues(cmd *cobra.Command, output outputFormat, values []sim.Value) error {
	if output != "table" {
		return output.printData(cmd.OutOrStdout(), map[string][]sim.Value{"values": values})
	}
	if len(values) == 0 {
		cmd.PrintErrln("There is no object of that type.")
		return nil
	}
	rows := [][]string{{"OBJECT", "VALUE"}}
	for _, v := range values {
		text := oneLineJSON(v.Value)
		if v.Error != "" {
			text = "error: " + v.Error
		}
		rows = append(rows, []string{v.Object(), text})
	}
	var r report
	r.Table(printers.Table{Rows: rows})
	return r.Flush(cmd.OutOrStdout())
}
