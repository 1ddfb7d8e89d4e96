package release

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/yamldoc"
)

// selected is what the selected ConfigMaps hold.
type selected struct {
	valid rules.Set
	// invalid ones run on their last good rules.
	invalid []corev1.ConfigMap
}

func (r *Releaser) readSelected(ctx context.Context, selector string) (selected, error) {
	var s selected
	found, err := r.clients.Core.ConfigMaps(r.namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return s, fmt.Errorf("listing the ConfigMaps that match %s: %w", selector, err)
	}
	for _, configMap := range found.Items {
		var set *rules.Set
		files, err := yamldoc.ConfigMapSources(configMap.Name, configMap.Data, maps.Keys(configMap.BinaryData))
		if err == nil && len(files) > 0 {
			set, err = rules.Load(files)
		}
		if err != nil || set == nil {
			s.invalid = append(s.invalid, configMap)
			continue
		}
		s.valid.Rules = append(s.valid.Rules, set.Rules...)
	}
	return s, nil
}

// keeps takes a finalizer for an invalid ConfigMap's own if its text names both the finalizer and its rule.
func (s selected) keeps(f state.Finalizer) bool {
	return bind.Keeps(&s.valid, f) || slices.ContainsFunc(s.invalid, func(configMap corev1.ConfigMap) bool {
		text := strings.Join(slices.Collect(maps.Values(configMap.Data)), "\n")
		return strings.Contains(text, f.Name) && strings.Contains(text, f.Rule)
	})
}

// check refuses to drop what may belong to the last good rules of an invalid ConfigMap.
func (s selected) check(dropped []state.Finalizer) error {
	if len(dropped) == 0 || len(s.invalid) == 0 {
		return nil
	}
	return fmt.Errorf("the ConfigMap %s is invalid, and its last good rules may need these finalizers:\n  %s\nfix or remove it first",
		s.invalid[0].Name, strings.Join(describe(dropped), "\n  "))
}

// checkSelector refuses to drop finalizers unless next has the selector that the instance runs with.
// One that is forgotten or mistyped would drop those of every selected ConfigMap.
func (n Next) checkSelector(current *record) error {
	// A status that cannot be read names no selector.
	status, _ := state.Decode[state.Status](current.stored.Data[state.StatusKey])
	running, dropped := status.RulesSelector, n.drops(current.Finalizers)
	if given, err := labels.Parse(n.Selector); running == "" || len(dropped) == 0 || err == nil && given.String() == running {
		return nil
	}
	return fmt.Errorf("the instance also runs the ConfigMaps that match %s, which may need these finalizers:\n  %s\n"+
		"give that selector again, as --keep-selector or the chart's rulesSelector\n"+
		"to stop reading those ConfigMaps, first remove them or their label", running, strings.Join(describe(dropped), "\n  "))
}
