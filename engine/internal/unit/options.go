package unit

import (
	"log/slog"
	"time"

	"k8s.io/utils/clock"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/metrics"
	"github.com/kubetend/tend/engine/internal/plan"
	"github.com/kubetend/tend/engine/internal/skew"
	"github.com/kubetend/tend/engine/internal/source"
)

// Options are what is a unit's own: its rules, its scope and its call policy.
type Options struct {
	cluster.Cluster
	Rules source.Origin
	// DryRun stores nothing. With ServerDryRun too, writes are sent with dryRun=All.
	DryRun, ServerDryRun bool
	AllowHosts           []string
	SecretsDir           string
	// ArchiveBudget is in bytes.
	ArchiveBudget int64
	Logger        *slog.Logger
	// Supervisor is set for a team's unit.
	Supervisor Supervisor
	// HostsTeams is set for the unit of a process that runs RuleSets too.
	HostsTeams bool
	// Requested, if set, is told of new pauses and approvals. It must not block.
	Requested func()

	// The rest is for tests. Clock is the rules' time, and Live overrides their dryRun.
	Clock clock.WithTicker
	Live  bool
	Probe Probe
}

// pruneGrace is none in lockstep, where parents change only between reconciles of all.
func (o *Options) pruneGrace() time.Duration {
	if o.Probe != nil {
		return 0
	}
	return plan.PruneGrace
}

// Host is what the units of a process share.
type Host struct {
	// Identity names the process as the holder of the Lease.
	Identity string
	// Workers holds a token for each reconcile under way, in any unit.
	Workers chan struct{}
	Metrics *metrics.Metrics
	Skew    *skew.Estimator
}
