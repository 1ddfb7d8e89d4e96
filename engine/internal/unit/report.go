package unit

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

// RuleStatuses is safe on any goroutine. It is empty on a standby.
func (u *Unit) RuleStatuses() []state.RuleStatus {
	s, b := u.session.Load(), u.inForce.binding.Load()
	if s == nil || b == nil {
		return nil
	}
	return status.Rules(b.phases.List(), s.records.Tally(), func(rule string) bool { return b.session == s && !u.inForce.withdrawn(b.set, rule) })
}

// writeBack stores the status, and forgets the leftovers that are cleared.
func (u *Unit) writeBack(ctx context.Context, s *session, drain []state.Finalizer) {
	b := u.inForce.binding.Load()
	if u.options.DryRun || b.session != s || !u.next.reached(u.writtenAt.Add(writeBackTime)) {
		return
	}
	u.writtenAt = time.Now()
	// A reconcile under earlier rules could still add what is about to be forgotten.
	if !u.outdated(s, drain) && s.onlyUses(b) {
		if next, cleared := u.store.WithoutCleared(ctx, b.program.Leftovers(), b.caches, u.next.again); cleared {
			u.log.Warn(stateBlocks, u.store.Adopt(ctx, next))
			u.next.again()
		}
	}
	// Until every object has been reconciled, some timers are known only from what is stored.
	if !u.outdated(s, drain) && s.queue.Idle() && !b.caches.Health.Any(func(err error) bool { return err != nil }) {
		u.store.SetDryTimers(b.program.RunningDryTimers())
	}
	serial := u.store.Holds().Requests().Serial // Read first, so that the rest is no older.
	report := state.Status{Version: state.Version, Leader: u.Identity, RulesDigest: b.set.Digest, Needs: b.needs, Rules: u.RuleStatuses(), Warnings: u.log.Warnings()}
	report.Requests, report.Held = serial, s.records.Held(b.program.Standings())
	report.Retained, report.Notes = s.volumes.Usage(), s.volumeNotes(b.set)
	if report.HostsTeams = u.options.HostsTeams; report.HostsTeams && u.Paused() {
		report.Notes = append(report.Notes, "the pause of all rules also holds the RuleSets of every team")
	}
	if u.options.Supervisor != nil {
		report.AliveAt = u.now().UTC().Truncate(state.Heartbeat)
		u.next.by(time.Now().Add(report.AliveAt.Add(state.Heartbeat).Sub(u.now())))
	}
	if selector := u.options.Rules.Selector; selector != nil {
		report.RulesSelector = selector.String()
	}
	if refused := u.rulesError.Load(); refused != nil {
		report.RulesError = *refused
	}
	err := u.store.WriteBack(ctx, status.Encode(report))
	u.log.Warn(stateUnstored, err)
	if err != nil {
		u.next.again()
	}
	if damage := u.store.Repaired(); damage != nil {
		about, uid := u.store.Object()
		u.raise(ctx, about, uid, "StateCorrupt", damage.Error())
	}
}

// raise puts a Warning Event on one of tend's own objects, if this process may write.
func (u *Unit) raise(ctx context.Context, about kube.Key, uid, reason, message string) {
	if s := u.session.Load(); s != nil {
		s.raise(ctx, about, uid, change.Event{Type: "Warning", Reason: reason, Message: strings.TrimSpace(message)})
	}
}

// Warn lists a trouble of the process among the unit's, until its topic has a nil error. It is safe on any goroutine.
func (u *Unit) Warn(topic string, err error) { u.log.Warn(topic, err) }

// Health is where a unit stands, for the probes and the metrics.
type Health struct {
	Ready, Leading, RulesValid bool
	Warnings                   int
	// The archive's figures are zero on a standby.
	ArchiveBytes int64
	ArchiveFull  bool
	Retained     state.RetainedVolumes
}

// Health is safe on any goroutine.
func (u *Unit) Health() Health {
	h := Health{Ready: u.ready.Load(), RulesValid: u.rulesError.Load() == nil, Warnings: len(u.log.Warnings())}
	if s := u.session.Load(); s != nil {
		h.Leading = true
		h.ArchiveBytes, h.ArchiveFull = s.archive.Usage()
		h.Retained = s.volumes.Usage()
	}
	return h
}
