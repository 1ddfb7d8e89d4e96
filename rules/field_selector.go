package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
)

// selectable says how the API server computes a field. The zero value is the path that the field's name spells.
type selectable struct {
	// paths are tried in order, until one is not empty.
	paths []string
	// absent is the value when all are.
	absent string
}

// selectableFields has what built-in types support beyond metadata.name and metadata.namespace.
var selectableFields = map[string]map[string]selectable{
	"pods": {
		"spec.nodeName": {}, "spec.restartPolicy": {}, "spec.schedulerName": {}, "spec.serviceAccountName": {},
		"spec.hostNetwork": {absent: "false"}, "status.phase": {}, "status.podIP": {}, "status.nominatedNodeName": {},
	},
	"events": {
		"involvedObject.kind": {}, "involvedObject.namespace": {}, "involvedObject.name": {}, "involvedObject.uid": {},
		"involvedObject.apiVersion": {}, "involvedObject.resourceVersion": {}, "involvedObject.fieldPath": {},
		"reason": {}, "reportingComponent": {}, "type": {},
		"source": {paths: []string{"source.component", "reportingComponent"}},
	},
	"events.events.k8s.io": {
		"regarding.kind": {}, "regarding.namespace": {}, "regarding.name": {}, "regarding.uid": {},
		"regarding.apiVersion": {}, "regarding.resourceVersion": {}, "regarding.fieldPath": {},
		"reason": {}, "reportingController": {}, "type": {},
	},
	"namespaces":             {"status.phase": {}},
	"nodes":                  {"spec.unschedulable": {absent: "false"}},
	"replicationcontrollers": {"status.replicas": {absent: "0"}},
	"secrets":                {"type": {}},
	"services":               {"spec.clusterIP": {}, "spec.type": {}},
	"replicasets.apps":       {"status.replicas": {absent: "0"}},
	"jobs.batch":             {"status.successful": {paths: []string{"status.succeeded"}, absent: "0"}},

	"certificatesigningrequests.certificates.k8s.io": {"spec.signerName": {}},
	"resourceslices.resource.k8s.io":                 {"spec.nodeName": {}, "spec.driver": {}},
}

func selectableField(r Resource, name string) selectable {
	field := selectableFields[r.groupResource()][name]
	if field.paths == nil {
		field.paths = []string{name}
	}
	return field
}

// MatchesFields evaluates the field selector, if there is one, on an object of the given type as the API server would.
func (m *Match) MatchesFields(group, resource string, obj map[string]any) bool {
	if m.Fields == nil {
		return true
	}
	values := fields.Set{}
	for _, requirement := range m.Fields.Requirements() {
		values[requirement.Field] = selectableField(Resource{Group: group, Resource: resource}, requirement.Field).valueIn(obj)
	}
	return m.Fields.Matches(values)
}

func (s selectable) valueIn(obj map[string]any) string {
	for _, path := range s.paths {
		if found, _, _ := unstructured.NestedFieldNoCopy(obj, strings.Split(path, ".")...); found != nil && found != "" {
			return fmt.Sprint(found)
		}
	}
	return s.absent
}

func fieldSelectorSyntax(into *fields.Selector) value {
	return parsed(jsonSchema{"type": "string", "pattern": "="}, func(text string) (err error) {
		*into, err = fields.ParseSelector(strings.TrimSpace(text))
		return err
	}).then(func(p *parser, n *yaml.Node) {
		requirements := (*into).Requirements()
		if len(requirements) == 0 {
			p.refuseEmpty(n)
		}
		for _, requirement := range requirements {
			p.checkField(n, requirement)
		}
	})
}

// checkField refuses a field that a type is known to lack: it would be empty, and so differ from any value.
func (p *parser) checkField(n *yaml.Node, requirement fields.Requirement) {
	name := requirement.Field
	if strings.ContainsAny(name, " \t\n") || requirement.Value != strings.TrimSpace(requirement.Value) || strings.ContainsAny(requirement.Value, `'"`) {
		p.Errorf(n, "fieldSelector takes spaces and quotes literally; write it as field=value,field!=value")
		return
	}
	subjects := p.rule.Resources
	if p.rule.Wildcard {
		subjects = []Resource{{Resource: "*"}}
	}
	for _, subject := range subjects {
		for _, path := range selectableField(subject, name).paths {
			p.rule.readsOf("").Add(strings.Split(path, ".")...)
		}
		builtin, known := FindBuiltin(subject.Group, subject.Resource)
		supported := []string{"metadata.name"}
		if !known || builtin.Namespaced {
			supported = append(supported, "metadata.namespace")
		}
		supported = append(supported, slices.Sorted(maps.Keys(selectableFields[subject.groupResource()]))...)
		// Only the cluster knows which fields a custom type declares.
		if (known || p.rule.Wildcard || strings.HasPrefix(name, "metadata.")) && !slices.Contains(supported, name) {
			p.Errorf(n, "fieldSelector: %s cannot be selected by %s (when can test any field)%s", subject, quoted(name), didYouMean(name, supported))
		}
	}
}
