package verb

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

// maxGenerations is how often rules may make objects for one another's, in a cycle.
const maxGenerations = 5

// lineage returns the actions that have made an object and its forebears, the oldest first.
// The annotation starts with a seal, so that a copy on another object says nothing.
func lineage(instance string, item kube.Item) []string {
	parts := strings.Split(item.Object.Text("metadata", "annotations", state.LineageAnnotation(instance)), ",")
	if parts[0] != lineageSeal(item.Key) {
		return nil
	}
	return parts[1:]
}

func lineageSeal(key kube.Key) string {
	return "1." + state.Hash(key.Type.String(), key.Namespace, key.Name)[:6]
}

func (v Create) name(rule string) string { return state.Hash(rule, v.binding.ActionIDs[0])[:6] }

// Barren implements Maker.
func (v Create) Barren(parent kube.Item) string {
	makers := lineage(v.binding.Instance, parent)
	own := func(maker string) bool {
		return slices.ContainsFunc(v.binding.KnownAs, func(rule string) bool { return maker == v.name(rule) })
	}
	switch {
	case len(makers) > 0 && own(makers[len(makers)-1]):
		return "the entry has made it, and makes no children for a child of its own; narrow the rule so that it leaves them out"
	case len(makers) >= maxGenerations && slices.ContainsFunc(makers, own):
		return fmt.Sprintf("rules make objects for one another's in a cycle, which stops at %d generations; narrow one of them", maxGenerations)
	}
	return ""
}

// WithLineage marks a new object that could be a parent in turn.
func (v Create) WithLineage(parent, child kube.Item) kube.Object {
	if !v.binding.MakesChildren(v.of) || child.Key.Type.GroupResource() == parent.Key.Type.GroupResource() && child.Key.Namespace == parent.Key.Namespace && child.Key.Name == parent.Key.Name {
		return child.Object
	}
	parts := slices.Concat([]string{lineageSeal(child.Key)}, lineage(v.binding.Instance, parent), []string{v.name(v.binding.Rule)})
	return child.Object.Merged(kube.Nest(strings.Join(parts, ","), "metadata", "annotations", state.LineageAnnotation(v.binding.Instance)))
}
