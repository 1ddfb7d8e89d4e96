package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubetend/tend/engine/internal/cache"
	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/source"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/statestore"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

// FindInstances lists, by state namespace and name, the instances that the caller can see and that fit what is set of want.
// It lists none if target names an instance itself.
func FindInstances(ctx context.Context, target Cluster, want types.NamespacedName) (found []types.NamespacedName, err error) {
	i, err := openInstance(target)
	if err != nil {
		return nil, err
	}
	// Any other error is the command's to report.
	if _, err := i.store.Get(ctx); !errors.Is(err, statestore.ErrMissing) && !apierrors.IsForbidden(err) {
		return nil, nil
	}
	from := cluster.Source{Type: cache.ConfigMaps, Fields: &expr.Fields{}}
	from.Fields.Add("metadata", "annotations", kube.IgnoreAnnotation)
	if want.Namespace != "" {
		from.Namespaces = []string{want.Namespace}
	}
	listed, err := i.clients.Reader.List(ctx, from)
	if apierrors.IsForbidden(err) && want.Namespace == "" {
		from.Namespaces = append([]string{target.StateNamespace}, target.Namespaces...)
		listed, err = i.clients.Reader.List(ctx, from)
	}
	if apierrors.IsForbidden(err) {
		return nil, nil
	}
	for _, obj := range listed {
		name, fits := strings.CutSuffix(obj.Name(), state.ConfigMapName(""))
		if !fits || !obj.Ignored() || want.Name != "" && want.Name != name {
			continue
		}
		stored, err := i.clients.Core.ConfigMaps(obj.Namespace()).Get(ctx, obj.Name(), metav1.GetOptions{})
		if err == nil && stored.Data[state.StateKey] != "" {
			found = append(found, types.NamespacedName{Namespace: obj.Namespace(), Name: name})
		}
	}
	// The teams' instances must not make the platform's ambiguous.
	ofTeam := func(one types.NamespacedName) bool { return one.Name == rules.RuleSetInstance }
	if others := slices.DeleteFunc(slices.Clone(found), ofTeam); len(others) > 0 {
		return others, err
	}
	return found, err
}

// RulesInForce returns the rules that an instance runs from ConfigMaps. It returns nil if it has stored none that the caller may read.
func RulesInForce(ctx context.Context, target Cluster) (*rules.Set, error) {
	i, err := openInstance(target)
	if err != nil {
		return nil, err
	}
	return source.InForce(ctx, target, i.clients)
}
