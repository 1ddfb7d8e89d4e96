// Package sim says what rules would do, by running the controller's planner on
// an in-memory copy of a cluster under a virtual clock. It never writes to a
// cluster and calls no endpoint.
package sim

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/kubetend/tend/engine"
	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/manifest"
	"github.com/kubetend/tend/engine/internal/memory"
	"github.com/kubetend/tend/engine/internal/openapi"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/statestore"
	"github.com/kubetend/tend/engine/internal/teams"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
	"github.com/kubetend/tend/rules/typecheck"
)

// Input is rules, objects and a time.
type Input struct {
	Rules *rules.Set
	// Cluster is read unless Objects is set; its instance and scope apply either way.
	Cluster engine.Cluster
	// Named is set if the user has said which instance is meant.
	Named bool
	// Objects are files and folders that stand in for the cluster; "-" is Stdin.
	Objects []string
	Stdin   io.Reader
	// Now is when the clock starts.
	Now time.Time
	// Progress, if set, is often told what is going on.
	Progress func(string)

	// untrimmed keeps whole objects, for the test that trimming changes no plan.
	untrimmed bool
	// stateless leaves the state of the instance unread.
	stateless bool
	// locates is set where -n only says where an object is.
	locates bool
}

func (in Input) progress(text string) {
	if in.Progress != nil {
		in.Progress(text)
	}
}

// origin is where objects come from: files or a cluster.
type origin interface {
	kube.Catalog
	Lookup(spelling string) (*kube.Type, error)
	checkFields(ctx context.Context, s *snapshot, t *kube.Type, selector string) error
	schema(ctx context.Context, t *kube.Type) (*typecheck.Schema, error)
	// fill loads the objects of these types into the snapshot.
	fill(ctx context.Context, s *snapshot, needs map[*kube.Type]*expr.Fields) error
}

// snapshot is a copy of what the rules read, and what stood in the way of making it.
type snapshot struct {
	Input
	origin origin
	state  state.State
	// stored and pauses are empty, and schemas nil, for files.
	stored  statestore.Record
	pauses  teams.Pauses
	schemas *openapi.Cache
	cluster *memory.Cluster
	program *bind.Program
	storage storage

	// scanning makes every rule dry, and reads no schema: the recipes are checked by their own tests.
	scanning bool
	// widen, if set, adds to what load reads.
	widen func(needs)
	// readsMore keeps the files at hand after load, for readMore.
	readsMore bool
	// anywhere is set if no state namespace was given.
	anywhere bool
	// listsVolumes has load read the storage.
	listsVolumes bool
	// stateAbsent is set if the cluster was asked, and has no state of the instance.
	stateAbsent bool

	objects  int
	errors   []Problem
	warnings []Problem
}

// open finds the types and the instance's state.
func open(ctx context.Context, in Input) (*snapshot, error) {
	in.Now = in.Now.UTC()
	in.Cluster.Instance = cmp.Or(in.Cluster.Instance, "tend")
	anywhere := in.Cluster.StateNamespace == ""
	in.Cluster.StateNamespace = cmp.Or(in.Cluster.StateNamespace, "default")
	s := &snapshot{Input: in, anywhere: anywhere, cluster: memory.NewCluster(in.Now)}
	if len(in.Objects) == 0 {
		return s, s.connect(ctx)
	}
	in.progress("reading objects")
	items, err := unlessInterrupted(ctx, func() ([]*manifest.Item, error) { return manifest.Read(in.Objects, in.Stdin) })
	if err != nil {
		return nil, err
	}
	catalog, err := manifest.NewCatalog(items, in.Rules)
	if err != nil {
		return nil, err
	}
	for _, warning := range catalog.Warnings {
		s.warnings = append(s.warnings, Problem{Message: warning})
	}
	s.origin = &files{catalog, items}
	return s, nil
}

// load binds the rules and copies the objects that they read, and those of the type being explained.
func (s *snapshot) load(ctx context.Context, catalog kube.Catalog, explained ...*kube.Type) error {
	s.program = s.bind(ctx, s.Rules, catalog)
	s.readsMore = s.readsMore || s.program.ListsContents
	s.reportMissing()
	for _, warning := range slices.Concat(s.Rules.Warnings, s.program.Findings().Warnings) {
		s.warnings = append(s.warnings, Problem{Rule: warning.Rule, Message: warning.Position.String() + ": " + warning.Message})
	}
	needs := memory.Needs(s.program, explained...)
	for t, fields := range needs {
		// An explanation lists all the labels of an object that a selector passes over.
		if len(explained) > 0 && (t == explained[0] || t.IsNamespace()) {
			fields.Add("metadata", "labels")
		}
		fields.All = fields.All || s.untrimmed
	}
	if s.widen != nil {
		s.widen(needs)
	}
	if s.listsVolumes {
		var err error
		if s.storage, err = s.readStorage(ctx); err != nil {
			return err
		}
	}
	return s.origin.fill(ctx, s, needs)
}

func (s *snapshot) bind(ctx context.Context, set *rules.Set, catalog kube.Catalog) *bind.Program {
	config := bind.Config{
		Instance: s.Cluster.Instance, StateNamespace: s.Cluster.StateNamespace, Namespaces: s.Cluster.Namespaces,
		Anywhere: s.anywhere, Excerpt: true, State: s.state, DryTimers: s.stored.DryTimers(), Now: s.Now, DryRun: s.scanning, LooksOutside: s.scanning,
		CheckFields: func(t *kube.Type, selector string) error { return s.origin.checkFields(ctx, s, t, selector) },
		Schema:      func(t *kube.Type) (*typecheck.Schema, error) { return s.origin.schema(ctx, t) },
	}
	if s.scanning {
		config.Schema = nil
	}
	return s.bindHeld(ctx, set, catalog, config)
}

// reportMissing says which types the rules name and cannot have. The controller
// waits for one that is absent or out of scope, so that is no error until an object needs it.
func (s *snapshot) reportMissing() {
	for _, rule := range s.program.Standings() {
		for _, err := range rule.Missing {
			problem := Problem{Rule: rule.Name, Message: err.Error()}
			if errors.Is(err, kube.ErrNotInstalled) || errors.Is(err, kube.ErrOutOfScope) {
				s.warnings = append(s.warnings, problem)
			} else {
				s.errors = append(s.errors, problem)
			}
		}
	}
}

type files struct {
	*manifest.Catalog
	items []*manifest.Item
}

// checkFields takes any field as selectable: only a server can say otherwise.
func (*files) checkFields(context.Context, *snapshot, *kube.Type, string) error { return nil }

func (f *files) schema(_ context.Context, t *kube.Type) (*typecheck.Schema, error) {
	return openapi.Offline(f.CRD)(t)
}

func (f *files) fill(ctx context.Context, s *snapshot, needs map[*kube.Type]*expr.Fields) error {
	items, now := f.items, s.Now
	entries, err := unlessInterrupted(ctx, func() ([]kube.Item, error) { return f.Load(items, needs, now) })
	if !s.readsMore {
		f.items = nil // They hold the whole input.
	}
	scope := s.Cluster.Namespaces
	for _, entry := range entries {
		if len(scope) == 0 || slices.Contains(scope, entry.Key.Home()) {
			s.cluster.Load(entry.Key.Type, entry.Object)
			s.objects++
		}
	}
	return err
}
