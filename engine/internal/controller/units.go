package controller

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/kubetend/tend/engine/internal/lease"
	"github.com/kubetend/tend/engine/internal/metrics"
	"github.com/kubetend/tend/engine/internal/skew"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/teams"
	"github.com/kubetend/tend/engine/internal/unit"
)

// units are those of the process. The probes and the metrics ask for them before any is open.
type units struct {
	opened  atomic.Pointer[[]*unit.Unit]
	awaited atomic.Value // an obstacle
}

func (all *units) list() []*unit.Unit {
	if opened := all.opened.Load(); opened != nil {
		return *opened
	}
	return nil
}

func (all *units) await(o obstacle) { all.awaited.Store(o) }

// unready says why the process is not ready, or is empty.
func (all *units) unready() string {
	awaited, _ := all.awaited.Load().(obstacle)
	switch opened := all.list(); {
	case opened == nil:
		return cmp.Or(string(awaited), "starting")
	case slices.ContainsFunc(opened, func(u *unit.Unit) bool { return !u.Health().Ready }):
		return "caches are filling"
	}
	return ""
}

// start runs each unit on a goroutine of its own, under a fence or with nil as a standby. Once stop returns, all have ended.
// Teams run only under a fence, and teamHost is nil without them.
func (all *units) start(ctx context.Context, fence *lease.Fence, teamHost *teams.Host) (failed <-chan error, stop func()) {
	failures, stopping := make(chan error, len(all.list())+1), make(chan struct{})
	var running sync.WaitGroup
	for _, u := range all.list() {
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

func (all *units) health() unit.Health {
	if awaited := all.awaited.Load(); awaited != nil && all.list() == nil {
		return unit.Health{RulesValid: awaited != noRules, Warnings: 1}
	}
	sum := unit.Health{RulesValid: true}
	for _, u := range all.list() {
		h := u.Health()
		sum.Leading, sum.RulesValid, sum.ArchiveFull = sum.Leading || h.Leading, sum.RulesValid && h.RulesValid, sum.ArchiveFull || h.ArchiveFull
		sum.Warnings += h.Warnings
		sum.ArchiveBytes += h.ArchiveBytes
		sum.Retained.Count, sum.Retained.Bytes = sum.Retained.Count+h.Retained.Count, sum.Retained.Bytes+h.Retained.Bytes
	}
	return sum
}

func (all *units) newMetrics(clock *skew.Estimator, archiveBudget int64) *metrics.Metrics {
	m := metrics.New(metrics.Sources{
		Leading:    func() bool { return all.health().Leading },
		RulesValid: func() bool { return all.health().RulesValid },
		Warnings:   func() int { return all.health().Warnings },
		Skew:       clock.Estimate,
		Rules: func() (statuses []state.RuleStatus) {
			for _, u := range all.list() {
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
		for _, u := range all.list() {
			u.ListCalls(report)
		}
	})
	return m
}
