package operate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubetend/tend/test/testenv"
)

// serveGadgets installs or changes gadgets.$NS.test. It serves and stores one version.
func (s *site) serveGadgets(served string, retired ...string) testenv.Ref {
	s.Helper()
	var versions string
	for _, name := range append(retired, served) {
		versions += fmt.Sprintf("{name: %s, served: %[2]t, storage: %[2]t, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}, ",
			name, name == served)
	}
	return s.apply(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.$NS.test}
spec: {group: $NS.test, names: {plural: gadgets, kind: Gadget}, scope: Namespaced, versions: [` + versions + `]}`)
}

func (s *site) gadget(version, name string) testenv.Ref {
	s.Helper()
	return s.apply(fmt.Sprintf("{apiVersion: $NS.test/%s, kind: Gadget, metadata: {name: %s}}", version, name))
}

// staleAPI registers stale.$NS.test for a Service that does not exist.
func (s *site) staleAPI() testenv.Ref {
	s.Helper()
	return s.apply(`
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.stale.$NS.test}
spec: {group: stale.$NS.test, version: v1, groupPriorityMinimum: 100, versionPriority: 100, service: {namespace: $NS, name: absent}}`)
}

func TestRuleFollowsItsCRD(t *testing.T) {
	t.Parallel()
	// Under -n tend has no watch on CRDs, and asks discovery instead.
	for name, wholeCluster := range map[string]bool{"in the whole cluster": true, "in a namespace": false} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			if wholeCluster {
				s.scope = nil
			}
			s.rules(sweep(s.ns) + `
- name: gadgets
  resource: gadgets.$NS.test
  actions: [addFinalizer: ` + finalizer + `, cleanup: {steps: []}]`)
			tend := s.lead()
			s.inState("gadgets", "waiting", "gadgets.$NS.test is not installed")
			tend.WaitLog(t, "rule waiting", `"rule":"gadgets"`)
			s.sweeps(s.ns)

			crd := s.serveGadgets("v1")
			old := s.gadget("v1", "old")
			s.finalizers(old, finalizer)

			s.serveGadgets("v2", "v1")
			old.APIVersion = s.ns + ".test/v2"
			added := s.gadget("v2", "added")
			s.finalizers(added, finalizer)
			cluster.Delete(t, old)
			cluster.WaitGone(t, old)

			// This waits for the finalizer of the gadget that is left.
			cluster.Delete(t, crd)
			cluster.WaitGone(t, crd)
			s.inState("gadgets", "waiting", "gadgets.$NS.test is not installed")
			s.sweeps(s.ns)

			s.serveGadgets("v1")
			s.finalizers(s.gadget("v1", "again"), finalizer)
			s.reports("one match and no error", func(r report) bool {
				return r.rule("gadgets") == ruleReport{Name: "gadgets", State: "active", Matches: 1}
			})
		})
	}
}

func TestStaleAggregatedAPIStopsNoOtherRule(t *testing.T) {
	s := newSite(t)
	api := s.staleAPI()
	testenv.Eventually(t, "discovery of the group fails", func() bool {
		_, _, err := cluster.Client.Discovery().ServerGroupsAndResources()
		return err != nil && strings.Contains(err.Error(), "stale."+s.ns+".test")
	})
	unanswered := s.widget("unanswered", "")
	s.rules(sweep("other") + `
- {name: things, resource: things.stale.$NS.test, actions: [delete: {}]}
- name: unused
  resource: widgets.operate.test
  match: {names: [unanswered]}
  related: {things: {resource: things.stale.$NS.test}}
  when: size(related.things) == 0
  actions: [delete: {}]`)
	s.lead()
	s.sweeps("other")
	s.inState("things", "waiting", "discovery of stale.$NS.test/v1 failed")
	s.inState("unused", "waiting", "discovery of stale.$NS.test/v1 failed")

	cluster.Delete(t, api)
	s.inState("things", "waiting", "is not installed")
	cluster.Get(t, unanswered)
}

func TestForbiddenTypeStopsNoOtherRule(t *testing.T) {
	s := newSite(t)
	s.restrict()
	proxy := s.proxy()
	secret := s.apply("{apiVersion: v1, kind: Secret, metadata: {name: both-secret}}")
	s.rules(sweep("other") + "\n- {name: both, resource: [secrets, widgets.operate.test], match: {names: [both-*]}, actions: [delete: {}]}")
	tend := s.lead()
	s.inState("both", "forbidden", "cannot watch secrets")
	tend.WaitLog(t, `"level":"ERROR"`, "rule forbidden", `"rule":"both"`)
	s.sweeps("other")
	s.sweeps("both")

	binding := cluster.Grant(t, s.user, s.ns, testenv.Allow("list,watch,delete", "", "secrets"))
	cluster.WaitGone(t, secret)
	s.inState("both", "active", "")

	// The API server checks rights only when a watch opens.
	cluster.Delete(t, binding)
	testenv.Eventually(t, "the rule is forbidden again", func() bool {
		proxy.DropWatches("secrets")
		return tend.Metric(t, "tend_rule_state", `rule="both"`, `state="forbidden"`) == 1
	})
	s.sweeps("other")
}

func TestWildcardFollowsDiscovery(t *testing.T) {
	s := newSite(t)
	s.scope = nil
	proxy := s.proxy()
	s.rules(`[{name: all, resource: "*", match: {names: [$NS-*]}, actions: [delete: {}]}]`)
	s.lead()
	cluster.WaitGone(t, s.apply("{apiVersion: v1, kind: Secret, metadata: {name: $NS-secret}}"))

	api := s.staleAPI()
	s.reports("the group that does not answer", func(r report) bool { return r.warnsOf("stale." + s.ns + ".test") })
	crd := cluster.InstallCRD(t, testenv.CRD{Group: s.ns + ".test", Kind: "Gizmo", ClusterScoped: true})
	cluster.WaitGone(t, s.apply("{apiVersion: $NS.test/v1, kind: Gizmo, metadata: {name: $NS-gizmo}}"))

	cluster.Delete(t, api)
	cluster.Delete(t, crd)
	cluster.WaitGone(t, crd)
	testenv.Eventually(t, "gizmos are no longer watched", func() bool { return proxy.Watches("gizmos") == 0 })
	s.sweeps(s.ns)
	s.reports("the rule as active, without the warning", func(r report) bool {
		return r.rule("all").State == "active" && !r.warnsOf("stale."+s.ns+".test")
	})
}
