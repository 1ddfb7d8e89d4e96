package rules

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// Evict evicts a Pod, as far as its disruption budget allows.
type Evict struct {
	GracePeriodSeconds *int64
}

// Name is "evict".
func (*Evict) Name() string { return "evict" }

func (v *Evict) syntax(a *Action) value {
	return mapping(func(f *form) {
		a.target(f)
		f.optional("gracePeriodSeconds", "Overrides the Pod's own grace period.", pointer(&v.GracePeriodSeconds, seconds))
		a.notice(f)
		f.check(func(p *parser, n *yaml.Node) {
			notPods := func(r Resource) bool { return r.groupResource() != "pods" }
			if a.Target == "" && p.rule.Wildcard || slices.ContainsFunc(p.rule.changedTypes(a), notPods) {
				p.Errorf(n, "only Pods can be evicted: make the rule's resource pods, or give a target that looks up pods")
			}
		})
	})
}

func (*Evict) effects(a *Action) Effects {
	return a.withNotice("notice", Effects{Destroys: true, requests: []Request{{On: ItemType, Subresource: "eviction", Verbs: []string{"create"}}}})
}
