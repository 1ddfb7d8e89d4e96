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
	jobs := Resource{Group: "batch", Resource: "jobs"}
	verbs := []string{"get", "list", "watch", "create", "delete"}
	return Effects{Records: true, requests: []Request{
		{On: FixedType, Resource: jobs, Verbs: verbs, Only: withKey("namespace", v.Namespace != nil)},
		{On: FixedType, Resource: jobs, Verbs: verbs, Only: withoutKey("namespace", v.Namespace != nil), InStateNamespace: true},
	}}
}
