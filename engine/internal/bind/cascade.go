package bind

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

// Cascade says where to look for what Kubernetes deletes along with an object of one type: among
// the children that rules make, and among the types that lead to claims.
type Cascade struct {
	// Below has, for the type and for each that is found under it, the types that its objects may own.
	Below map[*kube.Type][]*kube.Type
	// Generated are the types that rules make for it with random(), and CleanedUp those that its cleanups delete.
	Generated, CleanedUp []*kube.Type
	// OfParent are the types that rules make with random() for the rule's own objects, if their cleanups may remove data.
	OfParent []*kube.Type
	// MakesStorage is set if rules make objects for it that may hold data.
	MakesStorage bool
	Err          error
}

// bindCascades needs all rules bound, since one may remove what another makes children for.
func (p *binder) bindCascades() {
	p.makersFor = map[state.Type][]*Action{}
	for _, rule := range p.rules {
		for _, a := range rule.Actions {
			for _, parent := range rule.Subjects {
				if a.Makes() != nil {
					p.makersFor[typeOf(parent)] = append(p.makersFor[typeOf(parent)], a)
				}
			}
		}
	}
	for _, rule := range p.rules {
		for _, a := range rule.all {
			for _, t := range a.removed {
				if cascade := p.cascadeOf(rule, a, t); len(cascade.Below) > 0 || len(cascade.Generated)+len(cascade.OfParent) > 0 || cascade.Err != nil {
					if a.Cascades == nil {
						a.Cascades = map[*kube.Type]Cascade{}
					}
					a.Cascades[t] = cascade
				}
			}
		}
	}
}

func (p *binder) cascadeOf(rule *Rule, a *Action, removed *kube.Type) (c Cascade) {
	archive := a.Archive().For(rules.Resource{Group: removed.Group, Resource: removed.Resource}, len(p.Namespaces) == 0)
	if !a.ChecksCascade() && (archive == nil || !a.Deletes() && !a.Prunes) {
		return c
	}
	owned := &expr.Fields{}
	owned.Add("metadata", "ownerReferences", "uid")
	p.noteGenerated(rule, &c, removed)
	if archive != nil && removed.MayTakeClaims() && len(rule.Cleanups) > 0 {
		var parents Cascade
		for _, parent := range rule.Subjects {
			p.noteGenerated(rule, &parents, parent)
		}
		c.OfParent = parents.Generated
		p.lookUp(rule, c.OfParent, owned)
	}
	if a.deleteOptions().Propagation == metav1.DeletePropagationOrphan {
		return c
	}
	// Only these removals have brought the permissions to watch what leads to claims.
	followsClaims := removed.IsCustom() || removed.IsStatefulSet() && a.ChecksCascade()
	followsNamespaces := a.ChecksCascade() || archive.Volumes
	c.Below = map[*kube.Type][]*kube.Type{}
	for owners := []*kube.Type{removed}; len(owners) > 0; owners = owners[1:] {
		owner := owners[0]
		if _, known := c.Below[owner]; known {
			continue
		}
		var storage []rules.Resource
		if followsClaims && owner.MayTakeClaims() && !owner.IsClaim() {
			storage = append(storage, rules.Resource{Resource: "persistentvolumeclaims"})
		}
		if owner.IsCustom() && removed.IsCustom() {
			storage = append(storage, rules.Resource{Group: "apps", Resource: "statefulsets"})
			if !owner.Namespaced && followsNamespaces {
				storage = append(storage, rules.Resource{Version: "v1", Resource: "namespaces"})
			}
		}
		below := p.resolveAll(storage)
		c.Err = cmp.Or(c.Err, below.Err)
		for _, maker := range p.makersFor[typeOf(owner)] {
			if made := maker.Makes(); (made.Namespaced || !owner.Namespaced) && !slices.Contains(below.All, made) {
				below.All = append(below.All, made)
			}
		}
		if len(below.All) > 0 {
			c.Below[owner], owners = below.All, append(owners, below.All...)
			p.lookUp(rule, below.All, owned)
		}
	}
	return c
}

func (p *binder) noteGenerated(rule *Rule, c *Cascade, parent *kube.Type) {
	for _, maker := range p.makersFor[typeOf(parent)] {
		made := maker.Makes()
		c.MakesStorage = c.MakesStorage || made.MayTakeClaims()
		if maker.Creates().Generates && !slices.Contains(c.Generated, made) {
			c.Generated = append(c.Generated, made)
		}
	}
	p.lookUp(rule, c.Generated, nil)
	if len(c.Generated) == 0 {
		return
	}
	for _, other := range p.rules {
		if !other.names(typeOf(parent)) {
			continue
		}
		for _, cleanup := range other.Cleanups {
			for _, step := range cleanup.Steps {
				c.CleanedUp = append(c.CleanedUp, step.removed...)
			}
		}
	}
}
