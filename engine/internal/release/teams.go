package release

import (
	"context"
	"slices"

	"github.com/kubetend/tend/engine/internal/teams"
)

// tellTeams marks the RuleSets that an upgrade stops. That is never worth failing it for.
func (r *releaser) tellTeams(ctx context.Context, next nextRun) {
	stored, _ := r.store.Get(ctx) // Without a state, none has run.
	reported, _ := stored.Status()
	current, _ := stored.State()
	live := r.options.RuleSets && !next.DryRun
	if !reported.HostsTeams || live && len(next.namespaces) == 0 {
		return
	}
	goesOn := func(namespace string) bool { return live && slices.Contains(next.namespaces, namespace) }
	if err := teams.MarkStopped(ctx, r.clients, current.Namespaces, goesOn); err != nil {
		r.warn("some RuleSets may still say that they run: %v", err)
	}
}
