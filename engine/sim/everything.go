package sim

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/memory"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

var (
	namespaces = schema.GroupResource{Resource: "namespaces"}
	claims     = schema.GroupResource{Resource: "persistentvolumeclaims"}
	services   = schema.GroupResource{Resource: "services"}
	volumes    = schema.GroupResource{Resource: "persistentvolumes"}
	crds       = schema.GroupResource{Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions"}
)

// needs is what to read of each type.
type needs = map[*kube.Type]*expr.Fields

// everyType lists the types in scope whose objects can be deleted, but for Events.
func (s *snapshot) everyType() []*kube.Type {
	types := slices.Concat(s.origin.Wildcard(), s.typesOf([]rules.Resource{{Resource: namespaces.Resource}, {Group: crds.Group, Resource: crds.Resource}}))
	return slices.DeleteFunc(types, func(t *kube.Type) bool { return !kube.Scope(s.Cluster.Namespaces).Covers(t) })
}

// needEveryType adds the types that are not yet needed at any version, and returns all at the versions to be read.
func (s *snapshot) needEveryType(needed needs) []*kube.Type {
	types, read := s.everyType(), slices.Collect(maps.Keys(needed))
	for i, t := range types {
		if other := slices.IndexFunc(read, func(r *kube.Type) bool { return r.GroupResource() == t.GroupResource() }); needed[t] == nil && other >= 0 {
			types[i] = read[other]
		} else if needed[t] == nil {
			needed[t] = &expr.Fields{}
			for _, key := range []string{"uid", "finalizers", "creationTimestamp", "deletionTimestamp"} {
				needed[t].Add("metadata", key)
			}
		}
	}
	return types
}

// unanswered lists the API groups that did not say which types they have.
func (s *snapshot) unanswered() []string {
	if server, is := s.origin.(*server); is {
		return server.Unanswered()
	}
	return nil
}

// readMore reads objects apart from the snapshot, in one namespace or with "" in its whole scope.
// A type that cannot be read fails when it is looked up.
func (s *snapshot) readMore(ctx context.Context, namespace string, needed needs) (*memory.Cluster, error) {
	more := &snapshot{Input: s.Input, program: s.program, cluster: memory.NewCluster(s.Now), readsMore: true}
	if namespace != "" {
		more.Cluster.Namespaces = []string{namespace}
	}
	return more.cluster, s.origin.fill(ctx, more, needed)
}

// sortedItems returns all objects of a type, in order.
func sortedItems(ctx context.Context, cluster *memory.Cluster, t *kube.Type) ([]kube.Item, error) {
	objects, err := cluster.Find(ctx, index.Query{Type: t})
	items := make([]kube.Item, len(objects))
	for i, obj := range objects {
		items[i] = kube.Item{Key: kube.KeyOf(t, obj), Object: obj}
	}
	slices.SortFunc(items, func(a, b kube.Item) int { return a.Key.Compare(b.Key) })
	return items, err
}

// unread returns what reads the marks of every type, once it is first needed.
func (s *snapshot) unread() func(context.Context) (*memory.Cluster, error) {
	var marks *memory.Cluster
	return func(ctx context.Context) (_ *memory.Cluster, err error) {
		if _, err := s.origin.Stored(); err != nil || marks != nil {
			return marks, err
		}
		needed := needs{}
		for _, t := range s.origin.Wildcard() {
			if kube.Scope(s.Cluster.Namespaces).Covers(t) {
				needed[t] = kube.MarkFields()
			}
		}
		read, err := s.readMore(ctx, "", needed)
		if err == nil {
			marks = read
		}
		return marks, err
	}
}
