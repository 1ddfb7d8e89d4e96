package memory

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
)

// contents implements plan.Contents. The object being reconciled hears when one that it has found changes.
func (d *Driver) contents(ctx context.Context, of kube.Key, _ *kube.Type) ([]kube.Item, error) {
	marked := d.cluster.Marked(of)
	for _, item := range marked {
		_, _ = (*notingReader)(d).Find(ctx, index.ByKey(item.Key)) // It has just been read.
	}
	if d.hooks.Unread == nil {
		return marked, nil
	}
	rest, err := d.hooks.Unread(ctx)
	if err != nil {
		return nil, err
	}
	for _, t := range slices.SortedFunc(maps.Keys(rest.unreadable), func(a, b *kube.Type) int { return cmp.Compare(a.String(), b.String()) }) {
		if of.Type.IsNamespace() && t.Namespaced || of.Contains(kube.Key{Type: t}) {
			return nil, rest.unreadable[t]
		}
	}
	// The cluster's own copies lack the fields that tell who has marked them, so only new objects count.
	return append(slices.DeleteFunc(marked, func(item kube.Item) bool { return rest.Get(item.Key) != nil }), rest.Marked(of)...), nil
}

// Marked returns the objects that would go with a Namespace or a CRD, and that a person has marked.
func (c *Cluster) Marked(of kube.Key) (marked []kube.Item) {
	for t, store := range c.stores {
		query := index.Query{Type: t}
		if of.Type.IsNamespace() && t.Namespaced {
			query.Namespace = of.Name
		} else if !of.Contains(kube.Key{Type: t}) {
			continue
		}
		objects := store.Find(query)
		marked = append(marked, kube.MarkedByPeople(t, objects)...)
		for homeType, homes := range c.stores {
			if homeType.IsNamespace() && !of.Type.IsNamespace() {
				marked = append(marked, kube.MarkedHomes(homeType, homes.Find(index.Query{Type: homeType}), objects)...)
			}
		}
	}
	return marked
}
