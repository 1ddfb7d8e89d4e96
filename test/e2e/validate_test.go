package e2e

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/test/testenv"
)

func (w *world) validate(user *testenv.User) testenv.Result {
	w.Helper()
	w.published("e2e.test")
	return user.Tend(w, w.args("validate", "--cluster")...)
}

// published waits for a custom group's OpenAPI schema, which comes a moment after its types are served.
func (w *world) published(group string) {
	w.Helper()
	w.eventually("the schema of "+group+" is published", func() bool {
		return cluster.Client.Discovery().RESTClient().Get().AbsPath("/openapi/v3/apis", group, "v1").Do(w.Context()).Error() == nil
	})
}

// findings are the lines of a result about rules, in order and without their positions.
func findings(result testenv.Result) (found []string) {
	for line := range strings.Lines(result.Stderr) {
		if _, finding, ok := strings.Cut(strings.TrimSpace(line), ": rule "); ok {
			found = append(found, finding)
		}
	}
	return found
}

func TestValidateNamesWhatTheClusterCannotDo(t *testing.T) {
	w := newWorld(t)
	cluster.InstallCRD(t, testenv.CRD{Group: "validate.test", Kind: "Lamp", Status: true,
		Schema: "{type: object, properties: {status: {type: object, properties: {lit: {type: boolean}}}}}"})
	w.published("validate.test")
	w.rules(`
- {name: misspelt, resource: wigdets.e2e.test, actions: [delete: {}]}
- {name: version, resource: pods, related: {a: {resource: widgets.v2.e2e.test}}, actions: [delete: {target: a}]}
- {name: pruned, resource: lamps.validate.test, actions: [setCondition: {type: A, status: True}]}
- {name: unscaled, resource: lamps.validate.test, actions: [patch: {subresource: scale, merge: {spec: {replicas: 0}}}]}
- {name: selected, resource: lamps.validate.test, match: {fieldSelector: status.lit=true}, actions: [delete: {}]}
- {name: created, resource: pods, actions: [create: {object: {apiVersion: e2e.test/v1, kind: Gizmo, metadata: {name: a}}}]}
- {name: scoped, resource: nodes, actions: [delete: {}]}
- {name: fine, resource: [widgets.e2e.test, deployments], actions: [setCondition: {type: A, status: True}]}`)
	result := w.validate(w.user)
	w.refused(result,
		`rules.yaml:2:3: rule misspelt: wigdets.e2e.test is not installed; did you mean "widgets.e2e.test"?`,
		`rule version: widgets.v2.e2e.test is not installed; did you mean "widgets.e2e.test"?`,
		"rules.yaml:4:59: rule pruned: lamps.validate.test cannot store conditions",
		"rule unscaled: lamps.validate.test have no scale subresource",
		"rule selected: ", "status.lit",
		"rule created: Gizmo of e2e.test/v1 is not installed",
		"rule scoped: nodes are cluster-scoped")
	w.equal("the number of findings in "+result.Stderr, len(findings(result)), 7)
	w.equal("standard output", result.Stdout, "")
}

func TestValidateWarnsOfFieldsThatATypeLacks(t *testing.T) {
	w := newWorld(t)
	w.rules(`
- name: slips
  resource: pods
  related: {jobs: {resource: jobs, where: item.status.suceeded > 0}}
  when: object.status.phse == 'Failed' && object.spec.containers.exists(c, c.imag == '') && has(namespaceObject.metadata.lables)
  actions: [patch: {merge: {spec: {zzz: 1}}}]
- name: maps
  resource: pods
  when: object['status'].phase == object.metadata.labels['a'] && object.spec.containers.all(c, c.resources.requests.cpu == '1')
  actions: [deleteExpired: {at: "expiry(object, ['tend', 'kyverno'])"}]
- {name: unknown-fields, resource: widgets.e2e.test, when: object.spec.any.thing, actions: [delete: {}]}
- {name: selector, resource: replicasets, match: {fieldSelector: status.replicas=0}, actions: [delete: {}]}
- {name: raw-json, resource: controllerrevisions, when: object.data.any.thing, actions: [delete: {}]}
- {name: one-has-it, resource: [pods, deployments], when: has(object.spec.replicas), actions: [delete: {}]}
- {name: everything, resource: "*", when: has(object.spec), actions: [delete: {archive: false}]}`)
	result := w.validate(w.user)
	w.equal("standard output", result.OK(t), "7 rules are valid, with 5 warnings\n")
	w.equal("the warnings", findings(result), []string{
		`slips: related.jobs[].status.suceeded is not a field of jobs.batch; did you mean "succeeded"?`,
		`slips: object.status.phse is not a field of pods; did you mean "phase"?`,
		`slips: object.spec.containers.imag is not a field of pods; did you mean "image"?`,
		`slips: namespaceObject.metadata.lables is not a field of namespaces; did you mean "labels"?`,
		`slips: object.spec.zzz is not a field of pods`,
	})
	w.none(slices.DeleteFunc(cluster.Writes(t, w.user), func(write testenv.AuditEvent) bool {
		return strings.Contains(write.String(), "/selfsubjectaccessreviews")
	}))
}

func TestValidateAsksForThePermissionsThatRBACPrints(t *testing.T) {
	w := newWorld(t)
	w.rules(`
- name: widgets
  resource: widgets.e2e.test
  related: {pods: {resource: pods, owned: true}}
  actions: [setCondition: {type: A, status: True}, delete: {target: pods}]`)
	user := cluster.User(t, w.ns+"-limited")
	cluster.Grant(t, user, w.ns, testenv.Allow("get,list,watch", "", "pods"))
	w.refused(w.validate(user),
		w.expand("rule widgets: no permission to delete pods in namespace $NS"),
		"no permission to get, list, watch widgets.e2e.test in", "no permission to patch widgets.e2e.test/status in",
		w.expand("no permission to get, update leases.coordination.k8s.io named $NS in the state namespace, default"))

	for _, role := range cluster.Apply(t, "", w.user.Tend(t, w.args("rbac")...).OK(t)) {
		cluster.Apply(t, role.Namespace, fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %[1]s},
			roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %[1]s}, subjects: [{kind: User, name: %[2]s}]}`, role.Name, user.Name))
	}
	w.eventually("the printed Roles suffice", func() bool { return w.validate(user).Status == 0 })

	w.scope = nil
	w.refused(w.user.Tend(t, w.args("validate", "--cluster", "--as", user.Name)...), "no permission to get, list, watch, delete pods in the whole cluster")
}

func TestRulesFromAConfigMap(t *testing.T) {
	w := newWorld(t)
	source := w.create("v1", "ConfigMap", "rules", "", `data: {notes.txt: x, a.yaml: "rules: [{name: a, resource: pods, actions: [delete: {}]}]"}`)
	tend := func(command ...string) testenv.Result {
		return w.user.Tend(t, append(command, "--configmap", w.ns+"/rules", "-n", w.ns, "--instance", w.ns)...)
	}
	w.equal("standard output", tend("validate").OK(t), "1 rule is valid\n")
	roles := testenv.Decode(t, tend("rbac").OK(t))
	w.equal("the last Role", testenv.JSON(t, roles[len(roles)-1].Object["rules"]),
		`[{"apiGroups":[""],"resourceNames":["rules"],"resources":["configmaps"],"verbs":["get","list","watch"]}]`)

	// kubectl create configmap puts a UTF-16 file there. To pass over it would release its finalizers.
	w.patch(source, "binaryData: {b.yaml: //5yAA==}")
	const advice = "as UTF-8"
	w.refused(tend("validate"), `save "b.yaml" `+advice)
	w.user.StartTend(t, "run", "--configmap", w.ns+"/rules", "-n", w.ns, "--instance", w.ns).WaitLog(t, "waiting for valid rules", "b.yaml", advice)
}

func TestTheTableOfBuiltInTypesAgreesWithTheServer(t *testing.T) {
	t.Parallel()
	for _, b := range servedBuiltins() {
		gv := schema.GroupVersion{Group: b.Group, Version: b.Version}
		served, err := cluster.Client.Discovery().ServerResourcesForGroupVersion(gv.String())
		testenv.Must(t, err)
		find := func(name string) (metav1.APIResource, bool) {
			i := slices.IndexFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == name })
			return served.APIResources[max(i, 0)], i >= 0
		}
		r, _ := find(b.Resource.Resource)
		got := rules.Builtin{Resource: rules.Resource{Group: b.Group, Version: b.Version, Resource: r.Name},
			Kind: r.Kind, ShortNames: r.ShortNames, Namespaced: r.Namespaced, Conditions: b.Conditions}
		_, got.Status = find(r.Name + "/status")
		_, got.Scale = find(r.Name + "/scale")
		if testenv.JSON(t, got) != testenv.JSON(t, b) {
			t.Errorf("the table has %s, and the server %s", testenv.JSON(t, b), testenv.JSON(t, got))
		}
	}

	// Other tests' custom types may be half installed, so discovery may be partial.
	lists, _ := cluster.Client.Discovery().ServerPreferredResources()
	if len(lists) < 15 {
		t.Fatalf("the server has only %d groups", len(lists))
	}
	for _, list := range lists {
		gv := schema.FromAPIVersionAndKind(list.GroupVersion, "")
		for _, r := range list.APIResources {
			builtIn := !strings.Contains(gv.Group, ".") || strings.HasSuffix(gv.Group, ".k8s.io")
			if b, _ := rules.FindBuiltin(gv.Group, r.Name); builtIn && slices.Contains(r.Verbs, "watch") && b.Version != gv.Version {
				t.Errorf("the server prefers %s, and the table has %q", path.Join(list.GroupVersion, r.Name), b.Resource)
			}
		}
	}
}

func TestTheLoaderAndTheServerAgreeOnWhichTypesStoreConditions(t *testing.T) {
	w := newWorld(t)
	w.scope = nil
	var list strings.Builder
	for i, b := range servedBuiltins() {
		fmt.Fprintf(&list, "\n- {name: r%d, resource: %s, actions: [setCondition: {type: A, status: True}]}", i, b.Resource)
	}
	w.rules(list.String())
	found := findings(w.validate(w.user))
	for i, b := range servedBuiltins() {
		refused := slices.ContainsFunc(found, func(finding string) bool {
			return strings.HasPrefix(finding, fmt.Sprintf("r%d: ", i)) && strings.Contains(finding, "their schema has no status.conditions")
		})
		w.equal("whether "+b.Resource.String()+" store conditions", !refused, b.Conditions)
	}
}

// servedBuiltins leaves out the types that became v1 after the server that the tests run on.
func servedBuiltins() []rules.Builtin {
	later := []string{
		"MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding", "ClusterTrustBundle",
		"PodCertificateRequest", "DeviceTaintRule", "StorageVersionMigration",
	}
	if testenv.OnOldestVersions() {
		later = append(later, "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "IPAddress", "ServiceCIDR",
			"DeviceClass", "ResourceClaim", "ResourceClaimTemplate", "ResourceSlice", "VolumeAttributesClass")
	}
	return slices.DeleteFunc(rules.Builtins(), func(b rules.Builtin) bool { return slices.Contains(later, b.Kind) })
}
