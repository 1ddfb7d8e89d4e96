package unit

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/status"
	"github.com/kubetend/tend/rules"
)

// inForce is what the unit's loop publishes to the workers.
type inForce struct {
	// accepted is the latest valid rules, which the binding may not have yet.
	accepted atomic.Pointer[rules.Set]
	binding  atomic.Pointer[binding]
}

// reload accepts the rule sets that have changed. That withdraws at once the rules which they
// change or drop. Their own wait for the next binding.
func (u *Unit) reload() {
	accepted, err := u.sets.Poll(u.store.State().Finalizers)
	u.log.Warn("cannot watch the rules ConfigMap", err)
	if accepted > 0 {
		u.Metrics.Reloads.WithLabelValues("success").Add(float64(accepted))
		u.discovery.Recheck()
	}
	u.inForce.accepted.Store(u.sets.InForce())
	u.publishVerdicts()
}

// reportRefusals tells of each refused set in the log, the status, the metrics and an Event.
func (u *Unit) reportRefusals(ctx context.Context, s *session) {
	var all *string
	if err := u.sets.Refusals(); err != nil {
		all = new(kube.Truncate(err.Error(), 4*status.MaxLogged))
	}
	u.rulesError.Store(all)
	for _, refusal := range u.sets.News(s != nil) {
		message := kube.Truncate(refusal.Message, 4*status.MaxLogged)
		if refusal.Log {
			u.Metrics.Reloads.WithLabelValues("error").Inc()
			u.options.Logger.Error("invalid rules; the old ones stay in force", "error", message)
		}
		if refusal.Object.Type == nil {
			refusal.Object, refusal.UID = u.store.Object()
		}
		if refusal.Raise {
			u.raise(ctx, refusal.Object, refusal.UID, "InvalidRules", message)
		}
	}
}

func (u *Unit) storeLastGood(ctx context.Context, s *session) {
	if s == nil || u.options.DryRun || !u.sets.Unstored() || !u.next.reached(u.storeRulesAt) {
		return
	}
	u.log.Warn(rulesUnstored, u.sets.Store(ctx, s.fenced.Core.ConfigMaps(u.options.StateNamespace)))
	if !u.sets.Unstored() {
		u.storeRulesAfter = 0
		return
	}
	// The intervals grow, since a permission may lack for good.
	u.storeRulesAfter = min(max(2*u.storeRulesAfter, againTime), time.Minute)
	u.storeRulesAt = time.Now().Add(u.storeRulesAfter)
	u.next.by(u.storeRulesAt)
}

// withdrawn reports whether a rule of set has since been changed or dropped.
func (f *inForce) withdrawn(set *rules.Set, rule string) bool {
	accepted := f.accepted.Load()
	return accepted != set && digestOf(accepted, rule) != digestOf(set, rule)
}

func digestOf(set *rules.Set, name string) string {
	if i := slices.IndexFunc(set.Rules, func(rule *rules.Rule) bool { return rule.Name == name }); i >= 0 {
		return set.Rules[i].Digest
	}
	return ""
}

// allows reports whether a change that was decided under b may still be made.
func (f *inForce) allows(b *binding, c *change.Change) bool {
	if c.Kind == change.KindBookkeeping {
		return true
	}
	if f.withdrawn(b.set, c.Rule) || !slices.Equal(b.drain, f.binding.Load().drain) {
		return false
	}
	// An unchanged rule must not let an object go before a new cleanup has had its say.
	accepted, letsGo := f.accepted.Load(), c.Op.Effects().Destroys || c.Kind == change.KindRemoveFinalizer
	return accepted == b.set || !letsGo || !slices.ContainsFunc(accepted.Rules, func(rule *rules.Rule) bool {
		return cleansUp(rule, c.Key.Type) && rule.Digest != digestOf(b.set, rule.Name)
	})
}

func cleansUp(rule *rules.Rule, of *kube.Type) bool {
	named := func(r rules.Resource) bool { return r.Group == of.Group && r.Resource == of.Resource }
	return (rule.Wildcard || slices.ContainsFunc(rule.Resources, named)) && slices.ContainsFunc(rule.Actions, func(action *rules.Action) bool {
		_, is := action.Verb.(*rules.Cleanup)
		return is
	})
}
