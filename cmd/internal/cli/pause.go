package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubetend/tend/engine"
)

func newPauseCommand(g *globals) *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:   "pause [RULE...]",
		Short: "Keep rules of a running instance from changing anything",
		Long: `Keep rules of a running instance from changing anything, until "tend resume".
Without a name it pauses all rules, also those that are added later, and any
teams' RuleSets that the instance runs.

Finalizers are still added, timers keep running, and no cleanup times out.
It updates the instance's state ConfigMap, and needs no rules.`,
		Example: `  tend pause --state-namespace tend --reason "restoring etcd"
  tend pause unused-pvcs --state-namespace tend`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, names []string) error {
			cluster, err := g.wholeInstance(cmd)
			if err != nil {
				return err
			}
			answer, err := engine.Pause(cmd.Context(), cluster, names, reason)
			if err != nil {
				return err
			}
			return printAnswer(cmd, answer, "Paused "+ruleNames(cmd, cluster, names)+".")
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", "why, for those who read the status")
	offerNoFiles(cmd, "reason")
	return cmd
}

func newResumeCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "resume [RULE...]",
		Short: "End a pause",
		Long: `End the pause of some rules, or without a name all pauses. What has fallen due
meanwhile then happens at once: "tend plan" lists it as held.`,
		Example:           `  tend resume --state-namespace tend`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, names []string) error {
			cluster, err := g.wholeInstance(cmd)
			if err != nil {
				return err
			}
			answer, err := engine.Resume(cmd.Context(), cluster, names)
			if err != nil {
				return err
			}
			return printAnswer(cmd, answer, "Resumed "+ruleNames(cmd, cluster, names)+".")
		},
	}
}

// wholeInstance is the cluster for a command that -n cannot narrow.
func (g *globals) wholeInstance(cmd *cobra.Command) (engine.Cluster, error) {
	if len(g.namespaces) > 0 {
		return engine.Cluster{}, fmt.Errorf("%s covers a whole instance; for one that runs in %[2]s, pass --state-namespace %[2]s", cmd.Name(), g.namespaces[0])
	}
	return g.findInstance(cmd)
}

func ruleNames(cmd *cobra.Command, cluster engine.Cluster, names []string) string {
	if len(names) > 0 {
		return strings.Join(names, ", ")
	}
	if status, err := engine.ReadStatus(cmd.Context(), cluster); err == nil && status.HostsTeams {
		return "all rules, and with them the RuleSets of every team"
	}
	return "all rules"
}

func printAnswer(cmd *cobra.Command, answer engine.Answer, done string) error {
	switch answer {
	case engine.Obeyed:
	case engine.NoLeader:
		cmd.PrintErrln("warning: nobody holds the Lease; the request is stored for whoever runs the instance")
	case engine.Unanswered:
		cmd.PrintErrln("warning: the request is stored, but the leader has not confirmed it: it may be down or cut off")
	}
	var r report
	r.Line("%s", done)
	return r.Flush(cmd.OutOrStdout())
}
