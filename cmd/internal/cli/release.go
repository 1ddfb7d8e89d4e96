package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubetend/tend/cmd/internal/printers"
	"github.com/kubetend/tend/engine"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/yamldoc"
)

// afterARollback is needed because Helm leaves a rollback pending when its hook fails.
const afterARollback = `If this is a helm rollback, Helm refuses every upgrade until you drop the pending revision, which has changed nothing:
  kubectl delete secret --namespace %s --selector owner=helm,name=%s,status=pending-rollback`

func newReleaseCommand(g *globals) *cobra.Command {
	var (
		options     engine.ReleaseOptions
		upgrade     engine.Upgrade
		keepRules   string
		helmRelease string
		timeout     time.Duration
	)
	cmd := &cobra.Command{
		Use:   "release",
		Short: "Remove an instance's finalizers and annotations, for uninstalling",
		Long: `Remove the finalizers that an instance has recorded, and its annotations, from
every object that it covers, and delete its Jobs. With -n it releases only the
objects of some namespaces. An object that is being deleted loses what is left
of its cleanup. It refuses while a controller holds the Lease.

With --keep-rules it prepares an upgrade instead. It has the running controller
take off only the finalizers that the given rules no longer name, and waits for
their cleanups. -n and --next-dry-run then say how the controller is going to
run, and it fails if that would strand a finalizer or a retained volume.

With --volumes it frees the volumes that the instance keeps for a restore, which
destroys their data. That also works after an uninstall.`,
		Example: `  tend release --state-namespace tend --dry-run
  tend release --state-namespace tend --stop tend
  tend release --state-namespace tend --keep-rules rules.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			defer func() {
				if err != nil && helmRelease != "" {
					err = fmt.Errorf("%w\n"+afterARollback, err, g.stateNamespace, helmRelease)
				}
			}()
			// An unset shell variable must not widen the release.
			for flag, value := range map[string]string{"keep-rules": keepRules, "stop": options.Stop, "keep-selector": upgrade.Selector, "unless-configmap": options.UnlessConfigMap} {
				if cmd.Flags().Changed(flag) && value == "" {
					return fmt.Errorf("--%s is empty", flag)
				}
			}
			switch {
			case timeout <= 0:
				return errors.New("--timeout must be positive")
			case keepRules != "":
				if upgrade.Rules, err = loadNextRules(cmd, keepRules); err != nil {
					return err
				}
				options.Upgrade = &upgrade
			case upgrade.Selector != "":
				return errors.New("--keep-selector goes with --keep-rules")
			case upgrade.DryRun:
				return errors.New("--next-dry-run goes with --keep-rules; did you mean --dry-run?")
			}
			if options.Cluster, err = g.cluster(); err != nil {
				return err
			}
			options.Done = func(line string) { _, _ = fmt.Fprintln(cmd.OutOrStdout(), printers.Printable(line)) }
			options.Warn = func(line string) { cmd.PrintErrln("warning:", printers.Printable(line)) }
			ctx, cancel := context.WithTimeoutCause(cmd.Context(), timeout, fmt.Errorf("timed out after %s", timeout))
			defer cancel()
			return engine.Release(ctx, options)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&options.DryRun, "dry-run", false, "list what would be removed; works while the controller runs")
	flags.BoolVar(&options.Volumes, "volumes", false, "free the volumes that are kept for a restore, and so destroy their data")
	flags.StringVar(&options.Stop, "stop", "", "first scale this `DEPLOYMENT` of the state namespace to zero; last delete the state and the Lease")
	flags.StringVar(&keepRules, "keep-rules", "", "release only the finalizers that the rules at `PATH` do not name")
	flags.StringVar(&upgrade.Selector, "keep-selector", "", "with --keep-rules: also keep what the rules name in the state namespace's ConfigMaps with these `LABELS`")
	flags.StringVar(&options.UnlessConfigMap, "unless-configmap", "", "do nothing if the state namespace has a ConfigMap of this `NAME`")
	flags.BoolVar(&upgrade.DryRun, "next-dry-run", false, "with --keep-rules: the controller is going to run with --dry-run")
	flags.DurationVar(&timeout, "timeout", 5*time.Minute, "give up after this long")
	flags.BoolVar(&options.RuleSets, "rulesets", false, "the instance runs with --rulesets: also delete the Jobs of teams; with --keep-rules: it is going to")
	// These are between the chart and its hooks.
	flags.BoolVar(&options.OnceGone, "once-gone", false, "with --stop: leave the Deployment alone, and release only if it is gone")
	flags.StringVar(&options.LendImage, "lend-image", "", "first give a working image to a container of this `POD` that has none; without --stop, do only that")
	flags.StringVar(&helmRelease, "helm-release", "", "after a failure, say how the Helm release of this `NAME` goes on")
	for _, name := range []string{"once-gone", "lend-image", "helm-release"} {
		flags.Lookup(name).Hidden = true
	}
	return cmd
}

// loadNextRules returns nil for blank files or an empty folder, which is how the chart says that no rules were given.
func loadNextRules(cmd *cobra.Command, path string) (*rules.Set, error) {
	if entries, err := os.ReadDir(path); err == nil && !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name()[0] != '.' }) {
		return nil, nil
	}
	sources, err := yamldoc.ReadPaths([]string{path}, cmd.InOrStdin())
	if err != nil || !slices.ContainsFunc(sources, func(s rules.Source) bool { return len(bytes.TrimSpace(s.Data)) > 0 }) {
		return nil, err
	}
	return rules.Load(sources)
}
