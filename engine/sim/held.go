package sim

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/plan"
	"github.com/kubetend/tend/engine/internal/statestore"
	"github.com/kubetend/tend/rules"
)

// bindHeld binds rules under the stored halts, pauses and approvals. Each program gets a ledger of its own.
func (s *snapshot) bindHeld(ctx context.Context, set *rules.Set, catalog kube.Catalog, config bind.Config) *bind.Program {
	config.Holds = s.stored.Ledger(s.Now)
	if set.Team != nil {
		config.Holds.Imposed = s.pauses.On(set)
	}
	program := bind.Bind(set, catalog, config)
	program.Inherit(nil, nil)
	statestore.CheckVersions(ctx, s.schemas, config.Holds, false)
	return program
}

func newHeld(held plan.Held, at time.Time) Change {
	listed := newChange(held.Change, at)
	listed.Reason = held.Cause
	return listed
}

// heldChanges lists each held change once, from the first instant at which the rules rest with it held.
type heldChanges struct {
	latest map[kube.Key][]plan.Held
	listed map[heldKey]bool
}

type heldKey struct {
	key                      kube.Key
	uid, rule, action, cause string
}

func (h *heldChanges) reconciled(key kube.Key, outcome plan.Outcome) {
	if h.latest == nil {
		h.latest, h.listed = map[kube.Key][]plan.Held{}, map[heldKey]bool{}
	}
	delete(h.latest, key)
	for _, verdict := range outcome.Verdicts {
		if len(verdict.Held) > 0 {
			h.latest[key] = append(h.latest[key], verdict.Held...)
		}
	}
}

// collect returns those that are new.
func (h *heldChanges) collect(at time.Time, shows func(rule string) bool) (changes []Change) {
	for _, all := range h.latest {
		for _, held := range all {
			c := held.Change
			if key := (heldKey{c.Key, c.Object.UID(), c.Rule, string(c.Kind), held.Cause}); !h.listed[key] && shows(c.Rule) {
				h.listed[key] = true
				changes = append(changes, newHeld(held, at))
			}
		}
	}
	// Walking a map takes as long as it was ever large.
	if len(h.latest) > 0 {
		h.latest = map[kube.Key][]plan.Held{}
	}
	slices.SortStableFunc(changes, compareHeld)
	return changes
}

func compareHeld(a, b Change) int { return cmp.Or(compareChanges(a, b), cmp.Compare(a.Rule, b.Rule)) }

// noteHeld keeps the first of each cause that holds a change of the object explained.
func (e *explainer) noteHeld(outcome plan.Outcome) {
	for _, found := range outcome.Verdicts {
		for _, held := range found.Held {
			v, listed := e.verdict(found.Rule), newHeld(held, e.cluster.Now())
			if !slices.ContainsFunc(v.Held, func(c Change) bool { return c.Object() == listed.Object() && c.Reason == listed.Reason }) {
				v.Held = append(v.Held, listed)
			}
		}
	}
}
