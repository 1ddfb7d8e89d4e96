package view

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

// search answers one look-up for one object.
type search struct {
	view   *View
	lookup *rules.Lookup
	// everyItem is set unless the rule only asks whether there is one.
	everyItem bool
}

func (s search) run(of bind.Types) ([]kube.Item, error) {
	v, lookup := s.view, s.lookup
	if of.Err != nil {
		return nil, change.General(of.Err)
	}
	if lookup.MayRead {
		return newAccess(v, of.All).readers()
	}
	query, err := s.query()
	if err != nil {
		return nil, err
	}
	if lookup.SearchesCluster() && !s.everyItem {
		some := query
		// The reconcile's own writes may take as many out again.
		some.Enough = enoughMentions + len(v.source.Overlay.Writes)
		items, cut, err := s.items(of.All, some)
		if err != nil || len(items) > 0 || !cut {
			return items, err
		}
	}
	items, _, err := s.items(of.All, query)
	return items, err
}

// enoughMentions keeps a search linear where every namespace has the same names.
const enoughMentions = 20

// items asks the query of each type. It is cut if some answer was so long that it may be incomplete.
func (s search) items(types []*kube.Type, query index.Query) (items []kube.Item, cut bool, err error) {
	v, lookup := s.view, s.lookup
	find := v.Find
	if lookup.Mentions {
		find = v.findOrDoubt
	}
	for _, t := range types {
		query.Type = t
		namespaces, err := s.namespaces(t)
		if err != nil {
			return nil, false, err
		}
		for _, query.Namespace = range namespaces {
			v.searched = true
			found, err := find(query)
			if err != nil {
				return nil, false, err
			}
			cut = cut || len(found) >= enoughMentions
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
	return items, cut, err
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
			return nil, fmt.Errorf("%s: %w", candidate.Key, err)
		}
		if passes {
			kept = append(kept, candidate)
		}
	}
	return kept, nil
}

// query is what a look-up asks, but for the type and the namespace.
func (s search) query() (query index.Query, err error) {
	v, lookup := s.view, s.lookup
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

// namespaces lists where to search for one type. "" is everywhere.
func (s search) namespaces(t *kube.Type) ([]string, error) {
	v, lookup := s.view, s.lookup
	if !t.Namespaced {
		return []string{""}, nil
	}
	namespace, err := s.namespace()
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

// namespace returns "" for all of them.
func (s search) namespace() (string, error) {
	v, lookup := s.view, s.lookup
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
