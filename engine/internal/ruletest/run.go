package ruletest

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/manifest"
	"github.com/kubetend/tend/rules"
)

// Result is how one test went.
type Result struct {
	// Failure is nil if it passed. A test ends at its first failure.
	Failure *Failure
	// Actions are all that the rules did.
	Actions []Action
}

// run is a test in progress.
type run struct {
	rules   *rules.Set
	cluster Cluster
	world   *World
	now     time.Time

	catalog *manifest.Catalog
	// typed are the objects that name their own apiVersion.
	typed       []*manifest.Item
	apiVersions map[string]string
	mentioned   map[kube.Key]bool
	byGivenUID  map[string]kube.Key

	// checked counts the actions that an actions step has accounted for.
	checked int
	// standing are the problems at the latest rest; unseen those that no step has accounted for, with where they arose.
	standing, accounted map[problem]bool
	unseen              map[problem]node
	step                node
}

// Catalog returns the types that the test involves, and those that it gives objects of. The kind of any other may be a guess.
func (t *Test) Catalog() (_ *manifest.Catalog, given map[*kube.Type]bool, _ error) {
	r, err := t.prepare()
	if err != nil {
		return nil, nil, err
	}
	given = map[*kube.Type]bool{}
	for key := range r.mentioned {
		given[key.Type] = true
	}
	return r.catalog, given, nil
}

// Run runs the test on a cluster from backend.
func (t *Test) Run(ctx context.Context, backend Backend) Result {
	r, err := t.prepare()
	if err != nil {
		return Result{Failure: t.at.failure(err)}
	}
	r.cluster, err = backend(ctx, Setup{
		Rules: r.rules, RulePaths: t.at.file.rulePaths, Settings: t.settings, Catalog: r.catalog, Start: t.start, DryRun: t.dryRun, World: r.world,
	})
	if err != nil {
		return Result{Failure: t.at.failure(err)}
	}
	err = errors.Join(r.play(ctx, t), r.cluster.Close())
	actions, _ := r.world.record()
	return Result{Failure: r.step.failure(err), Actions: actions}
}

// failure gives an error this position, unless it has one.
func (n node) failure(err error) *Failure {
	if failure, placed := errors.AsType[*Failure](err); placed || err == nil {
		return failure
	}
	return &Failure{Position: n.position(), Message: err.Error()}
}

func (t *Test) prepare() (*run, error) {
	r := &run{
		rules: t.rules, now: t.start, step: t.at,
		world:       &World{now: t.start, problems: map[kube.Key][]problem{}},
		apiVersions: map[string]string{}, mentioned: map[kube.Key]bool{}, byGivenUID: map[string]kube.Key{},
		accounted: map[problem]bool{}, unseen: map[problem]node{},
	}
	objects := slices.Concat(t.objects, t.applied)
	for _, object := range objects {
		if object.body.Text("apiVersion") != "" {
			r.typed = append(r.typed, object.item(""))
		}
	}
	items := slices.Clone(r.typed)
	for _, object := range objects {
		if object.body.Text("apiVersion") == "" {
			apiVersion, err := r.apiVersionOf(object.kind, object.at)
			if err != nil {
				return nil, err
			}
			items = append(items, object.item(apiVersion))
		}
	}
	var err error
	if r.catalog, err = manifest.NewCatalog(items, r.rules); err != nil {
		return nil, err
	}
	for _, object := range objects {
		key, err := r.keyOf(object)
		if err != nil {
			return nil, err
		}
		r.mentioned[key], r.mentioned[r.namespaceKey(key.Namespace)] = true, true
	}
	return r, nil
}

func (r *run) play(ctx context.Context, t *Test) error {
	if err := r.apply(ctx, t.objects); err != nil {
		return err
	}
	started := false
	for _, s := range t.steps {
		if !started && s.role != arranges {
			started = true
			if _, err := r.settle(ctx); err != nil {
				return err
			}
		}
		r.step = s.at
		if err := s.do(ctx, r); err != nil {
			return r.withErrors(err)
		}
		if s.role == acts {
			if _, err := r.settle(ctx); err != nil {
				return err
			}
		}
	}
	if unseen := texts(maps.Keys(r.unseen), false); len(unseen) > 0 {
		at := r.unseen[problem{text: unseen[0]}]
		return &Failure{Position: at.position(), Message: "an error that no errors step accounts for", Expected: []string{"no error"}, Actual: unseen}
	}
	return nil
}

// withErrors adds unexpected errors to a failed expectation, since they are its likeliest cause.
func (r *run) withErrors(err error) error {
	if failure, is := errors.AsType[*Failure](err); is && failure.Actual != nil {
		for _, text := range texts(maps.Keys(r.unseen), false) {
			if !slices.Contains(failure.Actual, text) {
				failure.Actual = append(failure.Actual, "after the error: "+text)
			}
		}
	}
	return err
}

// settle runs the rules at the present instant and notes their problems.
func (r *run) settle(ctx context.Context) (time.Time, error) {
	r.world.update(func() { r.world.now = r.now })
	next, err := r.cluster.Settle(ctx, r.now)
	if err != nil {
		return next, err
	}
	r.standing = map[problem]bool{}
	_, byObject := r.world.record()
	for key, problems := range byObject {
		obj, err := r.cluster.Get(ctx, key)
		if err != nil {
			return next, err
		}
		if obj == nil {
			r.world.update(func() { delete(r.world.problems, key) })
		}
		for _, p := range problems {
			if obj != nil {
				r.standing[p] = true
			}
			if _, noted := r.unseen[p]; !noted && !r.accounted[p] {
				r.unseen[p] = r.step
			}
		}
	}
	maps.DeleteFunc(r.accounted, func(p problem, _ bool) bool { return !r.standing[p] })
	return next, nil
}

func (r *run) apiVersionOf(kind string, at node) (string, error) {
	if r.apiVersions[kind] == "" {
		apiVersion, err := manifest.APIVersionOf(kind, r.typed, r.rules)
		if err != nil {
			return "", at.errorf("%v", err)
		}
		r.apiVersions[kind] = apiVersion
	}
	return r.apiVersions[kind], nil
}

func (r *run) keyOf(object *given) (kube.Key, error) {
	if t, err := r.catalog.ResolveKind(object.body.Text("apiVersion"), object.body.Text("kind")); err == nil && object.body["apiVersion"] != nil {
		return object.keyAs(t)
	}
	return r.key(object.name)
}

func (r *run) key(n name) (kube.Key, error) {
	t, err := r.catalog.Lookup(n.kind)
	if err != nil {
		return kube.Key{}, n.at.errorf("%v", err)
	}
	return n.keyAs(t)
}

func (n name) keyAs(t *kube.Type) (kube.Key, error) {
	key := kube.Key{Type: t, Namespace: n.namespace, Name: n.name}
	switch {
	case t.Namespaced && n.namespace == "":
		key.Namespace = "default"
	case !t.Namespaced && n.namespace != "":
		return key, n.at.errorf("a %s has no namespace", t.Kind)
	}
	return key, nil
}

// knownKey refuses a name that no object of the test can have: a misspelt one would pass as gone.
func (r *run) knownKey(n name) (kube.Key, error) {
	key, err := r.key(n)
	if err == nil && !r.mentioned[key] && !r.createdByRules(key.Type) {
		err = n.at.errorf("this test gives no %s, and no rule creates a %s", key, key.Type.Kind)
	}
	return key, err
}

func (r *run) createdByRules(t *kube.Type) bool {
	return slices.ContainsFunc(manifest.Creates(r.rules), func(create *rules.Create) bool {
		created, _ := r.catalog.ResolveKind(create.APIVersion, create.Kind) // Nil equals no type.
		return created == t
	})
}

func (r *run) namespaceKey(name string) kube.Key {
	t, _ := r.catalog.ResolveKind("v1", "Namespace") // It is built in.
	return kube.Key{Type: t, Name: name}
}
