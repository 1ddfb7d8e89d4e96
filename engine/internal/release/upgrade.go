package release

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/statestore"
	"github.com/kubetend/tend/rules"
)

const (
	// drainLifetime is how long the new rules have to arrive before the leader puts the finalizers back.
	drainLifetime = 10 * time.Minute
	// standbyTurn leaves the Lease free for a controller, which alone can run cleanups.
	standbyTurn = 3 * time.Second
	namedAtMost = 20
)

// Upgrade is how the controller is about to run.
type Upgrade struct {
	// Rules is nil when none were given, which unlike an empty set is refused while the instance holds finalizers.
	Rules  *rules.Set
	DryRun bool
	// Selector selects further ConfigMaps of rules in the state namespace, whose finalizers stay too.
	Selector string
}

// nextRun is an Upgrade with its scope, and what its selector selects.
type nextRun struct {
	Upgrade
	namespaces []string
	selected   selected
}

// prepareUpgrade returns once no object carries a finalizer that next has no
// rule for. It refuses a next that could not look after the others.
func (r *releaser) prepareUpgrade(ctx context.Context, next nextRun) error {
	if err := r.checkRetained(ctx, next); err != nil {
		return err
	}
	current, err := r.read(ctx)
	if errors.Is(err, statestore.ErrMissing) {
		r.done("instance %s has no state, so there is nothing to release", r.instance)
		return nil
	}
	if err != nil {
		return err
	}
	if next.Selector != "" && len(current.Finalizers) > 0 {
		if next.selected, err = r.readSelected(ctx, next.Selector); err != nil {
			return err
		}
	}
	if err := next.checkSelector(current); err != nil {
		return err
	}
	if err := next.check(current.State); err != nil {
		return err
	}
	if err := r.checkServed(ctx, typesOf(next.drops(current.Finalizers))); err != nil {
		return err
	}
	dropped, err := r.requestDrain(ctx, next)
	if err != nil {
		return err
	}
	if len(dropped) == 0 {
		r.done("the new rules leave no finalizer behind")
		return nil
	}
	for _, finalizer := range describe(dropped) {
		r.done("releasing %s", finalizer)
	}
	if err := r.awaitDrain(ctx, next); err != nil {
		return r.withdrawDrain(ctx, next, err)
	}
	r.done("released %s", count(len(dropped), "finalizer"))
	return nil
}

// check refuses what would strand the finalizers that stay, or leave objects without one for a moment.
func (n nextRun) check(current state.State) error {
	dropped := n.drops(current.Finalizers)
	if err := n.selected.check(dropped); err != nil {
		return err
	}
	if n.Rules == nil && len(dropped) > 0 {
		return refusal("no rules were given", dropped, "give the rules again, or `rules: []` to release these")
	}
	for _, old := range dropped {
		if name := n.addsUnrecorded(old.Type, current.Finalizers); name != "" {
			return fmt.Errorf("the new rules replace %s with %s on %s, and an object deleted in between would get neither cleanup:\n"+
				"add the new finalizer in one upgrade, and drop the old one in the next", old.Name, name, old.Type)
		}
	}
	current.Finalizers = without(current.Finalizers, dropped)
	const inTwoSteps = "first upgrade to rules without them, or uninstall and install again"
	switch {
	case len(current.Finalizers) > 0 && n.DryRun:
		return refusal("a dry run finishes no cleanup", current.Finalizers, "set dryRun on single rules instead, or "+inTwoSteps)
	case current.CheckScope(n.namespaces) != nil:
		return refusal("the new scope leaves namespaces out", current.Finalizers, inTwoSteps)
	}
	return nil
}

// checkServed refuses types whose objects are stored but out of reach, which the leader would take for gone.
func (r *releaser) checkServed(ctx context.Context, recorded []state.Type) error {
	if len(recorded) == 0 {
		return nil
	}
	catalog, err := r.clients.Reader.Discover(ctx)
	if err != nil {
		return err
	}
	for _, t := range recorded {
		if _, err := catalog.Resolve(rules.Resource{Group: t.Group, Resource: t.Resource}); !errors.Is(err, kube.ErrNotInstalled) {
			continue
		}
		if err := r.objects.confirmGone(ctx, t); err != nil {
			return fmt.Errorf("releasing %s: %w", t, err)
		}
	}
	return nil
}

// addsUnrecorded returns a finalizer that the next rules will add to a type, and that no object has yet.
func (n nextRun) addsUnrecorded(t state.Type, recorded []state.Finalizer) string {
	for _, rule := range n.Rules.Rules {
		for _, name := range rule.AddedFinalizers() {
			added := state.Finalizer{Type: t, Name: name}
			if !rule.DryRun && !n.DryRun && bind.Keeps(&rules.Set{Rules: []*rules.Rule{rule}}, added) && !slices.ContainsFunc(recorded, added.Is) {
				return added.Name
			}
		}
	}
	return ""
}

func refusal(cause string, held []state.Finalizer, advice string) error {
	return fmt.Errorf("%s, which would strand these finalizers:\n  %s\n%s", cause, strings.Join(describe(held), "\n  "), advice)
}

// drops returns the finalizers that the next rules do not name.
func (n nextRun) drops(finalizers []state.Finalizer) []state.Finalizer {
	return slices.DeleteFunc(slices.Clone(finalizers), func(f state.Finalizer) bool {
		return n.Rules != nil && bind.Keeps(n.Rules, f) || n.selected.keeps(f)
	})
}

// requestDrain brings the stored request up to date, and returns the dropped finalizers that are still recorded.
func (r *releaser) requestDrain(ctx context.Context, next nextRun) (pending []state.Finalizer, err error) {
	err = r.update(ctx, func(current *record) {
		pending = next.drops(current.Finalizers)
		// What an earlier attempt drained stays off, unless these rules want it back.
		wanted := next.drops(current.drain.Finalizers)
		wanted = append(wanted, without(pending, wanted)...)
		until := current.drain.Until
		if time.Until(until) < drainLifetime-time.Minute {
			until = time.Now().Add(drainLifetime).Truncate(time.Second)
		}
		if len(pending) == 0 && current.drain.RulesDigest != current.RulesDigest {
			wanted = nil // The rules that it was made against are gone.
		}
		current.drain = state.Drain{Version: state.Version, Finalizers: wanted, RulesDigest: current.RulesDigest, Until: until}
	})
	return pending, err
}

// awaitDrain waits for the leader to answer the request, and stands in for it whenever there is none.
func (r *releaser) awaitDrain(ctx context.Context, next nextRun) error {
	ctx, stop := context.WithCancelCause(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for ctx.Err() == nil {
			if err := r.withLease(ctx, waitIfHeld, func(ctx context.Context) error { return r.drainAsLeader(ctx, next) }); err != nil {
				stop(err)
			}
			_ = pause(ctx, standbyTurn) // The loop's condition sees the same.
		}
	}()
	defer func() {
		stop(nil)
		<-ended
	}()
	for {
		if err := pause(ctx, pollInterval); err != nil {
			return err
		}
		pending, err := r.requestDrain(ctx, next)
		if err == nil && len(pending) == 0 || err != nil && ctx.Err() == nil {
			return err
		}
	}
}

func (r *releaser) drainAsLeader(ctx context.Context, next nextRun) error {
	current, err := r.read(ctx)
	if err != nil {
		return err
	}
	result, err := r.objects.sweep(ctx, sweep{scope: current.Namespaces, finalizers: next.drops(current.Finalizers), spareDeleting: true})
	return errors.Join(err, r.update(ctx, func(current *record) {
		current.Finalizers = without(current.Finalizers, result.finalizers)
	}))
}

// withdrawDrain lets the old rules put their finalizers back, and explains the failure.
func (r *releaser) withdrawDrain(ctx context.Context, next nextRun, cause error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTimeout)
	defer cancel()
	lines := []string{"finalizers that the new rules drop are still in use, so the old rules must stay:"}
	// Listed before the withdrawal, which makes every other object a carrier again.
	if current, err := r.read(ctx); err == nil {
		staying, deleting, err := r.objects.carriers(ctx, current.Namespaces, next.drops(current.Finalizers))
		for i, key := range slices.Concat(deleting, staying) {
			if i == namedAtMost {
				lines = append(lines, fmt.Sprintf("  and %d more", len(deleting)+len(staying)-i))
				break
			}
			line := "  " + key.String()
			if i < len(deleting) {
				line += " is being deleted, and its cleanup has not finished"
			}
			lines = append(lines, line)
		}
		cause = errors.Join(cause, err)
	}
	lines = append(lines, "`tend status` says what holds them; annotating one with kubetend.io/ignore=true gives up its cleanup")
	return errors.Join(cause, errors.New(strings.Join(lines, "\n")), r.update(ctx, func(current *record) { current.drain = state.Drain{} }))
}
