package rbac

import (
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/kubetend/tend/rules"
)

func mustLoad(t *testing.T, text string) *rules.Set {
	t.Helper()
	set, err := rules.Load([]rules.Source{{Name: "rules.yaml", Data: []byte(text)}})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// oneRule loads a rule that deletes Pods, unless its text says otherwise.
func oneRule(t *testing.T, text string) *rules.Set {
	t.Helper()
	return mustLoad(t, "rules:\n- <<: {name: r, resource: pods, actions: [delete: {}]}\n  "+strings.ReplaceAll(text, "\n", "\n  "))
}

// granted has one "NAMESPACE:TYPE=VERBS" for each type, without what every instance needs.
func granted(set *rules.Set, namespaces ...string) string {
	var order []string
	verbs := map[string][]string{}
	for _, p := range Permissions(set, "tend", "home", namespaces) {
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
		event:                   "pods=read",
		"actions: [delete: {}]": "pods=read,delete namespaces=read",
		"actions: [evict: {}]":  "pods=read pods/eviction=create",
		"resource: deploy":      "deployments=read,delete namespaces=read replicasets=read",
		"resource: sts\nactions: [delete: {archive: false, cascade: unchecked}]": "statefulsets=read,delete namespaces=read",
		"resource: crd":                   "customresourcedefinitions=read,delete *=list",
		"dryRun: true":                    "pods=read,delete namespaces=read",
		"for: 1h\n" + event:               "pods=read,patch",
		condition:                         "pods=read pods/status=patch",
		"resource: ws.a.io\n" + condition: "ws=read,patch ws/status=patch",
		"resource: '*'\n" + condition:     "*=read,patch",
		"match: {namespaceSelector: a=b}": "pods=read,delete namespaces=read",
		"match: {namespaces: [a]}":        "pods=read,delete namespaces=read",
		"when: namespaceObject != null":   "pods=read,delete namespaces=read",
		"related: {a: {resource: pvc}}\nactions: [delete: {target: a, archive: false}]":                       "pods=read persistentvolumeclaims=read,delete namespaces=read",
		"resource: deploy\nactions: [patch: {merge: {spec: {replicas: 0}}, subresource: scale}]":              "deployments=read deployments/scale=patch",
		"actions: [http: {url: 'https://a'}]":                                                                 "pods=read,patch",
		"actions: [job: {spec: {template: {}}}]":                                                              "pods=read,patch home:jobs=read,create,delete home:pods=list home:events=list",
		"actions: [job: {namespace: a, spec: {template: {}}}]":                                                "pods=read,patch jobs=read,create,delete events=list",
		"actions: [create: {object: {apiVersion: a.io/v1, kind: Policy, metadata: {name: a}}}]":               "pods=read policies=read,create",
		"related: {a: {resource: cm}}\nactions: [cleanup: {finalizer: a.io/b, steps: [delete: {target: a}]}]": "pods=read,patch configmaps=read,delete",
	} {
		if got := granted(oneRule(t, text)); got != want {
			t.Errorf("%s needs %s, want %s", text, got, want)
		}
	}
}

func TestWhatExplainsAJobIsOptionalUnlessARuleNeedsIt(t *testing.T) {
	t.Parallel()
	const job = "{name: job, resource: secrets, actions: [job: {namespace: a, spec: {template: {}}}]}"
	for text, want := range map[string][]string{
		job: {"pods", "events"},
		job + ", {name: pods, resource: pods, actions: [evict: {}]}": {"events"},
	} {
		var optional []string
		for _, p := range Permissions(mustLoad(t, "rules: ["+text+"]"), "tend", "home", nil) {
			if p.Optional {
				optional = append(optional, p.Resource)
			}
		}
		if !slices.Equal(optional, want) {
			t.Errorf("%s can do without %v, want %v", text, optional, want)
		}
	}
}

func TestPermissionsInNamespacesLeaveOutClusterScopedTypes(t *testing.T) {
	t.Parallel()
	set := oneRule(t, "resource: [pods, nodes]\nmatch: {namespaceSelector: a=b}")
	if got, want := granted(set, "a", "b"), "a:pods=read,delete b:pods=read,delete a:namespaces=read b:namespaces=read"; got != want {
		t.Errorf("the permissions are %s, want %s", got, want)
	}
	everyField, err := os.ReadFile("../testdata/every-field.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range Permissions(mustLoad(t, string(everyField)), "tend", "home", []string{"a"}) {
		if p.Namespace == "" {
			t.Errorf("%+v needs a ClusterRole", p)
		}
	}
}

func TestArchiveNeedsTheStateSecretsAndANamespacesContents(t *testing.T) {
	t.Parallel()
	const stores = " home:secrets=list,create,update,delete"
	const volumes, namespaces = " persistentvolumes=read,patch", " namespaces=read"
	for text, want := range map[string]string{
		"resource: pvc\nactions: [delete: {}]":                                                  "persistentvolumeclaims=read,delete" + stores + volumes + namespaces,
		"resource: pvc\nactions: [delete: {archive: {keepFor: 1d, volumes: false}}]":            "persistentvolumeclaims=read,delete" + stores + namespaces,
		"resource: deploy\nactions: [delete: {archive: 1d}]":                                    "deployments=read,delete" + stores + " replicasets=list,get,watch" + namespaces,
		"resource: as.a.io\nactions: [delete: {cascade: unchecked}]":                            "as=read,delete" + stores + volumes + " persistentvolumeclaims=read statefulsets=read" + namespaces,
		"actions: [delete: {archive: 1d}]":                                                      "pods=read,delete" + stores + namespaces,
		"resource: ns\nmatch: {names: [a]}\nactions: [deleteExpired: {after: 1d, archive: 1d}]": "namespaces=read,delete" + stores + " *=list" + volumes + " persistentvolumeclaims=get",
		"related: {a: {resource: ns, name: a}}\nactions: [delete: {target: a, archive: 1d}]":    "pods=read namespaces=read,delete" + stores + " *=list" + volumes + " persistentvolumeclaims=get",
	} {
		set := oneRule(t, text)
		if got := granted(set); got != want || !set.Rules[0].Archives(true) {
			t.Errorf("%s needs %s, want %s; Archives is %t", text, got, want, set.Rules[0].Archives(true))
		}
	}
}

func TestWritingRolesAndBindingsNamesTheVerbThatItTakes(t *testing.T) {
	t.Parallel()
	const aBinding = "object: {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: a}, roleRef: {kind: ClusterRole, name: edit}}"
	const call = "http: {url: 'https://a'}"
	for fields, want := range map[string]string{
		"resource: rolebindings, for: 1h, actions: [delete: {}]":                                 "rbac: {bind: [ClusterRole/NAME]}",
		"resource: roles, actions: [addFinalizer: a.io/b, cleanup: {steps: [" + call + "]}]":     "rbac: {escalate: [Role/NAME]}",
		"resource: clusterroles, actions: [patch: {merge: {metadata: {labels: {a: b}}}}]":        "rbac: {escalate: [ClusterRole/NAME]}",
		"resource: pods, actions: [create: {" + aBinding + "}]":                                  "rbac: {bind: [ClusterRole/edit]}",
		"resource: pods, rbac: {bind: [ClusterRole/view]}, actions: [apply: {" + aBinding + "}]": "rbac: {bind: [ClusterRole/edit]}",
		"resource: pods, rbac: {bind: [ClusterRole/edit]}, actions: [apply: {" + aBinding + "}]": "",
		"resource: rolebindings, actions: [addFinalizer: a.io/b, cleanup: {}, delete: {}]":       "",
	} {
		set := mustLoad(t, "rules: [{name: r, "+fields+"}]")
		if want == "" && len(set.Warnings) > 0 || want != "" && (len(set.Warnings) != 1 || !strings.HasSuffix(set.Warnings[0].Message, want)) {
			t.Errorf("%s: got %v, want %q", fields, set.Warnings, want)
		}
		granted := slices.ContainsFunc(Permissions(set, "tend", "system", nil), func(p Permission) bool { return p.Verb == "bind" || p.Verb == "escalate" })
		if granted != strings.Contains(fields, "rbac: ") {
			t.Errorf("%s: bind or escalate is granted: %t", fields, granted)
		}
	}
}

func FuzzPermissions(f *testing.F) {
	everyField, err := os.ReadFile("../testdata/every-field.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(everyField)
	f.Fuzz(func(t *testing.T, data []byte) {
		set, err := rules.Load([]rules.Source{{Name: "rules.yaml", Data: data}})
		if err != nil {
			return
		}
		for _, p := range Permissions(set, "tend", "tend", nil) {
			if p.Resource == "" || p.Verb == "" {
				t.Fatalf("%+v is incomplete", p)
			}
		}
	})
}
