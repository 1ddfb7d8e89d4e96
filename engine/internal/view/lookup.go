package view

import (
	"fmt"
	"strings"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
)

// related is related.NAME, or children.ID.
func (v *View) related(name string) ([]map[string]any, error) {
	var items []kube.Item
	var err error
	if entry := v.Rule.Children[name]; entry != nil {
		items, err = v.source.Family.of(v, entry)
	} else {
		items, err = v.Lookup(name)
	}
	objects := make([]map[string]any, len(items))
	for i, item := range items {
		objects[i] = item.Object
	}
	return objects, err
}

// Lookup returns the items of a look-up, which the caller must not change.
func (v *View) Lookup(name string) ([]kube.Item, error) {
	if items, known := v.lookups[name]; known {
		return items, nil
	}
	items, err := search{v, v.Rule.Related[name], v.Rule.Reads.EveryItem[name]}.run(v.Rule.Lookups[name])
	if err != nil {
		return nil, err
	}
	if v.lookups == nil {
		v.lookups = map[string][]kube.Item{}
	}
	v.lookups[name] = items
	if len(items) > 0 && v.explaining() {
		v.source.Journal.Trace("related.%s: %s", name, firstFew(items))
	}
	return items, nil
}

// firstFew names some items, and counts the rest.
func firstFew(items []kube.Item) string {
	const shown = 3
	var names []string
	for _, found := range items[:min(shown, len(items))] {
		names = append(names, found.Key.String())
	}
	if len(items) > shown {
		names = append(names, fmt.Sprintf("and %d more", len(items)-shown))
	}
	return strings.Join(names, ", ")
}

// Find answers a query as of this view's point in the reconcile.
func (v *View) Find(query index.Query) ([]kube.Object, error) {
	s := v.source
	if err := checkScope(s.Program.Namespaces, query); err != nil {
		return nil, err
	}
	s.readOthers = s.readOthers || !v.aside
	found, err := v.reader.Find(s.Context, query)
	if v.Mode.Live && s.Live != nil {
		found, err = s.findLive(query, found)
	}
	if err != nil {
		return nil, change.General(err)
	}
	return s.Overlay.over(query, found, v.seen), nil
}

// findOrDoubt is Find for a search for users. In a scan, what it cannot read only casts doubt on the result.
func (v *View) findOrDoubt(query index.Query) ([]kube.Object, error) {
	found, err := v.Find(query)
	if err != nil && v.source.Doubts != nil {
		v.source.Doubts.Unread(v.Rule.Name, query.Type)
		return nil, nil
	}
	return found, err
}

// Peek asks the cache, for a safeguard that needs no confirmation. Only with watch does a change to the answer wake the object.
func (v *View) Peek(query index.Query, watch bool) ([]kube.Object, error) {
	reader := v.source.Unwatched
	if watch {
		reader = v.reader
	}
	found, err := reader.Find(v.source.Context, query)
	if err != nil {
		return nil, change.General(err)
	}
	return v.source.Overlay.over(query, found, v.seen), nil
}

// Get returns another object, or nil if there is none.
func (v *View) Get(key kube.Key) (kube.Object, error) {
	found, err := v.Find(index.ByKey(key))
	if len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// Other returns the like view of another object, or nil if there is none.
func (v *View) Other(key kube.Key) (*View, error) {
	obj, err := v.Get(key)
	if obj == nil {
		return nil, err
	}
	other := v.derive()
	other.Item = kube.Item{Key: key, Object: obj}
	return other, nil
}

// checkScope refuses a query whose answer -n would leave incomplete.
func checkScope(scope kube.Scope, query index.Query) error {
	namespace := kube.Key{Type: query.Type, Namespace: query.Namespace, Name: query.Name}.Home()
	if namespace == "" && len(scope) > 0 {
		return change.General(fmt.Errorf("a look-up of %s in all namespaces %w", query.Type, kube.ErrOutOfScope))
	}
	return scope.Check(namespace)
}
