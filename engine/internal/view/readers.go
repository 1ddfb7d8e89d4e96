package view

import (
	"maps"
	"slices"

	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
)

// access answers a look-up with mayRead.
type access struct {
	view *View
	// types are those of the look-up, by kind. Under -n the cluster-scoped ones are absent.
	types map[string]*kube.Type
	// custom types may be workloads that have no Pod at the moment.
	custom []*kube.Type
}

// workloadKinds has Pods last. They are many, and are only asked for an account that no workload has.
var workloadKinds = []string{"Deployment", "StatefulSet", "DaemonSet", "CronJob", "Job", "ReplicationController", "ReplicaSet", "Pod"}

func newAccess(v *View, types []*kube.Type) access {
	a := access{view: v, types: map[string]*kube.Type{}}
	for _, t := range types {
		if _, builtin := rules.FindBuiltin(t.Group, t.Resource); builtin {
			a.types[t.Kind] = t
		} else {
			a.custom = append(a.custom, t)
		}
	}
	return a
}

// readers finds, for each ServiceAccount of the object's namespace that a binding lets read the object, one workload that runs under it.
// It also finds the RoleBindings that were made to let an account of another namespace read it. In a scan, all those only cast doubt.
func (a access) readers() (items []kube.Item, err error) {
	accounts, items, err := a.accounts()
	if err != nil {
		return nil, err
	}
	for _, account := range slices.Sorted(maps.Keys(accounts)) {
		found, err := a.workload(account)
		if err != nil {
			return nil, err
		}
		items = append(items, found...)
	}
	if doubts := a.view.source.Doubts; doubts != nil && len(items) > 0 {
		doubts.Reader(a.view.Rule.Name, items[0].Key)
		return nil, nil
	}
	return items, nil
}

func (a access) find(kind string, query index.Query) ([]kube.Object, error) {
	if query.Type = a.types[kind]; query.Type == nil {
		return nil, nil
	}
	if query.Type.Namespaced {
		query.Namespace = a.view.Key.Namespace
	}
	return a.view.findOrDoubt(query)
}

// accounts names the namespace's ServiceAccounts that may read the object, and lists the bindings of others.
func (a access) accounts() (_ map[string]bool, ofOthers []kube.Item, _ error) {
	namespace, accounts := a.view.Key.Namespace, map[string]bool{}
	for _, kind := range []string{"RoleBinding", "ClusterRoleBinding"} {
		bindings, err := a.find(kind, index.Query{Uses: index.GranteesIn(namespace)})
		if err != nil {
			return nil, nil, err
		}
		for _, binding := range bindings {
			given, err := a.grantOf(binding.Text("roleRef", "kind"), binding.Text("roleRef", "name"))
			if err != nil {
				return nil, nil, err
			}
			others := false
			for _, grantee := range index.Grantees(binding) {
				if grantee.Namespace != namespace && grantee.Namespace != index.Anyone {
					others = true
				} else if given != noGrant {
					accounts[grantee.Name] = true
				}
			}
			if others && given == namedGrant && kind == "RoleBinding" {
				ofOthers = append(ofOthers, kube.Item{Key: kube.KeyOf(a.types[kind], binding), Object: binding})
			}
		}
	}
	slices.SortFunc(ofOthers, func(a, b kube.Item) int { return a.Key.Compare(b.Key) })
	if a.types["ClusterRoleBinding"] != nil {
		return accounts, ofOthers, nil
	}
	// With those out of sight, any account that someone has made on purpose may have one.
	made, err := a.find("ServiceAccount", index.Query{})
	for _, account := range made {
		if account.Name() != "default" {
			accounts[account.Name()] = true
		}
	}
	return accounts, ofOthers, err
}

// A grant is how a role allows reading the object.
type grant int

const (
	noGrant grant = iota
	// broadGrant is by a stock role or by "*", as people and deployment tools have in every namespace.
	broadGrant
	// namedGrant is by a role that was written for the object's type.
	namedGrant
)

func (a access) grantOf(kind, name string) (grant, error) {
	roles, err := a.find(kind, index.Query{Name: name})
	key := a.view.Key
	stock := kind == "ClusterRole" && slices.Contains([]string{"cluster-admin", "admin", "edit", "view"}, name)
	switch {
	case err != nil:
		return noGrant, err
	case len(roles) == 0:
		// Files lack the roles that every cluster has, and under -n no ClusterRole can be read.
		if stock && (name != "view" || key.Type.Kind != "Secret") || !stock && a.types[kind] == nil {
			return broadGrant, nil
		}
		return noGrant, nil
	}
	given, policy := noGrant, roles[0].Objects("rules")
	if len(policy) == 0 && roles[0].Field("aggregationRule") != nil {
		return broadGrant, nil // It has not been filled yet.
	}
	for _, rule := range policy {
		has := func(field string, wanted ...any) bool {
			return slices.ContainsFunc(rule.List(field), func(value any) bool { return value == "*" || slices.Contains(wanted, value) })
		}
		allows := has("apiGroups", key.Type.Group) && has("resources", key.Type.Resource) && has("verbs", "get", "list", "watch") &&
			(len(rule.List("resourceNames")) == 0 || has("resourceNames", key.Name))
		if allows && !stock && slices.Contains(rule.List("resources"), any(key.Type.Resource)) {
			return namedGrant, nil
		} else if allows {
			given = broadGrant
		}
	}
	return given, nil
}

// workload returns the first that runs under an account, if any does.
func (a access) workload(account string) ([]kube.Item, error) {
	query := index.Query{Enough: 1}
	if account != index.Anyone {
		query.Uses = index.AccountReference(a.view.Key.Namespace, account)
	}
	for _, kind := range workloadKinds {
		found, err := a.find(kind, query)
		if err != nil {
			return nil, err
		}
		if len(found) > 0 {
			return []kube.Item{{Key: kube.KeyOf(a.types[kind], found[0]), Object: found[0]}}, nil
		}
	}
	if account == index.Anyone {
		return nil, nil
	}
	for _, t := range a.custom {
		found, err := a.view.findOrDoubt(index.Query{Type: t, Namespace: a.view.Key.Namespace, Uses: query.Uses, Mentions: true})
		if err != nil {
			return nil, err
		}
		if len(found) > 0 {
			return []kube.Item{{Key: kube.KeyOf(t, found[0]), Object: found[0]}}, nil
		}
	}
	return nil, nil
}
