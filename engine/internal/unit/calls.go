package unit

import "github.com/kubetend/tend/engine/internal/change"

// settleCalls gives back the slots that the object no longer needs.
func (r *reconcile) settleCalls() {
	for _, call := range r.calls.Settle(r.item.Key, r.wantsCall) {
		r.Metrics.Actions.WithLabelValues(call.Rule, string(call.Kind), "cancelled").Inc()
		r.options.Logger.Info("call cancelled", "rule", call.Rule, "action", string(call.Kind), "object", r.item.Key.String(), "reason", call.Reason)
	}
}

func (r *reconcile) wantsCall(call change.Call) bool {
	if r.wanted != nil {
		return r.wanted.Wants(call)
	}
	// Nothing was decided. The type may be without a cache for a moment, or served at another version.
	return r.binding.program.Names(call.Rule, r.item.Key.Type)
}

// ListCalls is safe on any goroutine. It leaves out the rules that have no call now.
func (u *Unit) ListCalls(report func(rule string, running, queued int)) {
	s := u.session.Load()
	if s == nil {
		return
	}
	for rule, load := range s.calls.Loads() {
		if load.Running > 0 {
			report(rule, load.Running, load.Queued)
		}
	}
}
