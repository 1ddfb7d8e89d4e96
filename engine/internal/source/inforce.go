package source

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
)

// InForce loads the last good rules of an instance's ConfigMaps, and those that linger, from outside. It returns nil if there are none that can be read.
func InForce(ctx context.Context, instance cluster.Cluster, clients *cluster.Clients) (*rules.Set, error) {
	stored, err := (&Sets{config: Config{Cluster: instance, Clients: clients}}).readLastGood(ctx)
	switch {
	case apierrors.IsForbidden(err), err == nil && len(stored.Sets)+len(stored.Lingering) == 0:
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading the instance's rules: %w", err)
	}
	return loadStored(stored, time.Now())
}

func loadStored(stored state.LastGood, now time.Time) (*rules.Set, error) {
	all := &rules.Set{Digest: stored.RulesDigest}
	for _, configMap := range slices.Sorted(maps.Keys(stored.Sets)) {
		set, err := loadFiles(stored.Sets[configMap])
		if err != nil {
			return nil, err
		}
		namespace, name, _ := strings.Cut(configMap, "/")
		all.Rules, all.Warnings = append(all.Rules, set.Rules...), append(all.Warnings, set.Warnings...)
		all.ConfigMaps = append(all.ConfigMaps, types.NamespacedName{Namespace: namespace, Name: name})
	}
	var left lingering
	for _, departure := range slices.Backward(stored.Lingering) {
		former, err := loadFiles(departure.Files)
		if err != nil {
			return nil, err
		}
		left.add(slices.DeleteFunc(former.Rules, func(rule *rules.Rule) bool {
			return !slices.Contains(departure.Rules, rule.Name) || !now.Before(departure.Until)
		}), nil, departure.Until)
	}
	for _, rule := range left.beside(all) {
		all.Rules, all.Warnings = append(all.Rules, rule), append(all.Warnings, rules.Diagnostic{Position: rule.Position, Rule: rule.Name,
			Message: "it has left its set, and runs only its cleanups; its finalizers come off at " + kube.Timestamp(rule.LingersUntil)})
	}
	return all, nil
}

func loadFiles(stored []state.RulesFile) (*rules.Set, error) {
	var files []rules.Source
	for _, file := range stored {
		files = append(files, rules.Source{Name: file.Name, Data: []byte(file.Text)})
	}
	return rules.Load(files)
}
