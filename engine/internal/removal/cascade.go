package removal

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/view"
)

// cascade follows owner references down from an object that is to be removed.
type cascade struct {
	bind.Cascade
	view    *view.View
	removed kube.Item
	// cleanupOf is the object in whose cleanup it is removed, if it is.
	cleanupOf kube.Item
	// owned go with it. unique has, by UID, whether one is or owns what no template can make again.
	owned  []kube.Item
	unique map[string]bool
}

// followOwners finds what goes with a removal: for its marks, and for the archive.
func followOwners(v *view.View, r *Removal) error {
	c := &cascade{Cascade: r.Action.Cascades[r.Item.Key.Type], view: v, removed: r.Item}
	if c.Err != nil {
		return change.General(c.Err)
	}
	if r.InCleanup {
		c.cleanupOf = r.Parent
	}
	if _, err := c.descend(r.Item); err != nil {
		return err
	}
	slices.SortFunc(c.owned, byKey)
	if r.Action.ChecksCascade() {
		r.Owned = c.owned
	}
	if r.Change == nil || r.archived == nil {
		return nil
	}
	along, err := c.along(r.archived.Generated)
	r.Change.Along = along
	if r.archived.Default && r.Item.Key.Type.IsCustom() && !c.losesData(along) {
		r.Change.Archive = nil // So the delete is its only request.
	}
	return err
}

func byKey(a, b kube.Item) int { return a.Key.Compare(b.Key) }

// descend reports whether an owner has something unique under it.
func (c *cascade) descend(owner kube.Item) (hasUnique bool, err error) {
	for _, of := range c.Below[owner.Key.Type] {
		found, err := c.dependents(owner, of)
		if err != nil {
			return false, err
		}
		for _, item := range found {
			uid := item.Object.UID()
			if _, seen := c.unique[uid]; !seen && uid != c.removed.Object.UID() {
				if c.unique == nil {
					c.unique = map[string]bool{}
				}
				// Noted first, so that a cycle of owners ends.
				c.unique[uid], c.owned = false, append(c.owned, item)
				below, err := c.descend(item)
				if err != nil {
					return false, err
				}
				c.unique[uid] = below || of.IsClaim() || kube.IsGenerated(item.Object)
			}
			hasUnique = hasUnique || c.unique[uid]
		}
	}
	return hasUnique, nil
}

// dependents lists an owner's of one type. A removal rests on them, and is confirmed, only if the cache has any.
func (c *cascade) dependents(owner kube.Item, of *kube.Type) ([]kube.Item, error) {
	query := ownedBy(owner)
	query.Type = of
	switch {
	case query.Owner == "":
		return nil, nil // A dry run has made it.
	case owner.Key == c.removed.Key:
		if cached, err := c.view.Peek(query, true); len(cached) == 0 {
			return nil, err
		}
	case owner.Key.Type.IsNamespace() && of.IsClaim():
		query.Namespace, query.Owner = owner.Key.Name, ""
	}
	var items []kube.Item
	for _, query := range within(c.view.Program().Namespaces, query) {
		found, err := c.view.Find(query)
		if err != nil {
			return nil, err
		}
		items = append(items, itemsOf(of, found)...)
	}
	return items, nil
}

// within splits a query of all namespaces into one for each of -n.
func within(scope kube.Scope, query index.Query) (queries []index.Query) {
	if len(scope) == 0 || query.Namespace != "" {
		return []index.Query{query}
	}
	for _, namespace := range scope {
		if query.Type.IsNamespace() {
			query.Name = namespace
		} else {
			query.Namespace = namespace
		}
		queries = append(queries, query)
	}
	return queries
}

func itemsOf(of *kube.Type, objects []kube.Object) (items []kube.Item) {
	for _, obj := range objects {
		items = append(items, kube.Item{Key: kube.KeyOf(of, obj), Object: obj})
	}
	return items
}

// along says what the copy takes. The archive lists the claims itself. A generated object that outlasts its parent is only named.
func (c *cascade) along(withSecrets bool) (along change.Along, err error) {
	going := slices.DeleteFunc(slices.Clone(c.owned), func(item kube.Item) bool {
		leadsToClaims := c.removed.Key.Type.MayTakeClaims() && !item.Key.Type.IsClaim()
		return !c.unique[item.Object.UID()] || !leadsToClaims && !kube.IsGenerated(item.Object) || c.contains(item)
	})
	own, err := c.generatedFor(c.removed, c.Generated)
	if err != nil {
		return along, err
	}
	for _, item := range own {
		home := slices.IndexFunc(c.owned, func(owned kube.Item) bool { return owned.Key.Type.IsNamespace() && owned.Key.Contains(item.Key) })
		switch {
		case home >= 0:
			going = append(going, item, c.owned[home])
		case slices.Contains(c.CleanedUp, item.Key.Type) && len(c.removed.Object.Finalizers()) > 0:
			going = append(going, item)
		default:
			along.Named = append(along.Named, item)
		}
	}
	// A parent that a person has deleted has no copy, and takes the password of this data along.
	ofParent, err := c.generatedFor(c.cleanupOf, c.OfParent)
	if err != nil {
		return along, err
	}
	for _, item := range ofParent {
		if item.Key != c.removed.Key && ownedBy(c.cleanupOf).Matches(item.Object) {
			going = append(going, item)
		}
	}
	slices.SortFunc(going, byKey)
	going = slices.CompactFunc(going, func(a, b kube.Item) bool { return a.Key == b.Key })
	for _, item := range going {
		if item.Key.Type.Is("", "secrets") && !withSecrets {
			along.Named = append(along.Named, item)
		} else {
			along.Copied = append(along.Copied, item)
		}
	}
	slices.SortFunc(along.Named, byKey)
	return along, nil
}

// generatedFor finds what rules have made for a parent with random(), but for what the copy has anyway.
func (c *cascade) generatedFor(parent kube.Item, types []*kube.Type) (items []kube.Item, err error) {
	if parent.Object == nil {
		return nil, nil
	}
	for _, of := range types {
		query := index.Query{Type: of, Labels: labels.SelectorFromSet(labels.Set{kube.GeneratedLabel: kube.GeneratedFor(parent.Object)})}
		found, err := c.view.Peek(query, true)
		if err != nil {
			return nil, err
		}
		items = append(items, itemsOf(of, found)...)
	}
	return slices.DeleteFunc(items, func(item kube.Item) bool { return c.unique[item.Object.UID()] || c.contains(item) }), nil
}

// contains reports whether an object is in a Namespace that is removed, whose copy has it anyway.
func (c *cascade) contains(item kube.Item) bool {
	return c.removed.Key.Type.IsNamespace() && c.removed.Key.Contains(item.Key)
}

// losesData reports whether a claim goes, or a generated value that data which stays or is kept may need.
func (c *cascade) losesData(along change.Along) bool {
	return slices.ContainsFunc(c.owned, func(item kube.Item) bool { return item.Key.Type.IsClaim() }) ||
		len(along.Copied) > 0 && (c.MakesStorage || slices.ContainsFunc(c.owned, func(item kube.Item) bool { return item.Key.Type.MayTakeClaims() }))
}
