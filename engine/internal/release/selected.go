package release

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/source"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
)

// selected is what the selected ConfigMaps hold.
type selected struct {
	valid rules.Set
	// invalid ones run on their last good rules.
	invalid []source.Text
}

func (r *releaser) readSelected(ctx context.Context, selector string) (s selected, err error) {
	var origin source.Origin
	if origin.Selector, err = labels.Parse(selector); err != nil {
		return s, fmt.Errorf("--keep-selector: %w", err)
	}
	texts, err := origin.ReadConfigMaps(ctx, r.clients.Reader, r.namespace)
	for _, text := range texts {
		if set, err := text.Load(); err != nil {
			s.invalid = append(s.invalid, text)
		} else {
			s.valid.Rules = append(s.valid.Rules, set.Rules...)
		}
	}
	return s, err
}

// keeps takes a finalizer for an invalid ConfigMap's own if its text names both the finalizer and its rule.
func (s selected) keeps(f state.Finalizer) bool {
	return bind.Keeps(&s.valid, f) || slices.ContainsFunc(s.invalid, func(text source.Text) bool {
		return strings.Contains(text.Data, f.Name) && strings.Contains(text.Data, f.Rule)
	})
}

// check refuses to drop what may belong to the last good rules of an invalid ConfigMap.
func (s selected) check(dropped []state.Finalizer) error {
	if len(dropped) == 0 || len(s.invalid) == 0 {
		return nil
	}
	return fmt.Errorf("the ConfigMap %s is invalid, and its last good rules may need these finalizers:\n  %s\nfix or remove it first",
		s.invalid[0].Object.Name, strings.Join(describe(dropped), "\n  "))
}

// checkSelector refuses to drop finalizers unless next has the selector that the instance runs with.
// One that is forgotten or mistyped would drop those of every selected ConfigMap.
func (n nextRun) checkSelector(current *record) error {
	running, dropped := current.selector, n.drops(current.Finalizers)
	if given, err := labels.Parse(n.Selector); running == "" || len(dropped) == 0 || err == nil && given.String() == running {
		return nil
	}
	return fmt.Errorf("the instance also runs the ConfigMaps that match %s, which may need these finalizers:\n  %s\n"+
		"give that selector again, as --keep-selector or the chart's rulesSelector\n"+
		"to stop reading those ConfigMaps, first remove them or their label", running, strings.Join(describe(dropped), "\n  "))
}
