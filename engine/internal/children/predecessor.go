package children

import (
	"slices"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
)

// predecessor returns the field manager of an entry that the rule no longer has, if that has made the child for this parent.
// Nobody else would ever prune it. That is how the edit of an id looks, or of what stands in for one.
func (a *Applier) predecessor(parent kube.Key, child kube.Item) string {
	b := a.binding
	label := child.Object.Labels().Get(state.MakerLabel(b.Instance))
	for _, rule := range b.KnownAs {
		manager, annotation := state.MarksOf(b.Instance, rule, label, NameOf(child.Key))
		text := child.Object.Text("metadata", "annotations", annotation)
		record, _ := state.DecodeApplied(text) // One that cannot be read names nobody.
		if record.For != parent.String() || state.OfAnother(text, b.Owner) || !child.Object.HasApplier(manager) {
			continue
		}
		hasLabel := func(id string) bool {
			return state.Maker{Instance: b.Instance, Rule: rule, Entry: id, Parent: NameOf(parent)}.Label() == label
		}
		if !slices.ContainsFunc(b.Siblings, func(entry *rules.Action) bool { return hasLabel(entry.ID) || hasLabel(entry.FormerID) }) {
			return manager
		}
	}
	return ""
}
