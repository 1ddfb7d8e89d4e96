package controller

import (
	"context"
	"strings"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/status"
)

// writeBackTime is the least time between two writes of the status.
const writeBackTime = time.Second

// Topics of warnings that concern only a leader.
const (
	stateUnread   = "cannot read the state"
	stateUnstored = "cannot store the state"
	stateBlocks   = "cannot store the state, so the rules wait"
	rulesUnstored = "cannot store the last good rules, so a restart on invalid ones would not run them"
	clockSkew     = "clock skew"
)

// ruleStatuses is safe on any goroutine. It is empty on a standby.
func (c *Controller) ruleStatuses() []state.RuleStatus {
	s, b := c.session.Load(), c.inForce.binding.Load()
	if s == nil || b == nil {
		return nil
	}
	return status.Rules(b.phases.List(), s.records.Tally(), func(rule string) bool { return b.session == s && !c.inForce.withdrawn(b.set, rule) })
}

// writeBack stores the status, and forgets the leftovers that are cleared.
func (c *Controller) writeBack(ctx context.Context, s *session, drain []state.Finalizer) {
	b := c.inForce.binding.Load()
	if c.options.DryRun || b.session != s || time.Since(c.writtenAt) < writeBackTime {
		return
	}
	c.writtenAt = time.Now()
	// A reconcile under earlier rules could still add what is about to be forgotten.
	if !c.outdated(s, drain) && s.onlyUses(b) {
		if next, cleared := c.store.WithoutCleared(ctx, b.program.Leftovers(), b.caches); cleared {
			c.log.Warn(stateBlocks, c.store.Adopt(ctx, s.configMaps, next))
		}
	}
	// Until every object has been reconciled, some timers are known only from what is stored.
	if !c.outdated(s, drain) && s.queue.Idle() && !b.caches.Health.Any(func(err error) bool { return err != nil }) {
		c.store.SetDryTimers(b.program.RunningDryTimers())
	}
	serial := c.inForce.holds.Requests().Serial // Read first, so that the rest is no older.
	report := state.Status{Version: state.Version, Leader: c.identity, RulesDigest: b.set.Digest, Rules: c.ruleStatuses(), Warnings: c.log.Warnings()}
	report.Requests, report.Held = serial, s.records.Held(b.program.Standings())
	if selector := c.options.RulesSelector; selector != nil {
		report.RulesSelector = selector.String()
	}
	if refused := c.rulesError.Load(); refused != nil {
		report.RulesError = *refused
	}
	c.log.Warn(stateUnstored, c.store.WriteBack(ctx, s.configMaps, status.Encode(report)))
	if damage := c.store.Repaired(); damage != nil {
		about, uid := c.store.Object()
		c.raise(ctx, about, uid, "StateCorrupt", damage.Error())
	}
}

// raise puts a Warning Event on one of tend's own objects, if this process may write.
func (c *Controller) raise(ctx context.Context, about kube.Key, uid, reason, message string) {
	if s := c.session.Load(); s != nil {
		s.raise(ctx, about, uid, change.Event{Type: "Warning", Reason: reason, Message: strings.TrimSpace(message)})
	}
}
