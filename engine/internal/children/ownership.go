package children

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/progress"
	"github.com/kubetend/tend/engine/internal/state"
)

// marks say what an object, the child, is to an action and its parent.
type marks struct {
	child state.Name
	// makers has the action under today's names, and then under its former ones.
	makers []state.Maker
	// known is set if the action has applied to the child before.
	known, adopted bool
	// made is set if the action's field manager proves that it made the child.
	made bool
	// in is the state namespace that the annotation names, if any.
	in string
	// inherits is set if the action takes the place of a maker that has given the child up.
	inherits bool
	// predecessor is the field manager that the action had under another ID.
	predecessor string
}

// NameOf identifies an object at any version of its type.
func NameOf(key kube.Key) state.Name {
	return state.Name{Type: state.Type(key.Type.GroupResource()), Namespace: key.Namespace, Name: key.Name}
}

func (t marks) annotation() string { return t.makers[0].Annotation(t.child) }

func (a *Applier) makers(parent kube.Key) (makers []state.Maker) {
	for _, rule := range a.binding.KnownAs {
		for _, id := range a.binding.ActionIDs {
			if id != "" {
				makers = append(makers, state.Maker{Instance: a.binding.Instance, Rule: rule, Entry: id, Parent: NameOf(parent)})
			}
		}
	}
	return makers
}

// ownership reads the marks on a child. The field manager or the annotation will do to go on
// applying, since another writer can wipe either. The label proves nothing.
func (a *Applier) ownership(parent kube.Key, child kube.Item) (marks, error) {
	t, obj := marks{child: NameOf(child.Key), makers: a.makers(parent)}, child.Object
	for _, maker := range t.makers {
		key := maker.Annotation(t.child)
		record, err := state.DecodeApplied(obj.Text("metadata", "annotations", key))
		if err != nil {
			return t, fmt.Errorf("the annotation %s %w", key, err)
		}
		if state.OfAnother(obj.Text("metadata", "annotations", key), a.binding.Owner) {
			return t, fmt.Errorf("the instance %s in %s manages it, so it is left alone; if that is gone, remove the annotation %s", maker.Instance, record.In, key)
		}
		t.in = cmp.Or(t.in, record.In)
		made := obj.HasApplier(maker.Manager(t.child, false))
		t.adopted = t.adopted || record.Adopted || obj.HasApplier(maker.Manager(t.child, true))
		t.known = t.known || made || t.adopted || record.Digest != ""
		t.made = t.made || made
	}
	if obj != nil && !t.known {
		t.predecessor = a.predecessor(parent, child)
		t.known, t.adopted = t.predecessor != "", t.predecessor == ""
	}
	return t, nil
}

// candidates selects the objects that the action may have made for a parent.
func (a *Applier) candidates(parent kube.Key) (labels.Selector, error) {
	var values []string
	for _, maker := range a.makers(parent) {
		values = append(values, maker.Label())
	}
	requirement, err := labels.NewRequirement(state.MakerLabel(a.binding.Instance), selection.In, values)
	if err != nil {
		return nil, err
	}
	return labels.NewSelector().Add(*requirement), nil
}

// made reports whether the action has made the child for this parent, and so may prune it.
func (a *Applier) made(parent kube.Key, child kube.Item) bool {
	t, err := a.ownership(parent, child)
	// Manifests that were saved from a cluster have no managedFields, and the server can lose track of a writer.
	untracked := func(maker state.Maker) bool {
		key := maker.Annotation(t.child)
		return child.Object.Field("metadata", "annotations", key) != nil && !progress.Foreign(child.Object, key)
	}
	return err == nil && !t.adopted && (t.made || t.known && slices.ContainsFunc(t.makers, untracked))
}

// adopted names another parent that has adopted the child, and the annotation that says so.
func (a *Applier) adopted(parent kube.Key, child kube.Item) string {
	for _, key := range slices.Sorted(maps.Keys(child.Object.Map("metadata", "annotations"))) {
		if !strings.HasPrefix(key, state.AppliedPrefix(a.binding.Instance)) {
			continue
		}
		record, _ := state.DecodeApplied(child.Object.Text("metadata", "annotations", key)) // One that cannot be read names nobody.
		if record.Adopted && record.For != parent.String() && record.For != child.Key.String() {
			return fmt.Sprintf("not pruned, since %s has adopted it; if that has ended, remove the annotation %s", record.For, key)
		}
	}
	return ""
}

// madeFor names the parent for which another action of the instance has made an object, if one has.
func (a *Applier) madeFor(obj kube.Object) string {
	for key := range obj.Map("metadata", "annotations") {
		if !strings.HasPrefix(key, state.AppliedPrefix(a.binding.Instance)) {
			continue
		}
		if record, _ := state.DecodeApplied(obj.Text("metadata", "annotations", key)); record.For != "" && !record.Adopted {
			return " (it was made for " + record.For + ")"
		}
	}
	return ""
}

var ownerReferences = fieldpath.MakePathOrDie("metadata", "ownerReferences")

var notContent = fieldpath.NewSet(fieldpath.MakePathOrDie("metadata"), fieldpath.MakePathOrDie("status"))

// handOver gives the action's manager the fields of its former managers and, if it is exclusive, those of other
// writers. It returns nil if there is nothing to hand over, and the paths that other writers alone have set.
func (a *Applier) handOver(managers []kube.Manager, own string, t marks) (handed []kube.Manager, foreign []string) {
	isOwn := func(m kube.Manager) bool {
		return m.Applies && slices.ContainsFunc(t.makers, func(maker state.Maker) bool {
			return m.Name == t.predecessor && m.Name != "" || m.Name == maker.Manager(t.child, false) || m.Name == maker.Manager(t.child, true)
		})
	}
	taker := kube.Manager{Name: own, Applies: true, APIVersion: a.of.APIVersion(), Fields: &fieldpath.Set{}}
	ours, theirs, renamed := &fieldpath.Set{}, &fieldpath.Set{}, false
	for _, m := range managers {
		switch {
		case isOwn(m):
			taker.Fields, renamed = taker.Fields.Union(m.Fields), renamed || m.Name != own
			continue
		case t.inherits && m.Applies && state.IsMaker(m.Name):
			// The apply then removes the former maker's marks. What else it has set stays, and is nobody's.
			annotation := fieldpath.MakePathOrDie("metadata", "annotations", state.AppliedPrefix(a.binding.Instance)+path.Base(m.Name))
			taker.Fields = taker.Fields.Union(m.Fields.Difference(m.Fields.RecursiveDifference(fieldpath.NewSet(annotation, ownerReferences))))
			renamed = true
			continue
		case m.Name == state.FieldManager || strings.HasPrefix(m.Name, state.ManagerPrefix):
			ours = ours.Union(m.Fields)
		case a.spec.Exclusive && m.Subresource == "":
			content := m.Fields.RecursiveDifference(notContent)
			theirs, m.Fields = theirs.Union(content), m.Fields.Difference(content)
			if a.of.Is("", "secrets") {
				theirs = theirs.Union(writtenAsText(content))
			}
		}
		handed = append(handed, m)
	}
	for field := range theirs.Difference(ours).Difference(taker.Fields).Leaves().All() {
		foreign = append(foreign, strings.TrimPrefix(field.String(), "."))
	}
	if len(foreign) == 0 && !renamed {
		return nil, nil
	}
	taker.Fields = taker.Fields.Union(theirs)
	return append(handed, taker), foreign
}
