package rules

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubetend/tend/rules/expr"
)

func relatedSyntax(r *Rule) value {
	return nonEmpty(definitions("related", lookupSyntax("", &Lookup{}).schema, func(p *parser, _, key, written *yaml.Node) {
		if r.Related == nil {
			r.Related = map[string]*Lookup{}
		}
		name, lookup := key.Value, &Lookup{}
		r.Related[name], p.field = lookup, "related."+name
		lookupSyntax(name, lookup).read(p, written)
		if reads := r.readsOf(name); lookup.Labels != nil {
			reads.Add("metadata", "labels")
		}
	}))
}

func lookupSyntax(name string, l *Lookup) value {
	return mapping(func(f *form) {
		f.required("resource", `The types to look in, or "*" for all.`, typesSyntax(&l.Resources, func() { l.Resources = []Resource{EveryType} }))
		f.optional("namespace", `Where to look; "*" is everywhere. Default: the object's own namespace.`,
			nonEmptyTemplate(&l.Namespace).then(func(p *parser, n *yaml.Node) {
				if text, ok := constantText(l.Namespace); ok && text != "*" && validation.IsDNS1123Label(text) != nil {
					p.Errorf(n, `namespace takes one name, or "*" for all, not %s; an expression goes in ${}`, quoted(text))
				}
			}))
		f.optional("name", "The one name to look for.", nonEmptyTemplate(&l.Name).then(func(p *parser, n *yaml.Node) {
			// Such a name would find nothing, and "nothing uses this" is what deletes rest on.
			if text, ok := constantText(l.Name); ok && (strings.ContainsAny(text, "*?/") || looksLikeCEL.MatchString(text)) {
				p.Errorf(n, "name takes one exact name, not %s; an expression goes in ${}, and a pattern in where", quoted(text))
			}
		}))
		f.optional("labelSelector", "The labels that items must have.", pointer(&l.Labels, computedSelector))
		f.optional("owned", "Only items that have an owner reference to the object.", onlyTrue(&l.Owned))
		f.optional("uses", "Only items that refer to the object.", onlyTrue(&l.Uses).then(func(p *parser, n *yaml.Node) { p.checkUses(n, l) }))
		f.optional("mentions", "Only items that have the object's name anywhere in them, from any namespace.", onlyTrue(&l.Mentions))
		f.optional("mayRead", "Only workloads whose ServiceAccount a binding lets read the object.", onlyTrue(&l.MayRead))
		f.optional("where", "CEL: only items for which this is true; the item is `item`.",
			expression(&l.Where, expr.Bool).within(func(s *expr.Scope) { s.Item = name }))
		f.check(func(p *parser, n *yaml.Node) {
			if namespace := child(n, "namespace"); l.Wildcard() && !l.Uses && namespace != nil && namespace.Value == "*" {
				p.Errorf(namespace, `a look-up of "*" covers one namespace: name the types to search them all`)
			}
			if l.Mentions || l.MayRead {
				p.checkWide(n, l)
			}
			p.warnUnindexed(child(n, "where"), l)
		})
	})
}

// onlyTrue refuses false, which reads as "the others" but would mean "all".
func onlyTrue(into *bool) value {
	return boolean(into).then(func(p *parser, n *yaml.Node) {
		if !*into {
			p.Errorf(n, "%s can only be true: leave it out to take every item, or use where for the opposite", p.field)
		}
	}).describedBy(jsonSchema{"const": true})
}

// Wildcard reports whether the look-up has resource "*". Its Resources then has that one entry.
func (l *Lookup) Wildcard() bool { return slices.Contains(l.Resources, EveryType) }

// warnUnindexed points out a where that has to be asked of every pair of object and item.
func (p *parser) warnUnindexed(where *yaml.Node, l *Lookup) {
	narrowed := l.Name != nil || l.Labels != nil || l.Owned || l.Uses || l.Mentions || l.MayRead
	ownContents := l.Namespace == nil && len(p.rule.Resources) == 1 && p.rule.Resources[0].groupResource() == "namespaces"
	if l.Where == nil || narrowed || ownContents {
		return
	}
	if join := l.Where.Join(); join == nil || !join.Selective {
		p.Warnf(where, "where cannot be indexed, so it is evaluated for every pair of object and item; "+
			"add name or labelSelector, or compare a field of item with == or in")
	}
}

// checkLookups checks each look-up against what the whole rule does with it.
func (r review) checkLookups(related *yaml.Node) {
	for key := range entries(related) {
		l := r.rule.Related[key.Value]
		if l == nil {
			continue
		}
		if l.Wildcard() && !l.Uses && !l.Mentions && !typeAndMetadata.Covers(r.rule.Reads.Related[key.Value]) {
			r.Errorf(key, `"*" gives the apiVersion, kind and metadata of its items, and the rule reads more of related.%s: name the types`, key.Value)
		}
		for a, n := range r.nodes {
			if a.Target == key.Value && a.Effects().Destroys && (l.Mentions || l.MayRead) {
				r.Errorf(n, "related.%s has whatever might use the object, so it is no safe target to delete; use owned or where", key.Value)
			}
			if a.Target == key.Value && !a.Effects().Destroys && l.SearchesCluster() {
				r.Errorf(n, `with "*", mentions may give only some of the items, so related.%s cannot be a target; name the types`, key.Value)
			}
			if a.Target == key.Value && a.Effects().Destroys && l.guessesUsers() {
				r.Errorf(n, "uses takes any mention of the name in a custom type for a use, so related.%s is no safe target to delete; use owned or where", key.Value)
			}
		}
	}
}

var typeAndMetadata = &expr.Fields{Children: map[string]*expr.Fields{"apiVersion": {All: true}, "kind": {All: true}, "metadata": {All: true}}}
