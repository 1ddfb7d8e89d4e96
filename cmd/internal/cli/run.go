package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/kubetend/tend/engine"
)

type runFlags struct {
	rules             ruleFlags
	options           engine.Options
	dryRun, logFormat string
	qps               float32
	burst             int
	archiveBudget     string
	ruleSetsMemory    string
}

func newRunCommand(g *globals) *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the controller",
		Long: `Run the controller until it is stopped. It reloads the rules when they change;
if the new ones are invalid it says so and keeps the old ones.`,
		Example: `  tend run -f rules.yaml --dry-run
  tend run -f rules/ -n ci -n staging
  tend run --configmap tend/rules --listen :8080 --log-format json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := f.complete(cmd, g); err != nil {
				return err
			}
			// The heap is mostly caches, and a container is sized by its peak: let it grow by half, not double.
			letHeapGrow(50)
			return engine.Run(cmd.Context(), f.options)
		},
	}
	f.rules.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.dryRun, "dry-run", "none", "log each change once and store nothing: client, or server to send writes with dryRun=All")
	flags.Lookup("dry-run").NoOptDefVal = "client"
	flags.BoolVar(&f.options.LeaderElect, "leader-elect", true, "write only while holding the instance's Lease")
	flags.DurationVar(&f.options.LeaseDuration, "lease-duration", 15*time.Second, "how long a standby waits after the leader dies")
	flags.IntVar(&f.options.Workers, "workers", 16, "objects handled at once")
	flags.Float32Var(&f.qps, "qps", 0, "most requests a second (default: no limit)")
	flags.IntVar(&f.burst, "burst", 0, "most requests in a burst, with --qps (default: one second's worth)")
	flags.StringVar(&f.options.Listen, "listen", "", "address of /metrics, /healthz and /readyz, such as :8080")
	flags.StringArrayVar(&f.options.AllowHosts, "allow-host", nil, "HOST[:PORT] that http actions may call, with globs (repeatable)")
	flags.StringVar(&f.options.SecretsDir, "secrets-dir", "", "folder of the files that secret() reads")
	flags.StringVar(&f.archiveBudget, "archive-budget", "256Mi", "most that the archive holds, compressed; past it, deletes that need a copy wait")
	flags.BoolVar(&f.options.RuleSets, "rulesets", false, "also run the RuleSets of each namespace, as its ServiceAccount tend-ruleset")
	flags.StringVar(&f.ruleSetsMemory, "rulesets-memory", "240Mi", "most that all RuleSets hold in memory; past it, the largest namespace stops")
	flags.StringVar(&f.logFormat, "log-format", "text", "text or json")
	return cmd
}

func (f *runFlags) complete(cmd *cobra.Command, g *globals) (err error) {
	switch f.dryRun {
	case "client", "server":
		f.options.DryRun, f.options.ServerDryRun = true, f.dryRun == "server"
	case "none":
	default:
		return fmt.Errorf("--dry-run=%s: want client, server or none", f.dryRun)
	}
	switch f.logFormat {
	case "text":
		f.options.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	case "json":
		f.options.Logger = slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), nil))
	default:
		return fmt.Errorf("--log-format %s: want text or json", f.logFormat)
	}
	if f.options.ArchiveBudget, err = parseSize("archive-budget", f.archiveBudget); err != nil {
		return err
	}
	if f.options.RuleSetsMemory, err = parseSize("rulesets-memory", f.ruleSetsMemory); err != nil {
		return err
	}
	if cmd.Flags().Changed("rulesets-memory") && !f.options.RuleSets {
		return errors.New("--rulesets-memory goes with --rulesets")
	}
	if f.qps < 0 || f.burst < 0 || f.burst > 0 && f.qps == 0 {
		return errors.New("--qps and --burst must be positive, and --burst needs --qps")
	}
	if f.options.Rules, err = f.rules.origin(cmd); err != nil {
		return err
	}
	if f.options.Cluster, err = g.cluster(); err != nil {
		return err
	}
	if f.qps > 0 {
		if f.burst == 0 {
			f.burst = int(math.Ceil(float64(f.qps)))
		}
		f.options.Cluster.Config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(f.qps, f.burst)
	}
	return nil
}

// parseSize takes 256Mi, as Kubernetes writes it, and 256MiB, as people also do.
func parseSize(flag, text string) (bytes int64, _ error) {
	size, err := resource.ParseQuantity(strings.TrimSuffix(text, "B"))
	if err != nil || size.CmpInt64(1) < 0 {
		return 0, fmt.Errorf("--%s %s: want a size above zero, such as 256Mi or 1Gi", flag, text)
	}
	return size.Value(), nil
}
