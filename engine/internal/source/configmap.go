package source

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/kubetend/tend/engine/internal/cache"
	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/yamldoc"
)

// configMaps follows one ConfigMap by name, or all that a selector matches.
type configMaps struct {
	what    string
	watched cluster.Source
	// skipped names the ConfigMaps that have a reader of their own.
	skipped  Origin
	caches   *cache.Manager
	informer *cache.Informer
	touched  atomic.Bool
	// delivered identifies the texts last handed on.
	delivered map[kube.Key]string
}

// ReadConfigMaps reads the origin's ConfigMaps once: the named ones as given, then the selected ones by name.
func (o Origin) ReadConfigMaps(ctx context.Context, client *cluster.Client, stateNamespace string) (all []Text, err error) {
	for _, reader := range o.configMaps(stateNamespace) {
		texts, err := reader.list(ctx, client)
		if err != nil {
			return nil, err
		}
		all = append(all, texts...)
	}
	return all, nil
}

func (o Origin) configMaps(stateNamespace string) (readers []*configMaps) {
	for _, name := range o.ConfigMaps {
		readers = append(readers, &configMaps{what: name.String(), watched: cache.ConfigMapSource(name.Namespace, name.Name)})
	}
	if o.Selector != nil {
		selected := cache.ConfigMapSource(stateNamespace, "")
		selected.Labels = o.Selector.String()
		readers = append(readers, &configMaps{what: fmt.Sprintf("the ConfigMaps of %s with %s", stateNamespace, o.Selector), watched: selected, skipped: o})
	}
	return readers
}

func (c *configMaps) list(ctx context.Context, client *cluster.Client) ([]Text, error) {
	found, err := client.List(ctx, c.watched)
	if err != nil {
		return nil, fmt.Errorf("reading rules from %s: %w", c.what, err)
	}
	return c.changes(found), nil
}

func (c *configMaps) watch(caches *cache.Manager, wake func()) {
	touch := func() {
		c.touched.Store(true)
		wake()
	}
	c.caches, c.informer = caches, caches.Acquire(c, c.watched, cache.Handler{Changed: func(_, _ kube.Object) { touch() }, Health: touch})
}

func (c *configMaps) Close() { c.caches.Release(c) }

func (c *configMaps) Poll() ([]Text, error) {
	if touched, err := c.touched.Swap(false), c.informer.Err(); !touched || err != nil {
		return nil, cache.Failure(err)
	}
	return c.changes(c.informer.Store().All()), nil
}

// changes returns the texts that differ from those delivered, in the order of their names.
func (c *configMaps) changes(found []kube.Object) (changed []Text) {
	var texts []Text
	for _, obj := range found {
		if !c.skipped.names(kube.KeyOf(cache.ConfigMaps, obj)) {
			texts = append(texts, textOf(obj))
		}
	}
	if c.watched.Name != "" && len(texts) == 0 {
		missing := Text{Object: kube.Key{Type: cache.ConfigMaps, Namespace: c.watched.Namespaces[0], Name: c.watched.Name}}
		missing.Err = fmt.Errorf("the rules ConfigMap %s does not exist", missing.Name())
		texts = append(texts, missing)
	}
	before := c.delivered
	c.delivered = map[kube.Key]string{}
	for _, t := range texts {
		c.delivered[t.Object] = t.identity()
		if before[t.Object] != c.delivered[t.Object] {
			changed = append(changed, t)
		}
		delete(before, t.Object)
	}
	for key := range before {
		changed = append(changed, Text{Object: key, Gone: true})
	}
	slices.SortFunc(changed, func(a, b Text) int { return a.Object.Compare(b.Object) })
	return changed
}

func textOf(obj kube.Object) Text {
	t := Text{Object: kube.KeyOf(cache.ConfigMaps, obj), UID: obj.UID()}
	data, binaryData := map[string]string{}, map[string]string{}
	for key := range obj.Map("data") {
		data[key] = obj.Text("data", key)
		t.Data += data[key] + "\n"
	}
	for key := range obj.Map("binaryData") {
		decoded, _ := base64.StdEncoding.DecodeString(obj.Text("binaryData", key)) // The API server has encoded it.
		binaryData[key] = string(decoded)
	}
	t.Files, t.Err = yamldoc.ConfigMapSources(t.Name(), data, binaryData)
	if t.Err == nil && len(t.Files) == 0 {
		t.Err = fmt.Errorf("the rules ConfigMap %s has no key that ends in .yaml, .yml or .json", t.Name())
	}
	return t
}
