package unit

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/plan"
	"github.com/kubetend/tend/rules"
)

// concurrentLists bounds the requests of one listing of a Namespace.
const concurrentLists = 4

var namespaceType = kube.Intern(kube.Type{GroupVersionResource: schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}, Kind: "Namespace", HasStatus: true})

// contents implements plan.Contents. It asks for the types anew, since one that is a moment old may hold a marked object.
func contents(client *cluster.Client) plan.Contents {
	return func(ctx context.Context, of kube.Key, only *kube.Type) ([]kube.Item, error) {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
		defer cancel()
		types, err := []*kube.Type{only}, error(nil)
		if only == nil || only.IsNamespace() {
			if types, err = contentTypes(ctx, client, of); err != nil {
				return nil, err
			}
		}
		source := cluster.Source{Fields: kube.MarkFields()}
		if of.Type.IsNamespace() {
			source.Namespaces = []string{of.Name}
		}
		marked, errs := make([][]kube.Item, len(types)), make([]error, len(types))
		workqueue.ParallelizeUntil(ctx, concurrentLists, len(types), func(i int) {
			source := source
			source.Type = types[i]
			objects, err := client.List(ctx, source)
			marked[i], errs[i] = kube.MarkedByPeople(types[i], objects), err
			if !of.Type.IsNamespace() && types[i].Namespaced && len(objects) > 0 {
				source.Type = namespaceType
				var namespaces []kube.Object
				namespaces, errs[i] = client.List(ctx, source)
				marked[i] = append(marked[i], kube.MarkedHomes(namespaceType, namespaces, objects)...)
			}
		})
		return slices.Concat(marked...), cmp.Or(append(errs, ctx.Err())...)
	}
}

func contentTypes(ctx context.Context, client *cluster.Client, of kube.Key) ([]*kube.Type, error) {
	catalog, err := client.Discover(ctx)
	if err != nil {
		return nil, err
	}
	if of.Type.IsNamespace() {
		types, err := catalog.Stored()
		return slices.DeleteFunc(types, func(t *kube.Type) bool { return !t.Namespaced }), err
	}
	plural, group, _ := strings.Cut(of.Name, ".")
	defined, err := catalog.Resolve(rules.Resource{Group: group, Resource: plural})
	return []*kube.Type{defined}, err
}
