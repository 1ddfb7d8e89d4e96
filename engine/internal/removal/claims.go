package removal

import (
	"errors"
	"fmt"
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/children"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/view"
	"github.com/kubetend/tend/rules"
)

// LookAgain is how soon a hold is looked into again if no watch tells of its end.
const LookAgain = 30 * time.Second

// claims returns what a rule wants for all its parents, as the caches have them.
func claims(s *view.Source, rule *bind.Rule) (*children.Claims, error) {
	list := func() (parents []kube.Key, err error) {
		if err := rule.UnseenParents(); err != nil {
			return nil, err
		}
		for _, t := range rule.Subjects {
			objects, err := s.Unwatched.Find(s.Context, index.Query{Type: t})
			if err != nil {
				return nil, err
			}
			for _, obj := range objects {
				parents = append(parents, kube.KeyOf(t, obj))
			}
		}
		return parents, nil
	}
	err := rule.Claims.Refresh(s.Now, list, func(parent kube.Key) (children.Stake, error) {
		v, err := s.Cached(rule, parent)
		if v == nil {
			return children.Stake{}, err
		}
		return stakeOf(v)
	})
	// No watch of this object's tells of those caches, nor of an edit to that rule.
	if errors.Is(err, change.ErrPending) {
		s.Journal.WakeAt(s.Now.Add(time.Second))
	} else if err != nil && s.Live != nil {
		s.Journal.WakeAt(s.Now.Add(LookAgain))
	}
	if err != nil {
		return nil, change.General(fmt.Errorf("cannot tell what rule %s yields: %w", rule.Name, err))
	}
	return rule.Claims, nil
}

// stakeOf asks each action what it yields, whatever timer, window or wait holds it back for now.
// One that fails on the parent alone wants nothing: it may depend on a call that comes after the prune.
func stakeOf(v *view.View) (stake children.Stake, err error) {
	deleting := v.Object.Deleting()
	selected, unknown := false, error(nil)
	if !deleting {
		selected, unknown = v.Selects()
	}
	cleansUp := slices.ContainsFunc(v.Rule.Cleanups, func(a *bind.Action) bool { return v.Object.HasFinalizer(a.Finalizer()) })
	prunes := unknown == nil && v.Protection(v.Item) == "" && (!deleting || cleansUp)
	for _, a := range v.Rule.Actions {
		if a.Makes() == nil {
			continue
		}
		var wanted map[kube.Key]bool
		var inventory []children.Child
		failure := unknown
		if selected {
			wanted, failure = yields(v, a)
		}
		if change.Inconclusive(failure) && !view.IsUncalled(failure) {
			return stake, failure
		}
		if failure != nil {
			wanted = nil
			for _, key := range v.MayYield(a) {
				stake.Wants = append(stake.Wants, children.Want{
					Child: children.NameOf(key), Parent: v.Key, Action: a.Label(), ActionID: a.ID,
					Unsure: true, NamePrefix: a.Creates().NamePrefix, NameSuffix: a.Creates().NameSuffix,
				})
			}
		}
		apply, _ := a.Verb.(*rules.Apply)
		for key := range wanted {
			stake.Wants = append(stake.Wants, children.Want{
				Child: children.NameOf(key), Parent: v.Key, Action: a.Label(), ActionID: a.ID, Adopts: apply != nil && apply.Adopt,
			})
		}
		if a.Prunes {
			if inventory, err = v.Children(a); err != nil {
				return stake, err
			}
		}
		for _, child := range inventory {
			if !wanted[child.Key] && prunes && failure == nil {
				stake.GivenUp = append(stake.GivenUp, child.Object.UID())
			}
			if !wanted[child.Key] && !deleting && !apply.PruneOnEdit {
				stake.Unyielded = append(stake.Unyielded, child.Object.UID())
			}
		}
	}
	stake.Until = v.NextChange()
	return stake, nil
}

// GivenUp reports whether the action that has made a child would prune it, so that another may take it over.
func GivenUp(v *view.View, child kube.Item) (bool, error) {
	for _, rule := range v.Program().Makers(v.Rule, child.Key.Type) {
		if !rule.Prunes {
			continue
		}
		if all, err := claims(v.Source(), rule); err != nil || all.GivenUp(child.Object.UID()) {
			return err == nil, err
		}
	}
	return false, nil
}

// noteWanted says of a prune who else yields its child, if anyone does. That one would make it again, without its data.
func noteWanted(v *view.View, r *Removal) error {
	for _, rule := range v.Program().Makers(v.Rule, r.Item.Key.Type) {
		all, err := claims(v.Source(), rule)
		if err != nil {
			return err
		}
		for _, want := range all.Wants(r.Item.Key) {
			switch {
			case rule == v.Rule && want.Parent == v.Key && want.ActionID == r.Action.ID:
				continue // The cache is behind the view.
			case want.Unsure && r.Wanted != "", want.Child.Name == "" && !awaitsUnnamed(v.Key, r.Item.Key.Type, want.Parent):
				continue
			case want.Adopts:
				r.Wanted, r.Heir = fmt.Sprintf("not pruned, since %s is about to take it over in rule %s", want.Parent, rule.Name), want.Parent
				return nil
			case want.Unsure:
				r.Wanted = fmt.Sprintf("not pruned, since the entry %s fails for %s, in rule %s, and may yield it; mend that error", want.Action, want.Parent, rule.Name)
			default:
				r.Wanted = fmt.Sprintf("not pruned, since the entry %s yields it now for %s, in rule %s; adopt: true there would take it over", want.Action, want.Parent, rule.Name)
			}
			_, _ = v.Peek(index.ByKey(want.Parent), true) // So that a change to that parent wakes this one.
		}
	}
	return nil
}

// awaitsUnnamed reports whether a parent's prune waits for a failing one that may yield any name.
// Access is revoked regardless, and one among many like parents holds only the others' data.
func awaitsUnnamed(parent kube.Key, child *kube.Type, failing kube.Key) bool {
	return child.MayHoldData() || child.Group != rbacv1.GroupName && (failing == parent || failing.Type != parent.Type)
}

// CountEdit has the ledger hold what a new version of a rule would prune, unless that is done.
func CountEdit(s *view.Source) error {
	ledger, rule := s.Program.Guards.Ledger, s.Rule
	if ledger.EditCounted(rule.Guarded.Rule) {
		return nil
	}
	all, err := claims(s, rule)
	if err == nil && !ledger.CountEdit(rule.Guarded.Rule, all.Unyielded()) {
		s.Journal.WakeAt(s.Now.Add(time.Second))
		return fmt.Errorf("a newer version of the rule: %w", change.ErrPending)
	}
	return err
}
