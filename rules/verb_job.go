package rules

import (
	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/expr"
)

// Job runs a Job once. A nil Namespace is the state namespace.
type Job struct {
	Namespace, Spec *expr.Template
}

// Name is "job".
func (*Job) Name() string { return "job" }

func (v *Job) syntax(*Action) value {
	return mapping(func(f *form) {
		f.optional("namespace", "Where it runs. Default: the state namespace.", nonEmptyTemplate(&v.Namespace))
		f.required("spec", "The Job's spec.", objectTree(&v.Spec).then(func(p *parser, n *yaml.Node) {
			if n.Kind == yaml.MappingNode && child(n, "template") == nil {
				p.Errorf(n, `spec is a Job's spec, and needs "template" with the Pod's spec below it`)
			}
		}))
	})
}

func (v *Job) effects(*Action) Effects {
	var requests []Request
	for _, req := range []Request{
		{On: FixedType, Resource: Resource{Group: "batch", Resource: "jobs"}, Verbs: []string{"get", "list", "watch", "create", "delete"}},
		{On: FixedType, Resource: Resource{Resource: "pods"}, Verbs: []string{"list"}, Optional: true},
		{On: FixedType, Resource: Resource{Resource: "events"}, Verbs: []string{"list"}, Optional: true},
	} {
		elsewhere, atHome := req, req
		elsewhere.Only = withKey("namespace", v.Namespace != nil)
		atHome.Only, atHome.InStateNamespace = withoutKey("namespace", v.Namespace != nil), true
		requests = append(requests, elsewhere, atHome)
	}
	return Effects{Records: true, requests: requests}
}
