package unit

import (
	"context"
	"time"
)

const (
	holdsUnstored = "cannot store the holds, so a restart would forget a halt, and deletes under limit.within wait"
	// leavingGrace is how long the last holds get at shutdown.
	leavingGrace = 2 * time.Second
)

// requested has every object reconciled under new pauses and approvals. It is safe on any goroutine.
func (u *Unit) requested() {
	u.alarm.stir() // The status shows a pause even of a rule without objects.
	if u.options.Requested != nil {
		u.options.Requested()
	}
	if s, b := u.session.Load(), u.inForce.binding.Load(); s != nil && b != nil && b.session == s {
		s.requeue(b, b.program.Subjects())
	}
}

// keepHolds stores what holds rules back, and then tells of new halts.
func (u *Unit) keepHolds(ctx context.Context, s *session, b *binding) {
	if b.session != s {
		return
	}
	b.program.ReviewHalts(ctx, b, u.now())
	if u.next.reached(u.storeHoldsAt) {
		wake, err := u.store.KeepHolds(ctx, false)
		u.log.Warn(holdsUnstored, err)
		if err != nil {
			u.storeHoldsAt = time.Now().Add(againTime)
			u.next.by(u.storeHoldsAt)
		}
		for _, key := range wake {
			s.queue.Add(key)
		}
	}
	if u.store.CheckVersions(ctx, u.schemas) {
		s.requeue(b, b.program.Subjects())
	}
	if u.store.Holds().Unsettled() {
		u.next.again()
	}
	for rule, reason := range u.store.NewHalts() {
		about, uid := u.store.Object()
		u.raise(ctx, about, uid, "RuleHalted", "rule "+rule+" is halted: "+reason)
	}
}

// leaveHolds stores the holds of a session that has stopped, unless the Lease is lost.
func (u *Unit) leaveHolds(s *session) {
	ctx, cancel := context.WithTimeout(s.fence, leavingGrace)
	defer cancel()
	if _, err := u.store.KeepHolds(ctx, true); err != nil && s.fence.Err() == nil {
		u.options.Logger.Warn("the last holds are not stored", "error", err)
	}
}
