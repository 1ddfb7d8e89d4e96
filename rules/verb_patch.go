package rules

import (
	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/expr"
)

// Patch sends a JSON merge patch. Subresource is empty, "status" or "scale".
type Patch struct {
	Merge       *expr.Template
	Subresource string
}

// Name is "patch".
func (*Patch) Name() string { return "patch" }

func (v *Patch) syntax(a *Action) value {
	return mapping(func(f *form) {
		a.target(f)
		f.required("merge", "The patch: maps are merged, lists replaced, and null removes a field.", objectTree(&v.Merge))
		f.optional("subresource", "Where to send it. Default: the object itself.", oneOf(&v.Subresource, "status", "scale"))
	}).then(func(p *parser, n *yaml.Node) {
		p.rule.readsOf(a.Target).Merge(v.Merge.Shape())
		if v.Subresource != "scale" {
			p.noteWrites(child(n, "merge"), a.changed(), v.Merge.Shape())
		}
		for _, b := range p.rule.changedBuiltins(a) {
			switch status := child(n, "merge", "status"); {
			case v.Subresource == "scale" && !b.Scale:
				p.Errorf(child(n, "subresource"), "%s have no scale subresource", b.groupResource())
			case v.Subresource == "" && b.Status && status != nil:
				p.Warnf(status, `%s drop a status that is sent without "subresource: status"`, b.groupResource())
			}
		}
	})
}

func (v *Patch) effects(*Action) Effects {
	to := func(subresource string) Request {
		return Request{On: ItemType, Subresource: subresource, Verbs: []string{"patch"}, Only: withValue("subresource", subresource, v.Subresource)}
	}
	return Effects{Stamps: v.Merge.Reads().Now, requests: []Request{to(""), to("status"), to("scale")}}
}
