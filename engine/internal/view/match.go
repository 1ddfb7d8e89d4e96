package view

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
)

// Selects applies protection, match and when.
func (v *View) Selects() (bool, error) {
	if s := &v.selection; !s.made {
		selected, err := v.Matches()
		if selected {
			selected, err = v.Test("when", v.Rule.When)
		}
		s.made, s.selected, s.err = true, selected && err == nil, err
	}
	return v.selection.selected, v.selection.err
}

// Unmatched reports whether the object fails the rule's match or when. One that is protected does neither.
func (v *View) Unmatched() (bool, error) {
	selected, err := v.Selects()
	return !selected && err == nil && v.Protection(v.Item) == "", err
}

// Protection says why the rule must not change an object, if it must not.
func (v *View) Protection(item kube.Item) string {
	return guard.Protection(v.Program().Guards.Own, &v.Rule.Match, item)
}

// Matches applies protection and match.
func (v *View) Matches() (bool, error) {
	match := &v.Rule.Match
	mismatch := bind.Mismatch(match, v.Key, v.Object)
	if mismatch == "" || v.explaining() {
		mismatch = cmp.Or(v.Protection(v.Item), mismatch)
	}
	labelled := v.Object
	if mismatch == "" && match.NamespaceLabels != nil {
		var err error
		if labelled, err = v.namespace(); err != nil {
			return false, err
		}
		if labelled == nil || !match.NamespaceLabels.Matches(labelled.Labels()) {
			mismatch = "namespaceSelector"
		}
	}
	if mismatch != "" && v.explaining() {
		v.source.Journal.Trace("no match: %s%s", mismatch, mismatchDetail(match, mismatch, v.Key, labelled))
	}
	return mismatch == "", nil
}

func mismatchDetail(match *rules.Match, mismatch string, key kube.Key, labelled kube.Object) string {
	switch mismatch {
	case "namespaces":
		return fmt.Sprintf(" %v leaves out %q", match.Namespaces, key.Home())
	case "excludeNamespaces":
		return fmt.Sprintf(" %v covers %q", match.ExcludeNamespaces, key.Home())
	case "names":
		if match.AlsoNames != nil {
			return fmt.Sprintf(" %v or %v leaves out %q", match.Names, match.AlsoNames, key.Name)
		}
		return fmt.Sprintf(" %v leaves out %q", match.Names, key.Name)
	case "labelSelector":
		return fmt.Sprintf(" needs %s; it has %s", match.Labels, labelsOf(labelled))
	case "fieldSelector":
		return fmt.Sprintf(" needs %s", match.Fields)
	case "namespaceSelector":
		return fmt.Sprintf(" needs %s; the namespace has %s", match.NamespaceLabels, labelsOf(labelled))
	}
	return ""
}

func labelsOf(obj kube.Object) string {
	var pairs []string
	for key := range obj.Labels() {
		pairs = append(pairs, key+"="+obj.Labels().Get(key))
	}
	slices.Sort(pairs)
	return cmp.Or(strings.Join(pairs, ","), "no labels")
}

// namespace is namespaceObject: the object itself for a Namespace, and nil for other cluster-scoped ones.
func (v *View) namespace() (map[string]any, error) {
	if v.Key.Type.IsNamespace() {
		return v.Object, nil
	}
	if v.Key.Namespace == "" {
		return nil, nil
	}
	namespaces := v.Rule.Namespaces
	if len(namespaces.All) == 0 {
		return nil, change.General(errors.Join(errors.New("cannot read Namespaces"), namespaces.Err))
	}
	found, err := v.Get(kube.Key{Type: namespaces.All[0], Name: v.Key.Namespace})
	switch {
	case err != nil || found != nil:
		return found, err
	case v.Mode.Live || v.source.Live == nil:
		return nil, fmt.Errorf("the Namespace %s does not exist", v.Key.Namespace)
	case v.aside:
		return nil, change.ErrPending
	}
	// A new object can reach its cache before its Namespace reaches the other.
	return v.Confirming().namespace()
}
