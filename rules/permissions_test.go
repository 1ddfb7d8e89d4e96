package rules

import (
	"path"
	"slices"
	"strings"
	"testing"
)

// granted has one "NAMESPACE:TYPE=VERBS" for each type, without what every instance needs.
func granted(set *Set, namespaces ...string) string {
	var order []string
	verbs := map[string][]string{}
	for _, p := range set.Permissions("tend", "home", namespaces) {
		on := strings.TrimPrefix(p.Namespace+":", ":") + path.Join(p.Resource, p.Subresource)
		if p.Rule == "" {
			continue
		}
		if !slices.Contains(order, on) {
			order = append(order, on)
		}
		verbs[on] = append(verbs[on], p.Verb)
	}
	for i, on := range order {
		order[i] = on + "=" + strings.Replace(strings.Join(verbs[on], ","), "get,list,watch", "read", 1)
	}
	return strings.Join(order, " ")
}

func TestPermissionsAreTheLeastThatARuleNeeds(t *testing.T) {
	t.Parallel()
	const event, condition = "actions: [event: {reason: A}]", "actions: [setCondition: {type: A, status: True}]"
	for text, want := range map[string]string{
		event:                             "pods=read",
		deletes:                           "pods=read,delete",
		"dryRun: true":                    "pods=read,delete",
		"for: 1h\n" + event:               "pods=read,patch",
		condition:                         "pods=read pods/status=patch",
		"resource: ws.a.io\n" + condition: "ws=read,patch ws/status=patch",
		"resource: '*'\n" + condition:     "*=read,patch",
		"match: {namespaceSelector: a=b}": "pods=read,delete namespaces=read",
		"match: {namespaces: [a]}":        "pods=read,delete",
		"when: namespaceObject != null":   "pods=read,delete namespaces=read",
		"related: {a: {resource: pvc}}\nactions: [delete: {target: a}]":                                       "pods=read persistentvolumeclaims=read,delete",
		"resource: deploy\nactions: [patch: {merge: {spec: {replicas: 0}}, subresource: scale}]":              "deployments=read deployments/scale=patch",
		"actions: [http: {url: 'https://a'}]":                                                                 "pods=read,patch",
		"actions: [job: {spec: {template: {}}}]":                                                              "pods=read,patch home:jobs=read,create,delete",
		"actions: [job: {namespace: a, spec: {template: {}}}]":                                                "pods=read,patch jobs=read,create,delete",
		"actions: [create: {object: {apiVersion: a.io/v1, kind: Policy, metadata: {name: a}}}]":               "pods=read policies=read,create",
		"related: {a: {resource: cm}}\nactions: [cleanup: {finalizer: a.io/b, steps: [delete: {target: a}]}]": "pods=read,patch configmaps=read,delete",
	} {
		wantEqual(t, text, granted(mustLoad(t, oneRule(text))), want)
	}
}

func TestPermissionsInNamespacesLeaveOutClusterScopedTypes(t *testing.T) {
	t.Parallel()
	set := mustLoad(t, oneRule("resource: [pods, nodes]", "match: {namespaceSelector: a=b}"))
	wantEqual(t, "the permissions", granted(set, "a", "b"), "a:pods=read,delete b:pods=read,delete a:namespaces=read b:namespaces=read")
	for _, p := range mustLoad(t, everyField()).Permissions("tend", "home", []string{"a"}) {
		if p.Namespace == "" {
			t.Errorf("%+v needs a ClusterRole", p)
		}
	}
}
