package view

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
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
	items, err := v.search(v.Rule.Related[name], v.Rule.Lookups[name])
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

func (v *View) search(lookup *rules.Lookup, of bind.Types) ([]kube.Item, error) {
	if of.Err != nil {
		return nil, change.General(of.Err)
	}
	if lookup.MayRead {
		return newAccess(v, of.All).readers()
	}
	query, err := v.query(lookup)
	if err != nil {
		return nil, err
	}
	find := v.Find
	if lookup.Mentions {
		find = v.findOrDoubt
	}
	var items []kube.Item
	for _, t := range of.All {
		query.Type = t
		namespaces, err := v.lookupNamespaces(lookup, t)
		if err != nil {
			return nil, err
		}
		for _, query.Namespace = range namespaces {
			found, err := find(query)
			if err != nil {
				return nil, err
			}
			for _, obj := range found {
				// An object that mentions its own name is not its own user, and neither are the rules.
				key := kube.KeyOf(t, obj)
				own := key == v.Key || lookup.Mentions && v.Program().Guards.Own.HoldsRules(key, obj)
				if !own || !lookup.Uses && !lookup.Mentions {
					items = append(items, kube.Item{Key: key, Object: obj})
				}
			}
		}
	}
	slices.SortFunc(items, func(a, b kube.Item) int { return a.Key.Compare(b.Key) })
	items, err = filter(v.Eval(), items, lookup.Where)
	if lookup.Wildcard() {
		items = oncePerObject(items)
	}
	return items, err
}

func filter(ev *expr.Eval, items []kube.Item, condition *expr.Expr) ([]kube.Item, error) {
	if condition == nil {
		return items, nil
	}
	var kept []kube.Item
	for _, candidate := range items {
		passes, err := ev.Bool(condition, candidate.Object)
		if expr.IsNotYet(err) {
			return nil, err
		} else if err != nil {
			return nil, fmt.Errorf("%s: %v", candidate.Key, err)
		}
		if passes {
			kept = append(kept, candidate)
		}
	}
	return kept, nil
}

// query is what a look-up asks, but for the type and the namespace.
func (v *View) query(lookup *rules.Lookup) (query index.Query, err error) {
	if lookup.Name != nil {
		if query.Name, err = v.Eval().Name("the name", lookup.Name, nil); err != nil {
			return query, err
		}
	}
	if lookup.Labels != nil {
		if query.Labels, err = lookup.Labels.Resolve(v.Eval()); err != nil {
			return query, err
		}
	}
	if lookup.Owned {
		query.Owner = v.Object.UID()
	}
	if lookup.Uses || lookup.Mentions {
		if !v.Key.Type.Namespaced {
			return query, change.General(fmt.Errorf("uses cannot tell what refers to %s, which are cluster-scoped", v.Key.Type))
		}
		query.Uses, query.Mentions = index.ReferenceTo(v.Key), lookup.Mentions
	}
	if lookup.Where != nil && lookup.Name == nil && !lookup.Owned && !lookup.Uses && !lookup.Mentions {
		query.Probe = v.Eval().Probe(lookup.Where.Join())
	}
	return query, nil
}

// lookupNamespaces lists where to search for one type. "" is everywhere.
func (v *View) lookupNamespaces(lookup *rules.Lookup, t *kube.Type) ([]string, error) {
	if !t.Namespaced {
		return []string{""}, nil
	}
	namespace, err := v.lookupNamespace(lookup)
	switch scope := v.Program().Namespaces; {
	case err != nil:
		return nil, err
	case !lookup.Uses && !lookup.Mentions:
		if lookup.Wildcard() && namespace == "" {
			return nil, change.General(fmt.Errorf(`a look-up of "*" covers one namespace, and %s have none: give it a namespace`, v.Key.Type))
		}
	case lookup.Uses && !index.RefersAcross(t):
		if namespace != "" && namespace != v.Key.Namespace {
			return nil, errors.New("uses finds objects of the same namespace only")
		}
		namespace = v.Key.Namespace
	case lookup.Namespace == nil && len(scope) > 0:
		return slices.Compact(slices.Sorted(slices.Values(scope))), nil
	case lookup.Namespace == nil:
		namespace = ""
	}
	return []string{namespace}, nil
}

// lookupNamespace returns "" for all of them.
func (v *View) lookupNamespace(lookup *rules.Lookup) (string, error) {
	if lookup.Namespace == nil {
		return v.Key.Home(), nil
	}
	namespace, err := v.Eval().Name("the namespace", lookup.Namespace, nil)
	if namespace != "*" {
		return namespace, err
	}
	// Only the rule's author may ask for everything, not a value read off an object.
	if _, literal := lookup.Namespace.Constant(); !literal {
		return "", errors.New(`the computed namespace is "*"`)
	}
	return "", nil
}

// oncePerObject drops the further items of an object that is served under several groups. It keeps the built-in one.
func oncePerObject(items []kube.Item) (kept []kube.Item) {
	type identity struct{ uid, name string }
	places := map[identity]int{}
	for _, item := range items {
		id := identity{item.Object.UID(), item.Key.Name}
		if place, seen := places[id]; !seen || id.uid == "" {
			places[id], kept = len(kept), append(kept, item)
		} else if _, builtin := rules.FindBuiltin(item.Key.Type.Group, item.Key.Type.Resource); builtin {
			kept[place] = item
		}
	}
	return kept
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
