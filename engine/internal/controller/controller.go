// Package controller is the process: the election, the workers and the metrics, which its units share.
package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/kubetend/tend/engine/internal/archive"
	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/lease"
	"github.com/kubetend/tend/engine/internal/skew"
	"github.com/kubetend/tend/engine/internal/teams"
	"github.com/kubetend/tend/engine/internal/unit"
	"github.com/kubetend/tend/rules"
)

// Options configure Run. Each is the flag of `tend run` of the same name.
type Options struct {
	// Options are those of the instance's own unit.
	unit.Options
	LeaderElect   bool
	LeaseDuration time.Duration
	Workers       int
	Listen        string
	RuleSets      bool
	// RuleSetsMemory is in bytes.
	RuleSetsMemory int64
	// Started is for tests. It is handed the instance's unit before that runs.
	Started func(*unit.Unit)
}

// complete fills in defaults, and refuses what cannot work.
func (o *Options) complete() error {
	if o.Clock == nil {
		o.Clock = clock.RealClock{}
	}
	o.Logger, o.ArchiveBudget = cmp.Or(o.Logger, slog.Default()), cmp.Or(o.ArchiveBudget, archive.DefaultBudget)
	if o.RuleSets && o.Instance == rules.RuleSetInstance {
		return errors.New("with --rulesets, the instance name " + rules.RuleSetInstance + " is the teams'")
	}
	if o.Workers < 1 {
		return errors.New("--workers must be at least 1")
	}
	if o.LeaderElect && (o.LeaseDuration < 2*time.Second || o.LeaseDuration%time.Second != 0) {
		return errors.New("--lease-duration must be whole seconds, and at least 2s")
	}
	return nil
}

// Run works until ctx ends. It fails on what only a restart can mend, and rides out the rest.
func Run(ctx context.Context, o Options) error {
	if err := o.complete(); err != nil {
		return err
	}
	all := &units{}
	host := unit.Host{Identity: lease.NewIdentity(), Workers: make(chan struct{}, o.Workers), Skew: skew.New()}
	host.Metrics = all.newMetrics(host.Skew, o.ArchiveBudget)
	config := rest.CopyConfig(o.Config)
	config.Wrap(host.Skew.Wrap)
	config.Wrap(host.Metrics.Wrap)
	clients, err := cluster.NewClients(config)
	if err != nil {
		return err
	}
	clients.Reader.Log = o.Logger
	stopServing, err := host.Metrics.Serve(o.Listen, all.unready, o.Logger)
	if err != nil {
		return err
	}
	defer stopServing()

	var own *unit.Unit
	var teamHost *teams.Host
	if o.RuleSets {
		teamHost = teams.NewHost(teams.Config{
			Platform: o.Options, Process: host, Clients: clients, Metrics: host.Metrics.WatchTeams(), Memory: cmp.Or(o.RuleSetsMemory, teams.DefaultMemory),
			Paused: func() bool { return own.Paused() }, Warn: func(topic string, err error) { own.Warn(topic, err) },
		})
		o.HostsTeams, o.Requested = true, teamHost.Reconsider
	}
	own, err = o.open(ctx, clients, host, all.await)
	if err != nil && ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	defer own.Close()
	all.opened.Store(&[]*unit.Unit{own})
	if o.Started != nil {
		o.Started(own)
	}

	o.awaitPermissions(ctx, own, clients, host.Skew)
	if ctx.Err() != nil {
		return nil
	}
	election := o.elect(clients, host.Identity)
	defer election.Resign()
	return o.follow(ctx, election, all, teamHost)
}

// awaitPermissions leaves the rules to another leader for as long as some that work there would stop here.
// The process is not ready meanwhile, so a rolling update keeps the old one.
func (o *Options) awaitPermissions(ctx context.Context, own *unit.Unit, clients *cluster.Clients, clock *skew.Estimator) {
	serverTime := func() time.Time { return time.Now().Add(-clock.Estimate()) }
	var told sync.Once
	_ = wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		if own.CheckUpgrade(ctx) == nil || !o.LeaderElect {
			return true, nil
		}
		leader, err := lease.Holder(ctx, clients, o.Cluster, serverTime)
		if leader != "" {
			told.Do(func() {
				o.Logger.Error("not ready, so that the leader goes on with the rules; grant the permissions, or stop the leader to go on without them", "leader", leader)
			})
		}
		// The election reports a Lease that may not be read.
		return leader == "" && (err == nil || apierrors.IsForbidden(err)), nil
	})
}

func (o *Options) elect(clients *cluster.Clients, identity string) *lease.Election {
	if !o.LeaderElect || o.DryRun {
		return lease.Uncontested()
	}
	return lease.Campaign(lease.Config{
		Clients: clients, Namespace: o.StateNamespace, Name: o.Instance, Identity: identity,
		Duration: o.LeaseDuration, Logger: o.Logger, OutlastRefusals: true,
	})
}

// follow has the units stand by and lead in turn, as the election goes. They write nothing once it has returned.
func (o *Options) follow(ctx context.Context, election *lease.Election, all *units, teamHost *teams.Host) error {
	var fence *lease.Fence
	for {
		// The end of one fence is seen to before the next is taken.
		var lost <-chan struct{}
		won := election.Won
		if fence != nil {
			lost, won = fence.Done(), nil
		}
		failed, stop := all.start(ctx, fence, teamHost)
		var err error
		select {
		case <-ctx.Done():
			o.Logger.Info("shutting down")
		case err = <-failed:
		case err = <-election.Failed:
			err = fmt.Errorf("cannot use the Lease %s/%s (see --state-namespace and `tend rbac`): %w", o.StateNamespace, o.Instance, err)
		case fence = <-won:
		case <-lost:
			o.Logger.Warn("lost the Lease; standing by")
			fence = nil
		}
		stop()
		if err != nil || ctx.Err() != nil {
			return err
		}
	}
}
