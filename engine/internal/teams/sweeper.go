package teams

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/engine/internal/archive"
	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/history"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/statestore"
	"github.com/kubetend/tend/rules"
)

const (
	// keepRecords is how long a namespace's state and history outlast its RuleSets and its copies.
	keepRecords = 7 * 24 * time.Hour
	// A namespace is swept when a copy expires, within these bounds. One with RuleSets waits
	// at least besideUnit, since its unit removes the copies for as long as a rule archives.
	soonestSweep, besideUnit, latestSweep = 10 * time.Second, time.Hour, 24 * time.Hour
	sweepRetry                            = time.Minute
	topicUnrecorded                       = "cannot record which namespaces have had RuleSets, so a restart may leave their archives behind"
)

// sweeper removes what RuleSets have stored once its time is up, also after they have gone. An owner
// reference would take the copies along with the RuleSet, just when somebody wants to undo its deletes.
type sweeper struct {
	term *term
	// clients and store are the platform's.
	clients *cluster.Clients
	store   statestore.Client
	signals chan struct{}

	// teams has what was stored once loaded is set.
	teams  map[string]state.Team
	loaded bool
	due    map[string]time.Time
}

func newSweeper(t *term, fenced *cluster.Clients) *sweeper {
	platform := t.config.Platform
	return &sweeper{
		term: t, clients: fenced, store: statestore.NewClient(fenced, platform.Instance, platform.StateNamespace),
		signals: make(chan struct{}, 1), teams: map[string]state.Team{}, due: map[string]time.Time{},
	}
}

func (s *sweeper) run(ctx context.Context) {
	defer s.term.config.Warn(topicUnrecorded, nil)
	for ctx.Err() == nil {
		// Edits cannot make it step more often than this.
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
		wait := s.step(ctx)
		select {
		case <-ctx.Done():
		case <-s.signals:
		case <-time.After(wait):
		}
	}
}

// step returns how long to wait for news. It sweeps one namespace at most, so that it goes by the latest RuleSets.
func (s *sweeper) step(ctx context.Context) (wait time.Duration) {
	wait = besideUnit
	if s.term.watch.Err() != nil {
		return wait
	}
	s.follow()
	if s.term.config.Process.Skew.Doubt() == nil && len(s.teams) > 0 {
		next := slices.MinFunc(slices.Collect(maps.Keys(s.teams)), func(a, b string) int { return s.due[a].Compare(s.due[b]) })
		wait = min(wait, time.Until(s.due[next]))
		if wait <= 0 {
			s.sweep(ctx, next)
		}
	}
	loaded := s.loaded
	err := s.record(ctx)
	// The platform's unit is about to create a state that is missing.
	if ctx.Err() == nil && !errors.Is(err, statestore.ErrMissing) {
		s.term.config.Warn(topicUnrecorded, err)
	}
	switch {
	case err != nil:
		return min(wait, soonestSweep)
	case !loaded:
		return 0
	}
	return wait
}

// follow notes which namespaces have RuleSets.
func (s *sweeper) follow() {
	occupied := map[string]bool{}
	for _, obj := range s.term.watch.Store().All() {
		if namespace := obj.Namespace(); !obj.Deleting() {
			if team, known := s.teams[namespace]; !known || !team.UsedUntil.IsZero() {
				s.due[namespace] = time.Now().Add(besideUnit)
			}
			occupied[namespace], s.teams[namespace] = true, state.Team{}
		}
	}
	scope := s.term.config.Platform.Namespaces
	for namespace, team := range s.teams {
		switch {
		case s.term.protects(namespace), len(scope) > 0 && !slices.Contains(scope, namespace):
			s.forget(namespace)
		case !occupied[namespace] && team.UsedUntil.IsZero():
			s.teams[namespace], s.due[namespace] = state.Team{UsedUntil: time.Now().UTC().Truncate(time.Second)}, time.Now()
		}
	}
}

func (s *sweeper) forget(namespace string) {
	delete(s.teams, namespace)
	delete(s.due, namespace)
}

// record stores the namespaces. The first time, it takes in those of earlier leaders.
func (s *sweeper) record(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return s.store.Update(ctx, func(record statestore.Record) error {
		stored, err := state.Decode[state.Teams](record.Data[state.TeamsKey])
		if errors.Is(err, state.ErrNewer) {
			return fmt.Errorf("%s %w", state.TeamsKey, err)
		} else if err != nil {
			s.term.config.Platform.Logger.Error("the namespaces that have had RuleSets are forgotten", "error", fmt.Errorf("%s %w", state.TeamsKey, err))
		}
		for namespace, team := range stored.Namespaces {
			if _, known := s.teams[namespace]; !known && !s.loaded {
				s.teams[namespace] = team
			}
		}
		s.loaded = true
		record.Data[state.TeamsKey] = state.Encode(state.Teams{Version: stored.Newest(), Namespaces: s.teams})
		return nil
	})
}

func (s *sweeper) sweep(ctx context.Context, namespace string) {
	logger := s.term.config.Platform.Logger.With("team", namespace)
	wait, done, err := s.clear(ctx, namespace)
	switch {
	case ctx.Err() != nil:
	case done && isRevoked(err):
		logger.Info("what RuleSets have stored stays, unless the namespace is gone", "reason", err)
		s.forget(namespace)
	case err != nil:
		logger.Warn("cannot remove what RuleSets have stored", "error", err)
		s.due[namespace] = time.Now().Add(sweepRetry)
	case done:
		s.forget(namespace)
	default:
		s.due[namespace] = time.Now().Add(wait)
	}
}

// clear acts as the team's account. done is set once the time of all that the namespace holds is up.
func (s *sweeper) clear(ctx context.Context, namespace string) (wait time.Duration, done bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	clients, err := clientsOf(s.clients, namespace)
	if err != nil {
		return 0, false, err
	}
	now := time.Now().Add(-s.term.config.Process.Skew.Ahead())
	var left []time.Time
	_, unusable := clients.Core.ServiceAccounts(namespace).Get(ctx, rules.RuleSetAccount, metav1.GetOptions{})
	if err = unusable; err == nil {
		left, err = archive.Expire(ctx, clients, rules.RuleSetInstance, namespace, now)
	}
	// An account whose rules archive nothing has no rights on Secrets.
	if err != nil && !isRevoked(err) {
		return 0, false, err
	}
	team := s.teams[namespace]
	wait = latestSweep
	if err == nil && len(left) > 0 {
		wait = min(wait, left[0].Sub(now))
	}
	if team.UsedUntil.IsZero() {
		return max(wait, besideUnit), false, nil
	}
	team.UsedUntil = slices.MaxFunc(append(left, team.UsedUntil), time.Time.Compare)
	s.teams[namespace] = team
	if rest := team.UsedUntil.Add(keepRecords).Sub(now); rest > 0 {
		return max(min(wait, rest), soonestSweep), false, nil
	}
	if unusable != nil {
		return 0, true, unusable
	}
	return removeRecords(ctx, clients, namespace, now)
}

// removeRecords spares those that something has used which this leader has not seen.
func removeRecords(ctx context.Context, clients *cluster.Clients, namespace string, now time.Time) (wait time.Duration, done bool, err error) {
	store := statestore.NewClient(clients, rules.RuleSetInstance, namespace)
	record, err := store.Get(ctx)
	if err != nil && !errors.Is(err, statestore.ErrMissing) {
		return 0, true, err
	}
	// RuleSets add no finalizers, so these are of an instance that only has their name.
	if stored, err := record.State(); errors.Is(err, state.ErrNewer) || len(stored.Finalizers) > 0 {
		return 0, true, nil
	}
	if reported, _ := record.Status(); now.Sub(reported.AliveAt) < keepRecords-state.Heartbeat {
		return latestSweep, false, nil
	}
	if err := history.Remove(ctx, clients.Core.ConfigMaps(namespace), rules.RuleSetInstance); err != nil {
		return 0, true, err
	}
	return 0, true, store.Delete(ctx)
}

func isRevoked(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) }
