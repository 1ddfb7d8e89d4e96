package rules

import (
	"math"
	"regexp"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/expr"
)

var ruleName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,48}[a-z0-9])?$`)

// ruleSyntax reads keys in this order, whatever the file's: later ones build on earlier ones.
func ruleSyntax(r *Rule) value {
	return mapping(func(f *form) {
		f.required("name", "A DNS label of at most 50 characters, unique across files.", nameSyntax(r))
		f.optional("renamedFrom", "Former names, whose finished steps, saved values and objects the rule takes over.", renamedFromSyntax(r))
		f.optional("description", "Free text.", freeText(&r.Description))
		f.required("resource", `The types that the rule acts on, or "*" for all.`, typesSyntax(&r.Resources, func() { r.Wildcard = true }))
		f.optional("match", "Narrows the rule by namespace, name, labels and fields.", matchSyntax(&r.Match))
		f.optional("variables", "Named CEL expressions, read as variables.NAME.", variablesSyntax().within(withAllChildren))
		f.optional("related", "Named look-ups of other objects, read as related.NAME.", relatedSyntax(r))
		f.optional("when", "CEL: the rule applies to an object while this is true.", expression(&r.When, expr.Bool))
		f.optional("keep", "Spares the newest objects of each group.", pointer(&r.Keep, keepSyntax))
		f.optional("for", "How long an object must match before the rule acts.", duration(&r.For))
		f.optional("window", "The recurring span of time in which the rule acts.", pointer(&r.Window, windowSyntax))
		f.optional("limit", "Bounds the rule's deletes and writes.", limitSyntax(&r.Limit))
		f.optional("dryRun", "Report what the rule would do, and write nothing.", boolean(&r.DryRun))
		f.optional("rbac", "Grants tend bind or escalate on some roles, which it needs to write bindings and roles.", rbacSyntax(&r.RBAC))
		f.optional("reportTo", "A condition to keep True while all entries hold, and False with the cause otherwise.", reportToSyntax(r))
		f.required("actions", "What to do, in order.", nonEmpty(actionsSyntax(&r.Actions, false)).then((*parser).checkActions))
		f.optional("status", "Fields of the object's status to keep current. One that cannot be computed yet is left out.", statusSyntax(r))
	})
}

func nameSyntax(r *Rule) value {
	return label(&r.Name).then(func(p *parser, n *yaml.Node) {
		p.Rule = r.Name
		p.claimName(n)
	})
}

func reportToSyntax(r *Rule) value {
	return literal(&r.ReportTo).then(func(p *parser, n *yaml.Node) {
		p.touchConditions(n, &Action{})
		r.readsOf("").Add("metadata", "generation")
	})
}

func keepSyntax(k *Keep) value {
	return mapping(func(f *form) {
		f.required("newest", "How many objects of each group to spare.", integer(&k.Newest, 1, math.MaxInt32))
		f.optional("per", "CEL: what groups objects, besides type and namespace.", expression(&k.Per, expr.Any))
		f.optional("by", "CEL: the greatest is the newest. Default: creation time.", expression(&k.By, expr.Any))
	})
}

// readsOf is where to note what the rule reads of a look-up's items or, for "", of the object.
func (r *Rule) readsOf(lookup string) *expr.Fields {
	if lookup == "" {
		r.Reads.Merge(expr.Reads{Object: &expr.Fields{}})
		return r.Reads.Object
	}
	r.Reads.Merge(expr.Reads{Related: map[string]*expr.Fields{lookup: {}}})
	return r.Reads.Related[lookup]
}
