package cli

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubetend/tend/cmd/internal/printers"
	"github.com/kubetend/tend/engine"
	"github.com/kubetend/tend/rules/expr"
)

type restoreFlags struct {
	deletes          deletesFlags
	uids             []string
	keepFor          string
	finished, dryRun bool
	trustArchive     bool
}

func newRestoreCommand(g *globals) *cobra.Command {
	var f restoreFlags
	cmd := &cobra.Command{
		Use:   "restore [TYPE/NAME]",
		Short: "Create objects again that a rule archived and deleted",
		Long: `Create objects again that a rule archived and deleted: one by name or UID, or all
since some time. A Namespace comes back with its contents, and a claim with the
volume that was kept for it.

It uses your own credentials, or for a team's archive the team's ServiceAccount.
It overwrites nothing, and can be run again.`,
		Example: `  tend restore namespace/preview-42 --state-namespace tend
  tend restore configmap/settings -n shop --state-namespace tend
  tend restore --rule unused-configmaps --since 1h --state-namespace tend --dry-run`,
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return f.run(cmd, g, args) },
	}
	f.deletes.register(cmd)
	cmd.Flags().StringSliceVar(&f.uids, "uid", nil, "only the copy of the object that had this `UID`; repeatable")
	cmd.Flags().BoolVar(&f.finished, "finished", false, "also restore custom objects that had finished, which may then run again")
	cmd.Flags().StringVar(&f.keepFor, "keep-for", "7d", "how long no rule may delete again what it had removed")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "list what would be restored, and write nothing")
	cmd.Flags().BoolVar(&f.trustArchive, "trust-archive", false, "lend your rights to whoever may write Secrets in the state namespace")
	offerNoFiles(cmd, "keep-for")
	offerNoFiles(cmd, "uid")
	return cmd
}

func (f *restoreFlags) run(cmd *cobra.Command, g *globals, args []string) error {
	keepFor, err := expr.ParseDuration(f.keepFor)
	if err != nil || keepFor <= 0 {
		return fmt.Errorf("--keep-for %q: want a duration above zero, such as 12h or 7d", f.keepFor)
	}
	if cmd.Flags().Changed("uid") && (len(f.uids) == 0 || slices.Contains(f.uids, "")) {
		return errors.New("--uid is empty")
	}
	options := engine.RestoreOptions{UIDs: f.uids, KeepUntil: time.Now().Add(keepFor).UTC(), Finished: f.finished, DryRun: f.dryRun, TrustArchive: f.trustArchive}
	if options.Deletes, err = f.deletes.deletes(cmd, args); err != nil {
		return err
	}
	named, err := g.cluster()
	if err != nil {
		return err
	}
	if options.Cluster, err = g.findInstance(cmd); err != nil {
		return err
	}
	options.Guessed = options.Cluster.StateNamespace != named.StateNamespace
	// A restore goes on even if nobody reads its output.
	say := func(format string, args ...any) { _, _ = fmt.Fprintf(cmd.OutOrStdout(), format+"\n", args...) }
	reported, restored, empty := false, 0, 0
	options.Warn = func(err error) { cmd.PrintErrln(printers.Printable("warning: " + err.Error())) }
	options.Report = func(outcome engine.RestoreOutcome) {
		status, detail := string(outcome.Status), ""
		reported = true
		if outcome.Status == engine.RestoredEmpty {
			empty++
		}
		if outcome.Status == engine.Restored || outcome.Status == engine.RestoredEmpty {
			restored++
			if f.dryRun {
				status = "would restore"
			}
		}
		if outcome.Detail != "" {
			detail = ": " + outcome.Detail
		}
		say("%s", printers.Printable(status+" "+outcome.Object+detail))
	}
	err = engine.Restore(cmd.Context(), options)
	if !reported {
		return err
	}
	switch {
	case f.dryRun:
		say("\nWould restore %s. Nothing was written.", counted(restored, "object"))
	case restored > 0:
		say("\nRestored %s. What a rule had removed has kubetend.io/keep-until: %s.", counted(restored, "object"), options.KeepUntil.Format(time.RFC3339))
	default:
		say("\nRestored nothing.")
	}
	if empty > 0 {
		say("The data of %s is not restored.", counted(empty, "claim"))
	}
	return err
}
