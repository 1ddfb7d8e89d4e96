package source

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/kubetend/tend/engine/internal/cache"
	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/yamldoc"
)

// configMaps follows one ConfigMap by name, or all that a selector matches.
type configMaps struct {
	watched cluster.Source
	// skips is true of a selected ConfigMap that is also given by name.
	skips    func(kube.Key) bool
	caches   *cache.Manager
	informer *cache.Informer
	touched  atomic.Bool
	// delivered identifies the texts last handed on.
	delivered map[kube.Key]string
}

func (c *configMaps) open(ctx context.Context, client *cluster.Client, wake func()) ([]text, error) {
	found, err := client.List(ctx, c.watched)
	if err != nil {
		return nil, err
	}
	touch := func() {
		c.touched.Store(true)
		wake()
	}
	c.informer = c.caches.Acquire(c, c.watched, cache.Handler{Changed: func(_, _ kube.Object) { touch() }, Health: touch})
	return c.changes(found), nil
}

func (c *configMaps) Close() { c.caches.Release(c) }

func (c *configMaps) Poll() ([]text, error) {
	if touched, err := c.touched.Swap(false), c.informer.Err(); !touched || err != nil {
		return nil, cache.Failure(err)
	}
	return c.changes(c.informer.Store().All()), nil
}

// changes returns the texts that differ from those delivered, in the order of their names.
func (c *configMaps) changes(found []kube.Object) (changed []text) {
	var texts []text
	for _, obj := range found {
		if !c.skips(kube.KeyOf(cache.ConfigMaps, obj)) {
			texts = append(texts, textOf(obj))
		}
	}
	if c.watched.Name != "" && len(texts) == 0 {
		missing := text{Object: kube.Key{Type: cache.ConfigMaps, Namespace: c.watched.Namespaces[0], Name: c.watched.Name}}
		missing.Err = fmt.Errorf("the rules ConfigMap %s does not exist", missing.name())
		texts = append(texts, missing)
	}
	before := c.delivered
	c.delivered = map[kube.Key]string{}
	for _, t := range texts {
		if c.delivered[t.Object] = t.identity(); before[t.Object] != c.delivered[t.Object] {
			changed = append(changed, t)
		}
		delete(before, t.Object)
	}
	for key := range before {
		changed = append(changed, text{Object: key, Gone: true})
	}
	slices.SortFunc(changed, func(a, b text) int { return a.Object.Compare(b.Object) })
	return changed
}

func textOf(obj kube.Object) text {
	t, data := text{Object: kube.KeyOf(cache.ConfigMaps, obj), UID: obj.UID()}, map[string]string{}
	for key := range obj.Map("data") {
		data[key] = obj.Text("data", key)
	}
	t.Files, t.Err = yamldoc.ConfigMapSources(t.name(), data, maps.Keys(obj.Map("binaryData")))
	if t.Err == nil && len(t.Files) == 0 {
		t.Err = fmt.Errorf("the rules ConfigMap %s has no key that ends in .yaml, .yml or .json", t.name())
	}
	return t
}
