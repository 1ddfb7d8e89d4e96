package source

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/rules"
)

// InForce loads the last good rules of an instance's ConfigMaps, from outside. It returns nil if there are none that can be read.
func InForce(ctx context.Context, instance cluster.Cluster, clients *cluster.Clients) (*rules.Set, error) {
	stored, err := (&Sets{config: Config{Cluster: instance, Clients: clients}}).readLastGood(ctx)
	switch {
	case apierrors.IsForbidden(err), err == nil && len(stored.Sets) == 0:
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading the instance's rules: %w", err)
	}
	all := &rules.Set{Digest: stored.RulesDigest}
	for _, configMap := range slices.Sorted(maps.Keys(stored.Sets)) {
		var files []rules.Source
		for _, file := range stored.Sets[configMap] {
			files = append(files, rules.Source{Name: file.Name, Data: []byte(file.Text)})
		}
		set, err := rules.Load(files)
		if err != nil {
			return nil, err
		}
		namespace, name, _ := strings.Cut(configMap, "/")
		all.Rules, all.Warnings = append(all.Rules, set.Rules...), append(all.Warnings, set.Warnings...)
		all.ConfigMaps = append(all.ConfigMaps, types.NamespacedName{Namespace: namespace, Name: name})
	}
	return all, nil
}
