package cli

import (
	"bufio"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubetend/tend/engine"
)

func newApproveCommand(g *globals) *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "approve RULE",
		Short: "List what a rule holds for approval, and let it be deleted",
		Long: `List what a rule holds for approval, and ask whether to delete it.

The approval covers the listed objects alone, for an hour, while the rule is not
edited. Those of them that are still due are deleted. It updates the instance's
state ConfigMap, and needs no rules.`,
		Example:           `  tend approve unused-pvcs --state-namespace tend`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one rule, as in `tend approve unused-pvcs`")
			}
			cluster, err := g.wholeInstance(cmd)
			if err != nil {
				return err
			}
			list, reason, err := engine.ReadHeld(cmd.Context(), cluster, args[0])
			if err != nil {
				return err
			}
			var r report
			r.heldList(args[0], reason, list)
			if err := r.Flush(cmd.OutOrStdout()); err != nil {
				return err
			}
			deletes := counted(len(list.Objects), "delete")
			if !yes && !confirmed(cmd, "Approve "+deletes+"?") {
				return errors.New("nothing is approved; to approve without being asked, pass --yes")
			}
			answer, err := engine.Approve(cmd.Context(), cluster, args[0], list)
			if err != nil {
				return err
			}
			return printAnswer(cmd, answer, fmt.Sprintf("Approved %s for an hour.", deletes))
		},
	}
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask")
	return cmd
}

func (r *report) heldList(rule, reason string, list engine.HeldList) {
	if list.Halt.IsZero() && len(list.Objects) > 0 && list.Objects[0].Cause != "" {
		r.Line("Rule %s holds these deletes:", rule)
	} else {
		r.Line("Rule %s is halted: %s", rule, reason)
	}
	r.Line("")
	for _, held := range list.Objects {
		r.Line("  %s", strings.TrimSuffix(held.Object+": "+held.Cause, ": "))
	}
	if list.Count == 0 {
		r.Line("It holds no delete at the moment.")
	}
	if unlisted := list.Count - len(list.Objects); unlisted > 0 {
		r.Line("It holds %d more, which stay held. Approve again once these have gone.", unlisted)
	}
	r.Line("")
}

// confirmed asks, and takes anything but a yes for a no.
func confirmed(cmd *cobra.Command, question string) bool {
	cmd.PrintErr(question + " [y/N] ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // Input that ends is no yes.
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-cmd.Context().Done():
		return false
	}
}
