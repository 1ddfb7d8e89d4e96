package controller

import (
	"context"
	"sync"

	"github.com/kubetend/tend/engine/internal/lease"
	"github.com/kubetend/tend/engine/internal/metrics"
	"github.com/kubetend/tend/engine/internal/skew"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/teams"
	"github.com/kubetend/tend/engine/internal/unit"
)

// units are by the namespace that holds their state.
type units map[string]*unit.Unit

// start runs each unit on a goroutine of its own, under a fence or with nil as a standby. Once stop returns, all have ended.
// Teams run only under a fence, and teamHost is nil without them.
func (all units) start(ctx context.Context, fence *lease.Fence, teamHost *teams.Host) (failed <-chan error, stop func()) {
	failures, stopping := make(chan error, len(all)+1), make(chan struct{})
	var running sync.WaitGroup
	for _, u := range all {
		running.Go(func() {
			if err := u.Run(ctx, fence, stopping); err != nil {
				failures <- err
			}
		})
	}
	if teamHost != nil && fence != nil {
		running.Go(func() {
			if err := teamHost.Lead(ctx, fence, stopping); err != nil {
				failures <- err
			}
		})
	}
	return failures, func() {
		close(stopping)
		running.Wait()
	}
}

func (all units) health() unit.Health {
	sum := unit.Health{RulesValid: true}
	for _, u := range all {
		h := u.Health()
		sum.Leading, sum.RulesValid, sum.ArchiveFull = sum.Leading || h.Leading, sum.RulesValid && h.RulesValid, sum.ArchiveFull || h.ArchiveFull
		sum.Warnings += h.Warnings
		sum.ArchiveBytes += h.ArchiveBytes
		sum.Retained.Count, sum.Retained.Bytes = sum.Retained.Count+h.Retained.Count, sum.Retained.Bytes+h.Retained.Bytes
	}
	return sum
}

func (all units) newMetrics(clock *skew.Estimator, archiveBudget int64) *metrics.Metrics {
	m := metrics.New(metrics.Sources{
		Leading:    func() bool { return all.health().Leading },
		RulesValid: func() bool { return all.health().RulesValid },
		Warnings:   func() int { return all.health().Warnings },
		Skew:       clock.Estimate,
		Rules: func() (statuses []state.RuleStatus) {
			for _, u := range all {
				statuses = append(statuses, u.RuleStatuses()...)
			}
			return statuses
		},
	})
	m.WatchArchive(archiveBudget, func() (int64, bool) {
		h := all.health()
		return h.ArchiveBytes, h.ArchiveFull
	})
	m.WatchVolumes(func() state.RetainedVolumes { return all.health().Retained })
	m.WatchCalls(func(report func(rule string, running, queued int)) {
		for _, u := range all {
			u.ListCalls(report)
		}
	})
	return m
}
