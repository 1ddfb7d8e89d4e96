package sim

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/openapi"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/statestore"
	"github.com/kubetend/tend/engine/internal/teams"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
	"github.com/kubetend/tend/rules/typecheck"
)

const concurrentLists = 8

// server reads a real cluster.
type server struct {
	*cluster.Catalog
	client  *cluster.Client
	schemas *openapi.Cache
}

func (s *snapshot) connect(ctx context.Context) error {
	if s.Cluster.Config == nil {
		return errors.New("there is neither a cluster nor a file of objects to read")
	}
	s.progress("connecting to " + s.Cluster.Config.Host)
	clients, err := cluster.NewClients(s.Cluster.Config)
	if err != nil {
		return err
	}
	catalog, err := clients.Reader.Discover(ctx)
	if err != nil {
		return s.cutOff(err)
	}
	s.schemas = openapi.NewCache(clients)
	s.origin = &server{catalog, clients.Reader, s.schemas}
	store := statestore.NewClient(clients, s.Cluster.Instance, s.Cluster.StateNamespace)
	if s.stateless && s.Named {
		// Any other error matters to no answer that needs no state.
		if _, err := store.Get(ctx); errors.Is(err, statestore.ErrMissing) {
			return fmt.Errorf("there is no instance %s in %s; check --instance and --state-namespace, or leave them out", s.Cluster.Instance, s.Cluster.StateNamespace)
		}
	}
	if s.stateless {
		return nil
	}
	if catalog.Partial() && slices.ContainsFunc(s.Rules.Rules, func(rule *rules.Rule) bool { return rule.Wildcard }) {
		s.warnings = append(s.warnings, Problem{Message: `an API group is unavailable, so "*" leaves out its types`})
	}
	if s.Rules.Team != nil {
		if s.pauses, err = teams.ReadPauses(ctx, clients.Reader, s.Cluster.StateNamespace); err != nil {
			s.warnings = append(s.warnings, Problem{Message: "the RuleSets in the cluster are unreadable, so their suspensions and the platform's pause are left out: " + err.Error()})
		}
	}
	s.stored, err = store.Get(ctx)
	s.stateAbsent = errors.Is(err, statestore.ErrMissing)
	if err == nil {
		if s.state, err = s.stored.State(); err != nil {
			err = fmt.Errorf("%s %w", state.StateKey, err)
		}
	}
	if err != nil && !s.stateAbsent {
		s.warnings = append(s.warnings, Problem{Message: fmt.Sprintf(
			"the state in ConfigMap %s/%s is unreadable, so `for` timers start now, and halts, pauses and finalizers of removed rules are left out: %v",
			s.Cluster.StateNamespace, state.ConfigMapName(s.Cluster.Instance), err)})
	}
	if err := s.state.CheckScope(s.Cluster.Namespaces); err != nil && !s.locates {
		s.warnings = append(s.warnings, Problem{Message: "`tend run` would refuse this scope: " + err.Error()})
	}
	return nil
}

// cutOff words an error that ends all reading.
func (s *snapshot) cutOff(err error) error {
	if apierrors.IsUnauthorized(err) {
		return fmt.Errorf("the API server at %s refused the credentials, which may have expired: %w", s.Cluster.Config.Host, err)
	}
	return fmt.Errorf("cannot read from the API server at %s: %w", s.Cluster.Config.Host, err)
}

func (o *server) fill(ctx context.Context, s *snapshot, needs map[*kube.Type]*expr.Fields) error {
	types := slices.SortedFunc(maps.Keys(needs), func(a, b *kube.Type) int { return strings.Compare(a.String(), b.String()) })
	lists := make([]struct {
		objects []kube.Object
		err     error
		done    sync.WaitGroup
	}, len(types))
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	slots := make(chan struct{}, concurrentLists)
	for i, t := range types {
		lists[i].done.Go(func() {
			slots <- struct{}{}
			defer func() { <-slots }()
			lists[i].objects, lists[i].err = o.client.List(ctx, cluster.Source{Type: t, Namespaces: s.Cluster.Namespaces, Fields: needs[t]})
		})
	}
	for i, t := range types {
		s.progress(fmt.Sprintf("reading %s (type %d of %d)", t, i+1, len(types)))
		lists[i].done.Wait()
		err := lists[i].err
		if _, answered := errors.AsType[*apierrors.StatusError](err); err != nil && (!answered || apierrors.IsUnauthorized(err)) {
			return s.cutOff(err)
		}
		if err != nil {
			s.reportUnreadable(t, err)
		}
		for _, obj := range lists[i].objects {
			s.cluster.Load(t, obj)
		}
		s.objects += len(lists[i].objects)
	}
	return nil
}

func (o *server) schema(ctx context.Context, t *kube.Type) (*typecheck.Schema, error) {
	return o.schemas.Get(ctx, t)
}

// checkFields asks whether a custom type declares the fields of a fieldSelector as selectable.
func (o *server) checkFields(ctx context.Context, s *snapshot, t *kube.Type, selector string) error {
	if err := o.client.CheckFieldSelector(ctx, t, s.Cluster.Namespaces, selector); apierrors.IsBadRequest(err) {
		return err
	}
	return nil // Any other error is the list's to report.
}

// reportUnreadable makes an error of a type that could not be listed, for each rule that reads it.
func (s *snapshot) reportUnreadable(t *kube.Type, cause error) {
	s.cluster.SetUnreadable(t, cause)
	reported := len(s.errors)
	for _, rule := range s.program.Standings() {
		if slices.Contains(rule.Reads, t) {
			s.errors = append(s.errors, Problem{Rule: rule.Name, Kind: t.Kind, Message: cause.Error()})
		}
	}
	if len(s.errors) == reported {
		s.errors = append(s.errors, Problem{Kind: t.Kind, Message: cause.Error()})
	}
}
