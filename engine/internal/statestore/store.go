// Package statestore is the one client of the state ConfigMap, and loads and stores the ledger of holds.
// The leader's memory is the truth: it writes the state back if the ConfigMap is deleted or damaged under it.
package statestore

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/kubetend/tend/engine/internal/cache"
	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/holds"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

// FatalError is a stored state that this process must not work with.
type FatalError struct{ error }

func (e FatalError) Unwrap() error { return e.error }

// Config says whose state it is.
type Config struct {
	cluster.Cluster
	// DryRun reads the state once and stores nothing.
	DryRun  bool
	Clients *cluster.Clients
	Caches  *cache.Manager
	Logger  *slog.Logger
	// Changed is called, on another goroutine, when the ConfigMap or the ledger has changed.
	Changed func()
	// Requested is called, on any goroutine, when the ledger has taken new pauses or approvals.
	Requested func()
	Now       func() time.Time
}

// Store belongs to one goroutine. It may write only after Lead.
type Store struct {
	Config
	client   Client
	ledger   holds.Ledger
	informer *cache.Informer
	uid      string
	state    state.State
	reported state.Status
	// request is the text of the latest drain request, and status the text last written.
	request, status string
	// holds is the text last loaded or written, and leaving is set for a leader's last write.
	holds   string
	leaving bool
	// damage is why the stored state was given up, until Repaired has told of it.
	damage   error
	repaired bool
	dry      dryTimers
	// uncheckedSince is when a type's new version was first found unchecked, and checkAt when to try again.
	uncheckedSince, checkAt time.Time
}

// Open reads the state, and watches it from then on.
func Open(ctx context.Context, config Config) (*Store, error) {
	s := &Store{Config: config, client: NewClient(config.Clients, config.Instance, config.StateNamespace)}
	if err := s.load(ctx); err != nil {
		return nil, err
	}
	if !s.DryRun {
		s.ledger.Changed, s.ledger.HasHistory = s.Changed, true
		s.informer = s.Caches.Acquire(s, cache.ConfigMapSource(s.StateNamespace, s.client.Key.Name), cache.Handler{Changed: func(_, after kube.Object) {
			s.takeRequests(after.Text("data", state.RequestsKey))
			s.Changed()
		}, Health: s.Changed})
	}
	return s, nil
}

// State is as last loaded or adopted.
func (s *Store) State() state.State { return s.state }

// Reported is the status as last loaded. It is empty if that could not be read.
func (s *Store) Reported() state.Status { return s.reported }

// Object names the ConfigMap, for an Event.
func (s *Store) Object() (key kube.Key, uid string) { return s.client.Key, s.uid }

// Lead reads the state again, and has all later requests about it go through clients that the Lease fences.
func (s *Store) Lead(ctx context.Context, fenced *cluster.Clients) error {
	if s.DryRun { // It has only just read it.
		return nil
	}
	s.client = NewClient(fenced, s.Instance, s.StateNamespace)
	return s.load(ctx)
}

// load reads the state from the API server. A dry run makes do without.
func (s *Store) load(ctx context.Context) error {
	record, err := s.client.Get(ctx)
	switch {
	case s.DryRun && apierrors.IsForbidden(err):
		s.Logger.Warn("cannot read the state, so timers start afresh and finalizers of removed rules are not shown", "error", err)
	case errors.Is(err, ErrMissing):
	case err != nil:
		return fmt.Errorf("%w (see --state-namespace and `tend rbac`)", err)
	case !s.DryRun:
		s.uid, s.request = string(record.stored.UID), record.Data[state.DrainKey]
	}
	stored, err := record.State()
	switch {
	case errors.Is(err, state.ErrNewer):
		return FatalError{fmt.Errorf("%s %w: run that release or a later one", s.client.Key, err)}
	case err != nil && s.damage == nil:
		s.damage = fmt.Errorf("%s %w; it is rebuilt from the rules, so timers restart and finalizers of rules removed earlier may be forgotten", s.client.Key, err)
		s.Logger.Error("the state is corrupt", "error", s.damage)
	}
	if err := stored.CheckScope(s.Namespaces); err != nil && !s.DryRun {
		return FatalError{err}
	}
	if err != nil || stored.Version == 0 {
		// What this process has seen of the finalizers is better than nothing. Timers are safer restarted.
		stored = state.State{Finalizers: s.state.Finalizers, Annotated: s.state.Annotated}
	}
	s.state, s.status = stored, ""
	s.reported, _ = record.Status()
	s.dry = dryTimers{loaded: record.DryTimers(), wanted: record.Data[state.DryTimersKey], written: record.Data[state.DryTimersKey]}
	return s.loadHolds(record)
}

func (s *Store) cached(key string) string {
	return s.informer.Store().Get(s.StateNamespace, s.client.Key.Name).Text("data", key)
}

// Follow takes in the requests of `tend release` and, on a standby, the leader's state. It fails while the watch does.
func (s *Store) Follow(standby bool) error {
	if s.DryRun {
		return nil
	}
	if err := s.informer.Err(); err != nil {
		return cache.Failure(err)
	}
	s.request = s.cached(state.DrainKey)
	if standby {
		s.followHolds()
		if stored, err := state.Decode[state.State](s.cached(state.StateKey)); err == nil && stored.Version > 0 {
			s.state = stored
		}
	}
	return nil
}

// Drain returns the finalizers that `tend release` wants taken off. A request lapses even while it cannot be watched.
func (s *Store) Drain(rulesDigest string, now time.Time) []state.Finalizer {
	request, err := state.Decode[state.Drain](s.request)
	if err != nil || request.RulesDigest != rulesDigest || !now.Before(request.Until) {
		return nil
	}
	return request.Finalizers
}

// Adopt makes next the state. It fails unless that is stored, so that no finalizer is added unrecorded.
func (s *Store) Adopt(ctx context.Context, next state.State) error {
	if !s.DryRun && state.Encode(next) != state.Encode(s.state) {
		// Any other failure is reported by WriteBack, which tries again.
		if err := s.write(ctx, next, s.status); err != nil && essentials(next) != essentials(s.state) {
			return err
		}
	}
	s.state = next
	return nil
}

// essentials is the part of a state that rules must not act without.
func essentials(s state.State) string {
	if len(s.Finalizers)+len(s.Annotated)+len(s.Active) == 0 {
		return ""
	}
	s.RulesDigest = ""
	return state.Encode(s)
}

// WriteBack stores the status when it has changed, and the state if it has been tampered with.
func (s *Store) WriteBack(ctx context.Context, status string) error {
	// Without a working watch, all that is known of the ConfigMap is what we wrote.
	intact := s.informer.Err() != nil || s.cached(state.StateKey) == state.Encode(s.state) && s.cached(state.StatusKey) == status && s.holdsIntact()
	if status == s.status && intact && s.dry.wanted == s.dry.written {
		return nil
	}
	return s.write(ctx, s.state, status)
}

// Repaired returns, once, the damage that a write has made good.
func (s *Store) Repaired() (damage error) {
	if s.repaired {
		damage, s.damage, s.repaired = s.damage, nil, false
	}
	return damage
}

func (s *Store) write(ctx context.Context, next state.State, status string) error {
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	return retry.OnError(retry.DefaultRetry, raced, func() error {
		record, err := s.client.Get(ctx)
		absent := errors.Is(err, ErrMissing)
		if err != nil && !absent {
			return err
		}
		switch _, err := record.State(); {
		case errors.Is(err, state.ErrNewer):
			return fmt.Errorf("%s %w", s.client.Key, err)
		case err != nil && s.damage == nil:
			s.damage = fmt.Errorf("%s %w; the leader writes it again from memory", s.client.Key, err)
			s.Logger.Error("the state is corrupt", "error", s.damage)
		case absent && s.uid != "":
			s.uid = ""
			s.Logger.Warn("the state was deleted, and the leader writes it again from memory", "object", s.client.Key.String())
		}
		metav1.SetMetaDataAnnotation(&record.stored.ObjectMeta, kube.IgnoreAnnotation, "true")
		record.Data[state.StateKey] = state.Encode(next)
		if err := s.putHolds(record.Data); err != nil {
			return err
		}
		s.putDryTimers(record.Data)
		if status != "" {
			record.Data[state.StatusKey] = status
		}
		stored, err := s.client.put(ctx, record)
		if err == nil {
			s.uid, s.status, s.repaired = string(stored.UID), status, s.damage != nil
			s.holds, s.dry.written = stored.Data[state.HoldsKey], s.dry.wanted
		}
		return err
	})
}
