package controller

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/holds"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/status"
	"github.com/kubetend/tend/rules"
)

// inForce is what the main loop publishes to the workers.
type inForce struct {
	// accepted is the latest valid rules, which the binding may not have yet.
	accepted atomic.Pointer[rules.Set]
	binding  atomic.Pointer[binding]
	holds    holds.Ledger
}

// reload accepts the rule sets that have changed. That withdraws at once the rules which they
// change or drop. Their own wait for the next binding.
func (c *Controller) reload() {
	accepted, err := c.sets.Poll()
	c.log.Warn("cannot watch the rules ConfigMap", err)
	if accepted > 0 {
		c.metrics.Reloads.WithLabelValues("success").Add(float64(accepted))
		c.discovery.Recheck()
		c.inForce.accepted.Store(c.sets.InForce())
	}
}

// reportRefusals tells of each refused set in the log, the status, the metrics and an Event.
func (c *Controller) reportRefusals(ctx context.Context, s *session) {
	var all *string
	if err := c.sets.Refusals(); err != nil {
		all = new(kube.Truncate(err.Error(), 4*status.MaxLogged))
	}
	c.rulesError.Store(all)
	for _, refusal := range c.sets.News(s != nil) {
		message := kube.Truncate(refusal.Message, 4*status.MaxLogged)
		if refusal.Log {
			c.metrics.Reloads.WithLabelValues("error").Inc()
			c.options.Logger.Error("invalid rules; the old ones stay in force", "error", message)
		}
		if refusal.Object.Type == nil {
			refusal.Object, refusal.UID = c.store.Object()
		}
		if refusal.Raise {
			c.raise(ctx, refusal.Object, refusal.UID, "InvalidRules", message)
		}
	}
}

func (c *Controller) storeLastGood(ctx context.Context, s *session) {
	if s == nil || c.options.DryRun || !c.sets.Unstored() || time.Now().Before(c.storeRulesAt) {
		return
	}
	c.log.Warn(rulesUnstored, c.sets.Store(ctx, s.configMaps))
	if c.sets.Unstored() {
		c.storeRulesAt = time.Now().Add(time.Second)
	}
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
